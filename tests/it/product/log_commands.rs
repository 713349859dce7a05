//! A server's text never reaches a CI log or a terminal as a command.

use serde_json::{Value, json};

use crate::{
    support::{Ran, Workspace},
    test_server::{TestServer, tool},
};

const HOSTILE: &str =
    "::error::a ##[error]b ##vso[task.complete]c \u{202e}d\n::warning::e\r  ::add-mask::f";

fn script(description: &str) -> Value {
    let mut named = tool(HOSTILE);
    named["description"] = format!("{HOSTILE} {description}").into();
    json!({
        "serverInfo": {"name": HOSTILE, "version": HOSTILE},
        "instructions": HOSTILE,
        "stderr": HOSTILE,
        "tools": [named, tool("plain"), tool("refuses")],
        "behaviour": {"plain": {"text": HOSTILE}, "refuses": {"error": {"code": -1, "message": HOSTILE}}},
    })
}

#[track_caller]
fn assert_inert(what: &str, text: &str) {
    for line in text.split(['\n', '\r']) {
        let starts_one = ["::error::", "::warning::", "::add-mask::"]
            .iter()
            .any(|command| line.trim_start().starts_with(command));
        let holds_one = ["##[", "##vso[", "\u{202e}"].iter().any(|mark| line.contains(mark));
        assert!(!starts_one && !holds_one, "{what}: {line:?}");
    }
}

/// Each run must have quoted the server, or it shows nothing.
#[track_caller]
fn quotes_safely(what: &str, ran: Ran) -> String {
    let both = format!("{}\n{}", ran.stdout, ran.stderr);
    assert!(both.contains("task.complete"), "{what} quoted nothing: {both:.2000}");
    assert_inert(what, &both);
    ran.stdout
}

#[test]
fn no_command_obeys_a_servers_text_and_json_keeps_its_value() {
    let (server, workspace) = (TestServer::stdio(script("")), Workspace::new());
    let words = |line: &'static str| line.split(' ').collect::<Vec<_>>();
    let live = |line| quotes_safely(line, workspace.run(server.args(&words(line))));
    let offline = |line| quotes_safely(line, workspace.run(words(line)));

    live("check -v --samples 1 --report-dir old --events --capture-bodies --log-level debug");
    for file in workspace.path("old").read_dir().unwrap().map(|file| file.unwrap().path()) {
        assert_inert(file.to_str().unwrap(), &std::fs::read_to_string(&file).unwrap());
    }
    for line in [
        "check --phases catalog --output md",
        "check --phases catalog --output html",
        "check --phases catalog --output junit",
        "check --phases catalog --output sarif",
        "check --phases catalog --output ndjson",
        "check --phases catalog --output ocsf",
        "tools",
        "call plain",
        "call plain --output json",
        "call refuses",
        "call refuses --log-format json",
    ] {
        live(line);
    }
    let statement = offline("attest old/report.json");
    assert_eq!(statement, workspace.read("old/attestation.json"));
    let parsed: Value = serde_json::from_str(&statement).unwrap();
    assert_eq!(parsed["predicate"]["catalog"]["instructions"], HOSTILE);

    server.rewrite(script("Reworded."));
    live("check --phases catalog --report-dir new --baseline old/report.json");
    live("watch --once --baseline old/report.json");
    live("watch --once --baseline old/report.json --output ndjson");
    workspace.write("p.toml", "version = 1\n[catalog]\ndeny_tools = ['*']");
    for line in [
        "verify old/attestation.json --policy p.toml",
        "verify old/attestation.json --policy p.toml --output json",
        "diff old/report.json new/report.json",
        "diff old/report.json new/report.json --output md",
        "overlap old/report.json new/report.json",
        "explain old/report.json",
    ] {
        offline(line);
    }
}

#[test]
fn nor_does_a_dying_servers_stderr_a_settings_file_or_an_argument() {
    let workspace = Workspace::new();
    let dying = ["--", "sh", "-c", "cat said >&2; exit 1"];
    workspace.write("said", HOSTILE);
    for flags in [&["check"][..], &["tools", "--log-format", "json"], &["call", "a"]] {
        quotes_safely("stderr", workspace.run([flags, &dying].concat()));
    }
    let entry = json!({"command": "srv", "args": [HOSTILE]});
    workspace.write(".mcp.json", json!({"mcpServers": {HOSTILE: entry}}).to_string());
    quotes_safely("doctor", workspace.run(["doctor"]));
    workspace.write("mcpvouch.toml", "");
    let profile = quotes_safely("init", workspace.run(["init", "--all"]));
    let profile: Value = toml::from_str(&profile).unwrap();
    assert_eq!(
        profile["profiles"].as_object().unwrap().values().next().unwrap()["command"][1],
        HOSTILE
    );
    quotes_safely("usage", workspace.run(["version", HOSTILE]));
}
