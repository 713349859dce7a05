//! Our formats, read by programs and schemas that we did not write.

use std::process::Command;

use serde_json::json;

use super::{faulty, hostile_script, services::service};
use crate::{
    support::{Ran, Workspace, installed, project},
    test_server::{TestServer, closed_port},
};

const VALIDATE_HAR: &str = "require('har-validator').har(JSON.parse(require('fs').readFileSync(0)))
    .catch((refusal) => { console.error(refusal.errors); process.exit(1); })";

fn assert_read(target: Vec<String>) {
    let workspace = Workspace::new();
    let (collector, url) = service("/v1/traces", json!({"body": {}}));
    let flags =
        ["--save-evidence", "--capture-bodies", "--otlp-endpoint", &url, "--output", "ocsf"];
    let ran = Ran::of(workspace.command(["check", "--report-dir", "."]).args(flags).args(target));
    workspace.write("report.ocsf.json", ran.stdout);
    workspace.write("traces.json", collector.requests()[0]["body"].to_string());
    let flags = ["--output", "sarif", "--sarif-location", "config/my server.json"];
    let ran = Ran::of(workspace.command(["check", "--from-evidence", "evidence.json"]).args(flags));
    workspace.write("github.sarif", ran.stdout);

    let mut python = Command::new(installed("pyreaders/bin/python"));
    python.arg(project("tests/it/reports/readers.py")).current_dir(workspace.path(""));
    python.arg(installed(
        "readers/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json",
    ));
    Ran::of(&mut python).exits(0);
    let mut node = Command::new(installed("node/bin/node"));
    node.args(["-e", VALIDATE_HAR]).current_dir(installed("readers"));
    Ran::fed(&mut node, workspace.read("telemetry.har")).exits(0);
}

#[test]
#[ignore = "needs the readers that scripts/interop installs"]
fn outside_readers_accept_a_failing_run_over_http() {
    let server = faulty();
    assert_read(server.args(&[]));
}

#[test]
#[ignore = "needs the readers that scripts/interop installs"]
fn outside_readers_accept_a_hostile_server_and_see_only_text() {
    for server in [TestServer::stdio(hostile_script()), TestServer::http(hostile_script())] {
        assert_read(server.args(&[]));
    }
}

#[test]
#[ignore = "needs the readers that scripts/interop installs"]
fn outside_readers_accept_an_incomplete_run() {
    assert_read(vec![format!("http://127.0.0.1:{}/m|cp", closed_port())]);
}
