//! Servers that try to hang or exhaust us. Under a memory cap, each run ends by itself with a
//! finding or a clear error, and leaves no process.

use std::{
    fs,
    process::{Command, Stdio},
    thread::sleep,
    time::Duration,
};

use serde_json::{Value, json};

use super::{details, verdicts};
use crate::{
    support::{BINARY, Ran, Workspace, finding},
    test_server::TestServer,
};

/// Where a time-out is the only way out, it is short.
const IMPATIENT: &[&str] = &["--timeout", "1s", "--startup-timeout", "1s"];

/// Checks one era with at most 1 GiB of writable memory.
pub(crate) fn capped(server: &TestServer, flags: &[&str]) -> (Option<i32>, Value) {
    let workspace = Workspace::new();
    let fixed =
        ["check", "--output", "json", "--protocol-version", "2025-11-25", "--deadline", "2m"];
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"ulimit -d 1048576 && exec "$@""#, "sh", BINARY]);
    command
        .args(server.args(&[&fixed, flags].concat()))
        .env_clear()
        .env("HOME", workspace.path(""));
    let ran = Ran::of(&mut command);
    let report = ran.json();
    assert_ne!(report["blocked"]["layer"], "run", "{}", details(&report));
    if report["target"]["transport"] == "stdio" {
        assert_all_ended(server);
    }
    (ran.code, report)
}

pub(super) fn eventually(holds: impl Fn() -> bool) -> bool {
    (0..3000).any(|_| {
        holds() || {
            sleep(Duration::from_millis(10));
            false
        }
    })
}

/// An orphan stays a zombie where nothing reaps it.
pub(super) fn runs(pid: &u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[track_caller]
pub(super) fn assert_all_ended(server: &TestServer) {
    assert!(eventually(|| !server.pids().iter().any(runs)), "still running: {:?}", server.pids());
}

/// Meets the behaviour as the answer to the opening request, to a list and to a call.
fn survives(start: fn(Value) -> TestServer, behaviour: &Value, flags: &[&str]) {
    for method in ["initialize", "tools/list", "echo"] {
        let server = start(json!({"behaviour": {method: behaviour}}));
        let (code, report) = capped(&server, flags);
        let context = format!("{behaviour} to {method}: {}", details(&report));
        match code {
            Some(1) => assert!(
                report["blocked"]["hint"].as_str().is_some_and(|hint| !hint.is_empty()),
                "{context}"
            ),
            Some(2) => assert!(!verdicts(&report, &["fail"]).is_empty(), "{context}"),
            // A tool's result that passes our limits breaks no rule of the protocol.
            Some(0) if method == "echo" => {
                assert_eq!(
                    finding(&report, "execution.payload_size")["status"],
                    "warn",
                    "{context}"
                );
            }
            _ => panic!("exit {code:?} for {context}"),
        }
    }
}

fn survives_on_both_transports(behaviour: &Value, flags: &[&str]) {
    survives(TestServer::stdio, behaviour, flags);
    survives(TestServer::http, behaviour, flags);
}

#[test]
fn a_server_that_hangs() {
    survives_on_both_transports(&json!({"hang": true}), IMPATIENT);
}

#[test]
fn a_server_that_drips_bytes() {
    survives_on_both_transports(&json!({"wire": "drip"}), IMPATIENT);
}

#[test]
fn a_stream_without_end() {
    survives_on_both_transports(&json!({"wire": "endless_stream"}), IMPATIENT);
}

#[test]
fn a_line_without_end() {
    survives_on_both_transports(&json!({"wire": "endless_line"}), &[]);
}

#[test]
fn json_nested_100_000_deep() {
    survives_on_both_transports(&json!({"wire": "deep_json"}), &[]);
}

#[test]
fn invalid_utf8() {
    survives_on_both_transports(&json!({"wire": "invalid_utf8"}), &[]);
}

#[test]
fn a_server_that_dies_in_mid_reply() {
    survives_on_both_transports(&json!({"wire": "die_mid_reply"}), &[]);
}

#[test]
fn a_huge_compressed_body() {
    survives(TestServer::http, &json!({"wire": "compressed_bomb"}), &[]);
}

#[test]
fn a_request_answered_with_202() {
    survives(TestServer::http, &json!({"status": 202}), &[]);
}

#[test]
fn pages_without_end() {
    let (code, report) = capped(&TestServer::stdio(json!({"faults": ["endless_pages"]})), &[]);
    let failures = ["catalog.tools.list major", "catalog.clients major"];
    assert_eq!(verdicts(&report, &["fail"]), failures, "{}", details(&report));
    assert_eq!(code, Some(2));
}

#[test]
fn a_server_that_ignores_sigterm_is_killed() {
    let (_, report) = capped(&TestServer::stdio(json!({"faults": ["ignores_sigterm"]})), &[]);
    let detail = finding(&report, "stdio.clean_exit")["detail"].as_str().unwrap();
    assert!(detail.contains("ignored SIGTERM"), "{detail}");
}

#[test]
fn a_child_that_is_left_behind_is_reported_and_ended() {
    let (_, report) = capped(&TestServer::stdio(json!({"faults": ["leaves_child"]})), &[]);
    assert_eq!(finding(&report, "stdio.no_zombie")["status"], "warn");
}

#[test]
fn a_signal_ends_the_run_as_incomplete_and_ends_the_whole_family() {
    use rustix::process::{Pid, Signal, kill_process};
    for signal in [Signal::INT, Signal::TERM] {
        let script = json!({"faults": ["ignores_sigterm", "leaves_child"], "behaviour": {"ping": {"hang": true}}});
        let (server, workspace) = (TestServer::stdio(script), Workspace::new());
        let mut command = workspace.command(server.args(&["check", "--output", "json"]));
        let run = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        assert!(eventually(|| server
            .requests()
            .iter()
            .any(|request| request["body"]["method"] == "ping")));
        kill_process(Pid::from_child(&run), signal).unwrap();
        let output = run.wait_with_output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((output.status.code(), &report["verdict"]), (Some(1), &json!("incomplete")));
        assert_all_ended(&server);
    }
}
