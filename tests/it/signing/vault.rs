//! Keys in a real Vault, with cosign as the other verifier.

use super::{
    PREDICATE_TYPE, attested,
    cosign::{SIGN_OFFLINE, VERIFY_OFFLINE, offline},
    cosign_command, run,
};
use crate::support::{Ran, Workspace, vault::Vault};

const SIGN: &str = "sign statement.json --key hashivault://ci";

fn with(vault: &Vault, workspace: &Workspace, line: &str) -> Ran {
    Ran::of(vault.point(&mut workspace.command(line.split_whitespace())))
}

#[test]
#[ignore = "needs vault and cosign"]
fn cosign_verifies_what_each_kind_of_key_signs() {
    let (vault, workspace) = (Vault::start(), offline());
    let cosign = |line: &str| Ran::of(vault.point(&mut cosign_command(&workspace, line)));
    let attestation =
        format!("verify-blob-attestation --type {PREDICATE_TYPE} --bundle dsse.json server.tar");
    let cosign_verifies = |key: &str, code| {
        for verify in [&attestation, "verify-blob --bundle blob.json statement.json"] {
            cosign(&format!("{verify} {VERIFY_OFFLINE} --key {key}")).exits(code);
        }
    };
    for kind in ["ed25519", "rsa-2048", "ecdsa-p256"] {
        vault.create_key(kind, kind);
        let key = format!("hashivault://{kind}");
        with(&vault, &workspace, &format!("keygen --from {key} --out {kind}")).exits(0);
        let theirs = cosign(&format!("public-key --key {key}")).exits(0).stdout;
        assert_eq!(workspace.read(&format!("{kind}.pub")).trim(), theirs.trim());
        for form in ["--bundle dsse.json", "--blob --bundle blob.json"] {
            with(&vault, &workspace, &format!("sign statement.json --key {key} {form}")).exits(0);
        }
        for signed in ["dsse.json", "statement.json --bundle blob.json"] {
            run(&workspace, &format!("verify {signed} --key {kind}.pub")).exits(0);
        }
        cosign_verifies(&format!("{kind}.pub"), 0);
    }
    cosign_verifies("hashivault://ecdsa-p256", 0);
    cosign_verifies("rsa-2048.pub", 1);

    let statement = format!("--statement statement.json --type {PREDICATE_TYPE} server.tar");
    let key = "--key hashivault://ecdsa-p256";
    cosign(&format!("attest-blob {SIGN_OFFLINE} {key} --bundle theirs.json {statement}")).exits(0);
    run(&workspace, "verify theirs.json --key ecdsa-p256.pub").exits(0);
}

#[test]
#[ignore = "needs vault"]
fn the_documented_policy_is_enough_over_tls_and_after_a_rotation() {
    let (vault, workspace) = (Vault::start_with_tls(), attested());
    vault.create_key("ci", "ecdsa-p256");
    with(&vault, &workspace, "keygen --from hashivault://ci --out old").exits(0);
    vault.run("write -f transit/keys/ci/rotate");
    with(&vault, &workspace, "keygen --from hashivault://ci --out new").exits(0).says("version 2");

    let manual = std::fs::read_to_string(crate::support::project("docs/signing.md")).unwrap();
    let policy = manual.split("```").find_map(|block| block.strip_prefix("hcl")).unwrap();
    let token = vault.token_with_policy("signer", policy);
    let mut sign = workspace.command(SIGN.split(' '));
    vault.point(&mut sign).env("VAULT_TOKEN", token);
    workspace.write("bundle.json", Ran::of(&mut sign).exits(0).stdout);
    run(&workspace, "verify bundle.json --key new.pub").exits(0);
    run(&workspace, "verify bundle.json --key old.pub").exits(1);

    let stranger = rcgen::generate_simple_self_signed(["vault.example".to_owned()]).unwrap();
    sign.env("VAULT_CACERT", workspace.write("stranger.pem", stranger.cert.pem()));
    Ran::of(&mut sign).exits(1).says("invalid peer certificate");
    Ran::of(sign.env_remove("VAULT_CACERT")).exits(1).says("VAULT_CACERT names");
}

#[test]
#[ignore = "needs vault"]
fn each_refusal_of_a_real_vault_is_named() {
    let (vault, workspace) = (Vault::start(), attested());
    let sign = |variable: &str, value: &str| {
        Ran::of(vault.point(&mut workspace.command(SIGN.split(' '))).env(variable, value)).exits(1)
    };
    with(&vault, &workspace, SIGN).exits(1).says("it has no such key");
    vault.create_key("ci", "ecdsa-p256");
    sign("VAULT_TOKEN", "unknown").says("refused the token from VAULT_TOKEN").says("invalid token");
    sign("TRANSIT_SECRET_ENGINE_PATH", "elsewhere").says("no transit engine for elsewhere/keys/ci");
    let read_only = r#"path "transit/keys/ci" { capabilities = ["read"] }"#;
    sign("VAULT_TOKEN", &vault.token_with_policy("reader", read_only))
        .says("allow update on transit/sign/ci");
    for (name, kind, cause) in [
        ("aes", "aes256-gcm96", "\"aes256-gcm96\", which cannot sign"),
        ("p384", "ecdsa-p384", "P-384"),
        ("derived", "ed25519 derived=true", "derived key"),
    ] {
        vault.create_key(name, kind);
        let line = format!("sign statement.json --key hashivault://{name}");
        with(&vault, &workspace, &line).exits(1).says(cause);
    }

    vault.create_key("whole", "ed25519");
    workspace.write("large.json", workspace.read("statement.json") + &" ".repeat(1 << 20));
    with(&vault, &workspace, "sign large.json --key hashivault://ci").exits(0);
    with(&vault, &workspace, "sign large.json --key hashivault://whole")
        .exits(1)
        .says("is sent the whole statement");

    vault.run("write sys/quotas/rate-limit/slow path=transit rate=1 interval=1h");
    with(&vault, &workspace, SIGN).exits(1).says("429 Too Many Requests");
    vault.seal();
    with(&vault, &workspace, SIGN).exits(1).says("it is sealed");
}
