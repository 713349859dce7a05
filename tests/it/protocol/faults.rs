//! Each fault of the scripted server is charged to one check, and to no other.

use serde_json::{Value, json};

use super::{check, details, verdicts};
use crate::{
    support::finding,
    test_server::{TestServer, tool},
};

/// Timings depend on the machine, and are tested elsewhere.
const FLAGS: &[&str] = &["--skip-phases", "performance"];

#[track_caller]
fn finds(server: TestServer, expected: &[&str]) -> Value {
    let report = check(&server, FLAGS);
    assert_eq!(verdicts(&report, &["warn", "fail"]), expected, "{}", details(&report));
    assert!(report["blocked"].is_null(), "{}", details(&report));
    report
}

#[test]
fn a_correct_server_has_no_problem_in_any_era_or_transport() {
    for eras in [json!(["stateless", "handshake"]), json!(["stateless"]), json!(["handshake"])] {
        finds(TestServer::stdio(json!({"eras": eras})), &[]);
        finds(TestServer::http(json!({"eras": eras})), &[]);
    }
    finds(TestServer::http(json!({"eventStream": true, "sessions": false})), &[]);
    finds(TestServer::http(json!({"faults": ["refuses_delete"]})), &[]);
    finds(TestServer::stdio(json!({"faults": ["floods_stderr"]})), &[]);
}

#[test]
fn every_probe_is_made_over_http_and_none_calls_a_real_tool() {
    let server = TestServer::http(json!({}));
    let report = check(&server, &["--skip-phases", "execution,performance"]);
    let mut skipped = verdicts(&report, &["skip"]);
    skipped.retain(|id| id.starts_with("protocol.") || id.starts_with("handshake."));
    assert_eq!(skipped, ["protocol.mrtr skip"]);
    for id in ["resilience.session_reinit", "resilience.stateless", "net.dns", "net.tcp"] {
        assert_eq!(finding(&report, id)["status"], "pass", "{id}");
    }
    assert!(server.calls("echo").is_empty());
}

#[test]
fn faults_in_messages_are_found_over_both_transports() {
    for (fault, expected) in [
        ("string_id_as_number", "protocol.id_echo major"),
        ("unknown_method_succeeds", "protocol.unknown_method major"),
        ("unknown_method_wrong_code", "protocol.unknown_method warn"),
        ("nameless_call_succeeds", "protocol.invalid_params major"),
        ("unknown_tool_succeeds", "protocol.unknown_tool major"),
        ("unknown_tool_is_error", "protocol.unknown_tool warn"),
        ("unknown_resource_succeeds", "protocol.unknown_resource major"),
        ("cursor_loop", "protocol.pagination major"),
    ] {
        finds(TestServer::stdio(json!({"faults": [fault]})), &[expected]);
        finds(TestServer::http(json!({"faults": [fault]})), &[expected]);
    }
    for server in [TestServer::stdio, TestServer::http] {
        let expected = ["protocol.result_shape minor", "catalog.clients major"];
        finds(server(json!({"faults": ["no_result_type"]})), &expected);
    }
}

#[test]
fn faults_of_the_http_transport() {
    for (fault, expected) in [
        ("accepts_malformed_json", "protocol.malformed_json minor"),
        ("crashes_on_malformed_json", "protocol.malformed_json minor"),
        ("wrong_content_type", "protocol.content_type major"),
        ("answers_notifications", "protocol.notification_ack warn"),
        ("has_no_get_route", "protocol.get_stream warn"),
        ("accepts_bogus_session", "protocol.bogus_session minor"),
        ("session_optional", "protocol.missing_session warn"),
        ("accepts_any_version", "protocol.version_header minor"),
        ("ignores_routing_headers", "protocol.routing_headers minor"),
        ("accepts_any_origin", "protocol.origin major"),
        ("redirects", "protocol.redirect warn"),
        ("ended_session_is_bad_request", "resilience.session_reinit minor"),
    ] {
        finds(TestServer::http(json!({"faults": [fault]})), &[expected]);
    }
}

#[test]
fn faults_of_a_process() {
    let report =
        finds(TestServer::stdio(json!({"faults": ["banner"]})), &["stdio.stdout_clean major"]);
    assert!(
        finding(&report, "stdio.stdout_clean")["detail"]
            .as_str()
            .unwrap()
            .contains("Server listening")
    );
    finds(TestServer::stdio(json!({"faults": ["stays_after_eof"]})), &["stdio.clean_exit warn"]);
    finds(
        TestServer::stdio(json!({"faults": ["remembers_connection"]})),
        &["resilience.stateless major"],
    );
}

#[test]
fn faults_in_the_handshake() {
    for (script, expected) in [
        (
            json!({"eras": ["handshake"], "revision": "2024-11-05"}),
            "handshake.protocol_version warn",
        ),
        (json!({"revision": "1.0.0"}), "handshake.protocol_version major"),
        (json!({"serverInfo": {"name": "nameless", "version": ""}}), "handshake.server_info warn"),
        (json!({"capabilities": {"prompts": {}}}), "handshake.capabilities minor"),
        (
            json!({"behaviour": {"ping": {"error": {"code": -32601, "message": "No"}}}}),
            "protocol.ping minor",
        ),
    ] {
        finds(TestServer::stdio(script), &[expected]);
    }
    finds(TestServer::http_sse(json!({})), &["handshake.protocol_era warn"]);
}

#[test]
fn a_malformed_request_for_input_is_found() {
    let asks = json!({"result": {"resultType": "input_required", "inputRequests": []}});
    let server = TestServer::stdio(json!({"eras": ["stateless"], "behaviour": {"echo": asks}}));
    finds(server, &["protocol.mrtr minor"]);
}

#[test]
fn a_stateless_servers_own_request_is_found_and_not_answered() {
    let script =
        |era: &str| json!({"eras": [era], "behaviour": {"echo": {"ask": {"method": "ping"}}}});
    for start in [TestServer::stdio, TestServer::http] {
        let server = start(script("stateless"));
        let report = check(&server, FLAGS);
        assert_eq!(verdicts(&report, &["warn", "fail"]), ["protocol.mrtr minor"]);
        assert!(server.requests().iter().all(|request| request["body"]["result"].is_null()));
        finds(start(script("handshake")), &[]);
    }
}

#[test]
fn a_tool_that_http_clients_must_drop_is_not_called_by_one() {
    let mut tool = tool("lookup");
    tool["inputSchema"]["properties"] = json!({"zone": {"type": "string", "x-mcp-header": "a b"}});
    let script = json!({"eras": ["stateless"], "tools": [tool]});
    let (over_http, over_stdio) = (TestServer::http(script.clone()), TestServer::stdio(script));
    let report = check(&over_http, &[]);
    assert!(over_http.calls("lookup").is_empty());
    assert!(finding(&report, "execution.policy")["items"].to_string().contains("x-mcp-header"));
    check(&over_stdio, FLAGS);
    assert!(!over_stdio.calls("lookup").is_empty());
}

#[test]
fn a_death_is_charged_once_and_not_at_all_for_the_era_probe() {
    let dies_of = |method: &str| {
        TestServer::stdio(json!({"eras": ["handshake"], "behaviour": {method: {"exit": 3}}}))
    };
    finds(dies_of("server/discover"), &[]);
    let report = finds(dies_of("ping"), &["stdio.alive critical"]);
    let detail = finding(&report, "stdio.alive")["detail"].as_str().unwrap();
    assert!(detail.contains("during ping") && detail.contains("exiting as scripted"), "{detail}");
}

#[test]
fn being_throttled_is_no_protocol_fault() {
    let limited = json!({"status": 429, "retryAfter": 0});
    let server =
        TestServer::http(json!({"behaviour": {"ping": limited, "resources/read": limited}}));
    let report = finds(server, &[]);
    assert_eq!(finding(&report, "protocol.unknown_resource")["status"], "skip");
}
