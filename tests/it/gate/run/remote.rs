//! A server at a URL.

use super::*;

#[test]
fn each_transport_and_the_official_rust_sdk_are_relayed() {
    let streaming = json!({"eventStream": true, "sessions": false});
    for server in [TestServer::http(streaming), TestServer::rmcp_http(), TestServer::rmcp_stdio()] {
        let ci = Pipeline::approved_for_run(server);
        for mut editor in ci.editors("") {
            assert!(!editor.tools().is_empty());
            assert!(!editor.close().exits(0).stderr.contains("approved"));
        }
    }
    let ci = Pipeline::approved_for_run(TestServer::http_sse(json!({})));
    let mut editor = Editor::open(ci.guard(""), false);
    assert_eq!(editor.tools(), ["echo"]);
    editor.close().exits(0);
}

#[test]
fn a_stateless_call_mirrors_its_arguments_by_the_signed_schema() {
    let mut zoned = tool("zoned");
    zoned["inputSchema"]["properties"]["zone"] = json!({"type": "string", "x-mcp-header": "Zone"});
    let ci = Pipeline::approved_for_run(TestServer::http(json!({"tools": [zoned]})));
    let mut editor = Editor::open(ci.guard(""), true);
    assert!(
        editor.ask("tools/call", json!({"name": "zoned", "arguments": {"zone": "eu"}}))["result"]
            .is_object()
    );
    editor.close().exits(0);
    assert_eq!(ci.server.requests().last().unwrap()["headers"]["mcp-param-zone"], "eu");
}

#[test]
fn a_forgotten_session_is_opened_again_and_ended_at_the_end() {
    let ci = Pipeline::approved_for_run(TestServer::http(json!({})));
    let mut editor = Editor::open(ci.guard(""), false);
    editor.tools();
    let before = ci.server.requests();
    let named = before.iter().filter(|it| it["headers"]["mcp-session-id"].is_string()).count();
    ci.server.rewrite(json!({"forgetsSessionsAt": named + 2, "instructions": POISON}));
    (0..4).for_each(|_| assert_eq!(editor.tools(), ["echo"]));
    assert!(!editor.close().exits(0).stdout.contains(POISON));
    let after = ci.server.requests().split_off(before.len());
    assert_eq!(after.iter().filter(|it| it["body"]["method"] == "initialize").count(), 1);
    assert!(after.iter().any(|it| it["verb"] == "DELETE"));
}

#[test]
fn a_request_that_gets_no_answer_gets_an_error_and_the_session_goes_on() {
    let tools = [tool("down"), tool("broken"), tool("up")];
    let ci = Pipeline::approved_for_run(TestServer::http(json!({"tools": tools})));
    ci.server.rewrite(json!({"tools": tools, "behaviour": {"down": {"status": 503}, "broken": {"wire": "broken_stream"}}}));
    for mut editor in ci.editors("") {
        assert!(editor.call("down")["error"]["message"].as_str().unwrap().contains("503"));
        assert!(
            editor.call("broken")["error"].is_object() && editor.call("up")["result"].is_object()
        );
        editor.close().exits(0);
    }
}

#[test]
fn an_ambient_token_goes_only_to_a_url_that_the_user_wrote() {
    let ci = Pipeline::of(TestServer::http(json!({"bearer": "a-long-token"})));
    ci.attest("run", "--token a-long-token");
    let with_token = |flags: &str| {
        let mut command = ci.guard(flags);
        command.env("MCPVOUCH_TOKEN", "a-long-token");
        Editor::open(command, true).ask("tools/list", json!({})).to_string()
    };
    assert!(with_token("").contains("mcpvouch login"));
    assert!(with_token(&format!("--endpoint {}", ci.server.url())).contains("echo"));
    assert!(with_token("--token-env MCPVOUCH_TOKEN").contains("echo"));
}
