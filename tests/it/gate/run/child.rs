//! The server's process.

use super::*;

#[test]
fn the_server_gets_only_the_variables_that_are_named() {
    let tools = [tool("named"), tool("other")];
    let ci = Pipeline::approved_for_run(TestServer::stdio(json!({"tools": tools})));
    ci.server.rewrite(json!({"tools": tools, "behaviour": {"named": {"env": "NAMED"}, "other": {"env": "OTHER"}}}));
    let mut command = ci.guard("--stdio-env NAMED");
    command.arg("--").args(ci.server.command()).env("NAMED", "yes").env("OTHER", "no");
    let mut editor = Editor::open(command, true);
    assert_eq!(editor.call("named")["result"]["content"][0]["text"], "yes");
    assert_eq!(editor.call("other")["result"]["isError"], true);
    editor.close().exits(0);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn a_sandboxed_server_is_relayed_and_may_not_write_where_a_trusted_key_is() {
    let ci = Pipeline::approved_for_run(TestServer::stdio(json!({})));
    ci.folder.write("keys/ci.pub", ci.folder.read("ci.pub"));
    ci.folder
        .write("policy/p.toml", "version = 1\nmax_fail = 0\n[[signers]]\nkey = '../keys/ci.pub'");
    ci.folder.write("data/a", "");
    let writing_in = |folder: &str| {
        let shared = &ci.server.command()[3];
        let mut command = ci.guard(&format!(
            "--policy policy/p.toml --sandbox --allow-egress a.example --sandbox-share {shared} --sandbox-write {folder}"
        ));
        command.env("PATH", crate::support::installed("bubblewrap/bin"));
        Editor::open(command, true)
    };
    let mut editor = writing_in("data");
    assert_eq!(editor.tools(), ["echo"]);
    editor.close().exits(0);
    writing_in("keys").close().exits(1).says("the guard relies on");
}

#[test]
fn a_banner_is_dropped_stderr_stays_text_and_a_crash_is_exit_1() {
    let ci = Pipeline::approved_for_run(TestServer::stdio(json!({})));
    ci.server.rewrite(json!({"faults": ["banner"], "stderr": "a\u{1b}[2Jb\n", "behaviour": {"echo": {"exit": 3}}}));
    let mut editor = Editor::open(ci.guard(""), false);
    editor.begin("tools/call", json!({"name": "echo", "arguments": {"text": "a"}}));
    assert!(editor.lines.next().is_none());
    editor
        .close()
        .exits(1)
        .says("a<U+001B>[2Jb")
        .says("no JSON-RPC message")
        .says(if cfg!(windows) { "exit code: 3" } else { "exit status: 3" });
}

#[test]
fn requests_that_are_piped_in_are_answered_after_the_input_ends() {
    let text = "a".repeat(500_000);
    for server in [TestServer::stdio, TestServer::http] {
        let ci = Pipeline::approved_for_run(server(json!({})));
        let mut editor = Editor::open(ci.guard(""), true);
        editor.begin("tools/call", json!({"name": "echo", "arguments": {"text": text}}));
        let answer = editor.next();
        editor.begin("tools/call", json!({"name": "echo", "arguments": {"text": text}}));
        drop(editor.guard.stdin.take());
        std::thread::sleep(std::time::Duration::from_secs(1));
        assert!(editor.next()["result"] == answer["result"] && answer["result"].is_object());
        editor.close().exits(0);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn no_process_is_left_after_the_end_of_input_a_signal_or_a_kill() {
    let ci = Pipeline::approved_for_run(TestServer::stdio(json!({})));
    ci.server.rewrite(json!({"faults": ["stays_after_eof", "ignores_sigterm", "leaves_child"]}));
    let runs = |pid: &u32| {
        std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|it| !it.contains(") Z"))
    };
    for signal in [None, Some("-TERM"), Some("-KILL")] {
        let before = ci.server.pids().len();
        let mut editor = Editor::open(ci.guard(""), false);
        let started = ci.server.pids().split_off(before);
        assert!(!started.is_empty() && started.iter().all(runs));
        if let Some(signal) = signal {
            Ran::of(Command::new("kill").args([signal, &editor.guard.id().to_string()])).exits(0);
            assert!(editor.lines.next().is_none());
        }
        editor.close();
        let is_gone = (0..500).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            !started.iter().any(runs)
        });
        assert!(is_gone, "{signal:?}");
    }
}
