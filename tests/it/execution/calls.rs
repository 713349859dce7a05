use serde_json::{Value, json};

use super::{annotated, check, outcome};
#[cfg(unix)]
use crate::support::Workspace;
use crate::{
    support::{finding, with_status},
    test_server::{TestServer, tool},
};

const CHANGING: [&str; 6] = ["append", "delete_user", "plain", "wipe", "twin", "two_faced"];

fn of_every_kind() -> Value {
    let destructive = |name| annotated(name, json!({"destructiveHint": true}));
    let common = [
        tool("look"),
        annotated("append", json!({"destructiveHint": false})),
        tool("delete_user"),
        json!({"name": "plain", "inputSchema": {"type": "object"}}),
        destructive("wipe"),
        tool("twin"),
        destructive("twin"),
    ];
    let with = |last| [&common[..], &[last]].concat();
    json!({"tools": with(tool("two_faced")), "legacyTools": with(destructive("two_faced"))})
}

fn counts(server: &TestServer) -> [usize; 6] {
    CHANGING.map(|name| server.calls(name).len())
}

#[test]
fn a_destructive_or_unannotated_tool_is_never_called_by_default() {
    for server in [TestServer::stdio(of_every_kind()), TestServer::http(of_every_kind())] {
        let report = check(&server, &["--allow-load", "--fill-optional"]).json();
        assert_eq!(
            finding(&report, "execution.policy")["items"].as_array().unwrap().len(),
            CHANGING.len()
        );
        check(&server, &["--phases", "performance"]).json();
        check(&server, &["--only", "wipe"]).says("--allow-destructive calls it");
        assert!(!server.calls("look").is_empty());
        assert_eq!(counts(&server), [0; 6]);
    }
}

#[test]
fn a_tool_that_changes_something_is_called_once_whatever_it_answers() {
    let server = TestServer::stdio(of_every_kind());
    check(&server, &["--allow-mutations"]).json();
    assert_eq!(counts(&server), [1, 1, 0, 0, 0, 0]);

    let mut script = of_every_kind();
    script["behaviour"] = json!({
        "append": {"status": 429, "retryAfter": 0},
        "plain": {"result": {"resultType": "input_required", "requestState": "s"}},
        "twin": {"status": 500},
    });
    let server = TestServer::http(script);
    check(&server, &["--allow-destructive", "--deny", "wipe"]).json();
    assert_eq!(counts(&server), [1, 1, 1, 0, 1, 1]);
}

#[test]
fn a_good_server_passes_in_both_eras() {
    let script = json!({
        "resources": [{"uri": "note://a", "name": "a"}],
        "prompts": [{"name": "greet", "description": "Greets.", "arguments": [{"name": "who", "required": true}]}],
    });
    for server in [TestServer::stdio(script.clone()), TestServer::http(script)] {
        let report = check(&server, &[]).exits(0).json();
        for id in [
            "tools",
            "content",
            "validation",
            "output_injection",
            "payload_size",
            "resources",
            "prompts",
            "prompts.validation",
        ] {
            let finding = finding(&report, &format!("execution.{id}"));
            assert_eq!(finding["status"], "pass", "{finding}");
            assert!(finding["evidence"].as_array().unwrap().len() >= 2, "{finding}");
        }
    }
}

#[test]
fn given_arguments_reach_the_tool_and_a_secret_among_them_reaches_no_report() {
    let mut lookup = tool("db.lookup");
    lookup["inputSchema"] = json!({"type": "object", "properties": {"id": {"type": "string"}, "password": {"type": "string", "pattern": "^hunter"}}});
    lookup["outputSchema"] = lookup["inputSchema"].clone();
    let server = TestServer::stdio(json!({"tools": [lookup]}));
    let ran =
        check(&server, &["--arg", "db.lookup.id=7", "--arg", "db.lookup.password=hunter2hunter2"])
            .exits(0);
    let calls = server.calls("db.lookup");
    assert!(
        calls.len() > 2
            && calls
                .iter()
                .all(|call| call["arguments"] == json!({"id": "7", "password": "hunter2hunter2"}))
    );
    assert!(!ran.stdout.contains("hunter2"));
}

#[test]
fn a_name_that_matches_no_tool_stops_the_run_before_any_call() {
    let server = TestServer::stdio(json!({}));
    for flags in [["--only", "ecoh"], ["--arg", "ecoh.text=a"], ["--arg", "echo.txet=a"]] {
        check(&server, &flags).exits(1).says("did you mean");
    }
    assert!(server.calls("echo").is_empty());
}

#[test]
fn a_crash_costs_its_own_tool_and_the_rest_run_in_a_new_process() {
    let server = TestServer::stdio(
        json!({"tools": [tool("a"), tool("b")], "behaviour": {"a": {"exit": 3}}}),
    );
    let report = check(&server, &[]).exits(2).json();
    assert_eq!(outcome(&report, "execution.tools"), json!(["fail", "a"]));
    assert_eq!((server.calls("a").len(), &report["latency"][0]["tool"]), (1, &json!("b")));
}

#[test]
fn a_call_that_hangs_costs_one_finding() {
    let server = TestServer::http(
        json!({"tools": [tool("a"), tool("b")], "behaviour": {"a": {"hang": true}}}),
    );
    let report = check(&server, &["--timeout", "3s"]).exits(2).json();
    assert_eq!(with_status(&report, "fail"), ["execution.tools"]);
    assert_eq!(outcome(&report, "execution.tools"), json!(["fail", "a"]));
}

#[cfg(unix)]
#[test]
fn a_child_that_is_stuck_in_a_call_is_replaced() {
    // It stops reading, as a server that does one thing at a time would.
    let relay = r#"while read -r line; do case $line in *tools/call*'"stuck"'*) sleep 60;; esac; printf '%s\n' "$line"; done | "$@""#;
    let server = TestServer::stdio(json!({"tools": [tool("stuck"), tool("b")]}));
    let flags = [
        "check",
        "--output",
        "json",
        "--timeout",
        "2s",
        "--phases",
        "execution",
        "--",
        "sh",
        "-c",
        relay,
        "sh",
    ];
    let words = flags.into_iter().chain(server.command().iter().map(String::as_str));
    let report = Workspace::new().run(words).exits(2).json();
    assert_eq!(outcome(&report, "execution.tools"), json!(["fail", "stuck"]));
    assert_eq!(server.calls("b").len(), 2);
}

#[test]
fn a_call_is_resumed_with_the_servers_state_and_skipped_when_it_needs_more() {
    let asking =
        json!({"resultType": "input_required", "inputRequests": {"r": {"method": "roots/list"}}});
    let server = TestServer::stdio(
        json!({"eras": ["stateless"], "tools": [tool("a"), tool("b")], "behaviour": {
            "a": {"times": 1, "result": {"resultType": "input_required", "requestState": "s1"}},
            "b": {"result": asking},
        }}),
    );
    let report = check(&server, &["--phases", "execution"]).exits(0).json();
    assert_eq!(server.calls("a")[1]["requestState"], "s1");
    let finding = finding(&report, "execution.tools");
    assert_eq!(
        (&finding["status"], &finding["items"][0]["status"]),
        (&json!("pass"), &json!("skip"))
    );
}

#[test]
fn a_refused_prompt_is_tried_again_with_the_servers_suggestion() {
    let server = TestServer::stdio(json!({
        "eras": ["handshake"], "capabilities": {"tools": {}, "prompts": {}, "completions": {}},
        "prompts": [{"name": "p", "arguments": [{"name": "kind", "required": true}]}],
        "behaviour": {
            "p": {"times": 1, "error": {"code": -32602, "message": "unknown kind"}},
            "completion/complete": {"result": {"completion": {"values": ["Text"]}}},
        },
    }));
    let report = check(&server, &["--phases", "execution"]).json();
    assert_eq!(outcome(&report, "execution.prompts"), json!(["pass"]));
    assert!(
        server
            .requests()
            .iter()
            .any(|request| request["body"]["params"]["arguments"]["kind"] == "Text")
    );
}

#[test]
fn a_schema_that_cannot_be_met_costs_only_its_own_call() {
    let mut greedy = tool("greedy");
    greedy["inputSchema"] = json!({"type": "object", "required": ["a"], "properties": {"a": {"type": "array", "minItems": 1_000_000_000}}});
    let server = TestServer::stdio(json!({"tools": [greedy, tool("b")]}));
    check(&server, &[]).exits(0).says("no valid arguments could be made");
    assert!(server.calls("greedy").is_empty() && !server.calls("b").is_empty());
}
