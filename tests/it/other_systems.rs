//! What differs on macOS and Windows.

use serde_json::json;

use crate::{
    support::{Workspace, finding},
    test_server::TestServer,
};

#[test]
fn a_sandbox_is_refused_and_nothing_is_started() {
    let (workspace, server) = (Workspace::new(), TestServer::stdio(json!({})));
    for flags in
        [&["check", "--sandbox"][..], &["check", "--sandbox", "--allow-egress", "a.example"]]
    {
        workspace.run(server.args(flags)).exits(1).says("needs Linux");
    }
    assert!(server.pids().is_empty());
}

#[test]
fn no_zombie_passes_only_where_a_daemon_would_be_seen() {
    let server = TestServer::stdio(json!({}));
    let report = Workspace::new().run(server.args(&["check", "--output", "json"])).json();
    let status = if cfg!(windows) { "pass" } else { "skip" };
    assert_eq!(finding(&report, "stdio.no_zombie")["status"], status);
}

/// As an editor starts it: a workspace's commands have no `PATHEXT`.
#[cfg(windows)]
#[test]
fn a_shim_is_found_on_the_given_path_and_its_arguments_stay_text() {
    let (workspace, server) = (Workspace::new(), TestServer::stdio(json!({})));
    workspace.write("my shims/serve", "#!/bin/sh\n");
    workspace.write("my shims/serve.cmd", format!("@\"{}\" %*\r\n", server.command()[0]));
    let search_path = format!("Path={}", workspace.path("my shims").display());
    let listed = |last: &str| {
        let flags = ["tools", "--stdio-set", &search_path, "--", "serve"];
        let arguments = server.command()[1..].iter().map(String::as_str);
        workspace.run(flags.into_iter().chain(arguments).chain([last]))
    };
    listed("a & echo > planted").exits(0).says("echo");
    assert!(!workspace.path("planted").exists());
    listed("a\nb").exits(1).says("line break");
}
