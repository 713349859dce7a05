//! npm's and PyPI's own attestations, through `verify-artifact`.

use std::fs;

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use serde_json::Value;

use super::run;
use crate::support::{Workspace, corpus};

const ACTIONS: &str = "https://token.actions.githubusercontent.com";

#[test]
#[ignore = "needs real attestations"]
fn corpus_real_provenance_verifies_for_its_own_digest_and_signer_alone() {
    let workspace = Workspace::new();
    workspace.write("staging.json", sigstore_trust_root::SIGSTORE_STAGING_TRUSTED_ROOT);
    for (file, payload, identity, issuer) in [
        (
            "npm/valid-attestations.json",
            "/attestations/0/bundle/dsseEnvelope/payload",
            ".*/sigstore/sigstore-js/.github/workflows/publish.yml@refs/tags/v0.4.0",
            ACTIONS,
        ),
        (
            "pypi/pypi_attestations-0.0.19.tar.gz.provenance",
            "/attestation_bundles/0/attestations/0/envelope/statement",
            ".*/trailofbits/pypi-attestations/.github/workflows/release.yml@refs/tags/v0.0.19",
            ACTIONS,
        ),
        (
            "pypi/rfc8785-0.1.2-py3-none-any.whl.publish.attestation",
            "/envelope/statement",
            "[a-z]+@[a-z.]+",
            "https://github.com/login/oauth --trusted-root staging.json",
        ),
    ] {
        let text = fs::read_to_string(corpus("provenance").join(file)).unwrap();
        let document: Value = serde_json::from_str(&text).unwrap();
        let payload = document.pointer(payload).unwrap().as_str().unwrap();
        let statement = String::from_utf8(BASE64.decode(payload).unwrap()).unwrap();
        let altered = BASE64.encode(statement.replacen("\"predicate\":", "\"predicatf\":", 1));
        workspace.write("real.json", &text);
        workspace.write("altered.json", text.replace(payload, &altered));
        let statement: Value = serde_json::from_str(&statement).unwrap();
        let digests = statement["subject"][0]["digest"].as_object().unwrap();
        let (algorithm, hex) = digests.iter().next().unwrap();
        let hex = hex.as_str().unwrap();
        let verify = |hex: &str, bundle: &str, identity: &str| {
            let trust = format!(
                "--certificate-identity-regexp {identity} --certificate-oidc-issuer {issuer}"
            );
            run(
                &workspace,
                &format!("verify-artifact file@{algorithm}:{hex} --bundle {bundle} {trust}"),
            )
        };
        verify(hex, "real.json", identity).exits(0).says("Verified");
        verify(&"0".repeat(hex.len()), "real.json", identity).exits(1).says("another file");
        verify(hex, "real.json", ".*/workflows/other.yml@.*").exits(1).says("it is signed by");
        verify(hex, "altered.json", identity).exits(1).says("does not verify");
    }
}
