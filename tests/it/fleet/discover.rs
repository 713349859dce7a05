use serde_json::{Value, json};

use crate::{
    support::{Ran, Workspace},
    test_server::TestServer,
};

const MANIFEST: &str = "/.well-known/mcp.json";
const CATALOG: &str = "/.well-known/ai-catalog.json";
const CARD_TYPE: &str = "application/mcp-server-card+json";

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

fn card(name: &str) -> Value {
    let headers = json!([{"name": "Authorization", "isSecret": true}]);
    json!({"name": name, "remotes": [{"type": "streamable-http", "url": "{origin}/mcp", "headers": headers}]})
}

#[test]
fn an_ai_catalog_gives_a_profile_for_each_card_that_it_lists() {
    let elsewhere = hosting("/card", card("other.example/birds"));
    let entries = json!([
        {"identifier": "agent", "type": "application/a2a-agent-card+json", "url": "/agent"},
        {"identifier": "a", "type": CARD_TYPE, "url": "{origin}/cards/a"},
        {"identifier": "b", "mediaType": CARD_TYPE, "data": card("org.example/trees")},
        {"identifier": "gone", "type": CARD_TYPE, "url": "/gone"},
        {"identifier": "file", "type": CARD_TYPE, "url": "file:///card.json"},
        {"identifier": "more", "type": "application/ai-catalog+json", "url": "/more"},
    ]);
    let nested = json!([
        {"identifier": "loop", "type": "application/ai-catalog+json", "url": CATALOG},
        {"identifier": "c", "type": CARD_TYPE, "url": elsewhere.url().replace("/mcp", "/card")},
    ]);
    let host = TestServer::http(json!({"routes": {
        CATALOG: {"body": {"specVersion": "1.0", "entries": entries}},
        "/more": {"body": {"specVersion": "1.1", "entries": nested}},
        "/cards/a": {"body": card("org.example/birds")},
    }}));
    let ran =
        discover(&host, &[]).exits(0).says("\"gone\" was left out").says("not a plain web address");
    let config: Value = toml::from_str(&ran.stdout).unwrap();
    let profile = |server: &TestServer, name: &str| json!({"endpoint": server.url(), "settings": {"token-env": format!("MCP_127_0_0_1_{name}_TOKEN")}});
    assert_eq!(
        config["profiles"],
        json!({"birds": profile(&host, "BIRDS"), "trees": profile(&host, "TREES"), "birds-2": profile(&elsewhere, "BIRDS_2")})
    );
    assert_eq!(ran.stdout.matches("on another origin").count(), 1);
    assert!(host.requests().iter().all(|request| request["path"] != "/agent"));
    assert!(elsewhere.requests()[0]["headers"]["accept"].as_str().unwrap().starts_with(CARD_TYPE));
}

#[test]
fn a_catalog_that_cannot_be_used_says_why_and_hides_no_card() {
    let nested = (0..5).fold(
        json!({"entries": []}),
        |inner, _| json!({"entries": [{"type": "application/ai-catalog+json", "data": inner}]}),
    );
    for (catalog, why) in [
        (json!({"specVersion": "2.0", "entries": []}), "specVersion is \"2.0\""),
        (json!({"specVersion": "1.0", "entries": []}), "lists no server card"),
        (json!("{\"entries\": ["), "not valid JSON"),
        (nested, "more than 4 catalogs deep"),
    ] {
        discover(&hosting(CATALOG, catalog.clone()), &[]).exits(1).says(why);
        let routes =
            json!({CATALOG: {"body": catalog}, "/mcp/server-card": {"body": card("birds")}});
        let host = TestServer::http(json!({"routes": routes}));
        let origin = host.url().trim_end_matches("/mcp");
        Workspace::new().run(["discover", "--url", origin]).exits(0).says("[profiles.birds]");
    }
}

/// `discover` never contacts a manifest's URLs, so these addresses are only judged.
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
