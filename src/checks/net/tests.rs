use serde_json::{Value, json};

use crate::checks::fixture::Fixture;

fn seen(url: &str, net: Value) -> Fixture {
    Fixture::http(url).with(|evidence| evidence.net = serde_json::from_value(net).unwrap())
}

fn done(found: Value) -> Value {
    json!({"done": {"took_ms": 1.0, "found": found}})
}

#[test]
fn plain_http_is_judged_by_the_farthest_address() {
    let verdict = |url, addresses| seen(url, json!({"dns": done(addresses)})).verdict("net.scheme");
    assert_eq!(verdict("https://a.example", json!(["203.0.113.7"])), "pass");
    assert_eq!(verdict("http://a.example", json!(["127.0.0.1", "203.0.113.7"])), "critical");
    assert_eq!(verdict("http://a.example", json!(["10.0.0.1"])), "warn");
    assert_eq!(verdict("http://a.example", json!(["::1"])), "info");
    let proxied = seen("http://a.example", json!({"proxy": "p.example:3128"}));
    assert_eq!(proxied.verdict("net.scheme"), "warn");
}

#[test]
fn each_step_passes_fails_or_is_hidden() {
    for (step, found) in
        [("dns", json!(["10.0.0.1"])), ("tcp", json!("10.0.0.1")), ("tls", json!({}))]
    {
        let id = format!("net.{step}");
        let verdict = |net| seen("https://a.example", net).verdict(&id);
        assert_eq!(verdict(json!({step: done(found)})), "pass");
        assert_eq!(verdict(json!({step: {"failed": {"error": "no"}}})), "critical");
        assert_eq!(verdict(json!({"proxy": "p.example:3128"})), "skip");
        assert_eq!(Fixture::stdio().verdict(&id), "skip");
    }
}

#[test]
fn old_tls_and_a_certificate_near_its_end_warn() {
    let verdicts = |tls| {
        let run = seen("https://a.example", json!({"tls": done(tls)}));
        [run.verdict("net.tls.version"), run.verdict("net.tls.cert")]
    };
    let tls = |version: &str, end: &str| json!({"version": version, "not_after": end});
    assert_eq!(verdicts(tls("1.3", "2026-08-15T00:00:00Z")), ["pass"; 2]);
    assert_eq!(verdicts(tls("1.2", "2026-08-14T23:00:00Z")), ["warn"; 2]);
    assert_eq!(verdicts(json!({})), ["skip"; 2]);
}
