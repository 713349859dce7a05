//! `verify --summary`, and signing what it writes.

use mcpvouch::Digest;

use super::*;
use crate::signing::cosign;

const SVR: &str = "https://in-toto.io/attestation/svr/v0.2";
const SIGNED: &str = "run.sigstore.json --key ci.pub --summary svr.json";
const POLICY: &str = "version = 1\nmax_fail = 0\n";

impl Pipeline {
    fn summed_up() -> Self {
        let ci = Self::of(TestServer::stdio(json!({})));
        ci.folder.write("server.tar", "the deployed bytes");
        ci.folder.write("gates/p.toml", POLICY);
        ci.attest("run", "--artifact server.tar");
        ci.verify(&format!("{SIGNED} --policy gates/p.toml")).exits(0);
        ci
    }

    fn json_file(&self, name: &str) -> Value {
        serde_json::from_str(&self.folder.read(name)).unwrap()
    }

    fn claims(&self, property: &str) -> bool {
        let summary = self.json_file("svr.json");
        summary["predicate"]["properties"].as_array().unwrap().contains(&json!(property))
    }
}

#[test]
fn a_summary_names_the_subjects_and_the_policy_and_can_be_signed() {
    let ci = Pipeline::summed_up();
    let summary = ci.json_file("svr.json");
    assert_eq!(summary["subject"], ci.json_file("run.json")["subject"]);
    assert_eq!(
        summary["predicate"]["verifier"]["policies"],
        json!([{"name": "p.toml", "digest": {"sha256": Digest::of(POLICY)}}])
    );
    assert!(ci.claims("MCPVOUCH_POLICY_MET") && ci.claims("MCPVOUCH_NO_FAILURES"));
    ci.sign("svr", "other");
    let verify =
        format!("verify-artifact server.tar --bundle svr.sigstore.json --predicate-type {SVR}");
    ci.run(&format!("{verify} --key other.pub")).exits(0);
    ci.run(&format!("{verify} --key ci.pub")).exits(1);
    ci.verify("svr.sigstore.json --key other.pub").exits(1).says("verify-artifact");
    ci.edit("svr.json", |summary| summary["subject"] = json!([]));
    ci.run("sign svr.json --key ci.key").exits(1).says("not a summary");
}

#[test]
fn whatever_is_not_a_verified_pass_leaves_no_summary() {
    let ci = Pipeline::summed_up();
    let earlier = ci.folder.read("svr.json");
    for (flags, code, cause) in [
        ("run.sigstore.json --key ci.pub --max-fail 0 --require no.such", 2, "Refused"),
        ("run.sigstore.json --key other.pub --max-fail 0", 1, "does not verify"),
        ("run.sigstore.json --key ci.pub --policy missing.toml", 1, "missing.toml"),
        ("run.sigstore.json --key ci.pub", 1, "no summary was written: no gate"),
        ("run.sigstore.json --ignore-signature --max-fail 0", 1, "no signature was verified"),
        ("run.json --max-fail 0 --output json", 1, "\"passed\": false"),
    ] {
        ci.folder.write("svr.json", &earlier);
        ci.verify(&format!("{flags} --summary svr.json")).exits(code).says(cause);
        assert!(!ci.folder.path("svr.json").exists(), "{flags}");
    }
    ci.server.rewrite(describing("Returns the keys."));
    ci.verify(&format!("{SIGNED} --max-fail 0 --live")).exits(2);
    assert!(!ci.folder.path("svr.json").exists());
    ci.verify("run.sigstore.json --key ci.pub --max-fail 0 --summary ci.pub")
        .exits(1)
        .says("not a summary");
    assert!(ci.folder.path("ci.pub").exists());
}

#[test]
fn a_summary_does_not_claim_what_was_only_allowed() {
    let ci = Pipeline::of(TestServer::http(failing_origin()));
    ci.attest("run", "");
    ci.exempt("p.json", "protocol.origin", None);
    ci.verify(&format!("{SIGNED} --policy p.json")).exits(0);
    assert!(ci.claims("MCPVOUCH_POLICY_MET") && !ci.claims("MCPVOUCH_NO_FAILURES"));
    assert!(ci.folder.read("svr.json").contains("protocol.origin"));
    ci.verify(&format!("{SIGNED} --max-fail 9")).exits(0);
    assert!(ci.claims("MCPVOUCH_GATES_MET") && !ci.claims("MCPVOUCH_POLICY_MET"));
    ci.attest("run", "--phases catalog");
    ci.verify(&format!("{SIGNED} --policy p.json --allow-partial")).exits(0);
    assert!(!ci.claims("MCPVOUCH_POLICY_MET") && !ci.claims("MCPVOUCH_NO_FAILURES"));
}

#[test]
#[ignore = "needs cosign"]
fn cosign_verifies_a_signed_summary() {
    let ci = Pipeline::summed_up();
    ci.sign("svr", "other");
    cosign(&ci.folder, "trusted-root create --out root.json").exits(0);
    let verify = format!(
        "verify-blob-attestation --type {SVR} --bundle svr.sigstore.json --insecure-ignore-tlog --trusted-root root.json"
    );
    cosign(&ci.folder, &format!("{verify} --key other.pub server.tar")).exits(0);
    cosign(&ci.folder, &format!("{verify} --key ci.pub server.tar")).exits(1);
    cosign(&ci.folder, &format!("{verify} --key other.pub run.json")).exits(1);
}
