//! Schemas that try to hang or exhaust us. Under a memory cap, each run ends by itself and says
//! what became of the tool.

use serde_json::{Map, Value, json};

use super::outcome;
use crate::{
    protocol::hostile::capped,
    support::finding,
    test_server::{TestServer, tool},
};

/// A schema whose one required member is `#/$defs/0`.
fn requiring(definitions: impl IntoIterator<Item = Value>) -> Value {
    let numbered = definitions.into_iter().enumerate().map(|(at, one)| (at.to_string(), one));
    json!({
        "type": "object",
        "properties": {"x": reference(0)},
        "required": ["x"],
        "$defs": numbered.collect::<Map<_, _>>(),
    })
}

fn reference(at: usize) -> Value {
    json!({"$ref": format!("#/$defs/{at}")})
}

/// Checks a server with the schema as one tool's input and as another's output. Returns the
/// arguments that were invented for the first, and how the second's result was judged.
fn meet(schema: Value, content: Value) -> (Option<Value>, Value) {
    let (mut takes, mut gives) = (tool("takes"), tool("gives"));
    takes["inputSchema"] = schema.clone();
    gives["outputSchema"] = schema;
    let result = json!({"content": [], "structuredContent": {"x": content}});
    let server = TestServer::stdio(json!({
        "tools": [takes, gives],
        "behaviour": {"gives": {"result": result}},
    }));
    let (code, report) = capped(&server, &["--fill-optional"]);
    assert!(matches!(code, Some(0 | 2)), "exit {code:?}: {}", report["blocked"]);
    assert!(!server.calls("gives").is_empty());
    let invented =
        server.calls("takes").iter().find_map(|call| call["arguments"].get("x").cloned());
    if invented.is_none() {
        let calls = finding(&report, "execution.policy").to_string();
        assert!(calls.contains("--arg"), "no word of the tool that was not called: {calls}");
    }
    (invented, outcome(&report, "execution.content"))
}

#[test]
fn a_cycle_of_references() {
    let (_, judged) = meet(requiring([reference(1), reference(0)]), json!(1));
    assert_eq!(judged[0], "skip");
}

#[test]
fn a_member_that_requires_itself() {
    let node = json!({"type": "object", "properties": {"x": reference(0)}, "required": ["x"]});
    assert_eq!(meet(requiring([node]), json!({})), (None, json!(["fail", "gives"])));
}

#[test]
fn exponential_composition() {
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let doubling = (1..=40).map(|next| json!({keyword: [reference(next), reference(next)]}));
        let (invented, judged) = meet(requiring(doubling.chain([json!(false)])), json!(1));
        assert_eq!((invented, &judged[0]), (None, &json!("skip")), "{keyword}");
    }
}

#[test]
fn a_catastrophic_pattern() {
    let matching = |pattern| requiring([json!({"type": "string", "pattern": pattern})]);
    let near_miss = json!("a".repeat(64) + "!");

    let (invented, judged) = meet(matching("^(a+)+$"), near_miss.clone());
    assert!(invented.unwrap().as_str().unwrap().starts_with('a'));
    assert_eq!(judged, json!(["fail", "gives"]));

    // A back-reference needs an engine that backtracks.
    let (invented, judged) = meet(matching(r"^(a|aa|a+)+\1$"), near_miss);
    assert_eq!((invented, &judged[0]), (None, &json!("skip")));
}

#[test]
fn a_billion_items() {
    let schema = requiring([json!({"type": "array", "minItems": 1_000_000_000})]);
    assert_eq!(meet(schema, json!([1])), (None, json!(["fail", "gives"])));
}
