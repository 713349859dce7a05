//! `--save-evidence`, `verify --evidence` and `check --from-evidence`.

use mcpvouch::Digest;

use super::*;

fn recorded(script: Value) -> Pipeline {
    let ci = Pipeline::of(TestServer::http(script));
    ci.check("--report-dir out --save-evidence --exit-zero").exits(0);
    ci
}

/// Makes `out/attestation.json` name the evidence as it now is, as a dishonest signer would.
fn rebind(ci: &Pipeline) {
    let digest = Digest::of(ci.folder.read("out/evidence.json"));
    ci.edit("out/attestation.json", |to| to["predicate"]["evidence"]["digest"] = json!(digest));
}

const AUDIT: &str = "out/attestation.json --evidence out/evidence.json";

#[test]
fn the_record_gives_the_attested_verdicts_with_no_server() {
    let ci = recorded(failing_origin());
    let requests = ci.server.requests().len();
    ci.verify(&format!("{AUDIT} --max-fail 1")).exits(0).says("gives the attested verdicts");
    ci.verify(&format!("{AUDIT} --max-fail 0")).exits(2);
    let again = ci.run("check --from-evidence out/evidence.json --output attestation").exits(2);
    assert_eq!(again.stdout, ci.folder.read("out/attestation.json"));
    assert_eq!(ci.server.requests().len(), requests);

    ci.folder.write("out/evidence.json", ci.folder.read("out/evidence.json") + "\n");
    ci.verify(AUDIT).exits(1).says("the attested file is sha256:");
}

#[test]
fn a_statement_that_its_own_record_contradicts_is_not_believed() {
    let ci = recorded(failing_origin());
    let failing = ci.folder.read("out/evidence.json");
    ci.server.rewrite(json!({}));
    ci.check("--report-dir out --save-evidence").exits(0);
    let passing = ci.folder.read("out/evidence.json");
    ci.folder.write("out/evidence.json", failing);
    rebind(&ci);
    ci.verify(AUDIT).exits(1).says("does not bear the statement out");

    ci.folder.write("out/evidence.json", passing);
    rebind(&ci);
    ci.verify(AUDIT).exits(0);
    ci.edit("out/attestation.json", |to| to["predicate"]["ranAt"] = "2026-01-01T00:00:00Z".into());
    ci.verify(AUDIT).exits(1).says("another time");
}

#[test]
fn a_record_of_another_inventory_is_refused_by_verify_and_judged_by_check() {
    let ci = recorded(json!({}));
    ci.edit("out/evidence.json", |evidence| evidence["check_inventory"] = "0".into());
    rebind(&ci);
    ci.verify(AUDIT).exits(1).says("check inventory \"0\"").says("--from-evidence");
    ci.run("check --from-evidence out/evidence.json").exits(0);
}
