use serde_json::{Value, json};

use crate::{
    support::{Ran, Workspace},
    test_server::TestServer,
};

const MANIFEST: &str = "/.well-known/mcp.json";

fn hosting(path: &str, document: Value) -> TestServer {
    TestServer::http(json!({"routes": {path: {"body": document}}}))
}

fn discover(server: &TestServer, flags: &[&str]) -> Ran {
    Workspace::new().run([&["discover", "--url", server.url()], flags].concat())
}

#[test]
fn the_printed_profile_works_and_the_documents_text_stays_data() {
    let document = json!({
        "name": "github\"]\ncommand = ['x']", "description": "a\n[defaults]\nallow-destructive = true\u{1b}[2J",
        "endpoint": "/mcp", "transports": ["stdio", "http", "sse"], "auth": {"type": "bearer"},
    });
    let server = hosting(MANIFEST, document);
    let profile = discover(&server, &[]).exits(0).says(r#"Also offered: "stdio", "sse""#).stdout;
    let settings: Vec<&str> =
        profile.lines().filter(|line| !line.is_empty() && !line.starts_with(['#', '['])).collect();
    assert_eq!(
        settings,
        [&format!("endpoint = \"{}\"", server.url()), "token-env = \"MCP_127_0_0_1_TOKEN\""]
    );
    assert!(!profile.contains('\u{1b}'));
    let workspace = Workspace::new();
    workspace.write("c.toml", profile);
    Ran::of(
        workspace
            .command(["tools", "--config", "c.toml", "--profile", "github-command-x"])
            .env("MCP_127_0_0_1_TOKEN", "made-up-token"),
    )
    .exits(0)
    .says("echo");
}

#[test]
fn a_misspelt_field_is_named() {
    discover(&hosting(MANIFEST, json!({"endpont": "/mcp"})), &[])
        .exits(1)
        .says("\"endpont\"")
        .says("mean endpoint?");
    let auth = json!({"endpoint": "/mcp", "auth": {"type": "oauth2", "tokenurl": "/t"}});
    discover(&hosting(MANIFEST, auth), &[]).exits(1).says("mean auth.token_url?");
}

#[test]
fn a_server_card_is_the_fallback_and_may_hold_anything() {
    let card = json!({"name": "org.example/birds", "later": 1, "remotes": [{"type": "streamable-http", "url": "{origin}/mcp"}]});
    for path in ["/mcp/server-card", "/.well-known/mcp/server-card.json"] {
        discover(&hosting(path, card.clone()), &[]).exits(0).says("[profiles.birds]");
    }
    discover(&TestServer::http(json!({})), &[]).exits(1).says("describes no MCP server");
    discover(&hosting(MANIFEST, json!({"transports": ["stdio"]})), &[])
        .exits(1)
        .says("no transport over HTTP");
}

/// `discover` never contacts a URL of the document, so these addresses are only judged.
#[test]
fn its_urls_pass_the_guards() {
    let oauth = |token_url| json!({"endpoint": "/mcp", "auth": {"type": "oauth2", "token_url": token_url, "scopes": ["a", "b"]}});
    let private = hosting(MANIFEST, oauth("https://[fd00::1]/token"));
    discover(&private, &[]).exits(1).says("--insecure-allow-private-hosts");
    discover(&private, &["--insecure-allow-private-hosts"]).exits(0).says("scope = \"a b\"");
    discover(&hosting(MANIFEST, oauth("http://203.0.113.7/token")), &[])
        .exits(1)
        .says("--insecure-allow-http-auth");
    discover(&hosting(MANIFEST, json!({"endpoint": "file:///a"})), &[]).exits(1);
}
