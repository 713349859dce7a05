use serde_json::json;

use super::{faulty, reported};
use crate::{
    support::{Ran, Workspace},
    test_server::{TestServer, closed_port},
};

#[test]
fn a_badge_has_the_grade_or_is_an_error() {
    let workspace = reported(&TestServer::stdio(json!({})), &[]);
    let badge = workspace.run(["badge", "out/report.json", "--label", "docs"]).exits(0).json();
    assert_eq!((&badge["label"], &badge["color"]), (&json!("docs"), &json!("brightgreen")));
    let url = format!("http://127.0.0.1:{}/mcp", closed_port());
    let unreached = workspace.run(["check", "--output", "json", &url]).exits(1).stdout;
    let badge = Ran::fed(&mut workspace.command(["badge"]), unreached).exits(0).json();
    assert_eq!((&badge["isError"], &badge["message"]), (&json!(true), &json!("incomplete")));
    workspace.run(["badge", "out/attestation.json"]).exits(0).says("unsigned");
}

#[test]
fn explain_gives_steps_for_a_check_or_a_report() {
    let workspace = reported(&faulty(), &[]);
    let check = workspace.run(["explain", "Protocol.Origin", "--output", "json"]).exits(0).json();
    let report = workspace.run(["explain", "out/report.json", "--output", "json"]).exits(0).json();
    assert!(check["guidance"]["steps"][0].is_string());
    assert_eq!(report["findings"][0]["guidance"], check["guidance"]);
    workspace
        .run(["explain", "out/report.json"])
        .exits(0)
        .says("### 1. `protocol.origin`")
        .says("**Fix:**");
    workspace.run(["explain", "protocol.orign"]).exits(1).says("did you mean protocol.origin?");
}

#[test]
fn completions_and_manual_pages_know_the_flags() {
    let workspace = Workspace::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        workspace.run(["completions", shell]).exits(0).says("sarif-location");
    }
    let page =
        workspace.run(["man", "check"]).exits(0).says(r"\-\-report\-dir").says(".SH EXAMPLES");
    workspace.run(["man", "--dir", "man1"]).exits(0);
    assert_eq!(workspace.read("man1/mcpvouch-check.1"), page.stdout);
    assert!(workspace.path("man1/mcpvouch-policy-init.1").exists());
    workspace.run(["man", "chek"]).exits(1).says("no command");
}
