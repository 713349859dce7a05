use serde_json::json;

use super::{at, configured};
use crate::{
    support::{Ran, Workspace, project},
    test_server::{TestServer, closed_port, tool},
};

const QUICK: [&str; 5] = ["check", "--phases", "handshake", "--output", "json"];

#[test]
fn a_flag_beats_the_profile_which_beats_the_defaults() {
    let server = TestServer::http(json!({}));
    let workspace = Workspace::new();
    let text = format!(
        "[defaults]\nseed = 2\nsamples = 2\nmax_prompts = 2\nstdio-env = ['UNSET']\nfill-optional = true\n\
         [profiles.a]\nendpoint = '{}'\n[profiles.a.settings]\nseed = 3\nsamples = 3\nfill-optional = false\n",
        server.url()
    );
    workspace.write("c.toml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let args = [&QUICK[..], &["--config", "c.toml", "--profile", "a", "--seed", "4"]].concat();
    let plan = workspace.run(args).exits(0).json()["plan"].take();
    assert_eq!(
        [&plan["tools"]["seed"], &plan["pacing"]["samples"], &plan["pacing"]["max_prompts"]],
        [4, 3, 2]
    );
    assert_eq!(plan["tools"]["fill_optional"], false);
}

#[test]
fn a_flag_displaces_the_profiles_alternative_to_it() {
    let server = TestServer::http(json!({"bearer": "the-right-token"}));
    let workspace =
        configured(json!({"a": {"endpoint": server.url(), "settings": {"token-env": "UNSET"}}}));
    workspace
        .run(["connect", "--config", "c.json", "--profile", "a", "--token", "the-right-token"])
        .exits(0);
}

#[test]
fn the_file_comes_from_the_variable_or_the_users_folder_and_never_the_working_one() {
    let server = TestServer::stdio(json!({}));
    let text = format!("[profiles.a]\ncommand = {}\n", json!(server.command()));
    let workspace = Workspace::new();
    for name in ["mcpvouch.toml", "config.toml"] {
        workspace.write(name, &text);
    }
    let args = [&QUICK[..], &["--profile", "a"]].concat();
    workspace.run(&args).exits(1).says("no configuration file");
    assert!(server.pids().is_empty());
    Ran::of(workspace.command(&args).env("MCPVOUCH_CONFIG", "mcpvouch.toml")).exits(0);
    workspace.write(
        if cfg!(target_os = "macos") {
            "Library/Application Support/mcpvouch/config.toml"
        } else {
            ".config/mcpvouch/config.toml"
        },
        &text,
    );
    workspace.run(&args).exits(0);
}

#[test]
fn mistakes_are_named_and_values_are_not_repeated() {
    for (text, complaint) in [
        ("[defaults]\ntimout = '1s'", "did you mean timeout?"),
        ("[defaults]\ntimeout = 5", "a number and a unit"),
        ("[defaults]\nallow-destructive = 'no'", "true or false"),
        ("[defaults]\napprove = true", "no drift would ever be reported"),
        ("[default]\n", "did you mean defaults?"),
        ("[profiles.a]\ncommand = 'node server.js'", "list of words"),
        ("[profiles.a]\nendpoint = 'https://a.example'\ntimeout = '1s'", "[profiles.a.settings]"),
        ("[profiles.a]\n", "either an endpoint or a command"),
        ("version = 2", "upgrade mcpvouch"),
        ("[defaults]\ntoken = planted", "line 2"),
    ] {
        let workspace = Workspace::new();
        workspace.write("c.toml", text);
        let ran = workspace.run(["config", "validate", "c.toml"]).exits(1).says(complaint);
        assert!(!ran.stderr.contains("planted"));
    }
}

#[test]
fn the_starter_and_a_version_1_file_are_valid_and_init_replaces_nothing() {
    let workspace = Workspace::new();
    workspace.run(["config", "init"]).exits(0);
    workspace.run(["config", "validate"]).exits(0).says("0 profiles");
    workspace.run(["config", "init"]).exits(1).says("left as it is");
    workspace
        .run(["config", "validate", project("testdata/formats/config-1.toml").to_str().unwrap()])
        .exits(0)
        .says("2 profiles");
}

#[test]
fn paths_are_relative_to_the_file() {
    let server = TestServer::http(json!({}));
    let workspace = Workspace::new();
    workspace.write(
        "team/p.toml",
        "version = 1\nmust_pass = ['net.tls']\nrequire_phases = ['handshake']\n",
    );
    workspace.write("team/c.toml", "[defaults]\npolicy = 'p.toml'\n");
    workspace
        .run(server.args(&["check", "--phases", "handshake", "--config", "team/c.toml"]))
        .exits(2)
        .says("net.tls");
}

#[test]
fn verify_reads_no_configuration() {
    let workspace = Workspace::new();
    workspace.write("c.toml", "not toml");
    workspace.run(["verify", "--config", "c.toml", "missing.json"]).exits(1).says("missing.json");
}

#[test]
fn tools_are_listed_and_called_by_profile() {
    let (one, two) =
        (TestServer::http(json!({})), TestServer::stdio(json!({"tools": [tool("ns:other")]})));
    let gone = format!("http://127.0.0.1:{}/mcp", closed_port());
    let workspace = configured(
        json!({"one": at(&one), "two": {"command": two.command()}, "gone": {"endpoint": gone}}),
    );
    let listed = workspace
        .run(["tools", "--all", "--config", "c.json", "--output", "json"])
        .exits(1)
        .says("gone: TCP")
        .json();
    assert_eq!(
        [&listed["tools"][0]["name"], &listed["tools"][1]["name"]],
        ["one:echo", "two:ns:other"]
    );
    workspace
        .run(["call", "--config", "c.json", "one:echo", "--arg", "text=42"])
        .exits(0)
        .says(r#""42""#);
    workspace.run(["call", "two:ns:other", "--config", "c.json"]).exits(0);
    workspace
        .run(["call", "--profile", "one", "echo", "--arg", "text=a", "--config", "c.json"])
        .exits(0);
    workspace
        .run(["call", "onr:echo", "--config", "c.json"])
        .exits(1)
        .says("did you mean \"one\"?");
    assert_eq!((one.calls("echo").len(), two.calls("ns:other").len()), (2, 1));
}
