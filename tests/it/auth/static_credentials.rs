//! Tokens, keys and passwords that the user already has.

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
    routing::post,
};
use serde_json::{Value, json};

use super::{assert_statuses, run, sign_in};
use crate::{
    support::{Loopback, Ran, Workspace, finding},
    test_server::TestServer,
};

const TOKEN: &str = "static-token-51c9";

#[test]
fn first_contact_carries_nothing_and_one_made_up_token_is_the_only_probe() {
    let server = TestServer::http(json!({"bearer": TOKEN}));
    let url = format!("{}?api_key=url-key-8d2e", server.url());
    let report = sign_in(
        &Workspace::new(),
        &url,
        &["--token", TOKEN, "--header", "X-Api-Key: header-key-4b7f"],
    )
    .exits(0)
    .json();
    assert_statuses(
        &report,
        &[("discovery.prm", "warn"), ("auth.token", "pass"), ("auth.rejects_garbage", "pass")],
    );
    let requests: Vec<String> = server.requests().iter().map(ToString::to_string).collect();
    let first_probe = requests.iter().position(|request| request.contains("made-up")).unwrap();
    assert!(first_probe > 0);
    assert_eq!(
        requests.iter().filter(|request| request.contains("made-up")).count(),
        2,
        "one an era"
    );
    for request in &requests[..=first_probe] {
        assert!(
            ![TOKEN, "url-key", "header-key"].iter().any(|secret| request.contains(secret)),
            "{request}"
        );
    }
}

#[test]
fn a_server_that_accepts_any_token_fails_in_either_era_and_on_the_old_transport() {
    let script =
        |era: &str| json!({"bearer": TOKEN, "eras": [era], "faults": ["accepts_any_token"]});
    for server in [
        TestServer::http(script("stateless")),
        TestServer::http(script("handshake")),
        TestServer::http_sse(script("handshake")),
    ] {
        let report = sign_in(&Workspace::new(), server.url(), &["--token", TOKEN]).exits(2).json();
        assert_eq!(finding(&report, "auth.rejects_garbage")["severity"], "critical");
    }
}

#[test]
fn a_server_that_verifies_tokens_in_one_era_only_fails() {
    let script = json!({"bearer": TOKEN, "faults": ["accepts_any_token_in_handshake"]});
    let server = TestServer::http(script);
    let report = sign_in(&Workspace::new(), server.url(), &["--token", TOKEN]).exits(2).json();
    let found = finding(&report, "auth.rejects_garbage");
    assert_eq!(found["severity"], "critical");
    assert!(found["detail"].as_str().unwrap().starts_with("In the handshake era"), "{found}");
}

#[test]
fn a_refusal_in_one_era_is_probed_whatever_the_other_says() {
    let serve = async |headers: HeaderMap, body: String| {
        let request: Value = serde_json::from_str(&body).unwrap_or_default();
        let mut answer = json!({"jsonrpc": "2.0", "id": request["id"], "result": {
            "supportedVersions": ["2026-07-28"], "protocolVersion": "2025-11-25", "tools": [],
        }});
        if request["method"] == "tools/list" && !headers.contains_key("authorization") {
            if headers.contains_key("mcp-method") {
                return StatusCode::UNAUTHORIZED.into_response();
            }
            answer = json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32000}});
        }
        Json(answer).into_response()
    };
    let server = Loopback::bind().serve(Router::new().route("/mcp", post(serve)));
    let url = format!("{}/mcp", server.origin);
    let report = sign_in(&Workspace::new(), &url, &["--token", TOKEN]).json();
    assert_eq!(finding(&report, "auth.rejects_garbage")["severity"], "critical");
}

#[test]
fn a_throttled_first_contact_leaves_the_run_incomplete() {
    // Enough for a stranger's first try and its three retries.
    let limited = json!({"status": 429, "retryAfter": 0, "times": 4});
    let server =
        TestServer::http(json!({"eras": ["handshake"], "behaviour": {"initialize": limited}}));
    let report = sign_in(&Workspace::new(), server.url(), &["--token", TOKEN]).exits(1).json();
    assert_eq!(report["verdict"], "incomplete");
}

#[test]
fn an_advertised_url_that_a_guard_refuses_is_reported() {
    let metadata = json!({"resource": "{origin}/mcp", "authorization_servers": ["{origin}"]});
    let server = TestServer::http(json!({
        "bearer": TOKEN,
        "challenge": "Bearer resource_metadata=\"file:///metadata.json\"",
        "routes": {"/.well-known/oauth-protected-resource/mcp": {"body": metadata}},
    }));
    let report = sign_in(&Workspace::new(), server.url(), &["--token", TOKEN]).json();
    let found = finding(&report, "discovery.prm");
    assert!(found["detail"].as_str().unwrap().contains("was not fetched"), "{found}");
}

#[test]
fn a_signed_redirect_to_metadata_is_followed_as_it_was_given() {
    const SIGNED: &str = "/metadata?sig=0e61Xk29dPq7Lm4Z";
    let store = TestServer::http(json!({}));
    let moved =
        json!({"status": 302, "headers": {"location": store.url().replace("/mcp", SIGNED)}});
    let routes = json!({"/.well-known/oauth-protected-resource/mcp": moved});
    let server = TestServer::http(json!({"bearer": TOKEN, "routes": routes}));
    let ran = sign_in(&Workspace::new(), server.url(), &["--token", TOKEN]);
    assert_eq!(store.requests()[0]["path"], SIGNED);
    assert!(!ran.stdout.contains("0e61Xk29"));
}

#[test]
fn basic_credentials_come_from_a_flag_a_variable_or_the_url() {
    let server = TestServer::http(json!({"requireHeaders": {"authorization": "Basic dTpwQHNz"}}));
    let workspace = Workspace::new();
    sign_in(&workspace, server.url(), &["--basic", "u:p@ss"])
        .says("user and password from --basic");
    sign_in(&workspace, &server.url().replace("://", "://u:p%40ss@"), &[])
        .says("user and password from the URL");
    Ran::of(workspace.command(["tools", server.url()]).env("MCPVOUCH_BASIC", "u:p@ss")).exits(0);
    Ran::of(
        workspace
            .command(["tools", server.url(), "--basic", "u:p@ss"])
            .env("MCPVOUCH_TOKEN", "other"),
    )
    .exits(0);
    sign_in(&workspace, server.url(), &["--basic", "u:wrong"])
        .exits(1)
        .says("Check that the credential is current");
}

#[test]
fn credentials_for_an_open_server_warn() {
    let server = TestServer::http(json!({}));
    for flags in [&["--token", TOKEN][..], &["--client-id", "ci", "--client-secret", TOKEN]] {
        let report = sign_in(&Workspace::new(), server.url(), flags).exits(0).json();
        assert_statuses(
            &report,
            &[("discovery.creds_unused", "warn"), ("auth.unauthenticated_tools", "info")],
        );
    }
}

#[test]
fn a_mistake_in_a_flag_is_named_and_its_value_is_not_repeated() {
    let (server, workspace) = (TestServer::http(json!({})), Workspace::new());
    for (flags, message) in [
        (&["--token-env", TOKEN][..], "give a variable's name"),
        (&["--token-env", "UNSET"], "UNSET is empty or not set"),
        (&["--token", ""], "--token is empty"),
        (&["--token", "static-token-51c9\nx"], "line break"),
        (&["--basic", TOKEN], "USER:PASSWORD"),
        (&["--header", TOKEN], "NAME: VALUE"),
        (&["--header", "Bearer static-token-51c9: x"], "a header's name"),
        (&["--client-secret", TOKEN], "needs its --client-id"),
        (&["--token", TOKEN, "--client-id", "ci"], "cannot be used with"),
        (&["--token", TOKEN, "--header", "Authorization: x"], "one or the other"),
        (&["--param", "client_secret=static-token-51c9"], "cannot set client_secret"),
        (&["--auth", "Bearer static-token-51c9"], "possible values"),
        (&["--auth", "bearer"], "needs --token-env"),
    ] {
        let ran = sign_in(&workspace, server.url(), flags).exits(1).says(message);
        assert!(!(ran.stdout + &ran.stderr).contains(TOKEN), "{flags:?}");
    }
    let over_stdio = TestServer::stdio(json!({})).args(&["tools", "--token", TOKEN]);
    run(&workspace, &over_stdio.iter().map(String::as_str).collect::<Vec<_>>())
        .exits(1)
        .says("--stdio-env");
}
