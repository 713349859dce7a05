//! What a fleet's profiles ask to have written, and the overlaps among them.

use serde_json::json;

use super::{at, configured};
use crate::{support::Workspace, test_server::TestServer};

const FLEET: [&str; 5] = ["fleet", "--config", "c.json", "--phases", "handshake,catalog"];

#[test]
fn each_profile_gets_its_reports_and_a_shared_folder_is_divided() {
    let (server, workspace) = (TestServer::http(json!({})), Workspace::new());
    let own =
        json!({"endpoint": server.url(), "settings": {"report-dir": "own", "save-evidence": true}});
    let profiles = json!({"a": at(&server), "b": at(&server), "c": own});
    workspace.write(
        "c.json",
        json!({"defaults": {"report-dir": "all"}, "profiles": profiles}).to_string(),
    );
    workspace.run([&FLEET[..], &["--profile", "a"]].concat()).exits(0);
    assert!(workspace.path("all/a/report.json").exists() && !workspace.path("all/b").exists());
    workspace.run([&FLEET[..], &["--state", "s"]].concat()).exits(0);
    assert!(workspace.path("all/b/report.html").exists());
    assert!(!workspace.path("all/b/evidence.json").exists());
    let audit = "verify s/servers/c/attestation.json --evidence own/evidence.json --allow-partial";
    workspace.run(audit.split(' ')).exits(0);
}

#[test]
fn a_setting_that_cannot_take_effect_is_said() {
    let server = TestServer::http(json!({}));
    let with =
        |settings| configured(json!({"a": {"endpoint": server.url(), "settings": settings}}));
    with(json!({"save-evidence": true})).run(FLEET).exits(0).says("set report-dir");
    with(json!({"otlp-endpoint": server.url()})).run(FLEET).exits(0).says("exports no spans");
    with(json!({"report-dir": "c.json/out"})).run(FLEET).exits(1).says("cannot create");
}

#[test]
fn one_server_in_two_editors_does_not_collide_with_itself() {
    let (server, workspace) = (TestServer::http(json!({})), Workspace::new());
    let settings = json!({"mcpServers": {"docs": {"url": server.url()}}}).to_string();
    workspace.write(".mcp.json", &settings);
    workspace.write(".cursor/mcp.json", &settings);
    workspace.run(["init", "--all"]).exits(0).says("2 profiles");
    let fleet = "fleet --config mcpvouch.toml --samples 1 --state s --output json";
    let summary = workspace.run(fleet.split(' ')).exits(0).json();
    assert_eq!((&summary["totals"]["servers"], &summary["overlaps"]), (&json!(2), &json!([])));
    let reports = ["overlap", "s/servers/docs/report.json", "s/servers/docs-cursor/report.json"];
    workspace.run(reports).exits(0);
}
