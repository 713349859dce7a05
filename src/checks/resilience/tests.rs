use serde_json::{Value, json};

use crate::checks::fixture::Fixture;

#[test]
fn an_ended_session_must_get_404_and_be_replaceable() {
    let verdict = |delete: u16, stale: u16, reopened: Value| {
        Fixture::http("https://a.example")
            .speaking("2025-11-25")
            .exchange("resilience.session_end", json!({"http": {"status": delete}}))
            .exchange("resilience.session_reinit", json!({"http": {"status": stale}}))
            .exchange(
                "resilience.session_reopen",
                json!({"request": {"method": "initialize"}, "response": reopened}),
            )
            .verdict("resilience.session_reinit")
    };
    assert_eq!(verdict(204, 404, json!({"result": {}})), "pass");
    assert_eq!(verdict(200, 400, json!({"result": {}})), "minor");
    assert_eq!(verdict(200, 404, json!({"error": {"code": -32600}})), "minor");
    assert_eq!(verdict(405, 200, json!({"result": {}})), "skip");
    assert_eq!(verdict(501, 200, json!({"result": {}})), "skip");
    assert_eq!(verdict(200, 429, json!({"result": {}})), "undetermined");
    assert_eq!(verdict(500, 200, json!({"result": {}})), "undetermined");
}

/// A page of tools, each named by one of these letters.
fn page(names: &str, next: Value) -> Value {
    let tools: Vec<Value> = names.chars().map(|name| json!({"name": name})).collect();
    let result = json!({"tools": tools, "nextCursor": next});
    json!({"request": {"method": "tools/list"}, "response": {"result": result}})
}

#[test]
fn a_fresh_connection_must_list_the_same_unless_the_list_is_changing() {
    let list = |names| page(names, Value::Null);
    let verdict = |fresh, after| {
        Fixture::stdio()
            .speaking("2026-07-28")
            .exchange("resilience.stateless_control", list("ab"))
            .exchange("resilience.stateless", fresh)
            .exchange("resilience.stateless_control", list(after))
            .verdict("resilience.stateless")
    };
    assert_eq!(verdict(list("ba"), "ab"), "pass");
    assert_eq!(verdict(list("a"), "ab"), "major");
    assert_eq!(verdict(page("a", json!("2")), "ab"), "skip");
    assert_eq!(verdict(json!({"response": {"error": {"code": -32600}}}), "ab"), "major");
    assert_eq!(verdict(list("abc"), "abc"), "skip");
    assert_eq!(verdict(json!({"http": {"status": 429}}), "ab"), "undetermined");
}

#[test]
fn first_pages_are_compared_and_a_young_process_may_list_what_the_first_once_did() {
    let verdict = |[first, control, fresh]: [&str; 3], next: Value| {
        Fixture::stdio()
            .speaking("2026-07-28")
            .exchange("catalog.tools.list", page(first, next.clone()))
            .exchange("resilience.stateless_control", page(control, next.clone()))
            .exchange("resilience.stateless", page(fresh, next))
            .verdict("resilience.stateless")
    };
    assert_eq!(verdict(["a", "a", "a"], json!("2")), "pass");
    assert_eq!(verdict(["a", "a", "b"], json!("2")), "skip");
    assert_eq!(verdict(["a", "b", "a"], Value::Null), "pass");
    assert_eq!(verdict(["a", "b", "c"], Value::Null), "major");
}
