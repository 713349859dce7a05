use serde_json::json;

use super::*;
use crate::{
    package::{
        AttestedPackage, Provenance,
        fixture::{believed, claimed, package},
    },
    sbom::Bom,
};

const REPOSITORY: &str = "https://forge.example/acme/notes";

fn meets(rule: &str, package: &AttestedPackage) -> bool {
    let run = believed(package.clone());
    policy(&format!("[package]\n{rule}")).gate(&run, &at(NOW)).unwrap().passed()
}

fn built(provenance: Provenance) -> AttestedPackage {
    AttestedPackage { provenance, ..package(|_| ()) }
}

fn with_script(allowed: &[&str]) -> AttestedPackage {
    package(|lock| {
        lock["packages"][1]["hasInstallScript"] = true.into();
        lock["allowScripts"] = json!(allowed);
    })
}

#[test]
fn a_name_pins_the_registry_and_any_version_that_it_gives() {
    let notes = package(|_| ());
    for (name, holds) in [
        ("npm:notes", true),
        ("npm:notes@1.0.0", true),
        ("npm:notes@1.0.1", false),
        ("npm:pad", false),
        ("pypi:notes", false),
    ] {
        assert_eq!(meets(&format!("name = '{name}'"), &notes), holds, "{name}");
    }
    assert!(meets("bin = 'notes'", &notes) && !meets("bin = 'admin'", &notes));
}

#[test]
fn only_verified_provenance_meets_a_rule_about_it() {
    let repository = format!("repository = '{REPOSITORY}'");
    let workflow = format!("{repository}\nworkflow = 'release.yml'");
    for rule in ["require_provenance = true", &repository, &workflow] {
        assert!(meets(rule, &built(claimed(REPOSITORY, "release.yml", "c0"))), "{rule}");
        assert!(!meets(rule, &built(Provenance::Absent)), "{rule}");
        assert!(!meets(rule, &built(Provenance::Unknown)), "{rule}");
    }
    assert!(!meets(&workflow, &built(claimed(REPOSITORY, "fork.yml", "c0"))));
    let longer = built(claimed(&format!("{REPOSITORY}-fork"), "release.yml", "c0"));
    assert!(!meets(&repository, &longer) && !meets(&workflow, &longer));
}

#[test]
fn a_repository_may_be_written_as_git_or_a_browser_shows_it() {
    let notes = built(claimed(REPOSITORY, "release.yml", "c0"));
    for url in ["git+https://forge.example/acme/notes.git", "https://Forge.example/Acme/Notes/"] {
        assert!(meets(&format!("repository = '{url}'"), &notes), "{url}");
    }
    for rule in [
        "repository = 'acme/notes'",
        "repository = 'https://forge.example/acme/*'",
        "workflow = 'a.yml'",
    ] {
        let text = format!("version = 1\n[package]\n{rule}");
        let error = Policy::parse(text.as_bytes(), "policy.toml").unwrap_err().to_string();
        assert!(error.contains("policy.toml:3"), "{error}");
    }
}

#[test]
fn a_script_counts_when_it_was_allowed_to_run_and_leaves_its_package_unverifiable() {
    let (withheld, ran) = (with_script(&[]), with_script(&["pad"]));
    for rule in ["allow_install_scripts = false", "[sbom]\nmax_unverifiable = 0"] {
        assert!(meets(rule, &withheld) && !meets(rule, &ran), "{rule}");
    }
}

#[test]
fn a_release_of_unknown_or_future_date_is_not_old_enough() {
    for (published, holds) in [
        (Some("2026-07-26T00:00:00Z"), true),
        (Some("2026-07-26T00:00:01Z"), false),
        (Some("2027-01-01T00:00:00Z"), false),
        (None, false),
    ] {
        let published_at = published.map(|it| it.parse().unwrap());
        let notes = AttestedPackage { published_at, ..package(|_| ()) };
        assert_eq!(meets("min_release_age = '7d'", &notes), holds, "{published:?}");
    }
}

#[test]
fn a_statement_about_a_command_or_a_url_meets_no_rule_about_a_package() {
    for rule in ["name = 'npm:notes'", "allow_install_scripts = false", "require_provenance = true"]
    {
        assert!(!decide(&format!("[package]\n{rule}"), |_| ()).passed(), "{rule}");
    }
}

#[test]
fn bom_rules_read_the_carried_bom_and_no_other_locks() {
    let notes = package(|_| ());
    for (denied, holds) in [("lodash", true), ("pad", false), ("notes", false)] {
        assert_eq!(meets(&format!("[sbom]\ndeny_packages = ['{denied}']"), &notes), holds);
    }
    let other = package(|lock| lock["packages"][1]["version"] = "2.0.0".into());
    let context = at(NOW).with_package_bom(&Bom::from_lock(&other.lock)).unwrap();
    let decision = policy("[sbom]\ndeny_packages = ['pad@1.0.0']").gate(&believed(notes), &context);
    assert!(!decision.unwrap().passed());
}
