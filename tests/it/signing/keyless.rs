//! Keyless signing, only ever against services on loopback.

use std::process::Command;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::json;

use super::{PREDICATE_TYPE, attested, cosign, json_file, roots, run};
use crate::{
    support::{Daemon, Ran, Workspace, installed, project},
    test_server::closed_port,
};

pub(super) const IDENTITY: &str = "https://ci.example/team/server/attest.yml@refs/heads/main";
pub(super) const ISSUER: &str = "https://issuer.example";
const SIGN: &str = "sign statement.json --keyless --signing-config signing_config.json --trusted-root trusted_root.json";

pub(super) fn token(lifetime_seconds: i64) -> String {
    let expiry = jiff::Timestamp::now().as_second() + lifetime_seconds;
    let claims = json!({"iss": ISSUER, "sub": IDENTITY, "aud": "sigstore", "exp": expiry});
    [r#"{"alg":"ES256"}"#, &claims.to_string(), "unchecked"]
        .map(|part| URL_SAFE_NO_PAD.encode(part))
        .join(".")
}

pub(super) fn sign_with(workspace: &Workspace, more: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = workspace.command(format!("{SIGN} {more}").split_whitespace());
    Ran::of(command.envs(variables.iter().copied()))
}

pub(super) fn trust(identity: &str, issuer: &str) -> String {
    format!(
        "--trusted-root trusted_root.json --certificate-identity {identity} --certificate-oidc-issuer {issuer}"
    )
}

pub(super) struct Sigstore {
    pub(super) _node: Daemon,
    pub(super) origin: String,
}

impl Sigstore {
    pub(super) fn start(workspace: &Workspace) -> Self {
        Self::start_with(workspace, &[])
    }

    /// With some of the switches that its script describes.
    pub(super) fn start_with(workspace: &Workspace, switches: &[&str]) -> Self {
        let mut node = Command::new(installed("node/bin/node"));
        node.arg(project("tests/it/signing/sigstore.cjs"))
            .env("NODE_PATH", installed("sigstore/node_modules"))
            .env("JOB_IDENTITY_TOKEN", token(600))
            .envs(switches.iter().map(|name| (name, "1")))
            .current_dir(workspace.path(""));
        let (_node, origin) = Daemon::start(&mut node, "http");
        Self { _node, origin }
    }
}

#[test]
#[ignore = "needs cosign and @sigstore/mock"]
fn both_forms_verify_here_and_in_cosign_and_only_for_their_identity_and_issuer() {
    let workspace = attested();
    let sigstore = Sigstore::start(&workspace);
    let token = token(600);
    let signed =
        sign_with(&workspace, &format!("--identity-token {token} --bundle dsse.json"), &[]);
    let signed = signed.exits(0).says("the whole statement").says(&sigstore.origin);
    assert!(!signed.stderr.contains(&token));
    let envelope = json_file(&workspace, "dsse.json")["dsseEnvelope"].take();
    let payload_start = &envelope["payload"].as_str().unwrap()[..40];
    assert!(workspace.read("requests.ndjson").contains(payload_start));

    workspace.write("requests.ndjson", "");
    workspace.write("token.txt", format!("\u{feff}{token}\r\n"));
    sign_with(&workspace, "--identity-token token.txt --blob --bundle blob.json", &[]).exits(0);
    assert!(!workspace.read("requests.ndjson").contains(payload_start));

    let good = trust(IDENTITY, ISSUER);
    let attestation = format!("verify-blob-attestation --type {PREDICATE_TYPE} --bundle dsse.json");
    cosign(&workspace, &format!("{attestation} {good} server.tar")).exits(0);
    cosign(&workspace, &format!("verify-blob --bundle blob.json {good} statement.json")).exits(0);
    for verify in [
        "verify dsse.json",
        "verify statement.json --bundle blob.json",
        "verify-artifact server.tar --bundle dsse.json",
        "verify-artifact statement.json --bundle blob.json",
    ] {
        let verify = |trust: &str| run(&workspace, &format!("{verify} {trust}"));
        let matching = |pattern| trust(pattern, ISSUER).replace("-identity", "-identity-regexp");
        verify(&good).exits(0).says(IDENTITY);
        verify(&matching(r"https://ci\.example/team/.*")).exits(0);
        verify(&matching(r"https://ci\.example/team/")).exits(1).says("not by");
        verify(&trust("https://ci.example/other", ISSUER)).exits(1).says("not by");
        verify(&trust(IDENTITY, "https://other.example")).exits(1).says("not by");
        verify(&good.replace("--trusted-root trusted_root.json", ""))
            .exits(1)
            .says("--trusted-root");
    }
    run(&workspace, &format!("verify-artifact report.json --bundle dsse.json {good}")).exits(1);
    run(&workspace, &format!("verify-artifact report.json --bundle blob.json {good}")).exits(1);
}

#[test]
#[ignore = "needs @sigstore/mock"]
fn a_job_signs_as_itself_on_github_and_on_gitlab() {
    let workspace = attested();
    let sigstore = Sigstore::start(&workspace);
    let url = format!("{}/job-token?api-version=2.0", sigstore.origin);
    let github = |secret| {
        vec![("ACTIONS_ID_TOKEN_REQUEST_URL", &*url), ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", secret)]
    };
    let token = token(600);
    for job in [github("job-secret"), vec![("GITLAB_CI", "true"), ("SIGSTORE_ID_TOKEN", &token)]] {
        workspace.write("dsse.json", sign_with(&workspace, "", &job).exits(0).stdout);
        run(&workspace, &format!("verify dsse.json {}", trust(IDENTITY, ISSUER))).exits(0);
    }
    sign_with(&workspace, "", &github("stale")).exits(1).says("403");

    let mut root = json_file(&workspace, "trusted_root.json");
    root["tlogs"] = root["ctlogs"].clone();
    workspace.write("trusted_root.json", root.to_string());
    sign_with(&workspace, "--bundle new.json", &github("job-secret"))
        .exits(1)
        .says("does not verify");
    assert!(!workspace.path("new.json").exists());
}

#[test]
#[ignore = "needs @sigstore/mock"]
fn a_policys_signers_admit_only_their_identity_and_issuer() {
    let workspace = attested();
    let _sigstore = Sigstore::start(&workspace);
    sign_with(&workspace, &format!("--identity-token {} --bundle dsse.json", token(600)), &[])
        .exits(0);
    let stranger = json!({"identity": "https://ci.example/other", "issuer": ISSUER});
    for (signers, code) in [
        (json!([stranger, {"identity": IDENTITY, "issuer": ISSUER}]), 0),
        (json!([{"identity_regexp": r"https://ci\.example/team/.*", "issuer": ISSUER}]), 0),
        (json!([{"identity_regexp": "team", "issuer": ISSUER}]), 1),
        (json!([stranger, {"identity": IDENTITY, "issuer": "https://other.example"}]), 1),
    ] {
        workspace.write("p.json", json!({"version": 1, "signers": signers}).to_string());
        run(
            &workspace,
            "verify dsse.json --policy p.json --allow-partial --trusted-root trusted_root.json",
        )
        .exits(code);
    }
}

#[test]
#[ignore = "needs @sigstore/mock"]
fn signing_outlasts_a_busy_moment_of_each_service_and_does_not_repeat_a_refusal() {
    let workspace = attested();
    let sigstore = Sigstore::start_with(&workspace, &["BUSY"]);
    let url = format!("{}/job-token?api-version=2.0", sigstore.origin);
    let job = |secret| {
        [("ACTIONS_ID_TOKEN_REQUEST_URL", &*url), ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", secret)]
    };
    let signed = sign_with(&workspace, "--bundle dsse.json", &job("job-secret")).exits(0);
    assert_eq!(signed.stderr.matches("trying again").count(), 4, "{}", signed.stderr);
    run(&workspace, &format!("verify dsse.json {}", trust(IDENTITY, ISSUER))).exits(0);
    assert!(!sign_with(&workspace, "", &job("stale")).exits(1).stderr.contains("trying again"));
}

#[test]
#[ignore = "needs @sigstore/mock"]
fn a_bundle_from_a_newer_root_says_so_and_verifies_once_the_root_is_fetched() {
    let workspace = attested();
    drop(Sigstore::start(&workspace));
    let older = json_file(&workspace, "trusted_root.json");
    let _sigstore = Sigstore::start(&workspace);
    sign_with(&workspace, "--bundle dsse.json", &[("SIGSTORE_ID_TOKEN", &token(600))]).exits(0);
    let newer = json_file(&workspace, "trusted_root.json");
    let verify = || run(&workspace, &format!("verify dsse.json {}", trust(IDENTITY, ISSUER)));
    for rotated in ["tlogs", "ctlogs", "certificateAuthorities", "timestampAuthorities"] {
        let mut stale = newer.clone();
        stale[rotated] = older[rotated].clone();
        workspace.write("trusted_root.json", stale.to_string());
        verify().exits(1).says("newer Sigstore root").says("`mcpvouch trusted-root`");
    }
    let config = workspace.read("signing_config.json");
    let tuf = roots::Repository::new(&workspace, &newer.to_string(), &config).serve(false);
    run(&workspace, &format!("{} --out trusted_root.json", roots::fetch(&tuf))).exits(0);
    verify().exits(0);
    let other_file =
        format!("verify-artifact report.json --bundle dsse.json {}", trust(IDENTITY, ISSUER));
    assert!(!run(&workspace, &other_file).exits(1).stderr.contains("newer"));
}

#[test]
fn what_stops_keyless_signing_is_named() {
    let workspace = attested();
    let configure = |origin: &str| {
        let service = json!([{"url": origin, "majorApiVersion": 1, "validFor": {"start": "2020-01-01T00:00:00Z"}}]);
        let config = json!({
            "mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json",
            "caUrls": service, "rekorTlogUrls": service, "tsaUrls": service,
        });
        workspace.write("signing_config.json", config.to_string());
    };
    let root = json!({"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"});
    workspace.write("trusted_root.json", root.to_string());
    configure(&format!("http://127.0.0.1:{}", closed_port()));
    for (variables, cause) in [
        (&[][..], "no CI identity"),
        (&[("GITHUB_ACTIONS", "true")], "id-token: write"),
        (&[("GITLAB_CI", "true")], "id_tokens"),
        (&[("SIGSTORE_ID_TOKEN", "opaque")], "not a JWT"),
        (&[("SIGSTORE_ID_TOKEN", &token(-60))], "expired"),
        (&[("SIGSTORE_ID_TOKEN", &token(600))], "keyless signing failed: gave up after 4"),
    ] {
        sign_with(&workspace, "", variables).exits(1).says(cause);
    }
    let mistaken = sign_with(&workspace, "--identity-token opaque-secret", &[]).exits(1);
    assert!(!mistaken.stderr.contains("opaque-secret"));

    // No token is at hand, so nothing could be sent even if this refusal were missing.
    configure("http://fulcio.example");
    sign_with(&workspace, "", &[]).exits(1).says("unencrypted");
}
