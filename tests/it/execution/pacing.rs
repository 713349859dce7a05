use serde_json::json;

use super::{check, outcome};
use crate::{
    support::finding,
    test_server::{TestServer, tool},
};

fn serving(behaviour: serde_json::Value) -> TestServer {
    TestServer::http(
        json!({"eras": ["stateless"], "tools": [tool("a")], "behaviour": {"a": behaviour}}),
    )
}

#[test]
fn samples_and_concurrency_bound_the_calls() {
    for (flags, calls) in [
        (&["--samples", "3", "--concurrency", "0"][..], 3),
        (&["--samples", "3", "--concurrency", "5"], 3 + 5 * 2),
        (&["--samples", "3", "--concurrency", "5", "--allow-load"], 3 + 5 * 3),
        (&["--samples", "3", "--concurrency", "0", "--phases", "performance"], 3),
    ] {
        let server = serving(json!({}));
        let report = check(&server, flags).exits(0).json();
        assert_eq!(
            (server.calls("a").len(), &report["latency"][0]["samples"]),
            (calls, &json!(3)),
            "{flags:?}"
        );
    }
}

#[test]
fn a_slow_tool_warns_and_is_not_repeated() {
    let server = serving(json!({"delayMs": 2050}));
    let report = check(&server, &[]).exits(0).json();
    assert_eq!(outcome(&report, "performance.tools"), json!(["warn", "a"]));
    assert_eq!(server.calls("a").len(), 1);
}

#[test]
fn a_burst_keeps_to_the_rate() {
    let server = serving(json!({}));
    let report = check(&server, &["--rps", "20", "--samples", "2", "--phases", "performance"])
        .exits(0)
        .json();
    let phases = report["phases"].as_array().unwrap();
    // Twelve requests, 50 ms apart. A busy machine can only make it longer.
    assert!(phases.last().unwrap()["duration_ms"].as_f64().unwrap() >= 540.0, "{phases:?}");
}

#[test]
fn a_burst_may_get_429_but_not_500() {
    let report =
        check(&serving(json!({"after": 6, "times": 1, "status": 429, "retryAfter": 0})), &[])
            .exits(0)
            .json();
    assert_eq!(finding(&report, "performance.concurrency")["status"], "pass");
    assert_eq!(finding(&report, "performance.rate_limit")["status"], "pass");
    let report =
        check(&serving(json!({"after": 6, "times": 1, "status": 500})), &[]).exits(2).json();
    assert_eq!(finding(&report, "performance.concurrency")["severity"], "minor");
}
