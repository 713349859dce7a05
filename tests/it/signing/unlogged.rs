//! A certificate with a timestamp and no log entry, as GitHub makes for private repositories.

use mcpvouch::{
    attest::{TrustedSigner, Verifier},
    policy::{Context, Policy},
    verify::{Attestation, Verification},
};
use serde_json::{Value, json};
use sigstore_oidc::IdentityToken;
use sigstore_sign::{SigningContext, SigningServices};

use super::{
    PREDICATE_TYPE, attested, cosign, json_file,
    keyless::{IDENTITY, ISSUER, Sigstore, sign_with, token, trust},
    run,
};
use crate::support::Workspace;

/// A workspace with `unlogged.json`, and the root of the Sigstore with no log that made it.
fn signed_unlogged() -> Workspace {
    let workspace = attested();
    let Sigstore { origin, _node } = Sigstore::start_with(&workspace, &["NO_LOGS"]);
    let services =
        SigningServices::without_transparency_log(&origin, format!("{origin}/api/v1/timestamp"));
    let signer = SigningContext::new(services)
        .with_http_client(reqwest::Client::builder().no_proxy().build().unwrap())
        .signer(IdentityToken::from_jwt(&token(600)).unwrap());
    let statement = workspace.read("statement.json");
    let signing = signer.sign_raw_statement(statement.as_bytes());
    let bundle = tokio::runtime::Runtime::new().unwrap().block_on(signing).unwrap();
    workspace.write("unlogged.json", json!(bundle).to_string());
    workspace
}

#[test]
#[ignore = "needs cosign and @sigstore/mock"]
fn it_verifies_only_when_asked_and_only_with_its_timestamp_root_and_identity() {
    let (workspace, good) = (signed_unlogged(), trust(IDENTITY, ISSUER));
    let lenient = "--insecure-ignore-tlog --insecure-ignore-sct --use-signed-timestamps";
    let theirs = format!("verify-blob-attestation --type {PREDICATE_TYPE} --bundle unlogged.json");
    cosign(&workspace, &format!("{theirs} {lenient} {good} server.tar")).exits(0);

    for verify in ["verify unlogged.json", "verify-artifact server.tar --bundle unlogged.json"] {
        run(&workspace, &format!("{verify} {good}")).exits(1).says("--allow-unlogged");
        let allowing = |trust: &str| run(&workspace, &format!("{verify} --allow-unlogged {trust}"));
        allowing(&good).exits(0).says("with no log entry");
        assert_eq!(allowing(&format!("{good} --output json")).json()["signer"]["unlogged"], true);
        allowing(&trust("https://ci.example/other", ISSUER)).exits(1).says("not by");
        allowing(&good.replace("--trusted-root trusted_root.json", "")).exits(1);
    }

    let stamps = "/verificationMaterial/timestampVerificationData";
    let of_another = json_file(&signed_unlogged(), "unlogged.json");
    for (member, cause) in [
        (stamps, "timestamp"),
        ("/verificationMaterial/certificate", "certificate"),
        ("/dsseEnvelope/signatures", "does not verify"),
    ] {
        let changed = |value: &Value| {
            let mut bundle = json_file(&workspace, "unlogged.json");
            *bundle.pointer_mut(member).unwrap() = value.clone();
            workspace.write("changed.json", bundle.to_string());
            run(&workspace, &format!("verify changed.json --allow-unlogged {good}")).exits(1)
        };
        changed(of_another.pointer(member).unwrap()).says(cause);
        if member == stamps {
            changed(&json!({})).says("no timestamp");
        }
    }
}

#[test]
#[ignore = "needs @sigstore/mock"]
fn a_bundle_from_a_sigstore_that_keeps_a_log_cannot_leave_its_entry_out() {
    let workspace = attested();
    let _sigstore = Sigstore::start(&workspace);
    let mut bundle = sign_with(&workspace, "", &[("SIGSTORE_ID_TOKEN", &token(600))]).json();
    let verify = |bundle: &Value| {
        workspace.write("b.json", bundle.to_string());
        run(&workspace, &format!("verify b.json --allow-unlogged {}", trust(IDENTITY, ISSUER)))
    };
    assert!(!verify(&bundle).exits(0).stdout.contains("no log entry"));
    let entries = &mut bundle["verificationMaterial"]["tlogEntries"];
    entries[0]["inclusionProof"]["checkpoint"]["envelope"] = "".into();
    verify(&bundle).exits(1);
    bundle["verificationMaterial"]["tlogEntries"] = json!([]);
    verify(&bundle).exits(1).says("keeps a log");
}

#[test]
#[ignore = "needs @sigstore/mock"]
fn it_never_meets_a_policys_signers() {
    let workspace = signed_unlogged();
    let signers = json!({"version": 1, "signers": [{"identity": IDENTITY, "issuer": ISSUER}]});
    let verify = |policy: &Value| {
        workspace.write("p.json", policy.to_string());
        let trust = trust(IDENTITY, ISSUER);
        run(&workspace, &format!("verify unlogged.json --policy p.json --allow-unlogged {trust}"))
    };
    verify(&json!({"version": 1, "require_signature": true})).exits(0);
    verify(&signers).exits(1).says("a policy's signers");

    let policy = Policy::load(workspace.path("p.json")).unwrap();
    let verifier = Verifier::requiring_signature()
        .trusting(TrustedSigner::identity(IDENTITY, ISSUER).unwrap().into())
        .with_trusted_root(workspace.read("trusted_root.json").as_bytes())
        .unwrap()
        .dangerous_accept_unlogged();
    let bundle = workspace.read("unlogged.json");
    let believed = verifier.believe(bundle.as_bytes()).unwrap();
    assert!(!policy.gate(&believed, &Context::now()).unwrap().passed());
    let verification = Verification::new(policy).with_verifier(verifier);
    assert!(verification.verify(&Attestation::new("bundle", bundle)).is_err());
}
