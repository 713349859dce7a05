//! Servers that other people wrote get no false failure, with every phase on.

use std::{
    fs,
    process::{Command, Stdio},
};

use serde_json::Value;

use super::{details, verdicts};
use crate::{
    support::{Daemon, Workspace, installed, project},
    test_server::TestServer,
};

const BOTH_ERAS: &[&str] = &["2026-07-28", "2025-11-25"];
const HANDSHAKE_ERA: &[&str] = &["2025-11-25"];
/// One takes ten seconds, and the other fetches a URL.
const LEFT_OUT: &[&str] =
    &["--deny", "trigger-long-running-operation", "--deny", "gzip-file-as-resource"];

/// Checks a target, which must speak these revisions and fail exactly these checks.
#[track_caller]
fn judged<A: AsRef<str>>(target: &[A], revisions: &[&str], failures: &[&str]) -> Value {
    let args = ["check", "--output", "json"].into_iter().chain(target.iter().map(AsRef::as_ref));
    let ran = Workspace::new().run(args);
    let report = ran.json();
    assert_eq!(verdicts(&report, &["fail"]), failures, "{}", details(&report));
    assert_eq!(report["server"]["protocol_versions"].as_array().unwrap(), revisions);
    ran.exits(if failures.is_empty() { 0 } else { 2 });
    report
}

fn path(name: &str) -> String {
    installed(name).to_str().unwrap().to_owned()
}

fn reference(name: &str) -> String {
    path(&format!("servers/node_modules/@modelcontextprotocol/server-{name}/dist/index.js"))
}

fn sample(name: &str) -> String {
    project("testdata/servers").join(name).to_str().unwrap().to_owned()
}

/// A server that prints `port N` once it listens. It ends when this is dropped.
struct Listening {
    _process: Daemon,
    origin: String,
}

impl Listening {
    fn start(words: &[&str]) -> Self {
        let mut command = Command::new(words[0]);
        // One reference tool returns its environment.
        command.args(&words[1..]).env_clear().stderr(Stdio::null());
        let (_process, ready) = Daemon::start(&mut command, "port ");
        Self { _process, origin: ready.replace("port ", "http://127.0.0.1:") }
    }
}

/// In both eras over stdio and HTTP, and then in each older revision.
fn passes_in_every_revision(stdio: &[String], url: &str) {
    judged(&[&["--".to_owned()], stdio].concat(), BOTH_ERAS, &[]);
    judged(&[url], BOTH_ERAS, &[]);
    for revision in ["2025-06-18", "2025-03-26", "2024-11-05"] {
        judged(&["--protocol-version", revision, url], &[revision], &[]);
    }
}

#[test]
fn a_minimal_server_on_rmcp() {
    passes_in_every_revision(TestServer::rmcp_stdio().command(), TestServer::rmcp_http().url());
}

#[test]
#[ignore = "needs Node and the TypeScript SDK"]
fn a_minimal_server_on_the_typescript_sdk() {
    // Node looks for packages beside the script.
    let folder = tempfile::tempdir_in(installed("servers")).unwrap();
    let script = folder.path().join("minimal.mjs").to_str().unwrap().to_owned();
    fs::copy(sample("minimal.mjs"), &script).unwrap();
    let node = path("node/bin/node");
    let http = Listening::start(&[&node, &script, "http"]);
    passes_in_every_revision(&[node, script, "stdio".to_owned()], &format!("{}/mcp", http.origin));
}

#[test]
#[ignore = "needs Python's mcp"]
fn a_minimal_server_on_the_python_sdk() {
    let (python, script) = (path("pyservers/bin/python"), sample("minimal.py"));
    let http = Listening::start(&[&python, &script, "http"]);
    passes_in_every_revision(
        &[python, script, "stdio".to_owned()],
        &format!("{}/mcp", http.origin),
    );
}

#[test]
#[ignore = "needs the reference servers"]
fn the_reference_servers_from_npm() {
    let (node, files) = (path("node/bin/node"), Workspace::new());
    files.write("notes.txt", "A note.");
    let folder = files.path("").to_str().unwrap().to_owned();
    judged(&[LEFT_OUT, &["--", &node, &reference("everything")]].concat(), HANDSHAKE_ERA, &[]);
    judged(&["--", &node, &reference("filesystem"), &folder], HANDSHAKE_ERA, &[]);
    let memory = format!("MEMORY_FILE_PATH={folder}memory.jsonl");
    judged(&["--stdio-set", &memory, "--", &node, &reference("memory")], HANDSHAKE_ERA, &[]);
    judged(&["--", &node, &reference("sequential-thinking")], HANDSHAKE_ERA, &[]);
}

#[test]
#[ignore = "needs the reference servers, and git"]
fn the_reference_servers_from_pypi() {
    let repository = Workspace::new();
    let folder = repository.path("").to_str().unwrap().to_owned();
    assert!(Command::new("git").args(["init", "--quiet", &folder]).status().unwrap().success());
    judged(&["--", &path("pyservers/bin/mcp-server-time")], BOTH_ERAS, &[]);
    judged(&["--", &path("pyservers/bin/mcp-server-git"), "--repository", &folder], BOTH_ERAS, &[]);
}

#[test]
#[ignore = "needs the reference servers"]
fn server_everything_over_http_fails_only_what_is_true() {
    let check = |transport: &str, endpoint: &str, failures: &[&str]| {
        let words = [
            &path("node/bin/node"),
            "--import",
            &sample("loopback.mjs"),
            &reference("everything"),
            transport,
        ];
        let server = Listening::start(&words);
        judged(
            &[LEFT_OUT, &[&format!("{}{endpoint}", server.origin)]].concat(),
            HANDSHAKE_ERA,
            failures,
        )
    };
    // It serves any Origin, and answers an ended session's id with 400.
    check("streamableHttp", "/mcp", &["protocol.origin major", "resilience.session_reinit minor"]);
    let old = check("sse", "/sse", &["protocol.origin major"]);
    assert!(verdicts(&old, &["warn"]).contains(&"handshake.protocol_era warn".to_owned()));
}

#[test]
#[ignore = "needs the reference servers"]
fn server_everything_is_attested_as_an_editor_sees_it_and_does_not_drift_from_itself() {
    let (node, server, workspace) =
        (path("node/bin/node"), reference("everything"), Workspace::new());
    let run = |line: &str| workspace.run(line.split(' ').chain(["--", &node, &server]));
    let count = |report: &Value| report["catalog"]["tools"].as_array().unwrap().len();
    let report = run("check --phases catalog --baseline approved.json --approve --output json")
        .exits(0)
        .json();
    assert_eq!((count(&run("tools --output json").json()), count(&report)), (13, 19));
    run("watch --once --strict --baseline approved.json").exits(0).says("unchanged");
}

#[test]
#[ignore = "needs the reference app"]
fn a_real_apps_page_is_pinned() {
    let server =
        path("apps/node_modules/@modelcontextprotocol/server-basic-vanillajs/dist/index.js");
    let (node, workspace) = (path("node/bin/node"), Workspace::new());
    let run = |line: &str| workspace.run(line.split(' ').chain(["--", &node, &server, "--stdio"]));
    let report = run("check --baseline approved.json --approve --output json").json();
    let app = &report["catalog_details"][0]["apps"][0];
    assert!(app["forms"][0]["sha256"].is_string() && app["unpinned"].is_null(), "{app}");
    run("watch --once --strict --baseline approved.json").exits(0).says("unchanged");
}
