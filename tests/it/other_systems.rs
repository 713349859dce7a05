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

#[test]
fn an_entry_is_wrapped_started_and_put_back() {
    let (home, server) = (Workspace::new(), TestServer::stdio(json!({})));
    let (program, arguments) = server.command().split_first().unwrap();
    let settings = json!({"mcpServers": {"a": {"command": program, "args": arguments}}});
    let (file, settings) = (".cursor/mcp.json", format!("{settings:#}\n").replace('\n', "\r\n"));
    home.write(file, &settings);
    std::fs::create_dir(home.path("approvals")).unwrap();
    home.run(["keygen", "--out", "team"]).exits(0);
    let approve =
        ["approve", "--samples", "1", "--key", "team.key", "--bundle", "approvals/a.json"];
    home.run(server.args(&approve)).exits(0);

    home.run(["wrap", "--approvals", "approvals", "--key", "team.pub"]).exits(0);
    let wrapped: serde_json::Value = serde_json::from_str(&home.read(file)).unwrap();
    let entry = &wrapped["mcpServers"]["a"];
    let words = [&entry["command"]].into_iter().chain(entry["args"].as_array().unwrap());
    let words = words.map(|word| word.as_str().unwrap());
    home.run(["tools", "--"].into_iter().chain(words)).exits(0).says("echo");
    assert!(home.read(file).contains("a.json") && !home.read(file).contains('?'));
    home.run(["doctor", "--check"]).exits(0);
    home.run(["unwrap"]).exits(0);
    assert_eq!(home.read(file), settings);
}
