//! Keys behind a Sigstore KMS plug-in.

use std::{env, ffi::OsString, fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use mcpvouch::sign::{Signer, SigningKey};
use serde_json::{Value, json};

use super::{
    PREDICATE_TYPE, attested,
    cosign::{SIGN_OFFLINE, VERIFY_OFFLINE, offline},
    cosign_command, run,
};
use crate::support::{Ran, Workspace, project};

const SIGN: &str = "sign statement.json --blob --key hsm://slot/1?pin=4711 --bundle out.json";

fn path_with(folder: PathBuf) -> OsString {
    let usual = env::var_os("PATH").unwrap();
    env::join_paths([folder].into_iter().chain(env::split_paths(&usual))).unwrap()
}

/// Runs a line of words, with this shell script as `bin/sigstore-kms-SCHEME`.
fn with_plugin(workspace: &Workspace, scheme: &str, script: &str, line: &str) -> Ran {
    let file =
        workspace.write(&format!("bin/sigstore-kms-{scheme}"), format!("#!/bin/sh\n{script}"));
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    Ran::of(workspace.command(line.split(' ')).env("PATH", path_with(workspace.path("bin"))))
}

/// A script that gives this public key, and runs `signing` for a signature.
fn keeping(public_pem: &str, signing: &str) -> String {
    let public = json!({"publicKey": {"publicKeyPEM": BASE64.encode(public_pem)}});
    format!("case $2 in *signMessage*) {signing};; *) echo '{public}';; esac")
}

fn giving(signature: Vec<u8>) -> String {
    format!("echo '{}'", json!({"signMessage": {"signature": BASE64.encode(signature)}}))
}

#[test]
fn a_plugin_signs_whatever_its_exit_status_and_may_have_a_clouds_name() {
    let (workspace, key) = (attested(), SigningKey::generate().unwrap());
    let signature = key.sign(workspace.read("statement.json").as_bytes()).unwrap();
    let signing = format!("cat > sent; echo Touch it >&2; {}; exit 3", giving(signature));
    let script = keeping(&key.public_pem(), &signing);
    let line = "sign statement.json --blob --key awskms:///alias/ci --bundle out.json";
    run(&workspace, line).exits(1).says("sigstore-kms-awskms").says("cosign attest-blob");
    with_plugin(&workspace, "awskms", &script, line).exits(0).says("awskms: Touch it");
    assert_eq!(workspace.read("sent"), workspace.read("statement.json"));
    with_plugin(&workspace, "awskms", &script, "keygen --from awskms:///alias/ci --out ci")
        .exits(0);
    run(&workspace, "verify statement.json --bundle out.json --key ci.pub").exits(0);
}

#[test]
fn a_missing_or_failing_plugin_is_named_and_nothing_is_written() {
    let (workspace, key) = (attested(), SigningKey::generate().unwrap());
    run(&workspace, SIGN).exits(1).says("no program sigstore-kms-hsm on PATH");
    let rotated = SigningKey::generate().unwrap().sign(workspace.read("statement.json").as_bytes());
    let p384 = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384).unwrap();
    for (script, cause) in [
        (r#"echo '{"errorMessage": "no card"}'; exit 1"#, "sigstore-kms-hsm failed: no card"),
        ("printf 'a\\033[2Jb' >&2; exit 7", "sigstore-kms-hsm: a<U+001B>[2Jb"),
        ("yes | head -c 1000000 >&2; exit 7", "(exit status: 7) with no answer to publicKey"),
        ("echo '[]'", "no answer to publicKey"),
        ("exec yes", "printed over 1 MiB"),
        (&keeping("a key", ":"), "gave no PEM public key"),
        (&keeping(&p384.public_key_pem(), ":"), "P-384"),
        (&keeping(&key.public_pem(), ":"), "no answer to signMessage"),
        (&keeping(&key.public_pem(), &giving(rotated.unwrap())), "has been replaced since"),
    ] {
        let said = with_plugin(&workspace, "hsm", script, SIGN).exits(1).says(cause).stderr;
        assert!(said.len() < 20_000 && !said.contains("4711"), "{said:.1000}");
    }
    assert!(!workspace.path("out.json").exists());
}

#[test]
fn no_message_shows_the_pin_in_a_uri() {
    let workspace = attested();
    let quoting = r#"echo "$2" >&2; echo '{"errorMessage": "4711 is wrong"}'"#;
    for uri in
        ["pkcs11:token=a?pin-value=4711", "pkcs11:pin-value=4711;id=1", "pkcs11://a;pin=4711"]
    {
        let signing = format!("sign statement.json --blob --key {uri} --bundle out.json");
        let verifying = format!("verify statement.json --key {uri}");
        for ran in [
            run(&workspace, &signing).says("no program sigstore-kms-pkcs11"),
            run(&workspace, &verifying).says("keygen --from pkcs11:"),
            with_plugin(&workspace, "pkcs11", quoting, &signing).says("REDACTED is wrong"),
        ] {
            // The plug-in is also sent a deadline, whose digits could be anything.
            let said = ran.exits(1).stderr;
            assert!(!said.contains("=4711") && !said.contains("4711 is"), "{said}");
        }
    }
}

#[test]
fn a_path_that_looks_like_a_uri_is_a_file_and_starts_nothing() {
    let (workspace, key) = (attested(), SigningKey::generate().unwrap());
    let line = "sign statement.json --key a/b://c";
    with_plugin(&workspace, "a/b", "touch started", line).exits(1).says("cannot read a/b://c");
    assert!(!workspace.path("started").exists());
    let pem = key.encrypted_pem("test password").unwrap();
    for path in ["hashivault:ci", "./hashivault://ci"] {
        workspace.write(&format!("odd/{path}"), &pem);
        let mut keygen = workspace.command(["keygen", "--from", path, "--out", "-"]);
        let printed = Ran::of(keygen.current_dir(workspace.path("odd"))).exits(0).stdout;
        assert_eq!(printed, key.public_pem());
        fs::remove_dir_all(workspace.path("odd")).unwrap();
    }
}

/// Whether all that `ours` holds is in `theirs` too, but for the time, and a hash that cosign omits.
fn is_part_of(ours: &Value, theirs: &Value) -> bool {
    let Some(members) = ours.as_object() else { return ours == theirs };
    members.iter().all(|(name, value)| match name.as_str() {
        "ctxDeadline" => value.is_string() && theirs[name].is_string(),
        "hashFunc" if theirs[name].is_null() => true,
        _ => is_part_of(value, &theirs[name]),
    })
}

#[test]
#[ignore = "needs cosign, Python and OpenSSL"]
fn cosign_and_we_drive_the_same_plugin() {
    let (workspace, path) = (offline(), path_with(project("tests/it/signing/plugin")));
    let we = |line: &str| Ran::of(workspace.command(line.split(' ')).env("PATH", &path));
    let cosign = |line: &str| Ran::of(cosign_command(&workspace, line).env("PATH", &path));
    let take_calls = || {
        let calls = workspace.read("calls.ndjson");
        workspace.write("calls.ndjson", "");
        Vec::<Value>::from_iter(calls.lines().map(|line| serde_json::from_str(line).unwrap()))
    };
    let attestation = format!("--type {PREDICATE_TYPE} server.tar");
    let verify =
        format!("verify-blob-attestation {VERIFY_OFFLINE} {attestation} --bundle ours.json");
    for (name, kind) in
        [("ed", "ED25519"), ("rsa", "RSA"), ("ec", "EC -pkeyopt ec_paramgen_curve:P-256")]
    {
        let key =
            Ran::of(Command::new("openssl").args(["genpkey", "-algorithm"]).args(kind.split(' ')));
        workspace.write(&format!("{name}.pem"), key.exits(0).stdout);
        workspace.write("calls.ndjson", "");
        we(&format!("keygen --from test://{name}.pem --out {name}")).exits(0);
        we(&format!("sign statement.json --key test://{name}.pem --bundle ours.json")).exits(0);
        cosign(&format!("{verify} --key {name}.pub")).exits(0);
    }
    let ours = take_calls();
    cosign(&format!("{verify} --key test://ec.pem")).exits(0);
    let signing = format!("{SIGN_OFFLINE} --key test://ec.pem --statement statement.json");
    cosign(&format!("attest-blob {signing} {attestation} --bundle theirs.json")).exits(0);
    we("verify theirs.json --key ec.pub").exits(0);
    let theirs = take_calls();
    assert_eq!(ours.len(), 3);
    for call in &ours {
        assert!(theirs.iter().any(|it| is_part_of(call, it)), "{call} is none of {theirs:#?}");
    }
    we("sign statement.json --key test://missing.pem").exits(1).says("failed: OpenSSL refused");
}
