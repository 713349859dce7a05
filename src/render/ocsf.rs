//! OCSF 1.3.0: an array with an event for each warning and failure.

use serde_json::{Value, json};

use super::{guidance, json::without_nulls, summary};
use crate::{
    base::{digest::Digest, escape},
    model::{Blocked, Finding, Report, Severity, Status},
};

const VULNERABILITY: (u32, &str) = (2002, "Vulnerability Finding");
const COMPLIANCE: (u32, &str) = (2003, "Compliance Finding");

/// OCSF's vulnerability must name a CVE or a CWE, so these checks, by id or by a prefix that ends
/// in a dot, give Vulnerability Findings and the rest give Compliance Findings.
pub(super) const WEAKNESSES: &[(&str, &str)] = &[
    ("net.scheme", "CWE-319"),
    ("discovery.as.https", "CWE-319"),
    ("auth.rejects_garbage", "CWE-287"),
    ("auth.unauthenticated_tools", "CWE-306"),
    ("protocol.origin", "CWE-346"),
    ("catalog.names.confusable", "CWE-1007"),
    ("catalog.text.", "CWE-1427"),
    ("execution.output_injection", "CWE-1427"),
    ("execution.validation", "CWE-20"),
];

pub(crate) fn report(report: &Report) -> String {
    let incomplete =
        summary::lack_of_an_answer(report).into_iter().map(|why| incomplete(report, &why));
    let problems = report.problems().into_iter().map(|finding| problem(report, finding));
    super::json::document(&without_nulls(incomplete.chain(problems).collect()))
}

fn problem(report: &Report, finding: &Finding) -> Value {
    let id = finding.id.as_str();
    let covers = |checks: &str| id == checks || (checks.ends_with('.') && id.starts_with(checks));
    let weakness = WEAKNESSES.iter().find(|(checks, _)| covers(checks)).map(|(_, cwe)| cwe);
    let severity = match (finding.status, finding.severity) {
        (Status::Fail, Some(Severity::Critical)) => (5, "Critical"),
        (Status::Fail, Some(Severity::Minor)) => (3, "Medium"),
        (Status::Fail, _) => (4, "High"),
        _ => (2, "Low"),
    };
    let class = if weakness.is_some() { VULNERABILITY } else { COMPLIANCE };
    let mut event = event(report, class, severity, id, &finding.detail);
    // A check's title says what a pass means.
    let title = format!("Not met: {}", escape::line(&finding.title));
    event["finding_info"]["title"] = json!(title);
    event["finding_info"]["desc"] = summary::account(finding).into();
    event["finding_info"]["src_url"] = guidance::web_address(&finding.id).into();
    event["unmapped"] =
        json!({"status": finding.status, "phase": finding.phase, "evidence": finding.evidence});
    let remediation = finding.advice.as_ref().map(|advice| json!({"desc": escape::line(advice)}));
    match weakness {
        Some(cwe) => {
            event["vulnerabilities"] = json!([{
                "title": title, "severity": severity.1, "cwe": {"uid": cwe}, "remediation": remediation,
            }]);
        }
        None => {
            let status = if finding.status == Status::Fail { (3, "Fail") } else { (2, "Warning") };
            let source = guidance::for_check(report, &finding.id).map(|guidance| [guidance.source]);
            event["compliance"] = compliance(report, id, status);
            event["compliance"]["requirements"] = json!(source);
            event["remediation"] = json!(remediation);
        }
    }
    event
}

/// Without it, a run that never reached its server would look clean.
fn incomplete(report: &Report, blocked: &Blocked) -> Value {
    let id = summary::INCOMPLETE_ID;
    let mut event = event(report, COMPLIANCE, (3, "Medium"), id, &blocked.to_string());
    event["finding_info"]["title"] = "The run has no answer".into();
    event["compliance"] = compliance(report, id, (0, "Unknown"));
    event["remediation"] = json!({"desc": escape::line(&blocked.hint)});
    event
}

fn compliance(report: &Report, id: &str, (status_id, status): (u8, &str)) -> Value {
    json!({
        "standards": [format!("Model Context Protocol {}", report.judged_against.spec_revision)],
        "control": escape::line(id),
        "status_id": status_id,
        "status": status,
    })
}

fn event(
    report: &Report,
    (class_uid, class_name): (u32, &str),
    (severity_id, severity): (u8, &str),
    id: &str,
    message: &str,
) -> Value {
    let (target, tool) = (report.target.digest(), &report.tool);
    let version = report.server.as_ref().and_then(|server| server.version.as_deref());
    json!({
        "category_uid": 2,
        "category_name": "Findings",
        "class_uid": class_uid,
        "class_name": class_name,
        "activity_id": 1,
        "activity_name": "Create",
        "type_uid": class_uid * 100 + 1,
        "type_name": format!("{class_name}: Create"),
        "severity_id": severity_id,
        "severity": severity,
        "status_id": 1,
        "status": "New",
        "time": report.started_at.as_millisecond(),
        "message": escape::line(message),
        "metadata": {
            "version": "1.3.0",
            "product": {"name": tool.name, "vendor_name": tool.name, "version": tool.version},
            "correlation_uid": report.trace_id,
            "event_code": escape::line(id),
        },
        "finding_info": {"uid": Digest::of(format!("{target}\n{id}"))},
        "resources": [{
            "type": "MCP server",
            "name": escape::line(&report.target.endpoint),
            "uid": target,
            "version": version.map(escape::line),
        }],
    })
}
