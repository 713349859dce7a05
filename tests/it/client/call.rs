use serde_json::json;

use crate::{
    support::{Ran, Workspace},
    test_server::{TestServer, tool},
};

#[test]
fn a_result_is_0_a_refusal_is_2_and_no_answer_is_1() {
    let tools = ["fine", "sorry", "refused", "stuck"].map(tool);
    let server = TestServer::stdio(json!({"tools": tools, "behaviour": {
        "fine": {"text": "hello\u{1b}[2J"}, "sorry": {"toolError": "no such bird"},
        "refused": {"error": {"code": -32602, "message": "bad"}}, "stuck": {"hang": true},
    }}));
    let call = |args: &[&str]| Workspace::new().run(server.args(&[&["call"], args].concat()));
    assert_eq!(call(&["fine"]).exits(0).says("answered in").stdout, "hello<U+001B>[2J\n");
    assert!(call(&["fine", "--output", "json"]).exits(0).json()["duration_ms"].is_number());
    call(&["sorry"]).exits(2).says("no such bird");
    call(&["refused"]).exits(2).says("-32602");
    call(&["stuck", "--timeout", "2s"]).exits(1).says("no answer within 2s");
    call(&["fnie"]).exits(1).says("did you mean \"fine\"?");
}

#[test]
fn a_secret_argument_is_not_printed_when_the_tool_echoes_it() {
    let server = TestServer::stdio(json!({"tools": [tool("echo")]}));
    let ran = Workspace::new()
        .run(server.args(&["call", "echo", "--arg", "password=planted-9f2c"]))
        .exits(0);
    assert!(ran.stdout.contains("REDACTED") && !ran.stdout.contains("planted"), "{}", ran.stdout);
    assert_eq!(server.calls("echo")[0]["arguments"]["password"], "planted-9f2c");
}

#[test]
fn a_stateless_call_mirrors_marked_arguments_into_headers() {
    let mut routed = tool("routed");
    routed["inputSchema"]["properties"] =
        json!({"zone": {"type": "string", "x-mcp-header": "Zone"}, "n": {"type": "integer"}});
    let server = TestServer::http(json!({"tools": [routed]}));
    Workspace::new()
        .run(["call", server.url(), "routed", "--json", r#"{"zone": "eu"}"#, "--arg", "n=3"])
        .exits(0);
    let sent = server.requests().pop().unwrap();
    assert_eq!(sent["body"]["params"]["arguments"], json!({"zone": "eu", "n": 3}));
    assert_eq!(
        ["mcp-method", "mcp-name", "mcp-param-zone"].map(|name| &sent["headers"][name]),
        ["tools/call", "routed", "eu"]
    );
}

#[test]
fn a_servers_own_request_is_answered() {
    let script = json!({"eras": ["handshake"], "eventStream": true, "behaviour": {"echo": {"ask": {"method": "ping"}}}});
    for server in [
        TestServer::stdio(script.clone()),
        TestServer::http(script.clone()),
        TestServer::http_sse(script),
    ] {
        let target = server.args(&[]);
        let (before, after) =
            if target.len() == 1 { (&target[..], &[][..]) } else { (&[][..], &target[..]) };
        Workspace::new()
            .run(
                [
                    &["call".to_owned()],
                    before,
                    &["echo", "--arg", "text=a"].map(String::from),
                    after,
                ]
                .concat(),
            )
            .exits(0);
        assert!(server.requests().iter().any(|request| request["body"]["result"] == json!({})));
    }
}

#[test]
fn a_child_gets_only_the_variables_that_it_is_given() {
    let server = TestServer::stdio(
        json!({"tools": [tool("peek")], "behaviour": {"peek": {"env": "FLAVOUR"}}}),
    );
    let workspace = Workspace::new();
    let peek = |flags: &[&str]| {
        Ran::of(
            workspace
                .command(server.args(&[&["call", "peek"], flags].concat()))
                .env("FLAVOUR", "lemon"),
        )
        .stdout
    };
    assert!(!peek(&[]).contains("lemon"));
    assert_eq!(peek(&["--stdio-env", "FLAVOUR"]), "lemon\n");
    assert_eq!(peek(&["--stdio-set", "FLAVOUR=a=b"]), "a=b\n");
}

/// A plain HTTP proxy is sent whole URLs, which the server answers as its own.
#[test]
fn plain_http_goes_through_the_proxy_unless_it_is_exempt() {
    let proxy = TestServer::http(json!({"faults": ["accepts_any_origin"]}));
    let unreachable = format!("http://127.0.0.1:{}/mcp", crate::test_server::closed_port());
    let workspace = Workspace::new();
    let mut call = workspace.command(["call", &unreachable, "echo", "--arg", "text=hello"]);
    Ran::of(call.env("HTTP_PROXY", proxy.url().trim_end_matches("/mcp"))).exits(0).says("hello");
    Ran::of(call.env("NO_PROXY", "127.0.0.1")).exits(1).says("TCP");
}
