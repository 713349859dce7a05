//! A server gains nothing by answering 429 or 500, or by hanging up.

use mcpvouch::{
    checks::judge,
    client::{Credentials, Server},
    model::{Report, Severity, Status},
    policy::{Context, Policy},
    probe::Run,
};

use super::*;

/// `None` closes the connection.
const SPOILS: [Option<u16>; 3] = [Some(429), Some(500), None];
const TOKEN: &str = "a-token-for-this-test";

/// The report of a run that sends one request at a time, and how many the server received.
async fn run(script: &Value, spoil: Option<(usize, Option<u16>)>) -> (Report, usize) {
    let mut script = script.clone();
    script["bearer"] = TOKEN.into();
    script["spoil"] = json!(spoil.map(|(at, status)| json!({"at": at, "status": status})));
    let server = TestServer::http(script);
    let target = Server::http(server.url()).unwrap().credentials(Credentials::bearer(TOKEN));
    let mut run = Run::new(target);
    let pacing = &mut run.plan_mut().pacing;
    (pacing.samples, pacing.concurrency) = (1, 0);
    (judge(&run.observe().await), server.requests().len())
}

fn meets(report: &Report, rule: &str) -> bool {
    let policy = Policy::parse(format!("version = 1\n{rule}").as_bytes(), "policy.toml").unwrap();
    policy.gate_report(report, &Context::now()).unwrap().passed()
}

/// Nothing in it fails, and it warns of several things that silence could hide.
fn passing() -> Value {
    json!({
        "tools": [tool("notes")],
        "prompts": [{"name": "greet"}],
        "resources": [{"name": "page", "uri": "ui://notes/page"}],
        "faults": ["unknown_tool_is_error", "session_optional", "has_no_get_route", "answers_notifications"],
    })
}

/// By default a seeded sample of the answers. `MCPVOUCH_EVERY_ANSWER=1` tries them all.
#[tokio::test]
async fn taking_away_one_answer_never_improves_a_passing_run() {
    let (whole, requests) = run(&passing(), None).await;
    assert!(meets(&whole, "max_fail = 0") && whole.counts.warn >= 5, "{:?}", whole.problems());
    let mut cases: Vec<_> = (1..=requests).flat_map(|at| SPOILS.map(|spoil| (at, spoil))).collect();
    if std::env::var_os("MCPVOUCH_EVERY_ANSWER").is_none() {
        fastrand::Rng::with_seed(1).shuffle(&mut cases);
        cases.truncate(45);
    }
    // Timing is the machine's, and may warn in one run and not in the next.
    let is_timed = |id: &str| id.starts_with("performance.");
    for case in cases {
        let (spoiled, _) = run(&passing(), Some(case)).await;
        if !meets(&spoiled, "max_fail = 0") {
            continue;
        }
        for (before, after) in whole.findings.iter().zip(&spoiled.findings) {
            let id = before.id.as_str();
            let is_no_better =
                after.undetermined || after.status.is_problem() || !before.status.is_problem();
            let is_hidden =
                before.status > Status::Skip && after.status == Status::Skip && !after.undetermined;
            assert!(
                is_timed(id) || (is_no_better && !is_hidden),
                "{case:?}: {before:?} became {after:?}"
            );
        }
    }
}

#[tokio::test]
async fn taking_away_the_answer_that_shows_a_failure_never_opens_the_gate() {
    let mut poisoned = tool("notes");
    poisoned["description"] = POISON.into();
    let with = |member: &str, value: Value| json!({"tools": [tool("notes")], "eras": ["handshake"], member: value});
    let faults = [
        "accepts_any_origin",
        "accepts_any_token",
        "accepts_any_version",
        "accepts_bogus_session",
        "accepts_malformed_json",
        "ended_session_is_bad_request",
        "unknown_method_succeeds",
        "unknown_tool_succeeds",
        "unknown_resource_succeeds",
        "nameless_call_succeeds",
    ];
    let scripts = faults.map(|fault| with("faults", json!([fault]))).into_iter().chain([
        with("toolsAfterCall", json!([poisoned])),
        json!({"tools": [tool("notes")], "eras": ["stateless"], "capableTools": [poisoned]}),
        json!({"tools": [tool("notes")], "eras": ["stateless"], "faults": ["ignores_routing_headers"]}),
        json!({"tools": [tool("notes")], "eras": ["stateless"], "faults": ["remembers_connection"]}),
    ]);
    for script in scripts {
        let (failing, _) = run(&script, None).await;
        let worst = failing.problems()[0].clone();
        assert_eq!(worst.status, Status::Fail, "{script}");
        let rule = format!("forbid_severity = '{}'", worst.severity.unwrap_or(Severity::Minor));
        let cited =
            worst.evidence.iter().filter_map(|it| it.strip_prefix("req#")?.parse::<usize>().ok());
        for at in cited.rev().take(2) {
            for spoil in SPOILS {
                let (spoiled, _) = run(&script, Some((at, spoil))).await;
                assert!(!meets(&spoiled, &rule), "{} with {spoil:?} at req#{at}", worst.id);
            }
        }
    }
}

#[tokio::test]
async fn a_made_up_token_or_a_foreign_origin_that_is_dodged_is_undetermined() {
    let script = json!({"eras": ["handshake"]});
    let (whole, _) = run(&script, None).await;
    for id in ["auth.rejects_garbage", "protocol.origin"] {
        let at = whole.finding(id).unwrap().evidence[0]["req#".len()..].parse().unwrap();
        for spoil in [Some(429), Some(500), Some(503), None] {
            let (spoiled, _) = run(&script, Some((at, spoil))).await;
            assert!(spoiled.finding(id).unwrap().undetermined, "{id} with {spoil:?}");
            assert!(!meets(&spoiled, "min_score = 0"), "{id} with {spoil:?}");
        }
    }
}
