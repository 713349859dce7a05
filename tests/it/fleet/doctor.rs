//! `doctor`, and `init` from what it finds.

use serde_json::json;

#[cfg(target_os = "linux")]
use crate::support::project;
use crate::{
    support::Workspace,
    test_server::{TestServer, closed_port},
};

/// A home, and in it the project `work`, with a file of every client.
#[cfg(target_os = "linux")]
fn machine() -> Workspace {
    let workspace = Workspace::new();
    let here = workspace.path("work").to_str().unwrap().to_owned();
    for (sample, place) in [
        ("claude-desktop.json", ".config/Claude/claude_desktop_config.json"),
        ("claude-code-user.json", ".claude.json"),
        ("claude-code-project.json", "work/.mcp.json"),
        ("cursor.json", ".cursor/mcp.json"),
        ("vscode.json", "work/.vscode/mcp.json"),
        ("windsurf.json", ".codeium/windsurf/mcp_config.json"),
        ("zed.json", ".config/zed/settings.json"),
        ("codex.toml", ".codex/config.toml"),
        ("gemini-cli.json", ".gemini/settings.json"),
        ("cline-nested.json", ".cline/data/settings/cline_mcp_settings.json"),
        (
            "cline.json",
            ".config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        ),
    ] {
        let text = std::fs::read_to_string(project("testdata/clients").join(sample)).unwrap();
        workspace.write(
            place,
            format!("\u{feff}{}", text.replace("PROJECT", &here).replace('\n', "\r\n")),
        );
    }
    workspace
}

#[cfg(target_os = "linux")]
fn in_project(workspace: &Workspace, args: &[&str]) -> crate::support::Ran {
    crate::support::Ran::of(workspace.command(args).current_dir(workspace.path("work")))
}

#[cfg(target_os = "linux")]
#[test]
fn every_client_is_read_and_nothing_private_is_shown() {
    let workspace = machine();
    workspace.write("work/.cursor/mcp.json", "{\n\"mcpServers\": planted");
    let ran = in_project(&workspace, &["doctor", "--output", "json"])
        .exits(0)
        .says("./.cursor/mcp.json (cursor) was skipped");
    let found = ran.json();
    let row = |server: &serde_json::Value| {
        ["client", "name", "transport", "credentials"]
            .map(|member| server[member].to_string().replace('"', ""))
            .join(" ")
    };
    assert_eq!(
        found["servers"].as_array().unwrap().iter().map(row).collect::<Vec<_>>(),
        [
            "claude-desktop tickets stdio true",
            "claude-desktop notes stdio false",
            "claude-code docs http true",
            "claude-code db stdio true",
            "claude-code search http true",
            "cursor docs http true",
            "vscode lint stdio true",
            "windsurf hooks http true",
            "zed nested stdio true",
            "zed flat stdio false",
            "zed extension unknown true",
            "codex design http true",
            "gemini-cli maps http true",
            "gemini-cli feed http false",
            "cline old sse false",
            "cline wiki http true",
            "cline shelf stdio true",
        ]
    );
    let table = in_project(&workspace, &["doctor"]).exits(0).says("17 servers");
    for shown in [ran.stdout, ran.stderr, table.stdout, table.stderr] {
        for private in ["planted", "private-folder", "npx", workspace.path("").to_str().unwrap()] {
            assert!(!shown.contains(private), "{private} in {shown}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn settings_that_a_variable_moves_are_read_beside_the_usual_ones() {
    let workspace = Workspace::new();
    let json = |name: &str| json!({"mcpServers": {name: {"command": name}}}).to_string();
    workspace.write(".claude.json", json("usual"));
    workspace.write("elsewhere/.claude.json", json("moved"));
    workspace.write("elsewhere/.gemini/settings.json", json("maps"));
    workspace.write("work/settings/config.toml", "[mcp_servers.design]\ncommand = 'design'");
    std::os::unix::fs::symlink("work/settings", workspace.path(".codex")).unwrap();
    let doctor = |args: &[&str]| {
        let mut command = workspace.command(args);
        command.env("CLAUDE_CONFIG_DIR", workspace.path("elsewhere"));
        command.env("GEMINI_CLI_HOME", "../elsewhere").env("CODEX_HOME", "settings");
        crate::support::Ran::of(command.current_dir(workspace.path("work")))
    };
    let found = doctor(&["doctor", "--output", "json"]).exits(0).json();
    let files = found["servers"].as_array().unwrap().iter().map(|server| &server["file"]);
    assert_eq!(
        Vec::from_iter(files),
        [
            "$CLAUDE_CONFIG_DIR/.claude.json",
            "~/.claude.json",
            "$CODEX_HOME/config.toml",
            "$GEMINI_CLI_HOME/.gemini/settings.json",
        ]
    );
    // A repository can set the variable to a folder of its own.
    doctor(&["doctor", "--check"]).says("its file came with this folder");
}

#[cfg(target_os = "linux")]
#[test]
fn init_names_variables_copies_no_secret_and_replaces_nothing() {
    let workspace = machine();
    let ran = in_project(&workspace, &["init", "--all"])
        .exits(0)
        .says("mcpvouch fleet --config mcpvouch.toml");
    let written = workspace.read("work/mcpvouch.toml");
    assert!(
        ![&written, &ran.stdout, &ran.stderr].iter().any(|text| text.contains("planted")),
        "{written}"
    );
    for line in [
        r#"stdio-env = ["TICKETS_TOKEN", "TICKETS_REGION"]"#,
        r#"token-env = "DOCS_TOKEN""#,
        r#"endpoint = "https://search.example/mcp""#,
        r#"token-env = "SEARCH_TOKEN""#,
        r#"header-env = ["X-Team-Key=DESIGN_X_TEAM_KEY", "X-Region=DESIGN_REGION"]"#,
        "[profiles.docs-cursor]",
        r#"header-env = ["X-Api-Key=WIKI_X_API_KEY"]"#,
        r#"command = ["npx", "-y", "shelf@1", "--pass", "REDACTED", "--ro"]"#,
    ] {
        assert!(written.contains(line), "no {line} in {written}");
    }
    in_project(&workspace, &["config", "validate", "mcpvouch.toml"]).exits(0).says("15 profiles");
    in_project(&workspace, &["policy", "validate", "policy.toml"]).exits(0);
    in_project(&workspace, &["init", "--from-discovered", "flat"]).exits(1).says("[profiles.flat]");
    assert_eq!(workspace.read("work/mcpvouch.toml"), written);
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_that_a_runner_fetches_is_called_unpinned_and_given_as_a_package() {
    let workspace = Workspace::new();
    let servers = r#"{"mcpServers": {
        "time": {"command": "uvx --from clock==1.0", "args": ["tick", "--token", "planted-1"]},
        "own": {"command": "node", "args": ["server.js"]}}}"#;
    workspace.write("work/.mcp.json", servers);
    let flags = "--package pypi:clock@1.0 --bin tick";
    in_project(&workspace, &["doctor"]).exits(0).says("unpinned").says(&format!("{flags} -- ARGS"));
    let listed = in_project(&workspace, &["doctor", "--output", "json"]).json();
    assert_eq!(listed["servers"][0]["pin_with"], flags);
    assert_eq!(listed["servers"][1]["unpinned"], false);
    in_project(&workspace, &["init", "--from-discovered", "time"]).exits(0).says("unpinned");
    let written = workspace.read("work/mcpvouch.toml");
    for text in
        [r#"package = "pypi:clock@1.0""#, "tick -- --token REDACTED", "\ncommand = [\"uvx\""]
    {
        assert!(written.contains(text), "no {text} in {written}");
    }
    in_project(&workspace, &["config", "validate", "mcpvouch.toml"]).exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn an_unknown_or_ambiguous_name_lists_the_choices() {
    let workspace = machine();
    in_project(&workspace, &["init", "--from-discovered", "nope"])
        .exits(1)
        .says("tickets, notes, claude-code/docs");
    in_project(&workspace, &["init", "--from-discovered", "docs"])
        .exits(1)
        .says("claude-code/docs, cursor/docs");
    assert!(!workspace.path("work/policy.toml").exists());
    in_project(&workspace, &["init", "--from-discovered", "cursor/docs"])
        .exits(0)
        .says("--profile docs");
}

#[cfg(unix)]
#[test]
fn a_whole_command_line_gives_a_profile_that_works_or_a_message() {
    let (server, workspace) = (TestServer::stdio(json!({})), Workspace::new());
    let (program, arguments) = server.command().split_first().unwrap();
    std::os::unix::fs::symlink(program, workspace.path("my server")).unwrap();
    let servers = json!({
        "line": {"command": server.command().join(" ")},
        "path": {"command": "${workspaceFolder}/my server", "args": arguments},
        "blank": {"command": " "},
        "shell": {"command": "cd server && node index.js"},
    });
    workspace.write(".mcp.json", json!({"mcpServers": servers}).to_string());
    workspace.run(["init", "--from-discovered", "shell"]).exits(1).says("only a shell can run");
    workspace.run(["init", "--from-discovered", "blank"]).exits(1).says("has no command");
    workspace.run(["init", "--all"]).exits(0).says("2 profiles").says("it was left out");
    for profile in ["line", "path"] {
        let tools = ["tools", "--config", "mcpvouch.toml", "--profile", profile];
        workspace.run(tools).exits(0).says("echo");
    }
}

#[test]
fn a_machine_with_no_client_is_no_error() {
    let workspace = Workspace::new();
    workspace.run(["doctor"]).exits(0).says("No MCP server");
    workspace.run(["init"]).exits(0);
    workspace.run(["config", "validate", "mcpvouch.toml"]).exits(0);
}

#[test]
fn the_walk_stops_at_the_first_layer_that_fails() {
    let last_layer = |url: &str, code: i32| {
        let walked =
            Workspace::new().run(["doctor", "--output", "json", "--url", url]).exits(code).json();
        let layers = walked["layers"].as_array().unwrap();
        assert_eq!(layers.iter().filter(|layer| layer["status"] == "fail").count(), code as usize);
        layers.last().unwrap()["layer"].clone()
    };
    assert_eq!(last_layer(&format!("http://127.0.0.1:{}/", closed_port()), 1), "tcp");
    for (script, code, layer) in [
        (json!({"tls": {}}), 1, "tls"),
        (json!({"routes": {"/mcp": {"status": 404}}}), 1, "http"),
        (json!({"bearer": "needed"}), 1, "authentication"),
        (json!({"eras": []}), 1, "initialize"),
        (
            json!({"behaviour": {"tools/list": {"error": {"code": -32603, "message": "starting"}}}}),
            1,
            "readiness",
        ),
        (json!({}), 0, "readiness"),
    ] {
        assert_eq!(last_layer(TestServer::http(script).url(), code), layer);
    }
}
