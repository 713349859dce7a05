//! Published servers, with dummy keys and no network, get no failure for lacking their upstream.

use std::process::Command;

use serde_json::Value;

use crate::support::{BINARY, Ran, Workspace, finding, installed, with_status};

/// Checks an installed program in a network namespace that has no route.
fn offline(program: &str, flags: &str) -> Value {
    let home = Workspace::new();
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", BINARY, "check", "--output", "json"]);
    command.args(flags.split(' ')).arg("--").arg(installed(program));
    let report =
        Ran::of(command.current_dir(home.path("")).env("HOME", home.path(""))).exits(0).json();
    assert_eq!(with_status(&report, "fail"), [""; 0]);
    let tools = finding(&report, "execution.tools");
    assert!(tools["detail"].to_string().contains("could not reach its upstream"), "{tools}");
    report
}

#[test]
#[ignore = "needs mcp-grafana, and user namespaces"]
fn a_go_server_that_takes_a_missing_argument_to_its_upstream_does_not_pass_validation() {
    let report =
        offline("grafana/bin/mcp-grafana", "--stdio-set GRAFANA_URL=https://grafana.example");
    assert_eq!(finding(&report, "execution.validation")["status"], "warn");
}

#[test]
#[ignore = "needs mcp-neo4j-cypher, and user namespaces"]
fn a_python_server_whose_driver_outlasts_the_timeout_is_not_blamed_or_waited_for_twice() {
    let flags = "--timeout 10s --stdio-set NEO4J_URI=bolt://db.example:7687";
    let report = offline("neo4j/bin/mcp-neo4j-cypher", flags);
    assert_eq!(report["tool_coverage"]["called"], 1);
}
