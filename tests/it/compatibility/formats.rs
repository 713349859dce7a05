//! Files of testdata/formats, for one run of the faulty sample server. They must open for ever.

use mcpvouch::sign::{Form, Signable};
use serde_json::Value;

use crate::support::{Ran, Workspace, project};

fn run(line: &str) -> Ran {
    Ran::of(Workspace::new().command(line.split(' ')).current_dir(project("testdata/formats")))
}

fn stored(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(project("testdata/formats").join(name)).unwrap()).unwrap()
}

#[test]
fn a_version_1_report_gives_its_statement() {
    assert_eq!(run("attest report-1.json").exits(0).json(), stored("statement-1.json"));
}

#[test]
fn a_version_1_statement_and_bundle_are_believed_and_gated() {
    for believed in ["statement-1.json", "bundle-1.sigstore.json --key bundle-1.pub"] {
        run(&format!(
            "verify {believed} --require protocol.id_echo -- mcpvouch demo --serve --faulty"
        ))
        .exits(0);
        run(&format!("verify {believed} --max-fail 0")).exits(2).says("execution.content");
    }
}

#[test]
fn a_bundle_about_an_image_is_believed_whole_and_its_summary_can_be_signed() {
    let gates = "--key image-1.pub --max-fail 0 --require-observed --output json";
    let verified = run(&format!("verify image-1.sigstore.json {gates}")).exits(0).json();
    let summary = stored("summary-1.json");
    assert_eq!(verified["artifacts"][0], summary["subject"][1]);
    run("verify image-1.sigstore.json --key image-1.pub")
        .exits(0)
        .says("linux/arm64")
        .says("--read-only");
    let signable = Signable::new(summary.to_string().as_bytes(), Form::Envelope).unwrap();
    assert_eq!(signable.subjects().len(), 2);
}

#[test]
fn a_bundle_of_inventory_2_with_a_version_1_lock_is_believed_whole() {
    let gates =
        "package-1.sigstore.json --key package-1.pub --max-fail 0 --package npm:greeter@1.0.0";
    run(&format!("verify {gates}")).exits(0);
    let bundle = std::fs::read(project("testdata/formats/package-1.sigstore.json")).unwrap();
    let believed =
        mcpvouch::attest::Verifier::dangerous_ignore_signature().believe(&bundle).unwrap();
    let predicate = serde_json::from_str::<Value>(&believed.to_json()).unwrap()["predicate"].take();
    assert_eq!(predicate["judgedAgainst"]["checkInventory"], "2");
    assert_eq!(predicate["package"]["lock"]["packages"][1]["name"], "word");
    assert!(predicate["package"]["variables"]["NODE_OPTIONS"].is_string());
    assert_eq!(predicate["plan"]["varying"]["allowed"].as_array().unwrap().len(), 1);
}

#[test]
fn version_1_evidence_is_judged_again() {
    let (now, then) = (
        run("check --from-evidence evidence-1.json --output json").exits(2).json(),
        stored("report-1.json"),
    );
    for member in ["started_at", "target", "plan", "catalog", "evidence"] {
        assert_eq!(now[member], then[member]);
    }
}

#[test]
fn an_approval_with_its_policy_and_a_timestamp_is_believed_whole() {
    let trusted =
        "approval-1.sigstore.json --key approval-1.pub --trusted-root trusted-root-1.json";
    let verify = format!("verify {trusted} --output json --max-signing-delay");
    let answer = run(&format!("{verify} 1h")).exits(0).json();
    assert_eq!(answer["trusted_time"]["source"], "timestamp_authority");
    run(&format!("{verify} 1ms")).exits(2);
    run(&format!("verify {trusted} --policy policy-signing-delay-1.toml --at 2027-01-31")).exits(0);
    run(&format!("show {trusted}"))
        .exits(0)
        .says("with a trusted time")
        .says("policy-signing-delay-1.toml")
        .says("exemption of execution.content");
    run("verify approval-1.sigstore.json --key approval-1.pub").exits(1).says("--trusted-root");
    run("show approval-1.sigstore.json").exits(0).says("no trusted time was verified");
    run("show package-1.sigstore.json --key package-1.pub --output html").exits(0).says("greeter");
}
