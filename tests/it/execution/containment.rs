use std::{net::TcpListener, path::Path};

use serde_json::{Value, json};

use super::{check, outcome};
use crate::{
    support::{Ran, Workspace, finding, installed, with_status},
    test_server::{TestServer, program, tool},
};

fn fetching(behaviour: Value) -> TestServer {
    TestServer::stdio(json!({"tools": [tool("get")], "behaviour": {"get": behaviour}}))
}

#[test]
fn the_proxy_passes_requests_on_and_an_unexpected_host_fails() {
    let upstream = TestServer::http(json!({"routes": {"/data": {"body": "hello"}}}));
    let server = fetching(json!({"fetch": upstream.url().replace("/mcp", "/data")}));
    let report = check(&server, &["--watch-egress", "--allow-egress", "127.0.0.1"]).exits(0).json();
    assert_eq!(outcome(&report, "execution.tools"), json!(["pass"]));
    assert_eq!(outcome(&report, "egress.hosts"), json!(["info", "127.0.0.1"]));
    assert_eq!(report["plan"]["containment"]["watch_egress"], true);
    let report =
        check(&server, &["--watch-egress", "--allow-egress", "api.example"]).exits(2).json();
    assert_eq!(outcome(&report, "egress.undeclared_host"), json!(["fail", "127.0.0.1"]));
}

#[test]
fn with_its_upstream_down_a_tool_must_still_answer() {
    let upstream = TestServer::http(json!({}));
    let url = upstream.url();
    let report = check(&fetching(json!({"fetch": url})), &["--fault-upstream"]).exits(0).json();
    assert_eq!(outcome(&report, "resilience.upstream_down"), json!(["pass"]));
    let report =
        check(&fetching(json!({"fetch": url, "exitOnError": true})), &["--fault-upstream"])
            .exits(2)
            .json();
    assert_eq!(outcome(&report, "resilience.upstream_down"), json!(["fail", "get"]));
    assert!(upstream.requests().is_empty());
}

#[test]
fn where_there_is_no_sandbox_the_server_is_not_started() {
    let (server, workspace) = (TestServer::stdio(json!({})), Workspace::new());
    let mut command = workspace.command(server.args(&["check", "--sandbox"]));
    Ran::of(command.env("PATH", workspace.path(""))).exits(1).says("--sandbox is not available");
    let mut command = workspace.command(server.args(&["check", "--sandbox", "--watch-egress"]));
    Ran::of(command.env("PATH", workspace.path(""))).exits(1).says("--sandbox");
    assert!(server.pids().is_empty());
}

fn sandboxed(workspace: &Workspace, flags: &[&str], words: &[&str]) -> Ran {
    let mut command =
        workspace.command([&["check", "--output", "json"], flags, &["--"], words].concat());
    Ran::of(command.env("PATH", format!("{}:/usr/bin:/bin", installed("bubblewrap/bin").display())))
}

#[test]
#[ignore = "needs bubblewrap, which scripts/interop installs"]
fn a_sandboxed_server_reads_nothing_at_home_and_reaches_no_port() {
    // Outside /tmp, so that it is hidden for being the home.
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (private, shared) = (home.path().join("private"), home.path().join("shared"));
    [&private, &shared].iter().for_each(|file| std::fs::write(file, "text").unwrap());
    let (workspace, port) = (Workspace::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let script = json!({"tools": (["private", "shared", "temp", "process", "port"].map(tool)), "behaviour": {
        "private": {"readFile": private},
        "shared": {"readFile": shared},
        "temp": {"readFile": workspace.write("temp", "text")},
        "process": {"readFile": format!("/proc/{}/cmdline", std::process::id())},
        "port": {"connect": port.local_addr().unwrap().port()},
    }});
    let words = [&program(), "scripted", "stdio", &script.to_string()];
    let home = format!("HOME={}", home.path().display());
    let flags = [
        "--phases",
        "execution",
        "--stdio-set",
        &home,
        "--sandbox",
        "--sandbox-share",
        shared.to_str().unwrap(),
    ];
    let refused =
        |flags| outcome(&sandboxed(&workspace, flags, &words).exits(0).json(), "execution.tools");
    assert_eq!(refused(&flags[..4]), json!(["pass"]));
    assert_eq!(refused(&flags), json!(["warn", "private", "temp", "process", "port"]));
}

#[test]
#[ignore = "needs bubblewrap, which scripts/interop installs"]
fn a_sandboxed_server_writes_nothing_that_lasts() {
    let (workspace, outside) =
        (Workspace::new(), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    let shared = workspace.write("shared/file", "text");
    let places = [outside.path().join("a"), workspace.path("a"), shared.with_file_name("a")];
    let [a, b, c] = places.each_ref().map(|place| place.to_str().unwrap());
    let writer = r#"touch "$1" "$2" "$3"; exec "$0" scripted stdio {}"#;
    let flags = ["--sandbox", "--sandbox-share", "shared", "--sandbox-share", &program()];
    sandboxed(&workspace, &flags, &["sh", "-c", writer, &program(), a, b, c]).exits(0);
    assert!(!places.iter().any(|place| place.exists()));
    sandboxed(&workspace, &["--sandbox", "--sandbox-share", "absent"], &[&program()])
        .exits(1)
        .says("absent");
}

#[test]
#[ignore = "needs bubblewrap and server-everything, which scripts/interop installs"]
fn server_everything_passes_inside_the_sandbox() {
    let text = |path: &Path| path.to_str().unwrap().to_owned();
    let server =
        installed("servers/node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    let flags = [
        "--sandbox",
        "--sandbox-share",
        &text(&installed("")),
        "--deny",
        "trigger-long-running-operation",
    ];
    let report =
        sandboxed(&Workspace::new(), &flags, &[&text(&installed("node/bin/node")), &text(&server)])
            .exits(0)
            .json();
    assert!(with_status(&report, "fail").is_empty());
    assert_eq!(finding(&report, "execution.tools")["status"], "pass");
    assert_eq!(report["plan"]["containment"]["sandbox"], true);
}
