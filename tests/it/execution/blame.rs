//! A server without its upstream, one that turns calls away, and one that never answers.

use serde_json::{Value, json};

use super::{check, outcome};
#[cfg(unix)]
use crate::support::Workspace;
use crate::{
    support::{finding, with_status},
    test_server::{TestServer, tool},
};

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

fn all_answering(behaviour: &Value) -> Value {
    let behaviours: serde_json::Map<_, _> =
        NAMES.iter().map(|name| ((*name).to_owned(), behaviour.clone())).collect();
    json!({"tools": NAMES.map(tool), "behaviour": behaviours})
}

fn calls(server: &TestServer) -> [usize; 6] {
    NAMES.map(|name| server.calls(name).len())
}

fn undetermined(report: &Value) -> Vec<&Value> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.filter(|finding| finding["undetermined"] == true).map(|it| &it["id"]).collect()
}

#[test]
fn a_server_without_its_upstream_only_warns() {
    let offline = json!({"error": {"code": -32603, "message": "fetch failed"}});
    let server = TestServer::stdio(json!({
        "resources": [{"uri": "note://a", "name": "a"}],
        "prompts": [{"name": "greet", "description": "Greets."}],
        "behaviour": {"echo": offline, "note://a": offline, "greet": offline},
    }));
    let ran = check(&server, &[]).exits(0);
    let report = ran.json();
    for id in ["execution.tools", "execution.resources", "execution.prompts"] {
        assert_eq!(finding(&report, id)["status"], "warn");
        assert!(
            finding(&report, id)["detail"].to_string().contains("could not reach its upstream")
        );
    }
    assert_eq!(undetermined(&report), ["catalog.contents"], "the prompt's body is not pinned");
    assert!(!ran.stdout.contains("were invented"));
}

#[test]
fn the_run_stops_after_slow_errors_in_a_row_and_says_why() {
    let slow = json!({"delayMs": 1700, "toolError": "connect ECONNREFUSED 192.0.2.1:443"});
    let server = TestServer::stdio(all_answering(&slow));
    let ran = check(&server, &["--timeout", "5s", "--only", "*", "--only", "f"]).exits(0);
    assert_eq!(calls(&server)[2..5], [0; 3]);
    assert!(!server.calls("f").is_empty());
    let report = ran.json();
    let tools = finding(&report, "execution.tools");
    assert!(tools["detail"].to_string().contains("untried, since the server could not reach"));
    assert!(tools["status"] == "warn" && !tools.to_string().contains("--rps"));
    assert!(undetermined(&report).is_empty());
}

#[test]
fn the_run_stops_after_time_outs_in_a_row_and_the_rest_is_undetermined() {
    let server = TestServer::http(all_answering(&json!({"hang": true})));
    let report = check(&server, &["--timeout", "2s", "--phases", "execution"]).exits(2).json();
    assert_eq!(calls(&server), [1, 1, 0, 0, 0, 0]);
    assert_eq!(outcome(&report, "execution.tools"), json!(["fail", "a", "b"]));
    assert_eq!(finding(&report, "execution.tools")["undetermined"], true);
}

#[test]
fn a_run_whose_every_call_is_turned_away_is_undetermined_and_earns_nothing() {
    for status in [401, 403, 429] {
        let server = TestServer::http(all_answering(&json!({"status": status, "retryAfter": 0})));
        let report = check(&server, &[]).json();
        for id in ["execution.tools", "performance.concurrency"] {
            assert!(undetermined(&report).contains(&&json!(id)), "{status} {id}");
        }
        let earns = |id: &&str| id.starts_with("execution.") || id.starts_with("performance.");
        assert_eq!(with_status(&report, "pass").into_iter().find(earns), None);
        assert_eq!(report["tool_coverage"], json!({"listed": 6, "called": 6, "worked": 0}));
    }
}

#[cfg(unix)]
#[test]
fn a_call_that_times_out_is_excused_only_by_what_is_printed_meanwhile() {
    let status = |printed_at: &str| {
        let relay = format!(
            r#"while read -r line; do case $line in {printed_at}) echo 'ECONNREFUSED' >&2;; esac; printf '%s\n' "$line"; done | "$@""#
        );
        let server = TestServer::stdio(
            json!({"tools": [tool("stuck")], "behaviour": {"stuck": {"hang": true}}}),
        );
        let flags = "check --output json --timeout 2s --phases execution -- sh -c".split(' ');
        let words = flags.chain([&relay, "sh"]).chain(server.command().iter().map(String::as_str));
        outcome(&Workspace::new().run(words).json(), "execution.tools")
    };
    assert_eq!(status("*tools/call*"), json!(["warn", "stuck"]));
    assert_eq!(status("*tools/list*"), json!(["fail", "stuck"]));
}

#[cfg(unix)]
#[test]
fn the_stderr_of_a_server_that_never_answers_is_shown_masked_and_as_text() {
    let script = r#"while read -r line; do printf 'getaddrinfo EAI_AGAIN api.example \033[2J%s\n' "$API_TOKEN" >&2; done"#;
    let flags = "check --startup-timeout 1s --stdio-set API_TOKEN=hunter2hunter2 -- sh -c";
    let ran = Workspace::new().run(flags.split(' ').chain([script])).exits(1);
    let ran = ran.says("<U+001B>[2JREDACTED").says("It could not reach its upstream");
    assert!(!ran.stdout.contains("hunter2") && !ran.stdout.contains("raise --startup-timeout"));
}
