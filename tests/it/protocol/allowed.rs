//! What the specification allows a server, however awkward, is no failure.

use serde_json::{Value, json};

use super::{check, details, verdicts};
use crate::{
    support::finding,
    test_server::{TestServer, tool},
};

#[track_caller]
fn has_no_failure(server: &TestServer) -> Value {
    let report = check(server, &["--samples", "1"]);
    assert!(
        verdicts(&report, &["fail"]).is_empty() && report["blocked"].is_null(),
        "{}",
        details(&report)
    );
    report
}

#[test]
fn a_session_may_end_at_any_request() {
    // The first three belong to the first contact, and the last ones to the burst.
    for at in 3..26 {
        has_no_failure(&TestServer::http(json!({"eras": ["handshake"], "forgetsSessionsAt": at})));
    }
}

#[test]
fn an_ended_session_does_not_pass_for_a_refusal() {
    for at in 5..14 {
        let faults = ["accepts_any_origin", "accepts_any_version"];
        let script = json!({"eras": ["handshake"], "forgetsSessionsAt": at, "faults": faults});
        let report =
            check(&TestServer::http(script), &["--phases", "discovery,handshake,protocol"]);
        let due = ["protocol.version_header minor", "protocol.origin major"];
        assert_eq!(verdicts(&report, &["fail"]), due, "at {at}");
    }
}

#[test]
fn a_stream_may_break_once_and_only_a_read_only_call_is_sent_again() {
    let breaking = |tool: Value, times: usize| {
        let behaviour = json!({"a": {"wire": "broken_stream", "times": times}});
        TestServer::http(json!({"eras": ["stateless"], "tools": [tool], "behaviour": behaviour}))
    };
    let report = has_no_failure(&breaking(tool("a"), 1));
    assert_eq!(finding(&report, "execution.tools")["status"], "warn");
    assert_eq!(
        verdicts(&check(&breaking(tool("a"), 2), &[]), &["fail"]),
        ["execution.tools major"]
    );
    let mut mutating = tool("a");
    mutating["annotations"] = json!({"destructiveHint": false});
    for tool in [mutating, tool("delete_all")] {
        let name = tool["name"].as_str().unwrap();
        let behaviour = json!({name: {"wire": "broken_stream", "times": 1}});
        let server = TestServer::http(json!({"tools": [tool], "behaviour": behaviour}));
        crate::support::Workspace::new().run(["call", server.url(), name]).exits(1);
        assert_eq!(server.calls(name).len(), 1);
    }
}

#[test]
fn a_stateless_process_may_be_slow_to_discover() {
    let slow = json!({"server/discover": {"delayMs": 4500}});
    let server = TestServer::stdio(json!({"eras": ["stateless"], "behaviour": slow}));
    let report = check(&server, &["--phases", "handshake"]);
    assert_eq!(finding(&report, "handshake.stateless")["status"], "pass", "{}", details(&report));
}

#[test]
fn tools_that_are_kept_from_us_leave_the_run_incomplete() {
    for refusal in [json!({"status": 403}), json!({"error": {"code": -32021, "message": "No"}})] {
        let server = TestServer::http(json!({"behaviour": {"tools/list": refusal}}));
        let report = check(&server, &["--phases", "catalog"]);
        assert_eq!(report["verdict"], "incomplete", "{refusal}");
        assert!(verdicts(&report, &["fail"]).is_empty(), "{}", details(&report));
    }
}
