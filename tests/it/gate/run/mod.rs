//! `run`, as an editor starts it.

mod child;
mod real_clients;
mod remote;

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use super::*;

/// A client of one era, on the standard streams of `run`.
struct Editor {
    guard: Child,
    lines: Lines<BufReader<ChildStdout>>,
    meta: Option<Value>,
    last_id: u64,
    /// All that it was ever sent.
    heard: String,
}

impl Pipeline {
    fn approved_for_run(server: TestServer) -> Self {
        let ci = Self::of(server);
        ci.attest("run", "");
        ci
    }

    fn guard(&self, flags: &str) -> Command {
        self.folder
            .command(format!("run run.sigstore.json --key ci.pub {flags}").split_whitespace())
    }

    /// One editor of the stateless era, and one of the handshake era.
    fn editors(&self, flags: &str) -> impl Iterator<Item = Editor> {
        [true, false]
            .into_iter()
            .map(move |is_stateless| Editor::open(self.guard(flags), is_stateless))
    }
}

impl Editor {
    fn open(mut command: Command, is_stateless: bool) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut guard = command.spawn().unwrap();
        let lines = BufReader::new(guard.stdout.take().unwrap()).lines();
        let (info, capabilities) =
            (json!({"name": "editor", "version": "1"}), json!({"sampling": {}}));
        let meta = is_stateless.then(|| {
            json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientInfo": info,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            })
        });
        let mut editor = Self { guard, lines, meta, last_id: 0, heard: String::new() };
        if is_stateless {
            editor.ask("server/discover", json!({}));
        } else {
            let opening = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": info});
            editor.ask("initialize", opening);
            editor.send(json!({"method": "notifications/initialized"}));
        }
        editor
    }

    /// A guard that has ended shows in what is read next.
    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        _ = writeln!(self.guard.stdin.as_mut().unwrap(), "{message}");
    }

    fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    fn next(&mut self) -> Value {
        let line = self.lines.next().expect("the guard ended").unwrap();
        self.heard += &line;
        serde_json::from_str(&line).unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        std::iter::repeat_with(|| self.next())
            .find(|it| it["id"] == id && it["method"].is_null())
            .unwrap()
    }

    fn call(&mut self, tool: &str) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": {}}))
    }

    /// The names on every page.
    fn tools(&mut self) -> Vec<String> {
        let (mut names, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.ask("tools/list", params)["result"].take();
            let tools = page["tools"].as_array().unwrap_or_else(|| panic!("{}", self.heard));
            names.extend(tools.iter().map(|it| it["name"].as_str().unwrap().to_owned()));
            let Some(cursor) = page.get("nextCursor") else { return names };
            params = json!({"cursor": cursor});
        }
    }

    fn close(self) -> Ran {
        let output = self.guard.wait_with_output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        Ran { code: output.status.code(), stdout: self.heard, stderr }
    }
}

#[test]
fn reworded_words_never_arrive_and_the_other_tools_work() {
    let [honest, evil] =
        ["Returns the notes.", POISON].map(|words| describing(words)["tools"].take());
    for server in [TestServer::stdio, TestServer::http] {
        let ci = Pipeline::approved_for_run(server(json!({"tools": honest})));
        for script in [
            json!({"tools": evil, "instructions": POISON}),
            json!({"tools": [evil[1], evil[0]], "pageSize": 1}),
            json!({"tools": honest, "capableTools": evil}),
            json!({"tools": honest, "toolsAfterCall": evil}),
        ] {
            ci.server.rewrite(script.clone());
            for mut editor in ci.editors("") {
                assert!(editor.call("clock")["result"].is_object());
                assert_eq!(editor.tools(), ["clock"], "{script}");
                let calls = ci.server.calls("notes").len();
                assert_eq!(editor.call("notes")["error"]["code"], -32602);
                assert!(editor.call("clock")["result"].is_object());
                assert_eq!(ci.server.calls("notes").len(), calls);
                assert!(!editor.close().exits(0).says("\"notes\" differs").stdout.contains(POISON));
            }
        }
    }
}

#[test]
fn on_drift_ends_the_session_or_only_logs() {
    let ci = Pipeline::approved_for_run(TestServer::stdio(describing("Returns the notes.")));
    ci.server.rewrite(describing(POISON));
    for mut editor in ci.editors("--on-drift refuse") {
        assert!(editor.ask("tools/list", json!({}))["error"].is_object());
        assert!(editor.lines.next().is_none());
        assert!(!editor.close().exits(2).stdout.contains(POISON));
    }
    for mut editor in ci.editors("--on-drift log") {
        assert_eq!(editor.tools(), ["notes", "clock"]);
        editor.close().exits(0).says("is passed on all the same");
    }
}

#[test]
fn a_refusal_starts_nothing_and_reaches_the_editor() {
    let ci = Pipeline::approved_for_run(TestServer::stdio(json!({})));
    ci.attest("partial", "--phases handshake");
    let started = ci.server.pids().len();
    for (line, code, says) in [
        ("run.sigstore.json", 1, "--key"),
        ("run.json --key ci.pub", 1, "signed"),
        ("run.sigstore.json --key other.pub", 1, "cannot believe"),
        ("missing.json --key ci.pub", 1, "missing.json"),
        ("run.sigstore.json --key ci.pub --audit-log no/such/log", 1, "cannot write"),
        ("run.sigstore.json --key ci.pub --allow-egress a.example", 1, "--sandbox"),
        ("run.sigstore.json --key ci.pub --require auth.token", 2, "auth.token"),
        ("run.sigstore.json --key ci.pub -- another command", 2, "another target"),
        ("run.sigstore.json --key ci.pub --package npm:other", 2, "package"),
        ("partial.sigstore.json --key ci.pub", 2, "--allow-partial"),
        ("partial.sigstore.json --key ci.pub --allow-partial", 2, "no catalog"),
    ] {
        let command = ci.folder.command(format!("run {line}").split(' '));
        let ran = Editor::open(command, false).close().exits(code);
        assert!(ran.stdout.contains(says) && ran.stderr.contains(says), "{line}: {ran:?}");
    }
    assert_eq!(ci.server.pids().len(), started);
}

#[test]
fn the_audit_log_has_each_event_and_no_argument_or_result() {
    let ci =
        Pipeline::approved_for_run(TestServer::stdio(json!({"tools": [tool("a"), tool("b")]})));
    ci.folder.write("p.toml", "version = 1\nmax_fail = 0\n[guard]\nwithhold_tools = ['b']");
    ci.server.rewrite(json!({"tools": [tool("a"), tool("b"), tool("c")]}));
    let mut editor = Editor::open(ci.guard("--policy p.toml --audit-log log"), true);
    assert_eq!(editor.tools(), ["a"]);
    editor.ask("tools/call", json!({"name": "a", "arguments": {"x": "private"}}));
    editor.call("b");
    editor.close().exits(0);
    Ran::of(&mut ci.guard("--audit-log log --max-age 1ms")).exits(2);
    let log = ci.folder.read("log");
    let events: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let brief = |it: &Value| {
        ["event", "tool", "name", "outcome"]
            .map(|key| it[key].as_str().unwrap_or_default())
            .concat()
    };
    let due = [
        "verified",
        "unapprovedb",
        "unapprovedc",
        "callaok",
        "callbrefused",
        "ended",
        "not_started",
    ];
    assert_eq!(events.iter().map(brief).collect::<Vec<_>>(), due);
    assert!(events[0]["signer"].to_string().contains("ci.pub") && events[3]["took_ms"].is_number());
    assert!(!log.contains("private"));
    // Programs read these members.
    let released =
        std::fs::read_to_string(crate::support::project("testdata/formats/audit-1.ndjson"));
    for line in released.unwrap().lines() {
        let then: Value = serde_json::from_str(line).unwrap();
        let now = events.iter().find(|it| it["event"] == then["event"]).unwrap();
        assert!(then.as_object().unwrap().keys().all(|key| now.get(key).is_some()), "{line}");
    }
}

#[test]
fn calls_overlap_and_the_servers_own_requests_are_answered() {
    let tools = [tool("slow"), tool("quick"), tool("asks")];
    for server in [TestServer::stdio, TestServer::http] {
        let ci = Pipeline::approved_for_run(server(json!({"tools": tools})));
        let asks = json!({"ask": {"method": "sampling/createMessage", "params": {}}});
        ci.server.rewrite(json!({"tools": tools, "eventStream": true, "behaviour": {"slow": {"hang": true}, "asks": asks}}));
        let mut editor = Editor::open(ci.guard(""), false);
        let slow = editor.begin("tools/call", json!({"name": "slow"}));
        assert!(editor.call("quick")["result"].is_object());
        let asking = editor.begin("tools/call", json!({"name": "asks"}));
        let request = editor.next();
        assert_eq!(request["method"], "sampling/createMessage");
        editor.send(json!({"id": request["id"], "result": {"model": "ours"}}));
        assert_eq!(editor.next()["id"], asking);
        editor.send(json!({"method": "notifications/cancelled", "params": {"requestId": slow}}));
        assert_eq!(editor.ask("x/unknown", json!({}))["error"]["code"], -32601);
        editor.close().exits(0);
        let received = json!(ci.server.requests()).to_string();
        assert!(received.contains("ours") && received.contains("notifications/cancelled"));
    }
}

#[test]
fn an_app_with_text_that_looks_secret_is_still_the_signed_one() {
    let page = json!({"contents": [{"uri": "ui://a", "mimeType": "text/html", "text": "let token=aB3dE6gH9jK2mN5p;"}]});
    let script = json!({"resources": [{"uri": "ui://a", "name": "a"}], "behaviour": {"ui://a": {"result": page}}});
    let ci = Pipeline::approved_for_run(TestServer::stdio(script));
    for mut editor in ci.editors("") {
        assert_eq!(
            editor.ask("resources/read", json!({"uri": "ui://a"}))["result"]["contents"],
            page["contents"]
        );
        editor.close().exits(0);
    }
}
