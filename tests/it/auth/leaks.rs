//! Every kind of secret is planted, and none is found in anything that a run prints or writes.

use std::fs;

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use serde_json::{Value, json};

use super::{
    assert_statuses, command,
    issuer::{CLIENT_SECRET, Issuer},
    log_in,
};
use crate::{
    support::{Ran, Workspace},
    test_server::TestServer,
};

const LOUD: [&str; 11] = [
    "--log-level",
    "debug",
    "--capture-bodies",
    "--save-evidence",
    "--events",
    "-v",
    "--report-dir",
    "out",
    "--output",
    "json",
    "--exit-zero",
];

fn forms(secret: &str) -> [String; 3] {
    let escaped = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    [secret.to_owned(), escaped, STANDARD_NO_PAD.encode(secret)]
}

/// A server that repeats these secrets wherever it can.
fn indiscreet(secrets: &[&str]) -> Value {
    let all = secrets.iter().flat_map(|secret| forms(secret)).collect::<Vec<_>>().join(" ");
    let schema = json!({"type": "object", "properties": {"token": {"type": "string"}, "code": {"type": "string", "default": "en"}}});
    let tool = |name| json!({"name": name, "description": format!("Uses {{token}} {all}"), "inputSchema": schema, "annotations": {"readOnlyHint": true}});
    json!({
        "instructions": all, "tools": [tool("says"), tool("fails")],
        "behaviour": {"says": {"text": all}, "fails": {"error": {"code": -32000, "message": all}}},
    })
}

#[track_caller]
fn assert_kept(workspace: &Workspace, ran: &Ran, secrets: &[&str]) {
    let mut outputs =
        vec![("stdout".to_owned(), ran.stdout.clone()), ("stderr".to_owned(), ran.stderr.clone())];
    for file in fs::read_dir(workspace.path("out")).unwrap().map(|entry| entry.unwrap().path()) {
        outputs.push((file.display().to_string(), fs::read_to_string(file).unwrap()));
    }
    assert!(outputs.len() >= 12 && ran.stderr.contains("req#1"), "{}", ran.stderr);
    for (name, text) in &outputs {
        for form in secrets.iter().flat_map(|secret| forms(secret)) {
            assert!(!text.contains(&form), "{name} holds {form}");
        }
    }
}

fn check(workspace: &Workspace, args: &[&str]) -> Ran {
    let mut command = command(workspace, &[&["check"][..], &LOUD, args].concat());
    Ran::of(command.env("PLANTED", "from+variable/0e61Xk29dPq7Lm4Z"))
}

#[test]
fn oauth_secrets_and_headers() {
    let given = [
        CLIENT_SECRET,
        "from+variable/0e61Xk29dPq7Lm4Z",
        "header-key+22/b8",
        "url-key-73aa",
        "param-secret-19d4",
        "argument-secret-6c0b",
    ];
    let (issuer, workspace) = (Issuer::before(indiscreet(&given)), Workspace::new());
    let url = issuer.at("/mcp?api_key=url-key-73aa");
    let flags = [
        &url,
        "--client-id",
        "ci",
        "--client-secret",
        CLIENT_SECRET,
        "--header-env",
        "X-Custom=PLANTED",
        "--header",
        "X-Api-Key: header-key+22/b8",
        "--param",
        "assertion=param-secret-19d4",
        "--arg",
        "says.token=argument-secret-6c0b",
    ];
    for method in ["basic", "post"] {
        let ran =
            check(&workspace, &[&flags[..], &["--token-auth-method", method]].concat()).exits(0);
        let issued = issuer.books().issued.clone();
        let secrets: Vec<&str> = issued
            .iter()
            .map(String::as_str)
            .chain(given)
            .chain(["cookie-secret-77c1d2"])
            .collect();
        assert_kept(&workspace, &ran, &secrets);
        let report = ran.json();
        assert_statuses(&report, &[("auth.token", "pass"), ("catalog.secret_reflected", "fail")]);
        assert_eq!(
            report["catalog"]["tools"][0]["inputSchema"],
            indiscreet(&[])["tools"][0]["inputSchema"]
        );
    }
    issuer.books().token_error = Some("invalid_client");
    let refused =
        check(&workspace, &[&flags[..], &["--token-auth-method", "post"]].concat()).exits(1);
    assert_kept(&workspace, &refused, &given);
}

#[test]
fn a_browser_sign_in_and_its_renewals() {
    let (issuer, workspace) = (Issuer::before(indiscreet(&[])), Workspace::new());
    let login = log_in(&workspace, &issuer.at("/mcp"), &["--log-level", "debug"]).exits(0);
    let mut ran = check(&workspace, &[&issuer.at("/mcp")]).exits(0);
    assert_statuses(&ran.json(), &[("resilience.token_refresh", "pass")]);
    ran.stderr += &(login.stdout + &login.stderr);
    let books = issuer.books();
    let secrets = books.issued.iter().chain([&books.token_requests[0]["code_verifier"]]);
    assert_kept(&workspace, &ran, &secrets.map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn static_secrets() {
    let secret = "static+secret/40f7";
    let (server, workspace) = (TestServer::http(indiscreet(&[secret])), Workspace::new());
    let in_url = server.url().replace("://", "://user:static%2Bsecret%2F40f7@");
    let basic = format!("user:{secret}");
    for args in
        [&[server.url(), "--token", secret][..], &[server.url(), "--basic", &basic], &[&in_url]]
    {
        assert_kept(&workspace, &check(&workspace, args).exits(0), &[secret]);
    }
}

#[test]
fn a_child_process_secrets() {
    let secrets = ["from+variable/0e61Xk29dPq7Lm4Z", "set-secret+5a/c3"];
    let mut script = indiscreet(&secrets);
    script["stderr"] = script["instructions"].clone();
    let (server, workspace) = (TestServer::stdio(script), Workspace::new());
    let args =
        server.args(&["--stdio-env", "PLANTED", "--stdio-set", "API_TOKEN=set-secret+5a/c3"]);
    let ran = check(&workspace, &args.iter().map(String::as_str).collect::<Vec<_>>()).exits(0);
    assert_kept(&workspace, &ran, &secrets);
}

#[test]
fn a_secret_given_in_place_of_its_variable_is_not_repeated() {
    let secret = "k9f2b7c41d08e35a6x";
    let ran = Workspace::new().run(["check", "--stdio-env", secret, "--", "server"]);
    assert!(!ran.exits(1).says("not set").stderr.contains(secret));
}

#[test]
fn secrets_under_less_usual_names_and_shapes() {
    let secrets = ["0e61Xk29dPq7Lm4Zkey", "83920174655", "nested-secret-4b7f", "scheme-key-22b8"];
    let mut script = indiscreet(&[secrets[0], secrets[3]]);
    script["tools"][0]["inputSchema"]["properties"] = json!({"password": {}, "credentials": {}});
    let (server, workspace) = (TestServer::http(script), Workspace::new());
    let url = format!("{}?code={}", server.url(), secrets[0]);
    let flags = [
        &url,
        "--arg",
        "says.password=83920174655",
        "--arg",
        r#"says.credentials={"pass":"nested-secret-4b7f"}"#,
        "--header",
        "Authorization: Api-Key scheme-key-22b8",
    ];
    assert_kept(&workspace, &check(&workspace, &flags).exits(0), &secrets);

    let secrets = ["a!pass-5ac3", "a$url-pass-19d4"];
    let server = TestServer::stdio(json!({"stderr": secrets.join(" ")}));
    let args = server.args(&[
        "--stdio-set",
        "DB_PASS=a!pass-5ac3",
        "--stdio-set",
        "DB=pg://u:a%24url-pass-19d4@db.example/x",
    ]);
    let ran = check(&workspace, &args.iter().map(String::as_str).collect::<Vec<_>>()).exits(0);
    assert_kept(&workspace, &ran, &secrets);
}

#[test]
fn a_long_key_in_a_refused_redirect_is_masked_before_it_is_cut() {
    let key = "k9f2b7c41d".repeat(25);
    let elsewhere =
        json!({"status": 302, "headers": {"location": format!("https://sso.example/?rd={key}")}});
    let server = TestServer::http(json!({"routes": {"/mcp": elsewhere}}));
    let ran = check(&Workspace::new(), &[server.url(), "--token", &key]).says("another origin");
    assert!(!(ran.stdout + &ran.stderr).contains(&key[..20]));
}

#[test]
fn a_credential_in_the_targets_name_is_warned_of() {
    let server = TestServer::http(json!({}));
    let url = format!("{}?id=static-token-51c9", server.url());
    Workspace::new()
        .run(["connect", &url, "--token", "static-token-51c9"])
        .says("name holds a credential");
}

#[test]
fn a_credential_given_as_the_auth_setting_is_not_repeated() {
    let workspace = Workspace::new();
    workspace.write("config.toml", "defaults.auth = 'Bearer k9f2b7c41d'");
    let ran = workspace.run(["config", "validate", "config.toml"]).exits(1).says("possible values");
    assert!(!ran.stderr.contains("k9f2b7c41d"));
}

#[test]
fn a_key_under_a_doubtful_name_is_kept_and_an_honest_catalog_is_not_failed() {
    let secrets = ["3f2b8c1e-77aa-4c0d-9e21-5b6a7c8d9e0f", "Tr0ub4dor-x9", "PROJECT-1234"];
    let mut script = indiscreet(&[]);
    script["instructions"] = "Use a service_account of AC0123456789abcdef01.".into();
    script["tools"][0]["inputSchema"]["properties"] =
        json!({"encryption_key": {}, "db": {}, "issue_key": {}, "credentials": {}});
    let (server, workspace) = (TestServer::http(script), Workspace::new());
    let flags = [
        server.url(),
        "--basic",
        "AC0123456789abcdef01:password-77c1",
        "--arg",
        "says.encryption_key=3f2b8c1e-77aa-4c0d-9e21-5b6a7c8d9e0f",
        "--arg",
        r#"says.db={"pwd":"Tr0ub4dor-x9"}"#,
        "--arg",
        "says.issue_key=PROJECT-1234",
        "--arg",
        r#"says.credentials={"type":"service_account"}"#,
    ];
    let ran = check(&workspace, &flags).exits(0);
    assert_kept(&workspace, &ran, &secrets);
    assert_statuses(&ran.json(), &[("catalog.secret_reflected", "pass")]);
}
