use serde_json::json;

use crate::{
    checks::fixture::Fixture,
    model::{Blocked, Layer},
};

fn refused(run: Fixture, label: &str, method: &str) -> Fixture {
    let response = json!({"error": {"code": -32601, "message": "no"}});
    run.exchange(label, json!({"request": {"method": method}, "response": response}))
}

fn blocked(run: Fixture, layer: Layer) -> Fixture {
    run.with(|evidence| evidence.blocked = Some(Blocked::new(layer, "", "")))
}

fn openings(run: &Fixture) -> [String; 2] {
    ["handshake.stateless", "handshake.initialize"].map(|id| run.verdict(id))
}

#[test]
fn a_server_of_both_eras_passes() {
    let run = Fixture::http("https://a.example").speaking("2026-07-28").speaking("2025-11-25");
    for id in
        "protocol_era protocol_version stateless initialize server_info capabilities".split(' ')
    {
        assert_eq!(run.verdict(format!("handshake.{id}")), "pass", "{id}");
    }
    assert_eq!(run.finding("handshake.session").detail, "It issues no session ids.");
    assert_eq!(run.finding("handshake.instructions").detail, "It gives no instructions.");
}

#[test]
fn an_era_that_is_not_spoken_is_a_skip_and_neither_is_one_failure() {
    let old = refused(Fixture::stdio(), "handshake.stateless", "server/discover");
    assert_eq!(openings(&old.clone().speaking("2025-06-18")), ["skip", "pass"]);
    assert_eq!(openings(&blocked(old.clone(), Layer::Initialize)), ["critical", "skip"]);
    let neither = refused(old, "handshake.initialize", "initialize");
    assert_eq!(openings(&blocked(neither.clone(), Layer::Initialize)), ["skip", "critical"]);
    assert_eq!(openings(&blocked(neither, Layer::Authentication)), ["skip", "skip"]);
}

#[test]
fn the_oldest_revision_or_transport_warns_once_and_an_unknown_revision_fails() {
    let verdicts = |run: Fixture| {
        ["protocol_era", "protocol_version"].map(|id| run.verdict(format!("handshake.{id}")))
    };
    let old = Fixture::http("https://a.example").speaking("2024-11-05");
    assert_eq!(verdicts(old.clone()), ["pass", "warn"]);
    assert_eq!(verdicts(old.clone().with(|run| run.sessions[0].http_sse = true)), ["warn", "pass"]);
    let pinned = old.with(|run| run.plan.protocol_version = Some("2024-11-05".into()));
    assert_eq!(verdicts(pinned), ["pass", "pass"]);
    assert_eq!(verdicts(Fixture::stdio().speaking("1.0.0")), ["pass", "major"]);
}

#[test]
fn a_bare_greeting_warns_and_undeclared_tools_fail() {
    let run = Fixture::stdio()
        .opened_with("2025-11-25", json!({"serverInfo": {"name": "a", "version": ""}}));
    assert_eq!(run.verdict("handshake.server_info"), "warn");
    assert_eq!(run.verdict("handshake.capabilities"), "warn");
    assert_eq!(run.tools(json!([{"name": "a"}])).verdict("handshake.capabilities"), "minor");
}
