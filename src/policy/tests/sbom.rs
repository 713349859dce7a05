//! The rules about a bill of materials.

use serde_json::{Value, json};

use super::*;
use crate::{base::digest::Digest, model::report::FileDigest, policy::exemption::ExemptionState};

const ALL_RULES: &str = "[sbom]\nrequired = true\nmax_unverifiable = 9\ndeny_packages = []\nforbid_vulnerability_severity = 'critical'";

fn property(name: &str, value: &str) -> Value {
    json!({"name": format!("mcpvouch:{name}"), "value": value})
}

/// Complete, looked up two days ago, with one high advisory.
pub(super) fn bom(change: impl FnOnce(&mut Value)) -> Vec<u8> {
    let package = |name: &str, purl: &str, marks: &[&str]| {
        let marks = marks.iter().map(|mark| property(mark, "why"));
        let properties: Vec<Value> = marks.chain([property("evidence", "lockfile")]).collect();
        json!({"bom-ref": purl, "purl": purl, "name": name, "version": "1.0.0", "properties": properties})
    };
    let mut bom = json!({
        "bomFormat": "CycloneDX",
        "metadata": {"properties": [
            property("format", "1"),
            property("osv-source", "https://osv.example"),
            property("osv-time", "2026-07-31T00:00:00Z"),
        ]},
        "components": [
            package("@scope/pad", "pkg:npm/%40scope/pad@1.0.0", &[]),
            package("some-lib", "pkg:pypi/some-lib@1.0.0", &["osv-skipped"]),
            package("fork", "pkg:cargo/fork@1.0.0?vcs_url=x", &["unverifiable", "osv-skipped"]),
        ],
        "compositions": [{"aggregate": "complete"}],
        "vulnerabilities": [{
            "id": "GHSA-aaaa", "references": [{"id": "CVE-2026-0001"}],
            "ratings": [{"severity": "high"}], "affects": [{"ref": "pkg:npm/%40scope/pad@1.0.0"}],
        }],
    });
    change(&mut bom);
    bom.to_string().into_bytes()
}

pub(super) fn gate(rules: &str, attested: Option<&[u8]>, given: Option<&[u8]>) -> Decision {
    let digest = attested.map(|bytes| FileDigest { digest: Digest::of(bytes) });
    let context = given.into_iter().fold(at(NOW), |context, bom| context.with_sbom(bom).unwrap());
    policy(rules).gate(&fixture::believed(|run| run.sbom = digest), &context).unwrap()
}

pub(super) fn passes(rules: &str, change: impl FnOnce(&mut Value)) -> bool {
    let bom = bom(change);
    gate(rules, Some(&bom), Some(&bom)).passed()
}

#[test]
fn no_rule_is_met_without_the_whole_attested_bom() {
    let (whole, other) = (bom(|_| {}), bom(|bom| bom["vulnerabilities"] = json!([])));
    let partial = bom(|bom| bom["compositions"][0]["aggregate"] = "incomplete".into());
    let unmet = |attested, given| unmet(&gate(ALL_RULES, attested, given)).len();
    assert_eq!(unmet(Some(&whole), Some(&whole)), 0);
    assert_eq!(unmet(Some(&whole), None), 4);
    assert_eq!(unmet(Some(&partial), Some(&partial)), 4);
    assert_eq!(unmet(Some(&whole), Some(&other)), 5);
    assert_eq!(unmet(None, Some(&whole)), 5);
    assert!(gate("sbom.required = false", None, None).passed());
}

#[test]
fn packages_kept_out_of_the_lookup_count_as_unverifiable() {
    assert!(passes("sbom.max_unverifiable = 2", |_| {}));
    assert!(!passes("sbom.max_unverifiable = 1", |_| {}));
}

#[test]
fn a_package_is_denied_under_any_of_its_names() {
    let denies = |pattern: &str| !passes(&format!("sbom.deny_packages = ['{pattern}']"), |_| {});
    for pattern in [
        "@scope/pad",
        "@scope/*",
        "@scope/pad@1.*",
        "pkg:npm/@scope/pad",
        "pkg:npm/%40scope/pad@1.0.0",
        "Some_Lib",
        "some_lib==1.0.0",
        "some.lib@1.0",
        "pkg:cargo/fork",
    ] {
        assert!(denies(pattern), "{pattern}");
    }
    assert!(!["pad", "@scope/pad@2.0.0", "pkg:npm/fork"].into_iter().any(denies));
}

#[test]
fn the_vulnerability_rule_needs_a_recent_lookup_and_a_rating() {
    let rule = "sbom.forbid_vulnerability_severity = 'critical'";
    assert!(passes(rule, |_| {}));
    assert!(!passes(&rule.replace("critical", "high"), |_| {}));
    assert!(!passes(rule, |bom| bom["vulnerabilities"][0]["ratings"] = json!([])));
    assert!(!passes(rule, |bom| bom["metadata"]["properties"] = json!([property("format", "1")])));
    assert!(passes(&format!("max_age = '2d'\n{rule}"), |_| {}));
    assert!(!passes(&format!("max_age = '36h'\n{rule}"), |_| {}));
}

#[test]
fn an_advisory_is_exempted_by_its_id_or_an_alias() {
    let bom = bom(|_| {});
    for (id, expires, state) in [
        ("GHSA-aaaa", "2026-08-02", ExemptionState::Applied),
        ("cve-2026-0001", "2026-08-02", ExemptionState::Applied),
        ("CVE-2026-0002", "2026-08-02", ExemptionState::Unused),
        ("GHSA-aaaa", "2026-08-01", ExemptionState::Expired),
    ] {
        let rules = format!(
            "sbom.forbid_vulnerability_severity = 'low'\n\
             exemptions = [{{ vulnerability = '{id}', reason = 'r', expires = {expires} }}]"
        );
        let decision = gate(&rules, Some(&bom), Some(&bom));
        assert_eq!(decision.passed(), state == ExemptionState::Applied);
        assert_eq!(decision.exemptions[0].state, state);
    }
}

#[test]
fn the_program_itself_can_be_denied_and_a_go_version_needs_no_v() {
    let module = json!({"name": "go.example/a", "version": "v1.2.0", "purl": "pkg:golang/go.example/a@v1.2.0"});
    let denies = |pattern: &str| {
        !passes(&format!("sbom.deny_packages = ['{pattern}']"), |bom| {
            bom["metadata"]["component"] = module.clone()
        })
    };
    for pattern in ["go.example/*", "go.example/a@1.2.0", "pkg:golang/go.example/a@1.*"] {
        assert!(denies(pattern), "{pattern}");
    }
    assert!(!denies("go.example/a@1.3.0"));
}

/// The decision on a BOM whose only package has this purl.
fn deny(pattern: &str, purl: &str) -> Decision {
    let (name, version) = purl.split_once('/').unwrap().1.rsplit_once('@').unwrap();
    let bom = bom(|bom| {
        bom["components"] = json!([{"name": name, "version": version, "purl": purl}]);
    });
    gate(&format!("sbom.deny_packages = ['{pattern}']"), Some(&bom), Some(&bom))
}

#[test]
fn a_version_is_denied_however_its_ecosystem_lets_it_be_written() {
    for (pattern, denied, allowed) in [
        ("lodash@4", "npm/lodash@4.17.20", "npm/lodash@40.0.0"),
        ("lodash@4.17", "npm/lodash@4.17.20", "npm/lodash@4.1.7"),
        ("pkg:npm/@s/a@4", "npm/@s/a@4.1.0-rc.1", "npm/@s/a@5.4.0"),
        ("lodash@v4.17.20", "npm/lodash@4.17.20", "npm/lodash@4.17.21"),
        ("lodash@v4.*", "npm/lodash@4.17.20", "npm/lodash-es@4.17.20"),
        ("go.example/a@v2", "golang/go.example/a@v2.1.0", "golang/go.example/a@v1.2.0"),
        (
            "go.example/a@2.0.0",
            "golang/go.example/a@v2.0.0+incompatible",
            "golang/go.example/a@v2.0.1",
        ),
        ("serde-json@1", "cargo/serde_json@1.0.9", "npm/serde_json@1.0.9"),
        ("requests@2", "pypi/requests@2.31.0", "pypi/requests@3.2"),
        ("django==4", "pypi/django@4.0", "pypi/django@4.2"),
        ("django@4.2", "pypi/django@4.2", "pypi/django@4.2.1"),
        ("django==4.2.*", "pypi/django@4.2", "pypi/django@4.20"),
        ("torch==2.0+cpu", "pypi/torch@2.0+cpu", "pypi/torch@2.0"),
        ("lodash.*", "npm/lodash.merge@4.6.2", "npm/lodash@4.17.20"),
    ] {
        let refusal = deny(pattern, &format!("pkg:{denied}"));
        assert!(refusal.gates().iter().any(|row| row.found.starts_with("1 denied")), "{pattern}");
        assert!(deny(pattern, &format!("pkg:{allowed}")).passed(), "{pattern}");
    }
}

#[test]
fn a_package_pattern_that_can_never_match_is_not_met_and_its_right_spelling_denies() {
    for (pattern, right, purl) in [
        ("lodash@4.x", "lodash@4.*", "npm/lodash@4.17.20"),
        ("lodash@4.17.X", "lodash@4.17.*", "npm/lodash@4.17.20"),
        ("lodash@latest", "lodash", "npm/lodash@4.17.20"),
        ("lodash@", "lodash", "npm/lodash@4.17.20"),
        ("lodash:4.17.20", "lodash@4.17.20", "npm/lodash@4.17.20"),
        ("npm:lodash", "pkg:npm/lodash", "npm/lodash@4.17.20"),
        ("npm/lodash", "pkg:npm/lodash", "npm/lodash@4.17.20"),
        ("pkg://npm/lodash", "pkg:npm/lodash", "npm/lodash@4.17.20"),
        ("pkg:npm", "pkg:npm/*", "npm/lodash@4.17.20"),
        ("pkg:npm/lodash@4.17.20?arch=x86", "pkg:npm/lodash@4.17.20", "npm/lodash@4.17.20"),
        ("@acme", "@acme/*", "npm/@acme/a@1.0.0"),
        ("@acme/", "@acme/*", "npm/@acme/a@1.0.0"),
        ("@acme/.*", "@acme/*", "npm/@acme/a@1.0.0"),
        ("go.example/a/...", "go.example/a*", "golang/go.example/a@v1.0.0"),
        ("pkg:npm/acme/a", "pkg:npm/@acme/a", "npm/@acme/a@1.0.0"),
        ("requests[socks]==2.31.0", "requests==2.31.0", "pypi/requests@2.31.0"),
        ("pkg:pip/requests", "pkg:pypi/requests", "pypi/requests@2.31.0"),
        ("pkg:go/go.example/a", "pkg:golang/go.example/a", "golang/go.example/a@v1.0.0"),
        ("https://go.example/a", "go.example/a", "golang/go.example/a@v1.0.0"),
    ] {
        let advice = format!("write \"{right}\"");
        let decision = deny(pattern, "pkg:npm/harmless@1.0.0");
        let refusal = decision.gates().iter().find(|row| row.refuses()).expect(pattern);
        assert!(refusal.found.contains(&advice), "{}", refusal.found);
        let invalid = spelling::refusal(&format!("sbom.deny_packages = ['{pattern}']"));
        assert!(invalid.expect(pattern).contains(&advice), "{pattern}");
        assert!(!deny(right, &format!("pkg:{purl}")).passed(), "{right}");
        assert!(deny(right, "pkg:cargo/harmless@1.0.0").passed(), "{right}");
    }
    assert!(!deny("pkg:maven/log4j", "pkg:npm/harmless@1.0.0").passed());
}

#[test]
fn an_undecided_advisory_is_forbidden_and_called_so() {
    let bom = bom(|bom| {
        bom["vulnerabilities"][0]["affects"][0]["versions"] = json!([{"status": "unknown"}]);
    });
    let decision = gate("sbom.forbid_vulnerability_severity = 'high'", Some(&bom), Some(&bom));
    let refusal = decision.gates().iter().find(|row| row.refuses()).unwrap();
    assert!(refusal.found.contains("undecided for pkg:npm"), "{}", refusal.found);
}

#[test]
fn a_range_of_versions_is_refused() {
    for pattern in ["a<2", "a@>=2", "a~=2.1", "a@~2.1", "a@^2", "a == 2", "a=2", "a!=2"] {
        let file = format!("version = 1\nsbom.deny_packages = ['{pattern}']");
        let refusal = Policy::parse(file.as_bytes(), "policy.toml").unwrap_err().to_string();
        assert!(refusal.contains("use a wildcard"), "{pattern}");
    }
}
