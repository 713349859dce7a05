//! Secrets that are written into a target.

use serde_json::json;

use crate::{
    support::{Ran, Workspace},
    test_server::TestServer,
};

#[track_caller]
fn assert_private(ran: Ran) {
    assert!(!ran.stdout.contains("planted") && !ran.stderr.contains("planted"), "{ran:?}");
}

#[test]
fn a_policys_endpoint_is_shown_without_its_secrets() {
    let (server, workspace) = (TestServer::http(json!({})), Workspace::new());
    let long = "planted".repeat(30);
    let url =
        format!("{}?token=a$planted&api%5Fkey={long}", server.url().replace("//", "//planted@"));
    for (policy, code) in [
        (format!("version = 1\n[target]\nendpoint = '{url}'"), 0),
        (json!({"version": 1, "target": {"endpoint": url}, "min_score": 1}).to_string(), 0),
        (format!("version = 1\ntarget.endpoint = '{}'", url.replace("/mcp", "/other")), 2),
        (
            r#"version = 1
            target = {transport = "stdio", endpoint = "srv --password 'a planted'"}"#
                .to_owned(),
            2,
        ),
    ] {
        workspace.write("p", policy);
        let check = ["check", "--samples", "1", "--policy", "p", "--report-dir", "out"];
        assert_private(workspace.run(server.args(&check)).exits(code));
        let decision = workspace.read("out/policy.json");
        assert!(decision.contains("endpoint") && !decision.contains("planted"), "{decision}");
        for output in ["text", "json"] {
            let verify = ["verify", "out/attestation.json", "--policy", "p", "--output", output];
            assert_private(workspace.run(verify).exits(code));
        }
        assert_private(workspace.run(["policy", "validate", "p"]).exits(0));
    }
}

#[test]
fn so_is_that_of_a_policy_that_cannot_be_read() {
    let workspace = Workspace::new();
    for (rest, shown) in [
        ("target.endpont = 'https://a.example/é?code=planted0123456789'", "https://a.example/"),
        ("endpoint = 'https://a.example/?token=planted'", "https://a.example/"),
        ("target = 'https://a.example/?token=planted'", "https://a.example/"),
        ("target.endpoint = 'srv --token planted'", "srv --token REDACTED"),
        ("target.endpoint = ['srv', '--token', 'planted']", "REDACTED"),
        ("target.endpoint = https://a.example/?token=planted", "not valid TOML"),
        ("target.endpoint = 'https://a.example/?token=planted", "not valid TOML"),
    ] {
        workspace.write("p.toml", format!("version = 1\n{rest}\n"));
        assert_private(workspace.run(["policy", "validate", "p.toml"]).exits(1).says(shown));
    }
}

#[test]
fn a_secret_that_the_name_keeps_gets_a_warning() {
    let server = TestServer::http(json!({}));
    let connect = |query: &str| {
        let url = format!("{}?{query}", server.url());
        (Workspace::new().run(["connect", "--output", "json", &url]).exits(0), url)
    };
    for name in ["pass", "pw", "session"] {
        let (ran, url) = connect(&format!("{name}=planted"));
        assert_eq!(ran.json()["target"]["endpoint"], url);
        assert!(!ran.stderr.contains("planted"));
        ran.says(&format!("warning: The value of \"{name}\" is part of the target's name"));
    }
    assert!(!connect("tenant=acme&token=masked").0.stderr.contains("warning"));
}
