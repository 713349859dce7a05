//! Believing, then the gate flags.

use super::*;
use crate::{support::project, test_server::closed_port};

#[test]
fn a_good_run_passes_and_each_gate_says_what_was_asked_and_found() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    let started = ci.server.pids();
    let gates = "--max-fail 0 --max-warn 50 --min-score 50 --max-age 1h --require protocol.id_echo";
    ci.verify(&format!("run.sigstore.json --key ci.pub {gates}"))
        .exits(0)
        .says("signed by the key ci.pub")
        .says("asked: at most 0 failed; found: 0 failed")
        .says("asked: protocol.id_echo passed; found: pass")
        .says("Passed: 7 of 7 gates met");
    assert_eq!(ci.server.pids(), started, "verify started the server");

    let piped = &mut ci.folder.command(["verify", "-", "--max-fail", "0"]);
    Ran::fed(piped, ci.folder.read("run.json")).exits(0).says("unsigned").says("no gate pins");
    ci.run("verify run.json").exits(0).says("no gate was given").says(&ci.server.command()[0]);
    ci.run("verify run.json --max-fail 0 -- another server").exits(2).says("NOT MET  target");
    ci.verify("run.json --require protocol.id_eco").exits(2).says("did you mean");
    ci.verify("run.json --require protocol.origin").exits(2).says("found: skip");
    ci.verify("run.json --max-age 0s").exits(2);
    ci.run("verify run.json --max-fail 0 --").exits(1).says("no command follows");
    ci.verify("run.json --max-fail 0 --max-fail 9").exits(1);
    for usage in ["--max-fail -1", "--min-score NaN", "--max-age 7", "--strict", "--transport http"]
    {
        ci.verify(&format!("run.json {usage}")).exits(1);
    }
}

#[test]
fn a_failure_is_refused_in_text_and_in_json() {
    let ci = Pipeline::of(TestServer::http(failing_origin()));
    ci.attest("run", "");
    let signed = "run.sigstore.json --key ci.pub";
    ci.verify(&format!("{signed} --max-fail 1")).exits(0);
    ci.verify(&format!("{signed} --max-fail 0")).exits(2).says("1 failed: protocol.origin");
    let answer = ci.verify(&format!("{signed} --max-fail 0 --output json")).exits(2).json();
    assert_eq!((&answer["believed"], &answer["passed"]), (&json!(true), &json!(false)));
    assert_eq!(answer["signer"]["name"], "ci.pub");
    assert_eq!(answer["target"]["endpoint"], ci.server.url());
    let row = &answer["gates"][2];
    assert_eq!((&row["gate"], &row["met"]), (&json!("max_fail"), &json!(false)));
}

#[test]
fn what_is_not_signed_as_required_gets_no_answer() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    ci.verify("run.json --key ci.pub").exits(1).says("unsigned");
    ci.verify("run.sigstore.json").exits(1).says("--ignore-signature");
    ci.verify("run.sigstore.json --ignore-signature").exits(0).says("not checked");
    ci.verify("run.sigstore.json --ignore-signature --key ci.pub").exits(1);
    ci.verify("run.json --bundle run.sigstore.json --key ci.pub").exits(0);
    ci.verify("run.report.json").exits(1).says("mcpvouch attest");
    let answer = ci.verify("run.sigstore.json --key other.pub --output json").exits(1).json();
    assert_eq!((&answer["believed"], &answer["passed"]), (&json!(false), &json!(false)));
    assert!(answer["error"].is_string());
}

#[test]
fn an_edited_statement_gets_no_answer() {
    let ci = Pipeline::of(TestServer::http(failing_origin()));
    ci.attest("run", "");
    for (place, value) in [
        ("/predicate/counts/fail", json!(0)),
        ("/predicate/score/total", json!(100)),
        ("/subject/0/name", json!("https://other.example/")),
        ("/predicate/target/endpoint", json!("https://other.example/")),
        ("/predicate/catalog/tools/0/description", json!("Other words.")),
    ] {
        ci.folder.write("edited.json", ci.folder.read("run.json"));
        ci.edit("edited.json", |statement| *statement.pointer_mut(place).unwrap() = value);
        ci.run("verify edited.json --max-fail 9").exits(1).says("does not hold together");
    }
}

#[test]
fn an_unreachable_server_or_a_partial_run_meets_no_gate() {
    let ci = Pipeline::of(TestServer::http(json!({})));
    ci.attest("net", "--phases net");
    let url = format!("http://127.0.0.1:{}/mcp", closed_port());
    ci.folder
        .write("down.json", ci.run(&format!("check --output attestation {url}")).exits(1).stdout);
    for gate in
        ["--max-fail 0", "--max-warn 99", "--min-score 0", "--max-age 1h", "--require net.scheme"]
    {
        ci.run(&format!("verify down.json --allow-partial {gate}")).exits(2).says("incomplete");
        ci.run(&format!("verify net.json {gate}")).exits(2).says("the plan left out");
    }
    ci.verify("net.json --max-fail 0 --allow-partial").exits(0);
}

#[test]
fn an_artifact_and_a_bom_must_be_the_attested_ones() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.folder.write("server.tar", "deployed");
    ci.folder.write("app/requirements.txt", "alpha==1.0\nbeta==2.0\n");
    ci.folder.write("bom.json", ci.run("sbom app").exits(0).stdout);
    ci.attest("run", "--artifact server.tar --sbom bom.json");
    let verify = |flags: &str| ci.run(&format!("verify run.sigstore.json --key ci.pub {flags}"));
    assert!(!verify("--artifact server.tar --sbom bom.json").exits(0).stderr.contains("pins"));
    // The target's own digest is a subject too, and is no artifact.
    let statement: Value = serde_json::from_str(&ci.folder.read("run.json")).unwrap();
    let digest = |n: usize| statement["subject"][n]["digest"]["sha256"].as_str().unwrap();
    verify(&format!("--artifact image@sha256:{}", digest(1))).exits(0);
    verify(&format!("--artifact image@sha256:{}", digest(0))).exits(2);

    ci.folder.write("p.toml", "version = 1\nsbom.deny_packages = ['beta']");
    verify("--policy p.toml").exits(2).says("add --sbom");
    verify("--policy p.toml --sbom bom.json").exits(2).says("1 denied: beta@2.0");
    ci.check("--policy p.toml --sbom bom.json").exits(2).says("1 denied: beta@2.0");
    ci.folder.write("server.tar", "swapped");
    verify("--artifact server.tar").exits(2);
    ci.edit("bom.json", |bom| bom["components"] = json!([]));
    verify("--policy p.toml --sbom bom.json").exits(2).says("not the attested");
}

#[test]
fn the_configuration_gives_verify_no_trust_and_no_leniency() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "--phases handshake");
    let config = ci.folder.write("c.toml", "[defaults]\nallow-partial = true\n");
    let mut verify = ci.folder.command(["verify", "run.json", "--max-fail", "0"]);
    Ran::of(verify.env("MCPVOUCH_CONFIG", config)).exits(2);
}

#[test]
fn passmcps_statements_and_policies_are_gated() {
    let folder = Workspace::new();
    for name in ["statement.json", "policy.json"] {
        std::fs::copy(project("testdata/passmcp").join(name), folder.path(name)).unwrap();
    }
    let run = |line: &str| folder.run(line.split_whitespace());
    run("verify statement.json --policy policy.json").exits(0).says("applied");
    run("verify statement.json --max-fail 0").exits(2);
    run("verify statement.json --against statement.json")
        .exits(0)
        .says("Neither run has a catalog");
    run("verify statement.json --live -- absent").exits(2);
    run("verify statement.json --reproduce -- absent").exits(1).says("no plan");
}

#[test]
fn a_429_cannot_leave_an_era_or_a_list_out_of_a_passing_statement() {
    for method in ["initialize", "server/discover", "tools/list", "prompts/list"] {
        let limited = json!({"behaviour": {method: {"status": 429, "retryAfter": 0}}});
        let ci = Pipeline::of(TestServer::http(limited));
        ci.attest("run", "");
        ci.verify("run.json --max-fail 0").exits(2).says("it is incomplete").says("429");
    }
}
