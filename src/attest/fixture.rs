//! Reports and statements for tests.

use serde_json::json;

use super::{Believed, SignedBy};
use crate::{
    catalog::Catalog,
    checks::{fixture::Fixture, judge, rubric, verdict},
    model::{Finding, Phase, Report, Severity, Status},
};

pub(crate) const ENDPOINT: &str = "https://mcp.example/mcp";

/// A whole run in which every check passed, of a server with one read-only tool, `search`.
/// Counts and score are worked out after `change`.
pub(crate) fn report(change: impl FnOnce(&mut Report)) -> Report {
    let mut report = judge(&Fixture::http(ENDPOINT).speaking("2025-11-25").0);
    for finding in &mut report.findings {
        (finding.status, finding.severity, finding.advice) = (Status::Pass, None, None);
        (finding.undetermined, finding.items) = (false, Vec::new());
    }
    let search = json!({
        "name": "search",
        "description": "Searches the notes.",
        "inputSchema": {"type": "object", "properties": {"query": {"type": "string"}}},
        "annotations": {"readOnlyHint": true},
    });
    report.catalog = Some(Catalog::new(None, vec![search], vec![], vec![]));
    report.catalog_details.clear();
    change(&mut report);
    let was_run = |phase| {
        report.plan.includes(phase) && (phase != Phase::Catalog || report.catalog.is_some())
    };
    for finding in report.findings.iter_mut().filter(|finding| !was_run(finding.phase)) {
        (finding.status, finding.severity) = (Status::Skip, None);
    }
    report.score =
        rubric::CURRENT.score_findings(&report.findings).filter(|_| report.blocked.is_none());
    report.counts = report.findings.iter().map(|finding| finding.status).collect();
    report.verdict = verdict(&report.findings, report.blocked.is_some());
    report
}

/// [`report`], believed.
pub(crate) fn believed(change: impl FnOnce(&mut Report)) -> Believed {
    match report(change) {
        // Stands for an inventory that a later version publishes.
        report if report.judged_against.check_inventory == "other" => {
            Believed::assumed(&report, SignedBy::Unsigned)
        }
        report => Believed::from_report(&report).unwrap(),
    }
}

/// Leaves out the checks that check inventory 1 lacks.
pub(crate) fn as_of_first_inventory(report: &mut Report) {
    let checks = super::inventory::find("1").unwrap().phases_by_check();
    report.findings.retain(|finding| checks.contains_key(finding.id.as_str()));
    report.judged_against.check_inventory = "1".to_owned();
}

/// Sets a check to `pass`, `info`, `skip`, `undetermined`, `warn`, or to fail as `minor`, `major` or `critical`.
/// An id that is not registered is added, which makes the report one of another inventory.
pub(crate) fn set<'r>(report: &'r mut Report, id: &str, verdict: &str) -> &'r mut Finding {
    if report.finding(id).is_none() {
        let phase = id.split('.').next().unwrap().parse().unwrap_or(Phase::Protocol);
        let added = json!({
            "id": id, "phase": phase, "title": id, "status": "pass", "detail": "",
            "evidence": [], "doc_url": "", "items": [],
        });
        report.findings.push(serde_json::from_value(added).unwrap());
        report.judged_against.check_inventory = "other".to_owned();
    }
    let finding = report.findings.iter_mut().find(|finding| finding.id == id).unwrap();
    finding.undetermined = verdict == "undetermined";
    (finding.status, finding.severity) = match serde_json::from_value(json!(verdict)) {
        Ok(severity) => (Status::Fail, Some(severity)),
        Err(_) if finding.undetermined => (Status::Skip, None),
        Err(_) if verdict == "warn" => (Status::Warn, Some(Severity::Minor)),
        Err(_) => (serde_json::from_value(json!(verdict)).unwrap(), None),
    };
    finding
}
