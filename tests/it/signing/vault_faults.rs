//! Keys in an imitation of Vault, which shows what it was sent and fails on request.

use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use serde_json::{Value, json};

use super::{attested, run};
#[cfg(unix)]
use crate::test_server::TestServer;
use crate::{
    support::{Loopback, Ran, Workspace},
    test_server::closed_port,
};

const TOKEN: &str = "hvs.not-to-be-shown";
const SIGN: &str = "sign statement.json --key hashivault://ci --bundle out.json";

/// Every key is an Ed25519 key, which is rotated each time that it is read.
struct Imitation {
    server: Loopback,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    versions: Vec<Ed25519KeyPair>,
    requests: Vec<(String, HeaderMap)>,
    /// The answer to a path that holds this text.
    fault: Option<(&'static str, u16, String)>,
    location: String,
}

impl State {
    fn answer(&mut self, path: &str, headers: HeaderMap, body: &str) -> Response {
        self.requests.push((path.to_owned(), headers));
        if let Some((_, status, body)) = self.fault.clone().filter(|it| path.contains(it.0)) {
            let headers = [("retry-after", "0"), ("location", &self.location)];
            return (StatusCode::from_u16(status).unwrap(), headers, body).into_response();
        }
        let data = if let Ok(request) = serde_json::from_str::<Value>(body) {
            let version = request["key_version"].as_u64().unwrap_or(self.versions.len() as u64);
            let message = BASE64.decode(request["input"].as_str().unwrap()).unwrap();
            let signature = self.versions[version as usize - 1].sign(&message);
            json!({"signature": format!("vault:v{version}:{}", BASE64.encode(signature))})
        } else {
            let version = self.versions.len();
            let public = BASE64.encode(self.versions[version - 1].public_key());
            self.versions.push(Ed25519KeyPair::generate().unwrap());
            let keys = json!({version.to_string(): {"public_key": public}});
            json!({"type": "ed25519", "latest_version": version, "keys": keys})
        };
        json!({"data": data}).to_string().into_response()
    }
}

impl Imitation {
    fn start() -> Self {
        let versions = vec![Ed25519KeyPair::generate().unwrap()];
        let state = Arc::new(Mutex::new(State { versions, ..State::default() }));
        let shared = Arc::clone(&state);
        let routes = Router::new().fallback(move |uri: Uri, headers: HeaderMap, body: String| {
            std::future::ready(shared.lock().unwrap().answer(uri.path(), headers, &body))
        });
        Self { server: Loopback::bind().serve(routes), state }
    }

    fn fail(&self, part_of_path: &'static str, status: u16, body: impl ToString) {
        self.state.lock().unwrap().fault = Some((part_of_path, status, body.to_string()));
    }

    fn take_requests(&self) -> Vec<(String, HeaderMap)> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    /// Writes `ci.pub`, and undoes the rotation.
    fn export(&self, workspace: &Workspace) {
        self.run(workspace, "keygen --from hashivault://ci --out ci").exits(0);
        self.state.lock().unwrap().versions.pop();
    }

    fn run(&self, workspace: &Workspace, line: &str) -> Ran {
        with(workspace, line, &[("VAULT_ADDR", &self.server.origin), ("VAULT_TOKEN", TOKEN)])
    }
}

/// No run may show the token.
fn with(workspace: &Workspace, line: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = workspace.command(line.split_whitespace());
    let ran = Ran::of(command.env("MCPVOUCH_LOG_LEVEL", "debug").envs(variables.iter().copied()));
    assert!(!ran.stdout.contains(TOKEN) && !ran.stderr.contains(TOKEN), "{ran:?}");
    ran
}

#[test]
fn the_version_that_was_read_signs_though_the_key_is_rotated() {
    let (vault, workspace) = (Imitation::start(), attested());
    vault.export(&workspace);
    assert!(!workspace.path("ci.key").exists());
    vault.run(&workspace, SIGN).exits(0);
    run(&workspace, "verify out.json --key ci.pub").exits(0);

    let first = workspace.read("ci.pub");
    vault.run(&workspace, "keygen --from hashivault://ci --out ci").exits(1).says("already exists");
    let printed = vault.run(&workspace, "keygen --from hashivault://ci --out -").exits(0).stdout;
    assert!(printed.starts_with("-----BEGIN PUBLIC KEY-----\n") && printed != first);
    assert_eq!(workspace.read("ci.pub"), first);
}

#[test]
fn verifying_asks_no_vault() {
    let (vault, workspace) = (Imitation::start(), attested());
    vault.run(&workspace, SIGN).exits(0);
    vault.take_requests();
    for line in ["verify out.json", "verify-artifact server.tar --bundle out.json", "run out.json"]
    {
        let refused = vault.run(&workspace, &format!("{line} --key hashivault://ci")).exits(1);
        refused.says("keygen --from hashivault://ci");
    }
    assert!(vault.take_requests().is_empty());
}

#[test]
fn each_failure_is_named_and_nothing_is_written() {
    let (vault, workspace) = (Imitation::start(), attested());
    let errors = |text: &str| json!({"errors": [text]}).to_string();
    let forged = json!({"data": {"signature": format!("vault:v1:{}", BASE64.encode([7; 64]))}});
    for (path, status, body, cause, requests) in [
        ("/keys/", 503, errors("Vault is sealed"), "it is sealed", 1),
        ("/sign/", 503, errors("Vault is sealed"), "it is sealed", 2),
        ("/keys/", 403, errors(&format!("bad {TOKEN}")), "refused the token from VAULT_TOKEN", 1),
        ("/keys/", 404, r#"{"errors":[]}"#.to_owned(), "it has no such key", 1),
        ("/sign/", 429, errors("quota"), "4 attempts: Vault answered 429 Too Many Requests", 5),
        ("/keys/", 400, format!("<p>\x1b[2J{TOKEN}"), "<p><U+001B>[2J", 1),
        ("/keys/", 200, "<html>".to_owned(), "describes no transit key", 1),
        ("/keys/", 200, " ".repeat(2 << 20), "larger than 1 MiB", 1),
        ("/sign/", 200, "[]".to_owned(), "has no signature", 2),
        ("/sign/", 200, forged.to_string(), "does not verify", 2),
    ] {
        vault.fail(path, status, body);
        vault.run(&workspace, SIGN).exits(1).says(cause);
        assert_eq!(vault.take_requests().len(), requests, "{cause}");
    }
    let gone = format!("http://127.0.0.1:{}", closed_port());
    with(&workspace, SIGN, &[("VAULT_ADDR", &gone), ("VAULT_TOKEN", TOKEN)])
        .exits(1)
        .says("cannot be reached");
    assert!(!workspace.path("out.json").exists());
}

#[test]
fn a_token_goes_only_to_its_own_vault() {
    let (vault, other, workspace) = (Imitation::start(), Imitation::start(), attested());
    let (address, elsewhere) = (&*vault.server.origin, &*other.server.origin);
    let both = [("VAULT_ADDR", elsewhere), ("BAO_ADDR", address), ("BAO_TOKEN", TOKEN)];
    with(&workspace, SIGN, &both).exits(1).says("there is no token; set VAULT_TOKEN");
    with(&workspace, &SIGN.replace("hashivault", "openbao"), &both).exits(0);
    let proxied = [("VAULT_ADDR", address), ("VAULT_TOKEN", TOKEN), ("ALL_PROXY", elsewhere)];
    with(&workspace, SIGN, &proxied).exits(0);
    // Were it sent, it would arrive at the proxy.
    let plain = [("VAULT_ADDR", "http://vault.example"), proxied[1], proxied[2]];
    with(&workspace, SIGN, &plain).exits(1).says("VAULT_ADDR must be an https:// URL");

    vault.state.lock().unwrap().location = format!("{elsewhere}/v1/transit/keys/ci");
    vault.fail("/", 307, "");
    vault.run(&workspace, SIGN).exits(1).says("follows no redirect").says(elsewhere);
    assert!(other.take_requests().is_empty());
}

#[test]
fn the_settings_are_those_of_vaults_own_client() {
    let (vault, workspace) = (Imitation::start(), attested());
    with(&workspace, SIGN, &[]).exits(1).says("set VAULT_ADDR");
    let address = format!("{}/behind/", vault.server.origin);
    let variables = [
        ("BAO_ADDR", &*address),
        ("VAULT_TOKEN", ""),
        ("VAULT_NAMESPACE", "team/a"),
        ("TRANSIT_SECRET_ENGINE_PATH", "/ci/transit/"),
    ];
    workspace.write(".vault-token", format!("\u{feff}{TOKEN}\r\n\r\n"));
    with(&workspace, SIGN, &variables).exits(0);
    let requests = vault.take_requests();
    let paths: Vec<&str> = requests.iter().map(|(path, _)| path.as_str()).collect();
    assert_eq!(paths, ["/behind/v1/ci/transit/keys/ci", "/behind/v1/ci/transit/sign/ci"]);
    for (_, headers) in &requests {
        assert_eq!([&headers["x-vault-token"], &headers["x-vault-namespace"]], [TOKEN, "team/a"]);
    }

    workspace.write(".vault-token", format!("token:\n{TOKEN}"));
    with(&workspace, SIGN, &variables).exits(1).says(".vault-token must hold one word");
    let authority = [variables[0], ("BAO_TOKEN", TOKEN), ("BAO_CACERT", "statement.json")];
    with(&workspace, SIGN, &authority).exits(1).says("cannot use BAO_CACERT");
    for name in ["", "..", "transit/keys/ci", "ci?a=b"] {
        let line = format!("sign statement.json --key hashivault://{name}");
        vault.run(&workspace, &line).exits(1).says("only the key's name");
    }
    assert!(vault.take_requests().is_empty());
}

#[cfg(unix)]
#[test]
fn approve_and_fleet_try_the_key_first_and_keep_the_token_from_the_server() {
    let (vault, server) = (Imitation::start(), TestServer::stdio(json!({})));
    let seen = |workspace: &Workspace| std::fs::read_to_string(workspace.path("seen")).ok();
    let approve = "approve --samples 1 --key hashivault://ci --bundle out.json -- sh server.sh";
    let fleet = "fleet --samples 1 --key hashivault://ci --config c.json --state state";
    for (line, bundle) in
        [(approve, "out.json"), (fleet, "state/servers/one/attestation.sigstore.json")]
    {
        let workspace = Workspace::new();
        let script = format!("env > ~/seen; exec {}", server.command().join(" "));
        let command = json!({"command": ["sh", workspace.write("server.sh", script)]});
        workspace.write("c.json", json!({"profiles": {"one": command}}).to_string());
        vault.export(&workspace);

        vault.fail("/sign/", 403, "permission denied");
        vault.run(&workspace, line).exits(1).says("allow update on transit/sign/ci");
        assert_eq!(seen(&workspace), None);

        let mut state = vault.state.lock().unwrap();
        (state.fault, _) = (None, state.versions.pop());
        drop(state);
        vault.run(&workspace, line).exits(0);
        run(&workspace, &format!("verify {bundle} --key ci.pub")).exits(0);
        assert!(!seen(&workspace).unwrap().contains(TOKEN));
    }
}
