use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;
use crate::support::{BINARY, project};

/// A file of every editor, each with a command and a URL. They are filled in by `every_editor`.
const FILES: [(&str, &str); 10] = [
    (
        ".config/Claude/claude_desktop_config.json",
        "{\n\t\"mcpServers\": {\n\t\t\"a\": {LOCAL},\n\t\t\"b\": {LOCAL}\n\t}\n}",
    ),
    (
        ".claude.json",
        r#"{"mcpServers": {"a": {"type": "stdio", LOCAL}}, "projects": {"HERE": {"mcpServers": {"b": {"type": "http", "url": URL, HEADERS}}}}}"#,
    ),
    ("work/.mcp.json", r#"{"mcpServers": {"a": {LOCAL}, "b": {"type": "http", "url": URL}}}"#),
    (
        CURSOR,
        "// Mine\n{\"mcpServers\": {\n  \"a\": {LOCAL}, // Local\n  \"b\": {\"url\": URL, HEADERS,},\n}}\n",
    ),
    (
        "work/.vscode/mcp.json",
        r#"{"servers": {"a": {LOCAL, "envFile": "${workspaceFolder}/.env"}, "b": {"type": "sse", "url": URL, "headers": {"X-Key": "${input:key}"}}}}"#,
    ),
    (
        ".codeium/windsurf/mcp_config.json",
        r#"{"mcpServers": {"a": {LOCAL}, "b": {"serverUrl": URL, HEADERS}}}"#,
    ),
    (
        ".config/zed/settings.json",
        r#"{"context_servers": {"a": {"command": {"path": PROGRAM, "args": ARGS}}, "b": {"url": URL, HEADERS}}}"#,
    ),
    (
        ".codex/config.toml",
        "[mcp_servers.a]\ncommand = PROGRAM # Local\nargs = ARGS\n\n[mcp_servers.a.env]\nAPI_KEY = 'planted-key'\n\n[mcp_servers.b]\nurl = URL\nhttp_headers = { Authorization = 'Bearer planted-token' }\n",
    ),
    (
        ".gemini/settings.json",
        r#"{"mcpServers": {"a": {LOCAL, "trust": false}, "b": {"httpUrl": URL, HEADERS}}}"#,
    ),
    (
        ".cline/data/settings/cline_mcp_settings.json",
        r#"{"mcpServers": {"a": {"transport": {"type": "stdio", LOCAL}}, "b": {"transport": {"type": "streamableHttp", "url": URL, HEADERS}}}}"#,
    ),
];

fn every_editor(laptop: &Laptop, local: &TestServer, remote: &TestServer) -> Vec<Vec<u8>> {
    laptop.home.write("work/.env", "# Keys\nexport FROM_FILE=\"planted\nNOT_A_NAME=\"\n");
    let files = FILES.iter().enumerate().map(|(place, (file, text))| {
        let text = text
            .replace(
                "LOCAL",
                r#""command": PROGRAM, "args": ARGS, "env": {"API_KEY": "planted-key"}"#,
            )
            .replace("HEADERS", r#""headers": {"Authorization": "Bearer planted-token"}"#)
            .replace("URL", &json!(remote.url()).to_string())
            .replace("ARGS", &entry_of(local)["args"].to_string())
            .replace("PROGRAM", &entry_of(local)["command"].to_string())
            .replace("HERE", laptop.home.path("work").to_str().unwrap());
        let for_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let bytes = match place % 3 {
            0 => for_windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            1 => for_windows.into_bytes(),
            _ => text.into_bytes(),
        };
        laptop.home.write(file, &bytes);
        bytes
    });
    files.collect()
}

fn approved() -> (Laptop, TestServer) {
    let (laptop, server) = (Laptop::new(), TestServer::stdio(json!({})));
    laptop.approve("local", &server, "");
    laptop.configure(CURSOR, json!({"a": entry_of(&server)}));
    (laptop, server)
}

#[test]
fn every_editor_is_wrapped_once_and_restored_byte_for_byte() {
    let ((laptop, local), remote) =
        (approved(), TestServer::http(json!({"bearer": "planted-token"})));
    laptop.approve("remote", &remote, "--token planted-token");
    let plain = every_editor(&laptop, &local, &remote);
    let files = || Vec::from_iter(FILES.map(|(file, _)| fs::read(laptop.home.path(file)).unwrap()));
    let all = |outcome: &str| vec![outcome; 20].join(" ");

    assert_eq!(column(&laptop.rows(&format!("{WRAP} --dry-run"), 0), "outcome"), all("wrapped"));
    let shown =
        laptop.run(&format!("{WRAP} --dry-run")).says("catalog only").says("mcpvouch login");
    assert!(!shown.stdout.contains("planted") && files() == plain);

    assert_eq!(column(&laptop.rows(WRAP, 0), "outcome"), all("wrapped"));
    let wrapped = files();
    assert_eq!(column(&laptop.rows("doctor", 0), "guarded"), all("true"));
    assert_eq!(column(&laptop.rows("doctor", 0), "transport"), all("stdio"));
    let vscode = laptop.home.read("work/.vscode/mcp.json");
    assert!(vscode.contains(r#""--stdio-env", "FROM_FILE""#) && !vscode.contains("NOT_A_NAME"));
    assert!(vscode.contains(r#""MCPVOUCH_HEADER_X_KEY": "${input:key}""#), "{vscode}");
    assert_eq!(column(&laptop.rows(WRAP, 0), "outcome"), all("unchanged"));
    assert_eq!(files(), wrapped);

    let other = format!("{WRAP} --on-drift refuse --audit-log audit.ndjson");
    assert_eq!(column(&laptop.rows(&other, 0), "outcome"), all("rewrapped"));
    assert_eq!(laptop.home.read("work/.mcp.json").matches(BINARY).count(), 2);
    laptop.run(WRAP).exits(0);
    assert_eq!(files(), wrapped);

    laptop.run("unwrap --dry-run").exits(0).says("would write");
    assert_eq!(files(), wrapped);
    assert_eq!(column(&laptop.rows("unwrap", 0), "outcome"), all("unwrapped"));
    assert_eq!(files(), plain);
    laptop.run("unwrap").exits(0).says("No editor has an entry");
}

#[test]
fn a_wrapped_entry_serves_its_tools_with_its_key() {
    let ((laptop, _local), remote) =
        (approved(), TestServer::http(json!({"bearer": "planted-token"})));
    laptop.approve("remote", &remote, "--token planted-token");
    let headers = json!({"Authorization": "Bearer planted-token"});
    laptop.edit(|servers| servers["b"] = json!({"url": remote.url(), "headers": headers}));
    laptop.run(&format!("{WRAP} --audit-log audit.ndjson")).exits(0);
    assert!(!laptop.entry("b")["args"].to_string().contains("planted"));
    for name in ["a", "b"] {
        laptop.tools_through(name).exits(0).says("echo");
    }
    assert!(laptop.home.read("work/audit.ndjson").contains("verified"));

    let bundle = |name: &str| laptop.home.path(&format!("approvals/{name}.json"));
    fs::copy(bundle("local"), bundle("remote")).unwrap();
    laptop.tools_through("b").exits(1);
    laptop.run(WRAP).exits(0).says("so it does not start");

    laptop.edit(|servers| servers["b"]["headers"] = json!({"X-New": "n"}));
    let edited = laptop.entry("b");
    for line in [WRAP, "unwrap"] {
        laptop.run(line).says("was added while it was wrapped");
        assert_eq!(laptop.entry("b"), edited);
    }
}

#[test]
fn what_depends_on_another_project_is_named_and_left() {
    let (laptop, server) = (Laptop::new(), TestServer::stdio(json!({})));
    laptop.home.write("work/script.json", "{}");
    let script = laptop.home.path("work/script.json").display().to_string();
    let words = &server.command()[..3];
    let approve = "approve --samples 1 --key ci.key --bundle approvals/a.json --".split(' ');
    laptop
        .home
        .run(approve.chain(words.iter().map(String::as_str)).chain([script.as_str()]))
        .exits(0);
    let entry = json!({"command": words[0], "args": [words[1], words[2], "${workspaceFolder}/script.json"]});
    laptop.configure(CURSOR, json!({"a": entry}));
    let projects = json!({"projects": {"/code/shop": {"mcpServers": {"b": entry_of(&server)}}}});
    laptop.home.write(".claude.json", projects.to_string());
    laptop.run(WRAP).exits(0).says("names the open project").says("\"shop\"");
    assert_eq!(laptop.entry("a"), entry);
}

#[test]
fn a_link_and_permissions_are_kept_and_so_are_the_owners_edits() {
    let (laptop, _server) = approved();
    let (link, real) = (laptop.home.path(CURSOR), laptop.home.path("dotfiles.json"));
    fs::rename(&link, &real).unwrap();
    symlink(&real, &link).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    let mut expected = laptop.entry("a");
    laptop.run(WRAP).exits(0);
    laptop.edit(|servers| {
        servers["b"] = json!({"command": "other"});
        servers["a"]["env"]["API_KEY"] = "planted".into();
        servers["a"]["args"].as_array_mut().unwrap().insert(2, "--sandbox".into());
    });
    laptop.run("unwrap").exits(1).says("--sandbox");
    laptop.run(WRAP).exits(0).says("rewrapped");
    assert!(
        laptop.entry("a")["args"].to_string().contains(r#""--sandbox","--stdio-env","API_KEY""#)
    );
    laptop.edit(|servers| {
        servers["a"]["args"].as_array_mut().unwrap().retain(|it| it != "--sandbox")
    });
    laptop.run("unwrap").exits(0);
    expected["env"] = json!({"API_KEY": "planted"});
    assert_eq!((laptop.entry("a"), laptop.entry("b")), (expected, json!({"command": "other"})));
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn only_a_bundle_that_is_believed_and_meets_the_policy_is_used() {
    let (laptop, _server) = approved();
    let plain = laptop.home.read(CURSOR);
    laptop.run("wrap --approvals ../approvals").exits(1).says("named signer");
    laptop.run("wrap --approvals ../nowhere --key ../ci.pub").exits(1).says("nowhere");
    let mut by_variable = laptop.command("wrap --approvals ../approvals --key env://KEY");
    Ran::of(by_variable.env("KEY", laptop.home.read("ci.pub"))).exits(1).says("give --key a file");
    laptop
        .run("wrap --approvals ../approvals --key ../other.pub")
        .exits(1)
        .says("local.json")
        .says("unapproved");
    laptop.home.write("approvals/p.json", r#"{"version": 1, "catalog": {"deny_tools": ["*"]}}"#);
    laptop.run(&format!("{WRAP} --policy ../approvals/p.json")).exits(2).says("deny_tools");
    assert_eq!(laptop.home.read(CURSOR), plain);

    laptop.home.write(".gemini/settings.json", "{\"mcpServers\": planted");
    laptop.run(WRAP).exits(1).says("p.json").says("settings.json (gemini-cli) was skipped");
    assert_eq!(laptop.entry("a")["command"], BINARY);
}

#[test]
fn the_newest_of_several_bundles_is_used_and_its_expiry_is_said() {
    let (laptop, server) = approved();
    std::thread::sleep(std::time::Duration::from_secs(1));
    laptop.approve("newer", &server, "");
    laptop.run("policy init --template editor").exits(0);
    let row = laptop.rows(&format!("{WRAP} --policy policy.toml"), 0).remove(0);
    assert_eq!((&row["bundle"], &row["expires"]), (&json!("newer.json"), &Value::Null));
    laptop.run("policy init --template production week.toml").exits(0);
    let eighth_day = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(7 * 24);
    laptop
        .run(&format!("{WRAP} --policy week.toml"))
        .exits(0)
        .says("chosen over local.json")
        .says("max_age, 7d");
    let row = laptop.rows("doctor --check", 0).remove(0);
    let at: jiff::Timestamp = row["expires"]["at"].as_str().unwrap().parse().unwrap();
    assert!((0..600).contains(&eighth_day.duration_since(at).as_secs()), "{at}");
}

#[test]
fn the_command_that_is_given_for_an_unapproved_entry_approves_it() {
    let (laptop, server) = (Laptop::new(), TestServer::stdio(json!({})));
    let mut entry = entry_of(&server);
    entry["env"] = json!({"API_KEY": "planted"});
    let package = json!({"command": "npx", "args": ["-y", "tickets@1.2.0", "--token", "planted"]});
    let hidden = json!({"url": "https://docs.example/mcp?api_key=planted"});
    laptop.configure(CURSOR, json!({"my notes": entry, "tickets": package, "docs": hidden}));
    let rows = laptop.rows(WRAP, 0);
    assert_eq!(column(&rows, "outcome"), "unapproved unapproved left");
    assert!(
        column(&rows[1..], "approve").contains("--package npm:tickets@1.2.0 -- --token REDACTED")
    );
    let line = rows[0]["approve"].as_str().unwrap().replacen("mcpvouch ", "", 1);
    Ran::of(
        laptop.command(&line.replace("--key KEY", "--key ../ci.key")).env("API_KEY", "planted"),
    )
    .exits(0);
    assert_eq!(laptop.rows(WRAP, 0)[0]["outcome"], "wrapped");
}

#[test]
fn wrapping_changes_neither_what_doctor_says_of_credentials_nor_what_init_drafts() {
    let (laptop, _server) = approved();
    laptop.run("init --all").exits(0);
    laptop.run(WRAP).exits(0);
    assert_eq!(column(&laptop.rows("doctor", 0), "credentials"), "false");
    let drafted = laptop.run("init --all").exits(1).says("[profiles.a]").stdout;
    assert!(laptop.home.read("work/mcpvouch.toml").ends_with(&drafted), "{drafted}");
    assert!(!laptop.entry("a")["args"].to_string().contains("/../"));
}

#[test]
fn an_approve_command_fills_only_what_the_editor_would_and_shows_no_variables_value() {
    let laptop = Laptop::new();
    let script = json!({"command": "sh", "args": ["-c", "$HOME/server"]});
    laptop.configure(".config/Claude/claude_desktop_config.json", json!({"a": script}));
    laptop.configure(CURSOR, json!({"b": {"command": "server", "args": ["${env:WORD}"]}}));
    let shown = Ran::of(laptop.command(WRAP).env("WORD", "planted")).exits(0);
    let shown = shown.says("-c '$HOME/server'").says("cursor/b: an approval names the whole");
    assert!(!shown.stdout.contains("planted") && !shown.stdout.contains("claude-desktop/a:"));
}

#[test]
fn a_file_of_a_repository_is_wrapped_only_on_request() {
    let (laptop, server) = approved();
    laptop.home.write("work/.git/HEAD", "");
    laptop.configure("work/.mcp.json", json!({"a": entry_of(&server)}));
    assert_eq!(column(&laptop.rows(WRAP, 0), "outcome"), "left wrapped");
    laptop.run(&format!("{WRAP} --project")).exits(0).says("do not commit");
    assert_eq!(column(&laptop.rows("unwrap", 0), "outcome"), "unwrapped unwrapped");
}

#[test]
fn entries_that_version_1_wrapped_are_restored() {
    let laptop = Laptop::new();
    let stored = |name: &str| fs::read_to_string(project("testdata/formats").join(name)).unwrap();
    for (file, ending) in [(CURSOR, "json"), (".codex/config.toml", "toml")] {
        laptop.home.write(file, stored(&format!("wrapped-1.{ending}")));
        laptop.run("unwrap").exits(0);
        assert_eq!(laptop.home.read(file), stored(&format!("unwrapped-1.{ending}")));
    }
}
