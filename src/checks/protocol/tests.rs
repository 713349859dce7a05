use serde_json::{Value, json};

use crate::{
    checks::fixture::{Fixture, failure},
    model::{Label, ListKind},
};

const OLD: &str = "2025-11-25";
const NEW: &str = "2026-07-28";

fn local(revision: &str) -> Fixture {
    Fixture::http("http://127.0.0.1:1/mcp").speaking(revision)
}

fn result(result: Value) -> Value {
    json!({"request": {"id": 1, "method": "ping"}, "response": {"jsonrpc": "2.0", "id": 1, "result": result}, "http": {"status": 200}})
}

fn error(status: u16, code: i64) -> Value {
    json!({"request": {"id": 1}, "response": {"id": null, "error": {"code": code, "message": "no"}}, "http": {"status": status}})
}

fn status(status: u16) -> Value {
    json!({"http": {"status": status}})
}

#[test]
fn each_probe_is_judged_by_its_answer() {
    let served = || result(json!({}));
    let stream = json!({"http": {"status": 200, "response_headers": [["content-type", "text/event-stream; charset=utf-8"]]}});
    for (check, revision, answer, expected) in [
        ("ping", OLD, served(), "pass"),
        ("ping", OLD, result(json!({"_meta": {}})), "pass"),
        ("ping", OLD, result(json!("pong")), "minor"),
        ("ping", OLD, result(json!({"pong": true})), "minor"),
        ("ping", OLD, error(200, -32601), "minor"),
        ("routing_headers", NEW, error(404, -32601), "warn"),
        ("id_echo", OLD, served(), "pass"),
        ("id_echo", OLD, error(400, -32600), "major"),
        ("id_echo", OLD, failure("timeout"), "major"),
        ("id_echo", OLD, status(500), "undetermined"),
        ("id_echo", OLD, error(500, -32603), "undetermined"),
        ("unknown_method", OLD, error(200, -32601), "pass"),
        ("unknown_method", NEW, error(404, -32601), "pass"),
        ("unknown_method", NEW, error(200, -32601), "warn"),
        ("unknown_method", OLD, error(200, -32602), "warn"),
        ("unknown_method", OLD, failure("timeout"), "minor"),
        ("unknown_method", NEW, served(), "major"),
        ("invalid_params", OLD, error(200, -32602), "pass"),
        ("invalid_params", NEW, error(400, -32020), "pass"),
        ("invalid_params", OLD, error(200, -32603), "warn"),
        ("invalid_params", OLD, served(), "major"),
        ("unknown_tool", OLD, error(200, -32602), "pass"),
        ("unknown_tool", OLD, result(json!({"isError": true})), "warn"),
        ("unknown_tool", OLD, served(), "major"),
        ("unknown_resource", OLD, error(200, -32002), "pass"),
        ("unknown_resource", NEW, error(200, -32002), "warn"),
        ("unknown_resource", NEW, result(json!({"contents": []})), "major"),
        ("malformed_json", OLD, status(400), "pass"),
        ("malformed_json", OLD, error(200, -32700), "pass"),
        ("malformed_json", OLD, status(202), "minor"),
        ("malformed_json", OLD, error(500, -32603), "minor"),
        ("malformed_json", OLD, failure("closed"), "undetermined"),
        ("notification_ack", OLD, status(202), "pass"),
        ("notification_ack", OLD, status(200), "warn"),
        ("accept_header", OLD, status(406), "info"),
        ("get_stream", OLD, status(405), "pass"),
        ("get_stream", OLD, stream, "pass"),
        ("get_stream", OLD, status(200), "warn"),
        ("get_stream", OLD, failure("timeout"), "skip"),
        ("bogus_session", OLD, error(400, -32000), "pass"),
        ("bogus_session", OLD, served(), "minor"),
        ("missing_session", OLD, status(400), "pass"),
        ("missing_session", OLD, served(), "warn"),
        ("version_header", NEW, error(400, -32022), "pass"),
        ("version_header", OLD, served(), "minor"),
        ("routing_headers", NEW, error(400, -32020), "pass"),
        ("routing_headers", NEW, served(), "minor"),
        ("origin", OLD, status(403), "pass"),
        ("origin", OLD, served(), "major"),
        ("origin", OLD, status(500), "undetermined"),
    ] {
        let id = format!("protocol.{check}");
        let verdict = |answer| local(revision).exchange(&id, answer).verdict(&id);
        assert_eq!(verdict(answer.clone()), expected, "{id} {answer}");
        assert_eq!(local(revision).verdict(&id), "skip", "{id} with no probe");
        for no_fault in [status(429), status(401), failure("refused")] {
            let due = if check == "accept_header" { "skip" } else { "undetermined" };
            assert_eq!(verdict(no_fault), due, "{id}");
        }
        for crash in [status(500), failure("closed")] {
            let finding = local(revision).exchange(&id, crash).finding(&id);
            assert!(finding.undetermined || check == "accept_header", "{id}");
        }
    }
}

#[test]
fn a_request_for_more_input_is_no_success() {
    let verdict = |revision: &str, id: &str, method: &str| {
        let deferred = json!({"resultType": "input_required", "requestState": "s"});
        local(revision).answered(id, method, deferred).verdict(id)
    };
    assert_eq!(verdict(NEW, "protocol.unknown_tool", "tools/call"), "skip");
    assert_eq!(verdict(NEW, "protocol.unknown_resource", "resources/read"), "skip");
    assert_eq!(verdict(NEW, "protocol.unknown_method", "made-up/method"), "major");
    assert_eq!(verdict(OLD, "protocol.unknown_tool", "tools/call"), "major");
}

#[test]
fn a_death_is_not_charged_to_the_probe_that_met_it() {
    let run = Fixture::stdio().speaking(OLD).exchange("protocol.ping", failure("closed"));
    assert_eq!(run.verdict("protocol.ping"), "undetermined");
}

#[test]
fn a_probe_that_is_not_sent_for_want_of_a_working_request_is_undetermined() {
    let run = local(OLD).exchange("protocol.ping", status(429));
    for id in ["protocol.origin", "protocol.id_echo", "protocol.version_header"] {
        assert_eq!(run.verdict(id), "undetermined", "{id}");
    }
    assert_eq!(run.verdict("protocol.bogus_session"), "skip", "it issues no session ids");
}

#[test]
fn a_gateway_that_forbids_a_wrong_request_has_not_dodged_it() {
    let forbidden = |id: &str| local(OLD).exchange(id, status(403)).verdict(id);
    assert_eq!(forbidden("protocol.unknown_tool"), "skip");
    assert_eq!(forbidden("protocol.ping"), "undetermined");
}

#[test]
fn a_foreign_origin_only_warns_on_a_public_host_and_one_era_is_enough_to_fail() {
    let public = Fixture::http("https://203.0.113.7/mcp").speaking(OLD);
    let served = |run: Fixture| run.exchange(Label::Origin, result(json!({})));
    assert_eq!(served(public).verdict("protocol.origin"), "warn");
    let run = local(NEW).exchange(Label::Origin, status(403)).speaking(OLD);
    assert_eq!(served(run).verdict("protocol.origin"), "major");
}

#[test]
fn a_changed_id_fails_in_any_phase_but_not_on_an_http_error() {
    let verdict = |sent: Value, mut exchange: Value, got: Value| {
        exchange["request"]["id"] = sent;
        exchange["response"]["id"] = got;
        let run = local(OLD).exchange("protocol.id_echo", result(json!({})));
        run.exchange("execution.tools", exchange).verdict("protocol.id_echo")
    };
    assert_eq!(verdict(json!("7"), result(json!({})), json!(7)), "major");
    assert_eq!(verdict(json!(7), result(json!({})), Value::Null), "major");
    assert_eq!(verdict(json!(7), result(json!({})), json!(7.0)), "pass");
    assert_eq!(verdict(json!(7), error(200, -32602), Value::Null), "pass");
    assert_eq!(verdict(json!(7), error(400, -32600), json!("server-error")), "pass");
}

#[test]
fn a_result_needs_what_its_revision_requires() {
    let verdict = |revision, result| {
        let run = local(revision).answered("execution.tools", "tools/call", result);
        run.verdict("protocol.result_shape")
    };
    assert_eq!(verdict(OLD, json!({"content": []})), "pass");
    assert_eq!(verdict(NEW, json!({"content": []})), "minor");
    assert_eq!(verdict(OLD, json!({"structuredContent": {}})), "minor");
    assert_eq!(verdict(OLD, json!([])), "minor");
    assert_eq!(verdict(NEW, json!({"resultType": "input_required"})), "pass");
}

#[test]
fn a_request_for_input_must_be_well_formed() {
    for (method, mut result, verdict) in [
        ("tools/call", json!({"requestState": "s"}), "pass"),
        ("tools/list", json!({"requestState": "s"}), "minor"),
        ("tools/call", json!({}), "minor"),
        ("tools/call", json!({"inputRequests": []}), "minor"),
        ("tools/call", json!({"inputRequests": {"a": {"method": "ping"}}}), "minor"),
        ("tools/call", json!({"inputRequests": {"a": {"method": "roots/list"}}}), "warn"),
    ] {
        result["resultType"] = "input_required".into();
        let run = local(NEW).answered("execution.tools", method, result.clone());
        assert_eq!(run.verdict("protocol.mrtr"), verdict, "{method} {result}");
    }
}

#[test]
fn a_list_must_end() {
    assert_eq!(local(OLD).tools(json!([])).verdict("protocol.pagination"), "pass");
    let page = |run: Fixture| {
        run.answered("catalog.tools.list", "tools/list", json!({"tools": [], "nextCursor": ""}))
    };
    assert_eq!(page(page(local(OLD))).verdict("protocol.pagination"), "major");
}

#[test]
fn other_media_types_fail_and_redirects_warn() {
    let verdicts = |http: Value| {
        let page = json!({"request": {"id": 1, "method": "tools/list"}, "http": http});
        let run = local(OLD).exchange(Label::ListTools, page);
        [run.verdict("protocol.content_type"), run.verdict("protocol.redirect")]
    };
    let headers = json!([["Content-Type", "Application/JSON"]]);
    assert_eq!(verdicts(json!({"status": 200, "response_headers": headers})), ["pass", "pass"]);
    let hop = json!({"status": 307, "from": "/mcp", "to": "/mcp/"});
    assert_eq!(verdicts(json!({"status": 200, "redirects": [hop]})), ["major", "warn"]);
}

#[test]
fn extensions_are_named() {
    let run = Fixture::stdio()
        .opened_with(NEW, json!({"capabilities": {"extensions": {"com.example/ui": {}}}}));
    assert_eq!(run.finding("protocol.extensions").detail, "It declares com.example/ui.");
}

#[test]
fn an_unknown_result_type_is_no_result() {
    let run = local(NEW).answered("execution.tools", "tools/call", json!({"resultType": "other"}));
    assert_eq!(run.verdict("protocol.result_shape"), "minor");
}

#[test]
fn a_template_that_takes_any_scheme_leaves_no_resource_unknown() {
    let verdict = |template: &str| {
        local(OLD)
            .exchange("protocol.unknown_resource", result(json!({"contents": []})))
            .listing(ListKind::Templates, json!([{"name": "any", "uriTemplate": template}]))
            .verdict("protocol.unknown_resource")
    };
    assert_eq!(verdict("{scheme}://{+rest}"), "skip");
    assert_eq!(verdict("file:///{+path}"), "major");
}
