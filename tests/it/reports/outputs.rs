use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::{Value, json};

use super::{HOSTILE, faulty, hostile_script, parsed, parsed_lines, reported};
use crate::{
    support::{Ran, Workspace, finding, with_status},
    test_server::{TestServer, closed_port},
};

const FORMATS: [&str; 9] =
    ["text", "md", "json", "ndjson", "html", "sarif", "junit", "attestation", "ocsf"];
const TOKEN: &str = "made-up-token-5f2c9a";

fn files(workspace: &Workspace) -> Vec<String> {
    let entries = fs::read_dir(workspace.path("out")).unwrap();
    let mut names: Vec<String> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn every_format_names_the_failure_and_keeps_the_exit_status() {
    let workspace = reported(&faulty(), &["--save-evidence"]);
    for format in FORMATS {
        let ran = workspace
            .run(["check", "--from-evidence", "out/evidence.json", "--output", format])
            .exits(2);
        assert!(ran.stdout.contains("protocol.origin") && ran.stdout.ends_with('\n'), "{format}");
    }
}

#[test]
fn piped_text_is_plain_with_a_line_for_each_phase_on_stderr() {
    let (workspace, server) = (Workspace::new(), faulty());
    let ran = workspace.run(server.args(&["check"])).exits(2);
    assert!(ran.stdout.starts_with("✗ Not ready"), "{}", ran.stdout);
    assert!(ran.stdout.contains("1. protocol.origin  fail, major") && !ran.stdout.contains('\x1b'));
    let phases: Vec<&str> = ran.stderr.lines().filter_map(|line| line.split(':').next()).collect();
    assert_eq!(
        phases.join(" "),
        "net discovery auth handshake protocol catalog execution performance resilience"
    );
}

#[test]
fn colour_can_be_forced_and_no_color_wins() {
    let (workspace, server) = (Workspace::new(), faulty());
    let has_colour = |flags: &[&str]| {
        Ran::of(workspace.command(server.args(flags)).env("CLICOLOR_FORCE", "1"))
            .stdout
            .contains('\x1b')
    };
    assert!(has_colour(&["connect"]) && !has_colour(&["connect", "--no-color"]));
}

#[test]
fn connect_and_tools_call_nothing() {
    let (workspace, server) = (Workspace::new(), TestServer::stdio(json!({})));
    workspace.run(server.args(&["connect", "-v"])).exits(0).says("req#1");
    workspace.run(server.args(&["tools"])).exits(0).says("echo(text)  read-only");
    assert!(server.calls("echo").is_empty());
    let url = format!("http://127.0.0.1:{}/mcp", closed_port());
    workspace.run(["connect", &url]).exits(1).says("Incomplete").says("error: TCP");
}

#[test]
fn the_folder_holds_every_file_and_no_secret() {
    let server = TestServer::http(json!({"bearer": TOKEN, "behaviour": {"echo": {"text": TOKEN}}}));
    let flags = ["--token", TOKEN, "--save-evidence", "--capture-bodies", "--events"];
    let workspace = reported(&server, &flags);
    assert_eq!(
        files(&workspace).join(" "),
        "attestation.json evidence.json report.html report.json report.junit.xml report.md \
         report.sarif report.txt telemetry.har telemetry.ndjson"
    );
    for name in files(&workspace) {
        assert!(!workspace.read(&format!("out/{name}")).contains(TOKEN), "{name}");
    }
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(
            &fs::metadata(workspace.path("out/evidence.json")).unwrap()
        ) & 0o777,
        0o600
    );
    assert_eq!(
        workspace.run(["attest", "out/report.json"]).exits(0).stdout,
        workspace.read("out/attestation.json")
    );
    assert!(workspace.read("out/telemetry.ndjson").contains("response_body"));
}

#[test]
fn a_policy_s_result_is_saved_but_never_over_the_policy() {
    let (workspace, server) = (Workspace::new(), faulty());
    let policy = r#"{"version": 1, "max_fail": 1}"#;
    workspace.write("policy.json", policy);
    let check = |dir: &str| {
        workspace.run(server.args(&["check", "--policy", "policy.json", "--report-dir", dir]))
    };
    check("out").exits(0);
    assert_eq!(parsed(&workspace.read("out/policy.json"))["passed"], true);
    check("out").exits(0);
    check(".").exits(1).says("would replace the policy");
    assert_eq!(workspace.read("policy.json"), policy);
    workspace.run(server.args(&["connect", "--report-dir", "out"])).says("not from this run");
}

#[test]
fn wrong_output_flags_are_refused_before_the_run() {
    let (workspace, server) = (Workspace::new(), faulty());
    workspace.write("file", "");
    for (flags, message) in [
        (&["--save-evidence"][..], "--report-dir"),
        (&["--report-dir", "file"], "cannot create file"),
        (&["--otlp-endpoint", "collector:4318"], "takes a URL"),
        (&["-i"], "needs a terminal"),
    ] {
        workspace.run(server.args(&[&["check"], flags].concat())).exits(1).says(message);
    }
    assert!(server.requests().is_empty());
}

#[test]
fn req_n_is_the_nth_entry_of_all_telemetry() {
    let server = faulty();
    let workspace = reported(&server, &["--events", "--guidance"]);
    let report = parsed(&workspace.read("out/report.json"));
    let cited = finding(&report, "protocol.origin")["evidence"][0].as_str().unwrap();
    let index = cited.trim_start_matches("req#").parse::<usize>().unwrap() - 1;
    let lines = parsed_lines(&workspace.read("out/telemetry.ndjson"));
    let har = parsed(&workspace.read("out/telemetry.har"));
    for label in [
        &report["events"][index]["label"],
        &lines[index]["label"],
        &har["log"]["entries"][index]["_label"],
    ] {
        assert_eq!(label, "protocol.origin");
    }
    assert!(lines[index].get("request_body").is_none() && lines[index]["tls"].is_null());
    assert!(
        server
            .requests()
            .iter()
            .all(|sent| sent["headers"]["x-mcp-trace-id"] == report["trace_id"])
    );

    let mut problems = [with_status(&report, "fail"), with_status(&report, "warn")].concat();
    problems.sort_unstable();
    assert!(report["guidance"].as_object().unwrap().keys().eq(problems));
    let plain = Workspace::new().run(server.args(&["check", "--output", "json"])).json();
    assert!(plain.get("events").is_none() && plain.get("guidance").is_none());
}

#[test]
fn the_stream_agrees_with_the_report_that_ends_it() {
    let ran = Workspace::new().run(faulty().args(&["check", "--output", "ndjson", "--events"]));
    let lines = parsed_lines(&ran.stdout);
    let of_type = |kind: &'static str| lines.iter().filter(move |line| line["type"] == kind);
    let report = &lines.last().unwrap()["report"];
    assert_eq!((of_type("phase_started").count(), of_type("phase_finished").count()), (9, 9));
    assert_eq!(of_type("request").count(), report["events"].as_array().unwrap().len());
    let statuses = |findings: Vec<&Value>| -> BTreeMap<String, Value> {
        findings.iter().map(|f| (f["id"].to_string(), f["status"].clone())).collect()
    };
    let in_report = report["findings"].as_array().unwrap().iter().collect();
    assert_eq!(statuses(of_type("finding").collect()), statuses(in_report));
}

#[test]
fn the_stream_is_written_while_the_run_goes_on() {
    let server = TestServer::http(json!({"behaviour": {"echo": {"hang": true}}}));
    let workspace = Workspace::new();
    let mut command =
        workspace.command(server.args(&["check", "--output", "ndjson", "--timeout", "9m"]));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines =
        BufReader::new(child.stdout.take().unwrap()).lines().map(|line| parsed(&line.unwrap()));
    let has_finding = lines.any(|line| line["type"] == "finding" && line["phase"] == "catalog");
    let was_running = child.try_wait().unwrap().is_none();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(has_finding && was_running);
}

#[test]
fn json_log_lines_carry_the_trace_id_and_the_level_silences_them() {
    let (workspace, server) = (Workspace::new(), faulty());
    let flags = ["connect", "--output", "json", "--log-format", "json", "--log-level", "debug"];
    let ran = workspace.run(server.args(&flags));
    let (report, lines) = (ran.json(), parsed_lines(&ran.stderr));
    assert!(lines.iter().any(|line| line["level"] == "debug"));
    assert!(lines.iter().all(|line| line["trace_id"] == report["trace_id"]), "{}", ran.stderr);
    let quiet =
        Ran::of(workspace.command(server.args(&["connect"])).env("MCPVOUCH_LOG_LEVEL", "ERROR"));
    assert_eq!(quiet.stderr, "");
}

#[test]
fn a_hostile_server_gets_no_control_character_into_any_output() {
    let mut script = hostile_script();
    script["stderr"] = HOSTILE.into();
    let server = TestServer::stdio(script);
    let workspace = reported(&server, &["--capture-bodies", "--events"]);
    // The attestation holds the catalog whole, in the bytes that are signed.
    let names = files(&workspace).into_iter().filter(|name| name != "attestation.json");
    let mut outputs: Vec<String> =
        names.map(|name| workspace.read(&format!("out/{name}"))).collect();
    for flags in [&["tools", "-v"][..], &["check", "--log-level", "debug", "--output", "ndjson"]] {
        let ran = workspace.run(server.args(flags));
        outputs.push(ran.stdout + &ran.stderr);
    }
    for output in outputs {
        assert!(output.contains("probe"));
        assert_eq!(output.find(|c: char| c != '\n' && (c.is_control() || c == '\u{202e}')), None);
    }
}
