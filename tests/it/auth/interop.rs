//! Against software that we did not write.

use std::{path::Path, process::Command, time::Duration};

use serde_json::json;

use super::{assert_statuses, log_in, run, sign_in};
use crate::{
    support::{Daemon, Ran, Workspace, installed, project, with_status},
    test_server::{TestServer, program},
};

struct Oidc {
    _node: Daemon,
    url: String,
    _upstream: TestServer,
}

impl Oidc {
    fn start() -> Self {
        let upstream = TestServer::rmcp_http();
        let mut node = Command::new(installed("node/bin/node"));
        node.arg(project("tests/it/auth/oidc.mjs"))
            .arg(installed("oidc/node_modules/oidc-provider/lib/index.js"))
            .arg(upstream.url());
        let (_node, url) = Daemon::start(&mut node, "http");
        Self { _node, url, _upstream: upstream }
    }

    fn check(&self, workspace: &Workspace, flags: &[&str]) -> serde_json::Value {
        let report = run(
            workspace,
            &[&["check", &self.url, "--output", "json", "--exit-zero"], flags].concat(),
        )
        .exits(0)
        .json();
        let problems = [with_status(&report, "fail"), with_status(&report, "warn")].concat();
        assert!(
            !problems.iter().any(|id| id.starts_with("auth.") || id.starts_with("discovery.")),
            "{problems:?}"
        );
        assert_statuses(
            &report,
            &[
                ("discovery.as", "pass"),
                ("auth.token", "pass"),
                ("auth.rejects_garbage", "pass"),
                ("execution.tools", "pass"),
            ],
        );
        report
    }
}

#[test]
#[ignore = "needs oidc-provider"]
fn client_credentials_against_oidc_provider() {
    let (oidc, workspace) = (Oidc::start(), Workspace::new());
    let client = ["--client-id", "ci", "--client-secret", "a secret+of/ci"];
    oidc.check(&workspace, &client);
    sign_in(&workspace, &oidc.url, &[&client[..], &["--resource", "urn:other"]].concat())
        .exits(1)
        .says("invalid_target");
}

#[test]
#[ignore = "needs oidc-provider"]
fn login_then_a_check_after_expiry_against_oidc_provider() {
    let (oidc, workspace) = (Oidc::start(), Workspace::new());
    log_in(&workspace, &oidc.url, &[]).exits(0);
    let stored: serde_json::Value = serde_json::from_str(&workspace.read(super::STORE)).unwrap();
    std::thread::sleep(Duration::from_secs(4));
    let first = &stored["sign_ins"][0]["token"]["access_token"];
    assert_ne!(*first, json!(null));
    sign_in(&workspace, &oidc.url, &["--token", first.as_str().unwrap()]).exits(1).says("HTTP 401");
    assert_statuses(&oidc.check(&workspace, &[]), &[("resilience.token_refresh", "pass")]);
    run(&workspace, &["logout", &oidc.url]).exits(0).says("is revoked");
}

#[test]
#[ignore = "needs oidc-provider"]
fn run_reaches_a_server_with_the_stored_sign_in_after_its_token_expires() {
    let (oidc, workspace) = (Oidc::start(), Workspace::new());
    log_in(&workspace, &oidc.url, &[]).exits(0);
    let key = rcgen::KeyPair::generate().unwrap();
    workspace.write("ci.key", key.serialize_pem());
    workspace.write("ci.pub", key.public_key_pem());
    workspace.write("p.toml", "version = 1\nmax_fail = 5");
    let approve = ["approve", &oidc.url, "--policy=p.toml", "--key=ci.key", "--bundle=b.json"];
    run(&workspace, &approve).exits(0);
    std::thread::sleep(Duration::from_secs(4));
    let store = format!("--stdio-set=MCPVOUCH_TOKEN_STORE={}", super::STORE);
    let guarded = ["--", crate::support::BINARY, "run", "b.json", "--key=ci.pub"];
    let listed = |server: &[&str]| {
        run(&workspace, &[&["tools", "--output=json"], server].concat()).exits(0).json()["catalog"]
            .take()
    };
    assert_eq!(listed(&[&[store.as_str()], &guarded[..]].concat()), listed(&[&oidc.url]));
    run(&workspace, &["logout", &oidc.url]).exits(0);
    run(&workspace, &[&["tools", &store], &guarded[..]].concat()).exits(1).says("mcpvouch login");
}

/// The suite listens on every interface, so it gets a network of its own, with loopback alone.
fn passed_scenarios(revision: &str) -> Vec<String> {
    let adapter = Path::new(&program()).with_file_name("conformance-client");
    assert!(adapter.exists(), "run `cargo build --example conformance-client`");
    let workspace = Workspace::new();
    let ran = Ran::of(
        Command::new("unshare")
            .args([
                "--map-root-user",
                "--net",
                "sh",
                "-c",
                r#"PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && exec "$@""#,
                "sh",
            ])
            .arg(installed("node/bin/node"))
            .arg(installed(
                "conformance/node_modules/@modelcontextprotocol/conformance/dist/index.js",
            ))
            .args(["client", "--requirements", revision, "--command"])
            .arg(adapter)
            .current_dir(workspace.path("")),
    );
    let output = ran.stdout + &ran.stderr;
    let summary = output.split_once("SUITE SUMMARY").unwrap_or_else(|| panic!("{output}")).1;
    let clean = summary
        .lines()
        .filter_map(|line| line.strip_prefix("✓ ")?.strip_suffix(" 0 failed")?.split_once(':'));
    clean.map(|(scenario, _)| scenario.to_owned()).collect()
}

fn assert_conforms(revision: &str, auth_scenarios: usize, others: &[&str]) {
    let path = format!(
        "conformance/node_modules/@modelcontextprotocol/conformance/requirements/{revision}.yaml"
    );
    let requirements = std::fs::read_to_string(installed(&path)).unwrap();
    let required: Vec<&str> = requirements
        .lines()
        .filter_map(|line| line.strip_prefix("  - "))
        .filter(|name| name.starts_with("auth/"))
        .collect();
    assert_eq!(required.len(), auth_scenarios);
    let passed = passed_scenarios(revision);
    let wanted = [&required, others, &["auth/client-credentials-basic", "tools_call"]].concat();
    let failed: Vec<&str> =
        wanted.into_iter().filter(|name| !passed.iter().any(|passed| passed == name)).collect();
    assert!(failed.is_empty(), "{failed:?}");
}

#[test]
#[ignore = "needs the conformance suite"]
fn conformance_2025_11_25() {
    assert_conforms("2025-11-25", 14, &["initialize", "sse-retry"]);
}

#[test]
#[ignore = "needs the conformance suite"]
fn conformance_2026_07_28() {
    let others = [
        "request-metadata",
        "http-standard-headers",
        "http-custom-headers",
        "http-invalid-tool-headers",
        "json-schema-ref-no-deref",
    ];
    assert_conforms("2026-07-28", 25, &others);
}
