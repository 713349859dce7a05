//! What is called and how fast, and how a child process is contained.

mod blame;
mod calls;
mod containment;
#[cfg(target_os = "linux")]
mod hostile_schemas;
#[cfg(target_os = "linux")]
mod offline_servers;
mod pacing;
#[cfg(target_os = "linux")]
mod sandbox;
mod tool_coverage;

use serde_json::Value;

use crate::{
    support::{Ran, Workspace, finding},
    test_server::{TestServer, tool},
};

fn check(server: &TestServer, flags: &[&str]) -> Ran {
    Workspace::new().run(server.args(&[&["check", "--output", "json"], flags].concat()))
}

fn annotated(name: &str, annotations: Value) -> Value {
    let mut tool = tool(name);
    tool["annotations"] = annotations;
    tool
}

/// The status of a check, and the names of the items that have it.
fn outcome(report: &Value, id: &str) -> Value {
    let finding = finding(report, id);
    let items = finding["items"].as_array().unwrap().iter();
    let names = items.filter(|item| item["status"] == finding["status"]).map(|item| &item["name"]);
    [&finding["status"]].into_iter().chain(names).cloned().collect()
}
