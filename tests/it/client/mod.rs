//! The client, through `call`, `demo` and the library.

mod call;
mod library;
mod streams;

use crate::{
    support::{BINARY, Ran, Workspace},
    test_server::tool,
};

#[test]
fn the_demo_approves_guards_and_gates_and_leaves_nothing() {
    let workspace = Workspace::new();
    workspace.write(".config/mcpvouch/config.toml", "not toml");
    let mut demo = workspace.command(["demo"]);
    let ran =
        Ran::of(demo.env("TMPDIR", workspace.path("")).env("MCPVOUCH_TOKEN", "unrelated")).exits(0);
    let statuses: Vec<&str> =
        ran.stdout.lines().filter_map(|line| line.strip_prefix("exit status ")).collect();
    assert_eq!(statuses, ["0", "0", "0", "0", "0", "2", "2"]);
    let shown = ran.stdout.lines().filter_map(|line| line.strip_prefix("The editor is shown: "));
    assert_eq!(Vec::from_iter(shown), ["count_sightings, delete_sightings", "delete_sightings"]);
    // What it names without running must parse too.
    for named in ran.stdout.lines().filter_map(|line| line.strip_prefix("  mcpvouch ")) {
        workspace.run(named.replace("NAME", "notes").split(' ').chain(["--help"])).exits(0);
    }
    let ran = ran.says("is withheld").says(r#"gets {"count":12}"#).says("gets an error");
    ran.says("NOT MET  artifact").says("catalog.text.instructions").says("  mcpvouch wrap");
    assert_eq!(std::fs::read_dir(workspace.path("")).unwrap().count(), 1);
}

#[test]
fn the_sample_server_has_a_faulty_version_and_takes_definitions_from_a_file() {
    let workspace = Workspace::new();
    let server = |flag| ["--", BINARY, "demo", "--serve", flag];
    let faulty = workspace.run(["check", "--samples", "1"].into_iter().chain(server("--faulty")));
    faulty.exits(2).says("catalog.text.").says("execution.content");

    workspace.write("tools.json", format!("\u{feff}[{}]\r\n", tool("ring_a_bird")));
    workspace
        .run(["tools"].into_iter().chain(server("--definitions=tools.json")))
        .says("ring_a_bird");
    workspace.write("tools.json", "{}");
    workspace.run(&server("--definitions=tools.json")[2..]).exits(1).says("no JSON array");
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
