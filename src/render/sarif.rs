//! SARIF 2.1.0: a rule and a result for each check.

use serde_json::{Value, json};

use super::{guidance, json::without_nulls, markdown, summary, uri};
use crate::{
    base::{digest::Digest, escape},
    model::{Finding, Report, Severity, Status, Target, Transport},
    render::events::after,
};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
/// GitHub takes 1,024 characters of a rule's description.
const DESCRIPTION_CHARS: usize = 1_000;
/// The checks, and the families of checks, whose findings are security alerts.
const SECURITY_CHECKS: &[&str] = &[
    "auth.rejects_garbage",
    "auth.token.expiry",
    "auth.unauthenticated_tools",
    "catalog.baseline",
    "catalog.consistent",
    "catalog.names.confusable",
    "catalog.secret_reflected",
    "catalog.text",
    "catalog.tools.annotation_honesty",
    "catalog.toxic_combination",
    "discovery.as.https",
    "discovery.as.pkce",
    "discovery.creds_unused",
    "discovery.prm.resource",
    "egress",
    "execution.output_injection",
    "net.scheme",
    "net.tls",
    "protocol.bogus_session",
    "protocol.origin",
    "protocol.redirect",
    "protocol.routing_headers",
    "stdio.launch_config",
    "supply.provenance",
];

/// `file` is a path in a repository for every result to point at, as GitHub's code scanning needs.
/// That service ignores `kind` and would raise an alert for each pass, so with a file the results
/// are only the warnings and failures.
pub(crate) fn report(report: &Report, file: Option<&str>) -> String {
    let location = location(&report.target, file);
    let result = |id: &str, index: usize, kind: &str, level: &str, message: &str| {
        json!({
            "ruleId": escape::line(id),
            "ruleIndex": index,
            "kind": kind,
            "level": level,
            "message": {"text": without_markup(message)},
            "locations": [location],
            "partialFingerprints": fingerprints(&report.target, id),
        })
    };
    let mut rules: Vec<Value> = report.findings.iter().map(|f| rule(report, f)).collect();
    let mut results = Vec::new();
    for (index, finding) in report.findings.iter().enumerate() {
        if file.is_some() && !finding.status.is_problem() {
            continue;
        }
        let (kind, level) = if summary::is_untold(finding) {
            ("open", "none")
        } else {
            kind_and_level(finding.status)
        };
        let mut result =
            result(finding.id.as_str(), index, kind, level, &summary::account(finding));
        result["rank"] = json!(rank(finding));
        result["properties"] = json!({
            "status": finding.status, "severity": finding.severity, "evidence": finding.evidence,
        });
        results.push(result);
    }
    if let Some(blocked) = summary::lack_of_an_answer(report) {
        let message = escape::line(&blocked.in_full()).into_owned();
        results.push(result(summary::INCOMPLETE_ID, rules.len(), "fail", "error", &message));
        rules.push(json!({
            "id": summary::INCOMPLETE_ID,
            "shortDescription": {"text": "The run has no answer"},
            "fullDescription": {"text": "The server was not reached, or the run was cut short."},
            "help": {"text": "Mend what the message names, and run the check again."},
        }));
    }
    let ended = after(report.started_at, report.duration_ms as f64);
    super::json::document(&without_nulls(json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": report.tool.name,
                "semanticVersion": report.tool.version,
                "informationUri": Some(env!("CARGO_PKG_REPOSITORY")).filter(|url| !url.is_empty()),
                "rules": rules,
            }},
            // A category of its own, so that one server's upload does not replace another's.
            "automationDetails": {
                "id": format!("mcpvouch/{:.12}/{}", report.target.digest().to_string(), report.trace_id),
            },
            "invocations": [{
                "executionSuccessful": report.blocked.is_none(),
                "startTimeUtc": format!("{:.3}", report.started_at),
                "endTimeUtc": format!("{ended:.3}"),
            }],
            "results": results,
            "properties": {
                "verdict": report.verdict,
                "score": report.score.as_ref().map(|score| score.total),
                "grade": report.score.as_ref().map(|score| &score.grade),
            },
        }],
    })))
}

fn kind_and_level(status: Status) -> (&'static str, &'static str) {
    match status {
        Status::Fail => ("fail", "error"),
        Status::Warn => ("fail", "warning"),
        Status::Pass => ("pass", "none"),
        Status::Info => ("informational", "none"),
        Status::Skip => ("notApplicable", "none"),
    }
}

fn rank(finding: &Finding) -> Option<u8> {
    match (finding.status, finding.severity) {
        (Status::Fail, Some(Severity::Critical)) => Some(100),
        (Status::Fail, Some(Severity::Minor)) => Some(50),
        (Status::Fail, _) => Some(75),
        (Status::Warn, _) => Some(25),
        _ => None,
    }
}

/// GitHub shows over 9 as critical, from 7 as high, from 4 as medium, and less as low.
fn security_severity(finding: &Finding) -> Option<&'static str> {
    rank(finding).map(|rank| match rank {
        100 => "9.5",
        75.. => "8.0",
        50.. => "5.5",
        _ => "3.0",
    })
}

fn is_within(id: &str, family: &str) -> bool {
    id.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// GitHub ranks any other rule by its results' `level`.
fn rule_properties(finding: &Finding) -> Value {
    if SECURITY_CHECKS.iter().any(|family| is_within(finding.id.as_str(), family)) {
        let tags = json!(["mcp", finding.phase, "security"]);
        json!({"tags": tags, "security-severity": security_severity(finding)})
    } else {
        json!({"tags": ["mcp", finding.phase]})
    }
}

fn rule(report: &Report, finding: &Finding) -> Value {
    let guidance = guidance::for_check(report, &finding.id);
    let full = guidance.as_ref().map_or(&finding.title, |guidance| &guidance.rule);
    let fix = guidance.iter().flat_map(|g| g.meaning.iter().chain(&g.advice).chain(&g.steps));
    let help: Vec<_> = fix.chain([full]).map(|line| escape::line(line)).collect();
    json!({
        "id": escape::line(finding.id.as_str()),
        "shortDescription": {"text": escape::clip(&escape::line(&finding.title), DESCRIPTION_CHARS)},
        "fullDescription": {"text": escape::clip(&escape::line(full), DESCRIPTION_CHARS)},
        "help": {"text": help.join("\n"), "markdown": guidance.as_ref().map(markdown::advice)},
        "helpUri": guidance::web_address(&finding.id),
        "properties": rule_properties(finding),
    })
}

fn location(target: &Target, file: Option<&str>) -> Value {
    let uri = match (file, target.transport) {
        (Some(file), _) => uri::for_path(file),
        (None, Transport::File) => uri::for_path(&target.endpoint),
        (None, Transport::Http) => uri::for_url(&target.endpoint),
        (None, Transport::Stdio) => uri::for_command(target),
    };
    let region = json!({"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1});
    json!({
        "physicalLocation": {"artifactLocation": {"uri": uri}, "region": file.map(|_| region)},
        "logicalLocations": [{"name": escape::line(&target.endpoint), "kind": "resource"}],
    })
}

/// The same for one check of one target in every run. GitHub reads only the second.
fn fingerprints(target: &Target, id: &str) -> Value {
    let digest = Digest::of(format!("{}\n{id}", target.digest())).to_string();
    json!({"mcpvouchCheck/v1": digest, "primaryLocationLineHash": format!("{digest:.16}:1")})
}

/// Even in a plain message, `[text](target)` is a link and `{0}` is a placeholder.
fn without_markup(message: &str) -> String {
    let message = message.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    message.replace('{', "{{").replace('}', "}}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{checks::registry, render::sample};

    #[test]
    fn github_can_rank_security_findings_and_takes_no_other_for_one() {
        let properties = |id: &str, status, severity| {
            let mut run = sample::report();
            let finding = &mut run.findings[0];
            (finding.id, finding.status, finding.severity) =
                (id.to_owned().into(), status, severity);
            let mut document: Value = serde_json::from_str(&report(&run, Some("a"))).unwrap();
            let rule = document["runs"][0]["tool"]["driver"]["rules"][0]["properties"].take();
            (rule["tags"][2] == "security", rule["security-severity"].clone())
        };
        for (status, severity, expected) in [
            (Status::Fail, Some(Severity::Critical), json!("9.5")),
            (Status::Fail, Some(Severity::Major), json!("8.0")),
            (Status::Fail, Some(Severity::Minor), json!("5.5")),
            (Status::Warn, None, json!("3.0")),
            (Status::Pass, None, Value::Null),
        ] {
            assert_eq!(properties("catalog.text.hidden", status, severity), (true, expected));
        }
        assert_eq!(properties("catalog.tools.title", Status::Warn, None), (false, Value::Null));
    }

    #[test]
    fn every_security_check_exists() {
        for family in SECURITY_CHECKS {
            assert!(registry::all().iter().any(|check| is_within(check.id, family)), "{family}");
        }
    }
}
