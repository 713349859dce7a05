//! `attest`, `keygen`, `sign` and `verify-artifact`, with nothing installed.

use mcpvouch::Digest;
use serde_json::json;

use super::{PREDICATE_TYPE, attested, json_file, run};
use crate::support::{Ran, Workspace, project};

/// Writes `NAME.key`, in plain PKCS#8, and `NAME.pub`.
fn plain_key(workspace: &Workspace, name: &str) {
    let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    workspace.write(&format!("{name}.key"), pair.serialize_pem());
    workspace.write(&format!("{name}.pub"), pair.public_key_pem());
}

#[test]
fn a_report_gives_the_same_statement_however_it_is_saved() {
    let workspace = attested();
    let resaved = format!("\u{feff}{}", workspace.read("report.json").replace('\n', "\r\n"));
    let piped = Ran::fed(&mut workspace.command(["attest", "--artifact", "./server.tar"]), resaved);
    assert_eq!(piped.exits(0).stdout, workspace.read("statement.json"));
}

#[test]
fn real_reports_and_statements_fit_the_published_schemas() {
    let workspace = attested();
    for kind in ["report", "statement"] {
        let schema = std::fs::read(project(&format!("spec/{kind}.schema.json"))).unwrap();
        let schema = serde_json::from_slice(&schema).unwrap();
        jsonschema::validate(&schema, &json_file(&workspace, &format!("{kind}.json"))).unwrap();
        assert!(!jsonschema::is_valid(&schema, &json!({})));
    }
}

#[test]
fn artifacts_and_a_bom_are_bound_by_the_digests_of_their_bytes() {
    let workspace = attested();
    let bom = "\u{feff}{\"bomFormat\": \"CycloneDX\"}\r\n";
    workspace.write("bom.json", bom);
    let image = Digest::of("image").to_string();
    let line = format!(
        "attest report.json --sbom bom.json --artifact server.tar --artifact server.tar --artifact registry.example:5000/mcp@sha256:{}",
        image.to_uppercase()
    );
    let statement = run(&workspace, &line).exits(0).json();
    let asserted = json!({"observed": false});
    assert_eq!(
        statement["subject"].as_array().unwrap()[1..],
        [
            json!({"name": "server.tar", "digest": {"sha256": Digest::of("the deployed bytes")}, "annotations": asserted}),
            json!({"name": "registry.example:5000/mcp", "digest": {"sha256": image}, "annotations": asserted}),
        ]
    );
    assert_eq!(statement["predicate"]["sbom"], json!({"digest": Digest::of(bom)}));
    for (flags, cause) in [
        ("--artifact mcp@sha256:abc", "64 hex digits"),
        ("--artifact registry.example/mcp:latest", "NAME@sha256:HEX"),
        ("--artifact .", "not a regular file"),
        ("--sbom report.json", "not a CycloneDX"),
    ] {
        run(&workspace, &format!("attest report.json {flags}")).exits(1).says(cause);
    }
}

#[test]
fn keygen_encrypts_and_never_overwrites() {
    let workspace = attested();
    run(&workspace, "keygen --out ci.v1").exits(0);
    let key = workspace.read("ci.v1.key");
    assert!(key.starts_with("-----BEGIN ENCRYPTED SIGSTORE PRIVATE KEY-----\n"));
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = workspace.path("ci.v1.key").metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }
    run(&workspace, "keygen --out ci.v1").exits(1).says("already exists");
    run(&workspace, "sign statement.json --key ci.v1.key --bundle ci.v1.key").exits(1);
    assert_eq!(workspace.read("ci.v1.key"), key);
    workspace.write("half.pub", "");
    run(&workspace, "keygen --out half").exits(1).says("half.pub already exists");
    assert!(!workspace.path("half.key").exists());

    let sign = |password: Option<&str>| {
        let mut command = workspace.command(["sign", "statement.json", "--key", "env://KEY"]);
        command.env("KEY", &key).env_remove("MCPVOUCH_KEY_PASSWORD");
        Ran::of(command.envs(password.map(|password| ("COSIGN_PASSWORD", password))))
    };
    sign(None).exits(1).says("MCPVOUCH_KEY_PASSWORD");
    sign(Some("another")).exits(1).says("password is wrong");
    workspace.write("bundle.json", sign(Some("test password")).exits(0).stdout);
    run(&workspace, "verify-artifact server.tar --bundle bundle.json --key ci.v1.pub").exits(0);
}

#[test]
fn sign_says_what_is_wrong_with_its_input_and_writes_nothing() {
    let workspace = attested();
    plain_key(&workspace, "ci");
    let ed25519 = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    workspace.write("ed25519.key", ed25519.serialize_pem());
    let mut edited = json_file(&workspace, "statement.json");
    edited["predicate"]["counts"]["pass"] = 999.into();
    workspace.write("edited.json", edited.to_string());
    for (input, cause) in [
        ("edited.json --key ci.key", "its counts say"),
        ("report.json --key ci.key", "`mcpvouch attest`"),
        ("- --key ci.key", "it is empty"),
        ("statement.json --key ed25519.key", "not an ECDSA P-256 key"),
        ("statement.json --key ci.pub", "it is a public key"),
        ("statement.json --key report.json", "no whole PEM private key"),
        ("statement.json --key env://UNSET", "UNSET is not set"),
        ("statement.json", "--keyless"),
    ] {
        run(&workspace, &format!("sign {input} --bundle out.json")).exits(1).says(cause);
    }
    assert!(!workspace.path("out.json").exists());

    let key = workspace.read("ci.key");
    for pasted in [vec![format!("--key={key}")], vec!["--key".to_owned(), key.clone()]] {
        let refused = Ran::of(workspace.command(["sign", "statement.json"]).args(pasted)).exits(1);
        assert!(!refused.stderr.contains(key.lines().nth(1).unwrap()), "{}", refused.stderr);
    }
}

#[test]
fn verify_artifact_holds_a_file_to_its_signer_digest_and_predicate_type() {
    let workspace = attested();
    plain_key(&workspace, "ci");
    plain_key(&workspace, "other");
    run(&workspace, "sign statement.json --key ci.key --bundle server.tar.sigstore.json").exits(0);
    run(&workspace, "sign statement.json --key ci.key --blob --bundle blob.json").exits(0);
    let verify = |line: &str| run(&workspace, &format!("verify-artifact {line}"));
    let by_digest =
        |bytes| format!("app@sha256:{} --bundle server.tar.sigstore.json", Digest::of(bytes));

    verify("server.tar --key ci.pub").exits(0).says(PREDICATE_TYPE);
    verify("server.tar --key other.pub --key ci.pub").exits(0).says("the key ci.pub");
    verify(&format!("{} --key ci.pub", by_digest("the deployed bytes"))).exits(0);
    verify("statement.json --bundle blob.json --key ci.pub").exits(0);
    let shown =
        verify(&format!("server.tar --key ci.pub --predicate-type {PREDICATE_TYPE} --output json"));
    assert_eq!(shown.exits(0).json()["statement"], json_file(&workspace, "statement.json"));

    for (line, cause) in [
        ("server.tar", "no signer is trusted"),
        ("server.tar --key other.pub", "does not verify"),
        ("server.tar --key ci.key", "it is a private key"),
        ("server.tar --key ci.pub --predicate-type urn:other", "not urn:other"),
        ("server.tar --certificate-identity a", "--certificate-oidc-issuer"),
        ("server.tar --key ci.pub --certificate-oidc-issuer b", "cannot be used with"),
        ("server.tar --certificate-identity a --certificate-oidc-issuer b", "signed with a key"),
        (&format!("{} --key ci.pub", by_digest("other bytes")), "the bundle is about another file"),
        ("report.json --key ci.pub", "--bundle"),
        ("report.json --bundle blob.json --key ci.pub", "the bundle is about another file"),
        ("statement.json --bundle blob.json --key ci.pub --predicate-type urn:a", "no attestation"),
    ] {
        verify(line).exits(1).says(cause);
    }
    assert_eq!(
        verify("server.tar --key other.pub --output json").exits(1).json()["verified"],
        false
    );
}

#[cfg(unix)]
#[test]
fn a_file_that_is_named_like_a_digest_is_not_taken_at_its_word() {
    let workspace = attested();
    plain_key(&workspace, "ci");
    run(&workspace, "sign statement.json --key ci.key --bundle bundle.json").exits(0);
    let named = format!(
        "download@sha256:{}",
        json_file(&workspace, "statement.json")["subject"][1]["digest"]["sha256"].as_str().unwrap()
    );
    let verify = format!("verify-artifact {named} --bundle bundle.json --key ci.pub");
    run(&workspace, &verify).exits(0);
    workspace.write(&named, "other contents");
    run(&workspace, &verify).exits(1).says("both a file and a digest");
}

#[test]
fn a_timestamped_ed25519_signature_over_a_file_verifies() {
    let workspace = Workspace::new();
    for name in ["bundle.json", "ed25519.pub", "trusted-root.json"] {
        workspace.write(name, std::fs::read(project("testdata/timestamped").join(name)).unwrap());
    }
    let verify = "verify-artifact file --bundle bundle.json --key ed25519.pub --trusted-root trusted-root.json";
    workspace.write("file", "a");
    run(&workspace, verify).exits(0);
    workspace.write("file", "b");
    run(&workspace, verify).exits(1);
}
