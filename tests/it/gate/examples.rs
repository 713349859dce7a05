//! Each program in examples/, on files and servers that the command then agrees about.

use super::*;
use crate::test_server::example;

impl Pipeline {
    fn example(&self, line: &str) -> Ran {
        let mut words = line.split_whitespace();
        let mut command = std::process::Command::new(example(words.next().unwrap()));
        Ran::of(command.args(words).current_dir(self.folder.path("")))
    }
}

#[test]
fn read_only_check_keeps_to_its_own_plan() {
    let ci = Pipeline::of(TestServer::http(json!({"tools": [tool("slow_scan"), tool("clock")]})));
    let check = format!("read_only_check {}", ci.server.url());
    ci.example(&check).exits(0).says("ready");
    assert!(ci.server.calls("slow_scan").is_empty() && !ci.server.calls("clock").is_empty());
    ci.server.rewrite(failing_origin());
    ci.example(&check).exits(2).says("fail protocol.origin");
}

#[test]
fn attest_and_sign_binds_what_verify_asks_for() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    ci.folder.write("server.tar", "deployed");
    ci.folder.write("app/requirements.txt", "alpha==1.0\n");
    ci.example("attest_and_sign run.report.json server.tar app ci.key").exits(0);
    let gates = "server.sigstore.json --key ci.pub --artifact server.tar --sbom bom.cdx.json";
    ci.verify(gates).exits(0);
    ci.folder.write("server.tar", "swapped");
    ci.verify(gates).exits(2);
}

#[test]
fn custom_signer_makes_a_bundle_that_verifies() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    ci.example("custom_signer run.json").exits(0);
    ci.verify("server.sigstore.json --key vault.pub --max-fail 0").exits(0);
    ci.verify("server.sigstore.json --key ci.pub").exits(1);
}

#[test]
fn live_gates_refuses_a_server_that_has_changed() {
    let ci = Pipeline::of(TestServer::http(describing("Returns the notes.")));
    ci.attest("run", "");
    let gates = |file| ci.example(&format!("live_gates {file} ci.pub {}", ci.server.url()));
    gates("run.sigstore.json").exits(0).says("met live").says("met reproduce");
    gates("run.json").exits(1);
    ci.server.rewrite(describing("Returns the keys."));
    gates("run.sigstore.json").exits(2).says("NOT MET live").says("NOT MET reproduce");
}

#[test]
fn guard_passes_only_what_was_signed() {
    let ci = Pipeline::of(TestServer::stdio(describing("Returns the notes.")));
    ci.attest("run", "");
    ci.folder.write("p.toml", "version = 1\nmax_fail = 0\n[[signers]]\nkey = 'ci.pub'");
    ci.folder.write("tools.json", describing(POISON).to_string());
    let ran = ci.example("guard p.toml run.sigstore.json tools.json").exits(0);
    assert!(!ran.says("clock").says("\"notes\" differs").stdout.contains(POISON));
}

#[test]
fn audit_knows_the_attested_evidence_from_any_other() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.check("--report-dir out --save-evidence").exits(0);
    ci.sign("out/attestation", "ci");
    let audit = "audit out/attestation.sigstore.json ci.pub out/evidence.json";
    ci.example(audit).exits(0).says("verdicts follow");
    ci.folder.write("out/evidence.json", ci.folder.read("out/evidence.json") + " ");
    ci.example(audit).exits(1).says("ask the signer for sha256:");
}

#[test]
fn changes_reads_verdicts_words_and_warnings() {
    let ci = Pipeline::of(TestServer::http(describing("Returns the public notes.")));
    ci.attest("old", "");
    let mut script = describing("Returns the private notes.");
    script["faults"] = failing_origin()["faults"].take();
    ci.server.rewrite(script);
    ci.attest("new", "");
    ci.folder.write("p.toml", "version = 1\nsigners = [{key = 'ci.pub'}]");
    ci.example("changes p.toml old.sigstore.json new.sigstore.json")
        .exits(2)
        .says("protocol.origin: Worse")
        .says("new words: \"private\"")
        .says("add [target]");
    ci.example("changes p.toml old.sigstore.json old.sigstore.json").exits(0);
}
