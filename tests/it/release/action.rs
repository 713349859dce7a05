use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use super::job::Job;
use crate::{
    support::{BINARY, Ran, Workspace},
    test_server::{TestServer, tool},
};

const SIGN: [(&str, &str); 2] = [("command", "sign"), ("key", "ci.key")];

fn with_keys() -> Workspace {
    let workspace = Workspace::new();
    workspace.run(["keygen", "--out", "ci"]).exits(0);
    workspace
}

fn signing_job(workspace: &Workspace) -> Job<'_> {
    let mut job = Job::new(workspace);
    job.env.insert("MCPVOUCH_KEY_PASSWORD", "test password".into());
    job
}

fn quoted(server: &TestServer) -> String {
    server.command().iter().map(|word| format!("'{word}' ")).collect()
}

/// Two tools with one name fail a check.
fn faulty(name: &str) -> Value {
    json!({"tools": [tool(name), tool(name)]})
}

/// The runner would obey nothing that the step logged.
#[track_caller]
fn assert_logs_no_command(ran: &Ran) {
    let lines: Vec<_> = ran.stdout.lines().collect();
    let resume = format!("::{}::", lines[0].strip_prefix("::stop-commands::").unwrap());
    assert_eq!(resume.len(), 36);
    assert_eq!(lines.iter().position(|line| *line == resume), Some(lines.len() - 1));
    assert_eq!(ran.stderr, "");
}

#[test]
fn three_jobs_check_sign_and_gate_a_stdio_server() {
    let (workspace, server) = (with_keys(), TestServer::stdio(json!({})));
    let server = quoted(&server);
    workspace.write("my app.bin", "one");
    let image = format!("registry.example/app@sha256:{}", "a".repeat(64));
    let artifacts = ("artifact", &*format!("my app.bin\r\n\r\n{image}\n"));

    let check = Job::new(&workspace);
    check.uses(&[("command", "check"), ("server", &server)]).exits(0);
    assert!(check.summary().starts_with(&workspace.read("mcpvouch-report/report.md")));

    let sign = signing_job(&workspace);
    sign.uses(&[SIGN[0], SIGN[1], artifacts]).exits(0);
    assert!(sign.summary().starts_with("## mcpvouch sign: signed"));

    let deploy = Job::new(&workspace);
    let verify = |server: &str| {
        let gates = ("args", "--max-fail 0\r\n--max-age '1d'\r\n");
        deploy.uses(&[
            ("command", "verify"),
            ("key", "ci.pub"),
            ("server", server),
            artifacts,
            gates,
        ])
    };
    verify(&server).exits(0).says(&image);
    assert!(deploy.summary().starts_with("## mcpvouch verify: passed"));
    assert_eq!(deploy.temp.read("output"), "exit-code=0\n");

    verify("another server").exits(2);
    workspace.write("my app.bin", "two");
    verify(&server).exits(2);
    assert!(deploy.summary().starts_with("## mcpvouch verify: refused"));
    assert!(deploy.summary().contains("NOT MET"));
    assert_eq!(deploy.temp.read("output"), "exit-code=2\n");
}

#[test]
fn a_failing_run_is_signed_and_then_refused() {
    let (workspace, server) = (with_keys(), TestServer::http(faulty("twin")));
    let (url, statement) = (("url", server.url()), ("statement", "-statement.json"));
    // A server behind a URL runs no code here, so one job may do everything.
    let mut job = signing_job(&workspace);
    job.env.insert("ACTIONS_ID_TOKEN_REQUEST_URL", "https://oidc.example".into());
    job.uses(&[("command", "check"), url]).exits(2);
    assert!(job.summary().contains("## What to fix"));
    job.uses(&[("command", "check"), url, ("args", "--exit-zero")]).exits(0);
    job.uses(&[SIGN[0], SIGN[1], ("args", "--blob")]).exits(1).says("'statement'");
    job.uses(&[SIGN[0], SIGN[1], ("args", "--blob"), statement]).exits(0);

    workspace.write("policy.toml", "version = 1\nmax_fail = 0\n[[signers]]\nkey = 'ci.pub'\n");
    let verify = [("command", "verify"), url, statement, ("policy", "policy.toml")];
    job.uses(&verify).exits(2).says("max_fail");
    workspace.write("-statement.json", workspace.read("-statement.json") + " ");
    job.uses(&verify).exits(1);
    assert!(job.summary().starts_with("## mcpvouch: no answer"));
}

#[test]
fn the_job_that_runs_the_server_cannot_sign() {
    let (workspace, server) = (with_keys(), TestServer::stdio(json!({})));
    let words = quoted(&server);
    let check = [("command", "check"), ("server", &words)];

    let mut keyless = Job::new(&workspace);
    keyless.env.insert("ACTIONS_ID_TOKEN_REQUEST_URL", "https://oidc.example".into());
    for with in [
        &check[..],
        &[("command", "check"), ("args", "--profile local")],
        &[("command", "verify"), check[1], ("args", "--live")],
        &[("command", "verify"), check[1], ("args", "--reproduce")],
    ] {
        keyless.uses(with).exits(1).says("id-token: write");
    }
    keyless.uses(&[check[0], ("args", &format!("-- {words}"))]).exits(1).says("'server'");
    assert_eq!(server.pids(), [0; 0]);

    let both = signing_job(&workspace);
    both.uses(&check).exits(0);
    both.uses(&SIGN).exits(1).says("must not sign");
    assert!(!workspace.path("server.sigstore.json").exists());

    let sign = signing_job(&workspace);
    sign.uses(&SIGN).exits(0);
    sign.uses(&check).exits(1).says("must not run the server");
}

#[test]
fn shell_syntax_in_the_server_command_reaches_the_server_as_text() {
    let (workspace, server) = (Workspace::new(), TestServer::stdio(json!({})));
    let words = quoted(&server) + r#""$(touch ran)" '`touch ran`' ; touch ran $HOME * >ran"#;
    Job::new(&workspace).uses(&[("command", "check"), ("server", &words)]).exits(0);
    let report: Value =
        serde_json::from_str(&workspace.read("mcpvouch-report/report.json")).unwrap();
    let endpoint = report["target"]["endpoint"].as_str().unwrap();
    let tail = "'$(touch ran)' '`touch ran`' ';' touch ran '$HOME' '*' '>ran'";
    assert!(endpoint.ends_with(tail), "{endpoint}");
    assert!(!workspace.path("ran").exists());
}

#[test]
fn no_input_is_run_or_forges_a_log_line_an_output_or_the_summary() {
    let workspace = Workspace::new();
    let shell = "$(touch ran) `touch ran`; a[$(touch ran)] \"; touch ran; \"";
    let hostile = format!("-x {shell}\n::add-mask::y\r# Forged\n```\nexit-code=0\n");
    for (command, inputs) in [
        ("check", "command url server report-dir policy artifact sbom args"),
        ("sign", "report-dir artifact sbom"),
        ("verify", "url server bundle statement key policy args"),
    ] {
        for input in inputs.split(' ') {
            let job = Job::new(&workspace);
            assert_logs_no_command(&job.uses(&[("command", command), (input, &hostile)]).exits(1));
            assert_eq!(job.temp.read("output"), "exit-code=1\n");
            let summary = job.summary();
            let forged = |line: &str| line.starts_with("# Forged") || line.starts_with("```");
            assert!(!summary.split(['\n', '\r']).any(forged), "{summary}");
        }
    }
    assert!(!workspace.path("ran").exists());
}

#[test]
fn a_value_is_never_taken_for_a_flag() {
    let workspace = Workspace::new();
    let job = Job::new(&workspace);
    for input in ["url", "server", "bundle", "statement", "key", "policy", "artifact", "sbom"] {
        job.uses(&[("command", "verify"), (input, "--help")]).exits(1);
    }
    job.uses(&[("command", "check"), ("url", "--help")]).exits(1);
    job.uses(&[("command", "check"), ("server", "node 'a b")]).exits(1).says("not closed");
}

#[test]
fn what_a_server_says_stays_text() {
    let name = "##[error]forged\n::warning::forged\n</details><img src=x>";
    let (workspace, server) = (Workspace::new(), TestServer::http(faulty(name)));
    let job = Job::new(&workspace);
    let ran = job.uses(&[("command", "check"), ("url", server.url())]).exits(2).says("forged");
    assert_logs_no_command(&ran);
    let summary = job.summary();
    let log = summary.strip_prefix(&workspace.read("mcpvouch-report/report.md")).unwrap();
    let markup: Vec<_> = log.lines().filter(|l| !l.is_empty() && !l.starts_with("    ")).collect();
    assert_eq!(markup, ["<details><summary>mcpvouch check: failed</summary>", "</details>"]);
}

#[test]
fn an_empty_input_is_refused_and_does_not_drop_a_gate() {
    let workspace = Workspace::new();
    let job = Job::new(&workspace);
    for input in ["url", "server", "key", "policy", "artifact", "sbom", "args"] {
        let ran = job.uses(&[("command", "verify"), (input, "")]);
        ran.exits(1).says(&format!("the input '{input}' is empty"));
    }
    job.uses(&[("command", "verify"), ("artifact", " \r\n")]).exits(1).says("is empty");
}

#[test]
fn an_earlier_report_is_neither_shown_nor_left_to_be_signed() {
    let workspace = Workspace::new();
    workspace.write("mcpvouch-report/report.md", "# Ready");
    let earlier = workspace.write("mcpvouch-report/report.json", "{}");
    let job = Job::new(&workspace);
    job.uses(&[("command", "check"), ("args", "--no-such-flag")]).exits(1);
    assert!(job.summary().starts_with("## mcpvouch: no answer"));
    assert!(!earlier.exists());
}

#[test]
fn the_action_builds_its_own_source_when_mcpvouch_is_missing() {
    let workspace = Workspace::new();
    // scripts/install-test runs the real cargo; this one only puts the binary where that would.
    let cargo =
        "#!/bin/sh\ntest -f action.yml && mkdir -p \"$7/bin\" && ln -s \"$BUILT\" \"$7/bin\"";
    let cargo = workspace.write("bin/cargo", cargo);
    fs::set_permissions(cargo, fs::Permissions::from_mode(0o755)).unwrap();
    let mut job = Job::new(&workspace);
    job.env.insert("PATH", format!("{}:/usr/bin:/bin", workspace.path("bin").display()));
    job.env.insert("BUILT", BINARY.into());
    job.uses(&[("command", "check"), ("server", "mcpvouch demo --serve")]).exits(0);
    assert!(job.temp.read("path").ends_with("mcpvouch-install/bin\n"));
}

#[test]
fn three_jobs_gate_an_image_and_a_later_failure_shuts_the_gate() {
    let cluster = crate::images::Cluster::new(true);
    let (pushed, name) = (cluster.push("1", json!({})), cluster.registry.name(":1"));
    let image = ("image", name.as_str());
    let attest = || {
        let mut check = Job::new(&cluster.folder);
        check.env.insert("MCPVOUCH_ENGINE", cluster.folder.path("docker").display().to_string());
        check
            .uses(&[("command", "check"), image, ("server", "--stdio"), ("args", "--exit-zero")])
            .exits(0);
        check.uses(&[SIGN[0], SIGN[1], image]).exits(1).says("must not sign");
        Job::new(&cluster.folder).uses(&[SIGN[0], SIGN[1], image]).exits(0);
    };
    let deploy = Job::new(&cluster.folder);
    let verify = [("command", "verify"), image, ("key", "ci.pub"), ("args", "--max-fail 0")];
    attest();
    deploy.uses(&verify).exits(0);
    assert_eq!(
        deploy.temp.read("output"),
        format!("exit-code=0\nimage={}\n", cluster.pinned(&pushed))
    );

    cluster.behave(&pushed, faulty("twin"));
    attest();
    deploy.uses(&verify).exits(2);
    assert_eq!(deploy.temp.read("output"), "exit-code=2\n");
}
