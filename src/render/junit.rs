//! JUnit XML: a suite for each phase, and a case for each check.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::summary;
use crate::{
    base::escape,
    model::{Blocked, Finding, Report, Severity, Status},
};

pub(crate) fn report(report: &Report) -> String {
    let endpoint = escape::line(&report.target.endpoint);
    let mut document = quick_junit::Report::new(format!("mcpvouch: {endpoint}"));
    document.set_time(Duration::from_millis(report.duration_ms));
    document.add_test_suites(report.blocked.as_ref().map(incomplete));
    for findings in report.findings.chunk_by(|a, b| a.phase == b.phase) {
        let phase = findings[0].phase;
        let took = report.phases.iter().find(|record| record.phase == phase);
        let took =
            took.and_then(|took| Duration::try_from_secs_f64(took.duration_ms / 1000.0).ok());
        let mut suite = TestSuite::new(phase.name());
        suite.set_time(took.unwrap_or_default()).add_test_cases(findings.iter().map(case));
        suite.add_properties([
            ("target", &*endpoint),
            ("trace_id", &*escape::line(&report.trace_id)),
        ]);
        document.add_test_suite(suite);
    }
    let xml = document.to_string().expect("writing to memory does not fail");
    xml.trim_end().to_owned() + "\n"
}

/// Without it, a run that never reached its server would be all skips, which panels show as green.
fn incomplete(blocked: &Blocked) -> TestSuite {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status
        .set_type("incomplete")
        .set_message(escape::line(&blocked.to_string()))
        .set_description(escape::line(&blocked.hint));
    let mut case = TestCase::new(summary::INCOMPLETE_ID, status);
    case.set_classname("mcpvouch.run");
    let mut suite = TestSuite::new("run");
    suite.add_test_case(case);
    suite
}

fn case(finding: &Finding) -> TestCase {
    let detail = escape::line(&finding.detail);
    let mut account = summary::account(finding);
    let evidence = Some(finding.evidence.join(", ")).filter(|cited| !cited.is_empty());
    for (label, value) in [("Fix", &finding.advice), ("Evidence", &evidence)] {
        account.extend(value.iter().map(|value| format!("\n{label}: {}", escape::line(value))));
    }
    let mut case = TestCase::new(escape::line(finding.id.as_str()), TestCaseStatus::success());
    case.set_classname(format!("mcpvouch.{}", finding.phase));
    match finding.status {
        // JUnit's error is a test that could not run to a result, and panels do not show it green.
        _ if summary::is_untold(finding) => {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Error);
            let message = format!("This {}. {detail}", summary::UNTOLD);
            case.status.set_type("undetermined").set_message(message).set_description(account);
        }
        Status::Pass | Status::Info => _ = case.set_system_out(account),
        Status::Skip => {
            case.status = TestCaseStatus::skipped();
            case.status.set_message(detail);
        }
        Status::Warn | Status::Fail => {
            let severity = finding.severity.unwrap_or(Severity::Major).to_string();
            let kind = if finding.status == Status::Warn { "warning" } else { &severity };
            case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            case.status.set_type(kind).set_message(detail).set_description(account);
        }
    }
    case
}
