//! Client credentials.

use mcpvouch::client::{Client, Credentials, OAuth, Server};
use serde_json::json;

use super::{
    assert_statuses,
    issuer::{CLIENT_SECRET, Issuer},
    run, sign_in,
};
use crate::{
    support::{Ran, Workspace, finding, with_status},
    test_server::{TestServer, example},
};

const CLIENT: [&str; 4] = ["--client-id", "ci", "--client-secret", CLIENT_SECRET];

fn as_machine(issuer: &Issuer, flags: &[&str]) -> Ran {
    sign_in(&Workspace::new(), &issuer.at("/mcp"), &[&CLIENT, flags].concat())
}

#[test]
fn a_full_check_signs_in_and_says_where_each_credential_came_from() {
    let (issuer, workspace) = (Issuer::before(json!({})), Workspace::new());
    let args = [
        "check",
        &issuer.at("/mcp"),
        "--output",
        "json",
        "--client-id",
        "ci",
        "--param",
        "audience=api",
    ];
    let report = Ran::of(
        workspace.command(args).env("MCPVOUCH_CLIENT_SECRET", format!("{CLIENT_SECRET}\r\n")),
    )
    .exits(0)
    .json();
    let passed = with_status(&report, "pass");
    for id in [
        "discovery.prm.resource",
        "discovery.as.pkce",
        "auth.token",
        "auth.rejects_garbage",
        "execution.tools",
    ] {
        assert!(passed.contains(&id), "{}", finding(&report, id));
    }
    assert_eq!(report["plan"]["credentials"]["mode"], "client-credentials");
    assert!(
        finding(&report, "auth.mode")["detail"]
            .as_str()
            .unwrap()
            .contains("client secret from $MCPVOUCH_CLIENT_SECRET")
    );
    let books = issuer.books();
    let [asked] = &books.token_requests[..] else { panic!("{:?}", books.token_requests) };
    assert_eq!(
        [&asked["resource"], &asked["scope"], &asked["audience"]],
        [&issuer.at("/mcp"), "read", "api"]
    );
}

#[test]
fn the_secret_goes_where_the_metadata_or_the_flag_says() {
    let issuer = Issuer::before(json!({}));
    let carriers = |flags: &[&str]| {
        as_machine(&issuer, flags);
        let asked = issuer.books().token_requests.pop().unwrap();
        ["authorization", "client_secret", "client_id"].map(|name| asked.contains_key(name))
    };
    assert_eq!(carriers(&[]), [true, false, false]);
    assert_eq!(carriers(&["--token-auth-method", "none"]), [false, false, true]);
    issuer.books().server_metadata =
        json!({"token_endpoint_auth_methods_supported": ["client_secret_post"]});
    assert_eq!(carriers(&[]), [false, true, true]);
}

#[test]
fn a_named_token_endpoint_stands_in_for_discovery() {
    let issuer = Issuer::before(json!({}));
    issuer.books().resource_metadata = json!({"resource": null});
    // The origin's own metadata still serves, as it did under 2025-03-26.
    assert_statuses(
        &as_machine(&issuer, &[]).exits(2).json(),
        &[("discovery.prm", "fail"), ("auth.token", "pass")],
    );
    issuer.books().server_metadata = json!({"issuer": null});
    as_machine(&issuer, &[]).exits(1).says("--token-url");
    let report =
        as_machine(&issuer, &["--token-url", &issuer.at("/token"), "--resource", "urn:api"])
            .exits(0)
            .json();
    assert_statuses(&report, &[("discovery.override", "info"), ("auth.token", "pass")]);
    assert_eq!(issuer.books().token_requests[1]["resource"], "urn:api");
}

#[test]
fn the_secret_is_not_sent_for_another_resource_or_to_another_issuer() {
    let issuer = Issuer::before(json!({}));
    as_machine(&issuer, &["--issuer", &issuer.at("/other")])
        .exits(1)
        .says("the server names the authorization server");
    issuer.books().server_metadata = json!({"issuer": issuer.at("/")});
    as_machine(&issuer, &[]).exits(1).says("trailing slash");
    issuer.books().server_metadata = json!({});
    issuer.books().resource_metadata = json!({"resource": issuer.at("/other")});
    let report = as_machine(&issuer, &[]).exits(1).says("--allow-resource-mismatch").json();
    assert_eq!(finding(&report, "discovery.prm.resource")["severity"], "critical");
    assert!(issuer.books().token_requests.is_empty());
    assert_statuses(
        &as_machine(&issuer, &["--allow-resource-mismatch"]).exits(2).json(),
        &[("auth.token", "pass")],
    );
}

#[test]
fn the_secret_does_not_follow_a_redirect() {
    let issuer = Issuer::before(json!({}));
    let moved = TestServer::http(
        json!({"routes": {"/token": {"status": 307, "headers": {"location": issuer.at("/token")}}}}),
    );
    let token_url = url::Url::parse(moved.url()).unwrap().join("/token").unwrap();
    as_machine(&issuer, &["--token-url", token_url.as_str()]).exits(1).says("another origin");
    assert!(issuer.books().token_requests.is_empty());
}

#[test]
fn metadata_may_be_behind_a_redirect_to_another_origin() {
    let issuer = Issuer::before(json!({}));
    let path = "/.well-known/oauth-protected-resource/mcp";
    let server = TestServer::http(json!({
        "bearer": "unknown", "challenge": format!("Bearer resource_metadata=\"{{origin}}{path}\""),
        "routes": {path: {"status": 302, "headers": {"location": issuer.at(path)}}},
    }));
    issuer.books().resource_metadata = json!({"resource": server.url()});
    let report = sign_in(&Workspace::new(), server.url(), &[]).exits(1).json();
    assert_statuses(&report, &[("discovery.prm", "pass"), ("discovery.as", "pass")]);
}

#[test]
fn metadata_that_is_too_deep_too_large_or_not_json_is_no_metadata() {
    let path = "/.well-known/oauth-protected-resource";
    let huge = json!({"resource": "x".repeat(2 << 20)}).to_string();
    for body in ["[".repeat(100_000), huge, "<html>".to_owned()] {
        let server = TestServer::http(
            json!({"bearer": "unknown", "routes": {path: {"status": 200, "body": body}}}),
        );
        let report = sign_in(&Workspace::new(), server.url(), &CLIENT)
            .exits(1)
            .says("publishes no OAuth metadata")
            .json();
        assert_statuses(&report, &[("discovery.prm", "fail")]);
    }
}

#[test]
fn each_refusal_says_what_to_do_next() {
    let (issuer, workspace) = (Issuer::before(json!({})), Workspace::new());
    let url = issuer.at("/mcp");
    let report = sign_in(&workspace, &url, &[]).exits(1).says("mcpvouch login").json();
    assert_eq!(
        (&report["verdict"], &report["blocked"]["layer"]),
        (&json!("incomplete"), &json!("authentication"))
    );
    assert_statuses(&report, &[("discovery.as", "pass"), ("auth.token", "skip")]);
    sign_in(&workspace, &url, &["--auth", "authorization-code"])
        .exits(1)
        .says("no sign-in is stored");
    run(&workspace, &["call", &url, "echo", "--client-id", "ci", "--client-secret", "wrong"])
        .exits(1)
        .says("--token-auth-method");
    issuer.books().token_error = Some("invalid_target");
    assert_statuses(
        &as_machine(&issuer, &[]).exits(1).says("with --resource").json(),
        &[("auth.token", "fail")],
    );
    issuer.books().token_error = None;
    issuer.books().refuses_every_token = true;
    as_machine(&issuer, &[]).exits(1).says("a token was issued, and the server refused it");
    assert!(issuer.books().issued.len() <= 4);
}

#[test]
fn the_library_signs_in_lists_calls_and_recovers() {
    let issuer = Issuer::before(json!({}));
    issuer.books().call_scope = Some("write");
    let connect = |oauth| {
        Client::connect(
            Server::http(&issuer.at("/mcp")).unwrap().credentials(Credentials::oauth(oauth)),
        )
    };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let client = connect(OAuth::client_credentials("ci", CLIENT_SECRET)).await.unwrap();
        assert_eq!(client.catalog().await.unwrap().tools().next().unwrap().name(), "echo");
        let echo = || client.call_tool("echo", json!({"text": "hello"}));
        assert!(echo().await.unwrap().to_string().contains("hello"));
        issuer.books().live.clear();
        let (one, other) = tokio::join!(echo(), echo());
        assert!(one.is_ok() && other.is_ok());
        let scopes: Vec<String> =
            issuer.books().token_requests.iter().map(|asked| asked["scope"].clone()).collect();
        assert_eq!(scopes, ["read", "read write", "read write"]);

        let capped =
            connect(OAuth::client_credentials("ci", CLIENT_SECRET).scope("read")).await.unwrap();
        let refused = capped.call_tool("echo", json!({"text": "hello"})).await.unwrap_err();
        assert!(refused.to_string().contains("lacks the scope \"write\""), "{refused}");
    });
}

#[test]
fn the_examples_sign_in_and_reach_a_server() {
    let program = |name: &str, url: &str| {
        let mut command = std::process::Command::new(example(name));
        command.arg(url).env("NO_PROXY", "*");
        command
    };
    let issuer = Issuer::before(json!({}));
    let mut machine = program("client_credentials", &issuer.at("/mcp"));
    machine.args(["echo", r#"{"text": "hello"}"#]);
    machine.env("CLIENT_ID", "ci").env("CLIENT_SECRET", CLIENT_SECRET);
    Ran::of(&mut machine).exits(0).says("echo is read-only").says("hello");

    let server = TestServer::http(json!({"faults": ["accepts_any_origin"]}));
    let mut check = program("read_only_check", server.url());
    Ran::of(check.env_remove("TOKEN")).exits(2).says("fail protocol.origin");
}

#[test]
fn auth_none_keeps_back_a_password_in_the_url() {
    let server = TestServer::http(json!({}));
    let url = server.url().replace("://", "://ci:a-password-7@");
    let sends_it = |flags: &[&str]| {
        let before = server.requests().len();
        Workspace::new().run([&["tools", &url], flags].concat()).exits(0);
        server.requests()[before..].iter().any(|sent| !sent["headers"]["authorization"].is_null())
    };
    assert!(!sends_it(&["--auth", "none"]));
    assert!(sends_it(&[]));
}
