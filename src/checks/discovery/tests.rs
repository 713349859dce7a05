use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    checks::fixture::{Fixture, failure, merged},
    model::{
        Label,
        auth::{Challenge, CredentialSource, Discovery, Mode},
        exchange::RequestRef,
    },
};

pub(crate) fn http(status: u16, response: Value) -> Value {
    json!({"http": {"url": "https://mcp.example/x", "status": status}, "response": response})
}

/// A server that answered the first contact with this status, and nothing more.
pub(crate) fn contacted(status: u16, mode: Mode) -> Fixture {
    Fixture::http("https://mcp.example/mcp")
        .exchange(Label::FirstContact, http(status, Value::Null))
        .with(|evidence| {
            evidence.auth.first_contact = Some(RequestRef(1));
            evidence.plan.credentials.mode = mode;
        })
}

/// A protected server with this metadata. A null document is a 404.
fn described(mode: Mode, resource: Value, server: Value) -> Fixture {
    let issuer = resource["authorization_servers"][0].as_str().map(str::to_owned);
    let discovery = Discovery {
        resource_metadata: resource.is_object().then_some(RequestRef(2)),
        server_metadata: server.is_object().then_some(RequestRef(3)),
        issuer,
        ..Discovery::default()
    };
    let served = |document: Value| http(if document.is_null() { 404 } else { 200 }, document);
    contacted(401, mode)
        .exchange(Label::ResourceMetadata, served(resource))
        .exchange(Label::ServerMetadata, served(server))
        .with(|evidence| evidence.auth.discovery = Some(discovery))
}

fn missing(mode: Mode) -> Fixture {
    described(mode, Value::Null, Value::Null)
}

fn resource() -> Value {
    json!({"resource": "https://mcp.example/mcp", "authorization_servers": ["https://as.example"]})
}

/// Good server metadata, with these members changed.
fn issuer(changes: Value) -> Fixture {
    let server = json!({
        "issuer": "https://as.example", "token_endpoint": "https://as.example/token",
        "authorization_endpoint": "https://as.example/authorize",
        "code_challenge_methods_supported": ["S256"], "client_id_metadata_document_supported": true,
    });
    described(Mode::ClientCredentials, resource(), merged(server, changes))
}

fn challenged(fixture: Fixture, challenge: Challenge) -> Fixture {
    fixture.with(|evidence| {
        let http = Arc::make_mut(&mut evidence.exchanges[0]).http.as_mut().unwrap();
        http.response_headers.push(("www-authenticate".into(), "Bearer".into()));
        evidence.auth.challenge = challenge;
    })
}

#[test]
fn first_contact() {
    let id = "discovery.first_contact";
    for (status, verdict) in [
        (200, "pass"),
        (401, "pass"),
        (403, "major"),
        (302, "major"),
        (404, "skip"),
        (429, "undetermined"),
    ] {
        assert_eq!(contacted(status, Mode::None).verdict(id), verdict, "{status}");
    }
    assert_eq!(contacted(403, Mode::Headers).speaking("2025-11-25").verdict(id), "warn");
    assert_eq!(contacted(500, Mode::ClientCredentials).speaking("2025-11-25").verdict(id), "major");
}

#[test]
fn nothing_is_judged_over_stdio_or_on_an_open_server() {
    for check in super::CHECKS {
        assert_eq!(Fixture::stdio().verdict(check.id), "skip", "{}", check.id);
    }
    for check in &super::CHECKS[1..] {
        assert_eq!(contacted(200, Mode::None).verdict(check.id), "skip", "{}", check.id);
    }
}

#[test]
fn challenge() {
    let (id, scope_id) = ("discovery.challenge", "discovery.challenge.scope");
    let asking = |scope: &str| {
        let (schemes, scope) = (vec!["bearer".into()], Some(scope.into()));
        let challenge = Challenge { schemes, scope, ..Challenge::default() };
        challenged(contacted(401, Mode::None), challenge)
    };
    assert_eq!(asking("read").verdict(id), "pass");
    assert_eq!(asking("read").verdict(scope_id), "info");
    assert_eq!(asking("read offline_access").verdict(scope_id), "warn");
    assert_eq!(contacted(401, Mode::None).verdict(id), "major");
    assert_eq!(challenged(contacted(401, Mode::None), Challenge::default()).verdict(id), "major");
    assert_eq!(contacted(401, Mode::Bearer).speaking("2025-11-25").verdict(id), "warn");
    assert_eq!(issuer(json!({})).verdict(id), "warn");
}

#[test]
fn resource_metadata() {
    let id = "discovery.prm";
    assert_eq!(issuer(json!({})).verdict(id), "pass");
    assert_eq!(missing(Mode::ClientCredentials).verdict(id), "major");
    assert_eq!(missing(Mode::ClientCredentials).verdict("discovery.as"), "skip");
    assert_eq!(missing(Mode::ClientCredentials).speaking("2025-03-26").verdict(id), "warn");
    assert_eq!(missing(Mode::Bearer).speaking("2025-11-25").verdict(id), "warn");
    assert_eq!(missing(Mode::None).verdict(id), "warn");
    let throttled =
        missing(Mode::ClientCredentials).exchange(Label::ResourceMetadata, http(429, Value::Null));
    assert_eq!(throttled.verdict(id), "undetermined");
    for hidden in
        ["discovery.prm.resource", "discovery.as", "discovery.as.https", "discovery.as.pkce"]
    {
        assert_eq!(throttled.verdict(hidden), "undetermined", "{hidden}");
    }
    let nameless = json!({"resource": "https://mcp.example/mcp"});
    assert_eq!(described(Mode::AuthorizationCode, nameless, Value::Null).verdict(id), "major");
    let broken_hint = missing(Mode::None)
        .exchange(Label::ResourceMetadata, http(200, resource()))
        .with(|evidence| {
            evidence.auth.challenge.resource_metadata = Some("https://mcp.example/x".into());
            evidence.auth.discovery.as_mut().unwrap().resource_metadata = Some(RequestRef(4));
        });
    assert_eq!(broken_hint.verdict(id), "warn");
    let unsafe_hint = issuer(json!({})).with(|evidence| {
        evidence.auth.challenge.resource_metadata = Some("ftp://mcp.example/x".into());
        evidence.auth.discovery.as_mut().unwrap().advertised_refused = Some("no".into());
    });
    assert_eq!(unsafe_hint.verdict(id), "warn");
}

#[test]
fn metadata_about_another_resource_is_critical() {
    let id = "discovery.prm.resource";
    assert_eq!(issuer(json!({})).verdict(id), "pass");
    let other = json!({"resource": "https://other.example/mcp"});
    assert_eq!(described(Mode::None, other, Value::Null).verdict(id), "critical");
}

#[test]
fn server_metadata() {
    for (id, changes, verdict) in [
        ("as", json!({}), "pass"),
        ("as", json!({"issuer": "https://other.example"}), "major"),
        ("as", json!({"token_endpoint": 7}), "major"),
        ("as", json!({"token_endpoint": "/token"}), "major"),
        ("as.https", json!({}), "pass"),
        ("as.https", json!({"token_endpoint": "http://as.example/token"}), "major"),
        ("as.https", json!({"token_endpoint": "http://localhost/token"}), "major"),
        ("as.pkce", json!({}), "pass"),
        ("as.pkce", json!({"code_challenge_methods_supported": ["plain"]}), "major"),
        ("as.pkce", json!({"code_challenge_methods_supported": null}), "major"),
        ("as.pkce", json!({"grant_types_supported": ["client_credentials"]}), "skip"),
        ("as.pkce", json!({"issuer": "https://other.example"}), "skip"),
        ("as.grants", json!({}), "info"),
        ("as.grants", json!({"grant_types_supported": ["password"]}), "warn"),
        ("registration", json!({}), "pass"),
        ("registration", json!({"client_id_metadata_document_supported": false}), "warn"),
    ] {
        let run = issuer(changes.clone());
        assert_eq!(run.verdict(format!("discovery.{id}")), verdict, "{id} {changes}");
    }
    let near_miss = issuer(json!({"issuer": "https://as.example/"})).finding("discovery.as");
    assert!(near_miss.detail.contains("trailing slash"), "{}", near_miss.detail);
    let silent = described(Mode::None, resource(), Value::Null);
    assert_eq!(silent.verdict("discovery.as"), "major");
    let unreachable = silent.with(|evidence| Arc::make_mut(&mut evidence.exchanges[2]).http = None);
    assert_eq!(unreachable.verdict("discovery.as"), "warn");
}

#[test]
fn credentials_for_an_open_server_and_pinned_endpoints() {
    let id = "discovery.creds_unused";
    let header = |name: &str| {
        let given = CredentialSource { what: format!("header {name}"), from: "--header".into() };
        contacted(200, Mode::Headers).with(|evidence| evidence.plan.credentials.given.push(given))
    };
    assert_eq!(contacted(401, Mode::Bearer).verdict(id), "pass");
    assert_eq!(contacted(200, Mode::Bearer).verdict(id), "warn");
    assert_eq!(header("X-Api-Key").verdict(id), "warn");
    assert_eq!(header("X-Tenant").verdict(id), "info");
    let pinned = contacted(401, Mode::ClientCredentials)
        .with(|evidence| evidence.plan.credentials.pinned_endpoints = true);
    assert_eq!(pinned.verdict("discovery.override"), "info");
    assert_eq!(pinned.verdict("discovery.prm"), "skip");
}

#[test]
fn what_oauth_requires_and_a_sign_in_may_survive_only_warns() {
    let id = "discovery.challenge";
    let basic = Challenge { schemes: vec!["basic".into()], ..Challenge::default() };
    assert_eq!(challenged(issuer(json!({})), basic.clone()).verdict(id), "warn");
    assert_eq!(challenged(contacted(401, Mode::Basic), basic).verdict(id), "pass");
    let nowhere =
        json!({"grant_types_supported": ["authorization_code"], "authorization_endpoint": null});
    assert_eq!(issuer(nowhere).verdict("discovery.as"), "warn");
    let dropped =
        missing(Mode::ClientCredentials).exchange(Label::ResourceMetadata, failure("closed"));
    assert_eq!(dropped.verdict("discovery.prm"), "undetermined");
}
