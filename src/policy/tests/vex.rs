//! Which OpenVEX statements excuse an advisory.

use serde_json::{Value, json};

use super::*;
use crate::{
    attest::Artifact,
    base::digest::Digest,
    model::report::FileDigest,
    policy::vex::VexState::{self, *},
};

const APP: &str = "pkg:npm/app@2.0.0";
const PAD: &str = "pkg:npm/%40scope/pad@1.0.0";
const LIB: &str = "pkg:pypi/some-lib@1.0.0";

fn document(statements: &[Value]) -> Value {
    json!({
        "@context": "https://openvex.dev/ns/v0.2.0", "@id": "https://vendor.example/vex", "version": 1,
        "author": "Vendor", "timestamp": "2026-07-10T00:00:00Z", "statements": statements,
    })
}

fn about(product: Value) -> Value {
    json!({"vulnerability": {"name": "CVE-2026-0001"}, "products": [product], "status": "fixed"})
}

fn id(id: &str) -> Value {
    json!({"@id": id})
}

fn within(product: &str, part: &str) -> Value {
    json!({"@id": product, "subcomponents": [id(part)]})
}

fn with_member(mut statement: Value, member: &str, value: impl Into<Value>) -> Value {
    statement[member] = value.into();
    statement
}

/// Each statement is in a file of its own.
fn decision(affected: &[&str], artifacts: &[&str], statements: &[Value]) -> Decision {
    let bom = sbom::bom(|bom| {
        bom["metadata"]["component"] = json!({"name": "app", "version": "2.0.0", "purl": APP});
        bom["components"][0]["hashes"] = json!([{"alg": "SHA-512", "content": "ab"}]);
        bom["vulnerabilities"][0]["affects"] =
            affected.iter().map(|it| json!({"ref": it})).collect();
    });
    let context = statements.chunks(1).fold(at(NOW).with_sbom(&bom).unwrap(), |context, one| {
        context.with_vex("a.json", document(one).to_string().as_bytes()).unwrap()
    });
    let run = fixture::believed(|run| {
        run.sbom = Some(FileDigest { digest: Digest::of(&bom) });
        run.artifacts = artifacts.iter().map(|it| Artifact::new(*it, Digest::of(it))).collect();
    });
    policy("sbom.forbid_vulnerability_severity = 'low'").gate(&run, &context).unwrap()
}

#[test]
fn a_statement_excuses_only_the_program_or_package_and_version_that_it_names() {
    let excuses = |product: &Value| decision(&[PAD], &[], &[about(product.clone())]).passed();
    for product in [
        id(APP),
        id("pkg:npm/app"),
        id(PAD),
        id("pkg:NPM/@scope/pad@1.0.0"),
        id("pkg:npm/@scope/pad"),
        within(APP, PAD),
        json!({"@id": "https://vendor.example/app", "identifiers": {"purl": APP}}),
        json!({"hashes": {"sha-512": "AB"}}),
    ] {
        assert!(excuses(&product), "{product}");
    }
    for product in [
        id("pkg:npm/app@2.0.1"),
        id("pkg:npm/app@2"),
        id("pkg:npm/app@*"),
        id("pkg:pypi/app@2.0.0"),
        id("pkg:npm/App@2.0.0"),
        id("pkg:npm/app@2.0.0?arch=arm64"),
        id("pkg:npm/app@2.0.0#lib"),
        id("pkg:npm/pad@1.0.0"),
        id("app"),
        id(LIB),
        within(APP, LIB),
        within(APP, "pkg:npm/%40scope/pad@1.0.1"),
        within("pkg:npm/other@2.0.0", PAD),
        within(LIB, PAD),
        json!({"@id": APP, "identifiers": {"purl": "pkg:npm/app@3.0.0"}}),
        json!({"@id": PAD, "hashes": {"sha-512": "cd"}}),
        json!({"hashes": {"sha-256": "ab"}}),
    ] {
        assert!(!excuses(&product), "{product}");
    }
}

#[test]
fn an_image_is_known_by_its_digest_where_it_is_the_only_artifact() {
    let digest = Digest::of("image");
    for product in [
        id(&format!("pkg:oci/any@sha256%3A{digest}?repository_url=registry.example/any")),
        id(&format!("registry.example/app@sha256:{digest}")),
        json!({"hashes": {"sha-256": digest}}),
    ] {
        let passes = |artifacts| decision(&[PAD], artifacts, &[about(product.clone())]).passed();
        assert!(passes(&["image"]), "{product}");
        assert!(!passes(&["other"]) && !passes(&["other", "image"]) && !passes(&[]), "{product}");
    }
}

#[test]
fn every_affected_package_needs_an_excuse() {
    let one = decision(&[PAD, LIB], &[], &[about(id(PAD))]);
    assert!(one.gates().iter().any(|row| row.refuses() && row.found.contains(LIB)));
    assert!(decision(&[PAD, LIB], &[], &[about(id(PAD)), about(id("pkg:pypi/Some_Lib"))]).passed());
    assert!(!decision(&[], &[], &[about(id(APP))]).passed());
}

#[test]
fn a_vulnerability_is_named_by_an_id_or_an_alias_on_either_side() {
    for (vulnerability, excuses) in [
        (json!({"name": "ghsa-aaaa"}), true),
        (json!({"name": "VENDOR-1", "aliases": ["CVE-2026-0001"]}), true),
        (json!({"name": "CVE-2026-00011"}), false),
    ] {
        let statement = with_member(about(id(APP)), "vulnerability", vulnerability);
        assert_eq!(decision(&[PAD], &[], &[statement]).passed(), excuses);
    }
}

#[test]
fn the_newest_statement_decides_in_any_order_and_a_tie_does_not_excuse() {
    let dated =
        |statement, day: &str| with_member(statement, "timestamp", format!("2026-{day}T00:00:00Z"));
    let (fixed, of_part) = (about(id(APP)), about(within(APP, PAD)));
    let affected = with_member(of_part.clone(), "status", "affected");
    let unsure = with_member(of_part, "status", "under_investigation");
    let edited =
        |statement| with_member(dated(statement, "07-01"), "last_updated", "2026-07-20T00:00:00Z");
    let elsewhere = with_member(about(id("pkg:npm/app@3.0.0")), "status", "affected");
    let cases: [(Value, Value, [VexState; 2]); 7] = [
        (fixed.clone(), dated(affected.clone(), "07-09"), [Applied, Superseded]),
        (fixed.clone(), dated(unsure, "07-11"), [Superseded, Upheld]),
        (fixed.clone(), affected.clone(), [Superseded, Upheld]),
        (fixed.clone(), edited(affected.clone()), [Superseded, Upheld]),
        (edited(fixed.clone()), affected.clone(), [Superseded, Upheld]),
        (dated(fixed.clone(), "12-01"), affected, [Postdated, Upheld]),
        (fixed, dated(elsewhere, "07-11"), [Applied, Unused]),
    ];
    for (first, second, states) in cases {
        let decided = decision(&[PAD], &[], &[first.clone(), second.clone()]);
        assert_eq!(
            Vec::from_iter(decided.vex.iter().map(|it| it.state)),
            states,
            "{first} {second}"
        );
        assert_eq!(decided.passed(), states[0] == Applied);
        assert_eq!(decision(&[PAD], &[], &[second, first]).passed(), states[0] == Applied);
    }
}

#[test]
fn a_document_that_is_not_whole_is_refused_with_its_cause() {
    let read = |document: Value| at(NOW).with_vex("a.json", document.to_string().as_bytes());
    let edit = |member, value: Value| document(&[with_member(about(id(APP)), member, value)]);
    let unaffected = with_member(about(id(APP)), "status", "not_affected");
    for (document, cause) in [
        (edit("status", json!("not_affected")), "statement 1, not_affected needs a justification"),
        (edit("status", json!("Fixed")), "expected one of"),
        (edit("justification", json!("trust_me")), "component_not_present"),
        (edit("products", json!([])), "not identified"),
        (edit("products", json!([{"@id": APP, "subcomponents": [{}]}])), "not identified"),
        (edit("products", json!([{"@id": APP, "subComponents": []}])), "unknown field"),
        (edit("subcomponents", json!([PAD])), "inside a product"),
        (with_member(document(&[]), "@context", "https://openvex.dev/ns"), "v0.2.0"),
        (with_member(document(&[]), "timestamp", Value::Null), "a.json"),
        (json!([]), "@context"),
    ] {
        let refusal = read(document).map(drop).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    for (member, why) in
        [("justification", "component_not_present"), ("impact_statement", "Unused")]
    {
        assert!(decision(&[PAD], &[], &[with_member(unaffected.clone(), member, why)]).passed());
    }
}
