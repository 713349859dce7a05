//! What we write, read back.

use std::{path::Path, time::UNIX_EPOCH};

use serde_json::{Value, json};

use super::{
    Bom, Scope,
    saved::{AdvisorySeverity, SavedBom},
};

pub(super) const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/lockfiles");

pub(super) fn sample(name: &str) -> Bom {
    Bom::from_path(&Path::new(SAMPLES).join(name), Scope::All).unwrap()
}

fn read_back(bom: &Bom, edit: impl FnOnce(&mut Value)) -> SavedBom {
    let mut document = serde_json::from_str(&bom.to_cyclonedx(UNIX_EPOCH)).unwrap();
    edit(&mut document);
    SavedBom::parse(document.to_string().as_bytes()).unwrap()
}

/// The npm sample, with a lookup in which each record affects the first package.
fn with_advisories(records: Value) -> Bom {
    let mut bom = sample("npm3");
    let selection = bom.select_for_lookup(&["lint".to_owned()]);
    let advisories: Vec<_> = serde_json::from_value(records).unwrap();
    let found = advisories.into_iter().map(|advisory| (advisory, vec![0])).collect();
    bom.add_lookup("stand-in".into(), "2026-08-01T00:00:00Z".parse().unwrap(), selection, found);
    bom
}

fn looked_up() -> Bom {
    with_advisories(json!([
        {"id": "A-1", "aliases": ["CVE-1"], "database_specific": {"severity": "MODERATE"}},
        {"id": "B-1", "aliases": ["CVE-1"]},
        {"id": "C-1"},
    ]))
}

#[test]
fn a_lookup_reads_back_with_its_time_ratings_and_omissions() {
    let saved = read_back(&looked_up(), |_| {});
    assert_eq!(saved.incomplete, None);
    assert_eq!(saved.looked_up_at.unwrap().to_string(), "2026-08-01T00:00:00Z");
    let severities: Vec<_> = saved.vulnerabilities.iter().map(|it| it.severity).collect();
    assert_eq!(severities, [Some(AdvisorySeverity::Medium), Some(AdvisorySeverity::Medium), None]);
    assert_eq!(saved.vulnerabilities[0].affects, ["pkg:npm/%40s/web@1.2.0"]);
    let kept_out = saved.components.iter().filter(|it| it.kept_out_of_lookup.is_some());
    assert_eq!(kept_out.map(|it| it.name.as_str()).collect::<Vec<_>>(), ["fork", "lint"]);
}

#[test]
fn an_unrated_advisory_takes_the_worst_rating_of_its_aliases() {
    let bom = with_advisories(json!([
        {"id": "A-1", "aliases": ["CVE-1"], "database_specific": {"severity": "LOW"}},
        {"id": "A-2", "aliases": ["CVE-1"], "database_specific": {"severity": "HIGH"}},
        {"id": "B-1", "aliases": ["CVE-1"]},
        {"id": "B-2", "aliases": ["A-1", "A-2"]},
    ]));
    let saved = read_back(&bom, |_| {});
    assert_eq!(saved.vulnerabilities[2].severity, Some(AdvisorySeverity::High));
    assert_eq!(saved.vulnerabilities[3].severity, Some(AdvisorySeverity::High));
}

#[test]
fn silence_never_reads_as_complete_or_clean() {
    let bom = looked_up();
    assert!(read_back(&sample("npm3"), |_| {}).looked_up_at.is_none());
    assert!(read_back(&bom, |it| it["compositions"] = json!([])).incomplete.is_some());
    assert!(read_back(&bom, |it| it["vulnerabilities"] = Value::Null).looked_up_at.is_none());
    let foreign = read_back(&bom, |it| {
        it["metadata"]["properties"] = json!([]);
        it["components"] = json!([{"name": "a", "components": [{"group": "@s", "name": "b"}]}]);
    });
    assert!(foreign.incomplete.is_some() && foreign.looked_up_at.is_none());
    assert_eq!(foreign.components[1].name, "@s/b");
    assert!(foreign.components.iter().all(|it| it.unverifiable.is_some()));
    assert!(SavedBom::parse(b"{}").is_err());
}

#[test]
fn a_go_sum_counts_as_a_hash_when_comparing() {
    let bom = sample("go");
    let changed =
        read_back(&bom, |it| it["components"][1]["properties"][0]["value"] = "h1:other=".into());
    let same = read_back(&bom, |_| {});
    assert!(changed.components[1].hash_differs_from(&same.components[1]));
    assert!(!changed.components[2].hash_differs_from(&same.components[2]));
}

#[test]
fn a_format_1_document_opens() {
    let saved = SavedBom::parse(include_bytes!("../../testdata/formats/bom-1.cdx.json")).unwrap();
    assert_eq!((saved.components.len(), saved.incomplete), (5, None));
    assert!(saved.looked_up_at.is_some());
    assert_eq!(saved.vulnerabilities[0].severity, Some(AdvisorySeverity::Critical));
}
