//! The client, through `call`, `demo` and the library.

mod call;
mod library;
mod streams;

use crate::support::{Ran, Workspace};

#[test]
fn the_demo_passes_the_good_server_refuses_the_faulty_one_and_leaves_nothing() {
    let workspace = Workspace::new();
    workspace.write(".config/mcpvouch/config.toml", "not toml");
    let mut demo = workspace.command(["demo"]);
    let ran =
        Ran::of(demo.env("TMPDIR", workspace.path("")).env("MCPVOUCH_TOKEN", "unrelated")).exits(0);
    let statuses: Vec<&str> =
        ran.stdout.lines().filter_map(|line| line.strip_prefix("exit status ")).collect();
    assert_eq!(statuses, ["0", "0", "0", "0", "0", "0", "2"]);
    ran.says("catalog.text.").says("execution.content");
    assert_eq!(std::fs::read_dir(workspace.path("")).unwrap().count(), 1);
}

#[test]
fn a_usage_error_repeats_no_secret() {
    let workspace = Workspace::new();
    let url = "http://user:hunter2@127.0.0.1:1/mcp?api_key=hunter2";
    for words in [
        vec![url],
        vec!["doctor", url],
        vec!["verify", "a.json", url],
        vec!["check", "http://127.0.0.1:1/", "--token", "Bearer", "hunter2"],
        vec!["check", "http://127.0.0.1:1/", "--header", "X-Api-Key:", "hunter2"],
    ] {
        let ran = workspace.run(words).exits(1).says("Usage:");
        assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
    }
    workspace.run(["check", "node", "server.js"]).exits(1).says("'server.js'");
}

#[test]
fn a_usage_error_exits_1_and_help_exits_0() {
    let workspace = Workspace::new();
    workspace.run(["check", "--no-such-flag"]).exits(1);
    workspace.run(["check"]).exits(1).says("name a server");
    workspace.run(["check", "node", "server.js"]).exits(1).says("goes last, after --");
    workspace.run(["check", "npx", "-y", "server"]).exits(1).says("goes last, after --");
    workspace.run(["verify", "a.json", "http://127.0.0.1:1/"]).exits(1).says("--endpoint URL");
    workspace.run(["check", "--timeout", "5", "--", "x"]).exits(1).says("a number and a unit");
    workspace
        .run(["check", "--sandbox", "http://127.0.0.1:1/"])
        .exits(1)
        .says("leave them out for a URL");
    workspace.run(["check", "--help"]).exits(0);
    assert_eq!(
        workspace.run(["version", "--output", "json"]).exits(0).json()["version"],
        env!("CARGO_PKG_VERSION")
    );
}
