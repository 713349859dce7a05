//! Keys and bundles go both ways between us and cosign.

use super::{PREDICATE_TYPE, attested, cosign, json_file, run};
use crate::support::Workspace;

pub(super) const SIGN_OFFLINE: &str = "-y --signing-config config.json --trusted-root root.json";
pub(super) const VERIFY_OFFLINE: &str = "--insecure-ignore-tlog --trusted-root root.json";

/// With a root and a signing config that name no service.
pub(super) fn offline() -> Workspace {
    let workspace = attested();
    cosign(&workspace, "trusted-root create --out root.json").exits(0);
    cosign(&workspace, "signing-config create --out config.json").exits(0);
    workspace
}

/// With the key pairs `ours` and `theirs`.
fn with_both_keys() -> Workspace {
    let workspace = offline();
    cosign(&workspace, "generate-key-pair --output-key-prefix theirs").exits(0);
    run(&workspace, "keygen --out ours").exits(0);
    workspace
}

#[test]
#[ignore = "needs cosign"]
fn cosign_verifies_what_we_sign_with_either_key() {
    let workspace = with_both_keys();
    let statement = json_file(&workspace, "statement.json");
    let target = statement["subject"][0]["digest"]["sha256"].as_str().unwrap();
    for (key, other) in [("ours", "theirs"), ("theirs", "ours")] {
        run(&workspace, &format!("sign statement.json --key {key}.key --bundle dsse.json"))
            .exits(0);
        run(&workspace, &format!("sign statement.json --key {key}.key --bundle blob.json --blob"))
            .exits(0);
        let attestation =
            format!("verify-blob-attestation --type {PREDICATE_TYPE} --bundle dsse.json");
        for verify in [
            format!("{attestation} server.tar"),
            format!("{attestation} --digest {target} --digestAlg sha256"),
            "verify-blob --bundle blob.json statement.json".to_owned(),
        ] {
            cosign(&workspace, &format!("{verify} {VERIFY_OFFLINE} --key {key}.pub")).exits(0);
            cosign(&workspace, &format!("{verify} {VERIFY_OFFLINE} --key {other}.pub")).exits(1);
        }
    }
}

#[test]
#[ignore = "needs cosign"]
fn we_verify_what_cosign_signs_with_either_key() {
    let workspace = with_both_keys();
    for (key, other) in [("ours", "theirs"), ("theirs", "ours")] {
        let signing = format!("{SIGN_OFFLINE} --key {key}.key");
        cosign(&workspace, &format!("sign-blob {signing} --bundle blob.json statement.json"))
            .exits(0);
        let statement = format!("--statement statement.json --type {PREDICATE_TYPE}");
        cosign(
            &workspace,
            &format!("attest-blob {signing} {statement} --bundle dsse.json server.tar"),
        )
        .exits(0);
        for verify in [
            "verify dsse.json",
            "verify statement.json --bundle blob.json",
            "verify-artifact server.tar --bundle dsse.json",
            "verify-artifact statement.json --bundle blob.json",
        ] {
            run(&workspace, &format!("{verify} --key {key}.pub")).exits(0);
            run(&workspace, &format!("{verify} --key {other}.pub"))
                .exits(1)
                .says("does not verify");
        }
    }
}
