//! The checks of a server's connection and protocol, end to end.

mod allowed;
#[cfg(target_os = "linux")]
mod daemons;
mod faults;
#[cfg(target_os = "linux")]
pub(crate) mod hostile;
mod network;
mod real_servers;

use serde_json::Value;

use crate::{support::Workspace, test_server::TestServer};

/// The JSON report of `check` with these flags.
fn check(server: &TestServer, flags: &[&str]) -> Value {
    Workspace::new().run(server.args(&[&["check", "--output", "json"], flags].concat())).json()
}

/// `ID STATUS` for each finding with one of these statuses, where a failure's status is its severity.
fn verdicts(report: &Value, statuses: &[&str]) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .filter(|finding| statuses.iter().any(|status| finding["status"] == *status))
        .map(|finding| {
            let level = if finding["status"] == "fail" { "severity" } else { "status" };
            format!("{} {}", finding["id"].as_str().unwrap(), finding[level].as_str().unwrap())
        })
        .collect()
}

/// Why a run was blocked, and every problem that it found, for an assertion's message.
fn details(report: &Value) -> String {
    let findings = report["findings"].as_array().unwrap().iter();
    let problems =
        findings.filter(|finding| finding["status"] == "fail" || finding["status"] == "warn");
    let lines: String =
        problems.map(|finding| format!("\n{}: {}", finding["id"], finding["detail"])).collect();
    format!("{} blocked: {}{lines}", report["target"]["endpoint"], report["blocked"])
}
