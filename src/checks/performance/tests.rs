use serde_json::{Value, json};

use super::*;
use crate::checks::{
    execution::tests::{result, tool_error},
    fixture::{Fixture, failure, merged},
};

fn server() -> Fixture {
    Fixture::http("https://mcp.example/").speaking("2025-11-25")
}

fn timed(fixture: Fixture, label: Label, started_ms: f64, total_ms: f64, answer: Value) -> Fixture {
    let timing = json!({"started_ms": started_ms, "total_ms": total_ms, "queued_ms": 5000.0});
    let sent = json!({"subject": "a", "request": {"method": "ping"}, "timing": timing});
    fixture.exchange(label, merged(sent, answer))
}

fn taking(first: f64, later: &[f64]) -> Fixture {
    let done = |run, label, ms| timed(run, label, 0.0, ms, result(json!({})));
    later.iter().fold(done(server(), Label::Call, first), |run, ms| done(run, Label::Repeat, *ms))
}

#[test]
fn percentiles_are_times_that_were_seen_and_leave_out_our_own_waiting() {
    let fixture = taking(90.0, &[40.0, 10.0, 30.0, 20.0]);
    let row = &crate::checks::judge(&fixture.0).latency[0];
    assert_eq!(row.samples, 5);
    assert_eq!([row.cold_ms, row.p50_ms, row.p95_ms, row.max_ms], [90.0, 30.0, 90.0, 90.0]);
    assert_eq!(fixture.verdict("performance.tools"), "pass");
    assert!(
        fixture.finding("performance.warmup").detail.contains("90 ms at first, and then 20 ms")
    );
    assert!(fixture.finding("performance.throttle").detail.contains("25.0 s in all"));
}

#[test]
fn a_slow_tool_warns_and_what_was_not_timed_is_skipped() {
    assert_eq!(taking(2500.0, &[]).verdict("performance.tools"), "warn");
    assert_eq!(taking(2500.0, &[]).verdict("performance.warmup"), "skip");
    let timing_out = |run, label| timed(run, label, 0.0, 30_000.0, failure("timeout"));
    assert_eq!(timing_out(taking(5.0, &[]), Label::Repeat).verdict("performance.tools"), "warn");
    assert_eq!(timing_out(server(), Label::Call).verdict("performance.tools"), "skip");
    assert_eq!(server().verdict("performance.ping"), "skip");
    let pinged = timed(server(), Label::IdleLatency, 0.0, 3.0, result(json!({})));
    assert_eq!(pinged.verdict("performance.ping"), "info");
}

#[test]
fn a_burst_may_be_rate_limited_but_not_broken() {
    let burst = |started_ms, second| {
        let fixture = timed(server(), Label::Burst, 0.0, 10.0, result(json!({})));
        let fixture = timed(fixture, Label::Burst, started_ms, 10.0, second);
        fixture.with(|evidence| evidence.plan.pacing.rps = 2.0).verdict("performance.concurrency")
    };
    assert_eq!(burst(1.0, result(json!({}))), "pass");
    assert_eq!(burst(1.0, tool_error("connect ETIMEDOUT")), "undetermined");
    assert_eq!(burst(1.0, json!({"http": {"status": 503}})), "minor");
    let unmarked = |text| result(json!({"content": [{"type": "text", "text": text}]}));
    assert_eq!(burst(1.0, unmarked("TypeError: fetch failed")), "undetermined");
    assert_eq!(burst(1.0, unmarked("Error: database is locked")), "minor");
    assert_eq!(burst(500.0, result(json!({}))), "info");
    assert_eq!(burst(1.0, json!({"http": {"status": 500}})), "minor");
    assert_eq!(burst(1.0, tool_error("database is locked")), "minor");
    assert_eq!(server().verdict("performance.concurrency"), "skip");
}

#[test]
fn a_burst_that_is_turned_away_passes_only_where_the_server_was_shedding_load() {
    let (done, shed) = (result(json!({})), json!({"http": {"status": 429}}));
    let verdict = |answers: &[&Value]| {
        let labels = [Label::Burst, Label::Burst, Label::AfterBurst].into_iter().zip(answers);
        let run =
            labels.fold(server(), |run, (label, it)| timed(run, label, 0.0, 9.0, (*it).clone()));
        run.verdict("performance.concurrency")
    };
    assert_eq!(verdict(&[&done, &shed, &done]), "pass");
    assert_eq!(verdict(&[&done, &shed, &shed]), "undetermined");
    assert_eq!(verdict(&[&done, &shed]), "undetermined");
    assert_eq!(verdict(&[&shed, &shed, &done]), "undetermined");
    let shed = tool_error("Rate limit exceeded");
    assert_eq!(verdict(&[&done, &shed, &done]), "pass");
    assert_eq!(verdict(&[&done, &shed, &shed]), "undetermined");
}

#[test]
fn a_burst_of_pings_does_not_stand_in_for_tools_whose_answers_were_lost() {
    let verdict = |label, answer| {
        let run = timed(server(), label, 0.0, 1.0, answer);
        timed(run, Label::Burst, 0.0, 1.0, result(json!({}))).verdict("performance.concurrency")
    };
    assert_eq!(verdict(Label::Call, tool_error("no such file")), "pass");
    assert_eq!(verdict(Label::Call, tool_error("fetch failed")), "info");
    assert_eq!(verdict(Label::Repeat, tool_error("Unauthorized")), "info");
    assert_eq!(verdict(Label::Call, json!({"http": {"status": 401}})), "undetermined");
    assert_eq!(verdict(Label::Repeat, failure("closed")), "undetermined");
    let unpinged = timed(server(), Label::IdleLatency, 0.0, 1.0, json!({"http": {"status": 429}}));
    assert_eq!(unpinged.verdict("performance.concurrency"), "undetermined");
}

#[test]
fn another_tool_does_not_stand_in_for_one_whose_repeat_was_lost() {
    let run = timed(server(), Label::Repeat, 0.0, 1.0, json!({"http": {"status": 500}}));
    let call = merged(result(json!({})), json!({"request": {"method": "tools/call"}}));
    let run = timed(run, Label::Burst, 0.0, 1.0, call);
    assert_eq!(run.verdict("performance.concurrency"), "undetermined");
}

#[test]
fn a_429_needs_retry_after() {
    let limited = |label, headers| {
        let answer = json!({"http": {"status": 429, "response_headers": headers}});
        timed(server(), label, 0.0, 1.0, answer).verdict("performance.rate_limit")
    };
    assert_eq!(limited(Label::Retried, json!([["Retry-After", "1"]])), "pass");
    assert_eq!(limited(Label::Call, json!([["Retry-After", "1"]])), "info");
    assert_eq!(limited(Label::Retried, json!([])), "warn");
    assert_eq!(server().verdict("performance.rate_limit"), "skip");
}
