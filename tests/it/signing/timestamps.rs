//! Trusted time: getting a timestamp, believing one, and `max_signing_delay`.

use axum::{Router, http::StatusCode, routing::post};
use base64::{Engine, engine::general_purpose::STANDARD};
use jiff::{SignedDuration, Timestamp};
use mcpvouch::{
    attest::{Trust, TrustedSigner, Verifier},
    policy::{Context, Policy, Unmet},
    sign::TimestampRequest,
};
use serde_json::{Value, json};

use super::{
    PREDICATE_TYPE, attested,
    authority::{Authority, ECDSA, RSA},
    cosign, json_file,
    keyless::{self, IDENTITY, ISSUER, Sigstore},
    run,
};
use crate::{
    support::{Loopback, Ran, Workspace, project},
    test_server::TestServer,
};

const STAMPS: &str = "/verificationMaterial/timestampVerificationData/rfc3161Timestamps";
const HALF_A_YEAR: i64 = 183 * 24;

/// With the key pairs `a` and `b`.
fn with_keys() -> Workspace {
    let workspace = attested();
    for name in ["a", "b"] {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        workspace.write(&format!("{name}.key"), key.serialize_pem());
        workspace.write(&format!("{name}.pub"), key.public_key_pem());
    }
    workspace
}

/// With `root.json`, which lists the authority.
fn with_authority(kind_of_key: &str) -> (Workspace, Authority) {
    let (workspace, authority) = (with_keys(), Authority::start(kind_of_key));
    workspace.write("root.json", authority.root("stamping").to_string());
    (workspace, authority)
}

fn edit(workspace: &Workspace, name: &str, change: impl FnOnce(&mut Value)) {
    let mut document = json_file(workspace, name);
    change(&mut document);
    workspace.write(name, document.to_string());
}

fn date_run(workspace: &Workspace, hours_from_now: i64) -> Timestamp {
    let ran_at = Timestamp::now() + SignedDuration::from_hours(hours_from_now);
    edit(workspace, "statement.json", |it| it["predicate"]["ranAt"] = json!(ran_at));
    ran_at
}

/// Writes `KEY.json`.
#[track_caller]
fn sign(workspace: &Workspace, key: &str, authority: Option<&Authority>) -> Value {
    let stamp = authority.map(|it| format!("--timestamp-url {}", it.url())).unwrap_or_default();
    run(workspace, &format!("sign statement.json --key {key}.key --bundle {key}.json {stamp}"))
        .exits(0);
    json_file(workspace, &format!("{key}.json"))
}

fn verify(workspace: &Workspace, more: &str) -> Ran {
    let trust = "--key a.pub --trusted-root root.json";
    run(workspace, &format!("verify a.json {trust} --max-signing-delay 1h {more}"))
}

fn set_stamps(workspace: &Workspace, stamps: &[&Value]) {
    let data = json!({"rfc3161Timestamps": stamps});
    edit(workspace, "a.json", |it| it["verificationMaterial"]["timestampVerificationData"] = data);
}

#[test]
#[ignore = "needs openssl"]
fn a_run_is_refused_if_it_is_dated_long_before_its_timestamp_or_after_it() {
    for kind_of_key in [ECDSA, RSA] {
        let (workspace, authority) = with_authority(kind_of_key);
        sign(&workspace, "a", None);
        verify(&workspace, "").exits(2).says("only the signer's word");
        sign(&workspace, "a", Some(&authority));
        let answer = verify(&workspace, "--output json").exits(0).json();
        assert_eq!(answer["trusted_time"]["source"], "timestamp_authority");

        date_run(&workspace, -HALF_A_YEAR);
        sign(&workspace, "a", Some(&authority));
        verify(&workspace, "").exits(2).says("183 days after the run's date");
        run(&workspace, "verify a.json --key a.pub --trusted-root root.json").exits(0);
        run(&workspace, "show a.json --key a.pub --trusted-root root.json")
            .exits(0)
            .says("183 days after");

        let before_it_was_signed = Timestamp::now() - SignedDuration::from_hours(1);
        let lenient = "verify a.json --key a.pub --trusted-root root.json --max-signing-delay 200d";
        run(&workspace, lenient).exits(0);
        run(&workspace, &format!("{lenient} --at {before_it_was_signed}")).exits(2).says("future");

        date_run(&workspace, 1);
        sign(&workspace, "a", Some(&authority));
        verify(&workspace, "").exits(2).says("before the run's date");
    }
}

#[test]
#[ignore = "needs openssl and cosign"]
fn cosign_takes_our_timestamp_and_we_take_its_own() {
    for kind_of_key in [ECDSA, RSA] {
        let (workspace, authority) = (attested(), Authority::start(kind_of_key));
        run(&workspace, "keygen --out a").exits(0);
        let (url, since) = (authority.url(), "start-time=2020-01-01T00:00:00Z");
        workspace.write("chain.pem", authority.chain("stamping"));
        let listed = format!("--tsa url={url},certificate-chain=chain.pem,{since}");
        cosign(&workspace, &format!("trusted-root create {listed} --out root.json")).exits(0);
        let trust = "--key a.pub --trusted-root root.json --insecure-ignore-tlog";
        let trust = format!("{trust} --use-signed-timestamps --bundle a.json");
        for (form, command) in [
            ("--blob", "verify-blob statement.json".to_owned()),
            ("", format!("verify-blob-attestation --type {PREDICATE_TYPE} server.tar")),
        ] {
            let sign = format!("sign statement.json --key a.key --bundle a.json {form}");
            run(&workspace, &sign).exits(0);
            cosign(&workspace, &format!("{command} {trust}")).exits(1);
            run(&workspace, &format!("{sign} --timestamp-url {url} --trusted-root root.json"))
                .exits(0);
            cosign(&workspace, &format!("{command} {trust}")).exits(0);
        }

        let service = format!("--tsa url={url},api-version=1,{since},operator=example");
        let config = format!("signing-config create {service} --tsa-config ANY --out config.json");
        cosign(&workspace, &config).exits(0);
        let signing = super::cosign::SIGN_OFFLINE;
        let statement = format!("--statement statement.json --type {PREDICATE_TYPE} server.tar");
        cosign(
            &workspace,
            &format!("attest-blob {signing} --key a.key --bundle a.json {statement}"),
        )
        .exits(0);
        verify(&workspace, "").exits(0);
    }
}

#[test]
#[ignore = "needs openssl"]
fn only_a_listed_authority_with_a_certificate_for_it_gives_a_time() {
    let (workspace, authority) = with_authority(ECDSA);
    let stranger = Authority::start(ECDSA);
    sign(&workspace, "a", Some(&authority));
    run(&workspace, "verify a.json --key a.pub").exits(1).says("with --trusted-root");
    let unchecked = "verify a.json --ignore-signature --trusted-root root.json --output json";
    let unchecked = run(&workspace, &format!("{unchecked} --max-signing-delay 1h"));
    assert_eq!(unchecked.exits(2).json()["trusted_time"], Value::Null);

    let changed = |pointer: &str, value: &Value| {
        let mut root = authority.root("stamping");
        *root["timestampAuthorities"][0].pointer_mut(pointer).unwrap() = value.clone();
        root
    };
    let ended = json!({"start": "2020-01-01T00:00:00Z", "end": "2021-01-01T00:00:00Z"});
    let (top, other) = ("/certChain/certificates/1", stranger.root("stamping"));
    let other_top = other["timestampAuthorities"][0].pointer(top).unwrap();
    for (root, why) in [
        (changed(top, other_top), "certificate is not good"),
        (authority.root("serving"), "certificate is not good"),
        (authority.root("plain"), "certificate is not good"),
        (changed("/validFor", &ended), "does not trust its authority at"),
        (other.clone(), "no timestamp authority of the trusted root"),
    ] {
        workspace.write("root.json", root.to_string());
        verify(&workspace, "").exits(1).says(why);
        let sign = "sign statement.json --key a.key --bundle new.json --trusted-root root.json";
        run(&workspace, &format!("{sign} --timestamp-url {}", authority.url())).exits(1).says(why);
        assert!(!workspace.path("new.json").exists());
    }
}

#[test]
#[ignore = "needs openssl"]
fn every_timestamp_must_be_of_this_signature_and_the_earliest_counts() {
    let (workspace, authority) = with_authority(ECDSA);
    let of_another = authority.stamp(&sign(&workspace, "a", None), "sha256");
    let bundle = sign(&workspace, "a", None);
    let [first, later, weak] = ["sha256", "sha256", "sha1"].map(|it| authority.stamp(&bundle, it));
    let untrusted = Authority::start(ECDSA).stamp(&bundle, "sha256");
    let time = |stamps: &[&Value]| {
        set_stamps(&workspace, stamps);
        verify(&workspace, "--output json").exits(0).json()["trusted_time"].take()
    };
    assert_ne!(time(&[&first]), time(&[&later]));
    assert_eq!(time(&[&later, &first]), time(&[&first]));

    let mut redated = STANDARD.decode(first["signedTimestamp"].as_str().unwrap()).unwrap();
    let is_time = |it: &[u8]| it[0] == 0x18 && it[2..].iter().all(u8::is_ascii_digit);
    let year = redated.windows(16).position(is_time).unwrap() + 5;
    redated[year] ^= 1;
    let redated = json!({"signedTimestamp": STANDARD.encode(redated)});
    for (stamps, why) in [
        (&[&of_another][..], "another signature"),
        (&[&first, &of_another], "another signature"),
        (&[&first, &untrusted], "no timestamp authority"),
        (&[&redated], "no timestamp authority"),
        (&[&weak], "SHA-256"),
        (&[&first; 33], "more than 32"),
    ] {
        set_stamps(&workspace, stamps);
        verify(&workspace, "").exits(1).says(why);
    }
}

#[test]
#[ignore = "needs openssl"]
fn of_several_signers_one_that_is_trusted_must_have_the_time() {
    let (workspace, authority) = with_authority(ECDSA);
    sign(&workspace, "a", None);
    sign(&workspace, "b", Some(&authority));
    verify(&workspace, "--bundle b.json").exits(2).says("only the signer's word");
    verify(&workspace, "--bundle b.json --key b.pub").exits(0);
    workspace.write("only-a.toml", "version = 1\n[[signers]]\nkey = 'a.pub'");
    verify(&workspace, "--bundle b.json --key b.pub --policy only-a.toml").exits(2);

    // A policy holds to its own signers, whichever verifier believed the statement.
    let file = |name: &str| workspace.read(name).into_bytes();
    let both =
        Trust::any_of(["a.pub", "b.pub"].map(|it| TrustedSigner::key(it, &file(it)).unwrap()));
    let verifier = Verifier::requiring_signature().trusting(both.unwrap());
    let verifier = verifier.with_trusted_root(&file("root.json")).unwrap();
    let believed = verifier.believe_detached(&file("a.json"), &file("b.json")).unwrap();
    let policy = Policy::load(workspace.path("only-a.toml")).unwrap();
    let policy = policy.max_signing_delay(std::time::Duration::from_secs(3600));
    let decision = policy.gate(&believed, &Context::now()).unwrap();
    assert!(believed.trusted_time().is_some());
    assert!(decision.gates().iter().any(|it| it.unmet == Some(Unmet::NoTrustedTime)));

    // A trusted signer's time, for another statement.
    date_run(&workspace, 0);
    sign(&workspace, "a", None);
    verify(&workspace, "--bundle b.json --key b.pub").exits(2);
}

#[test]
#[ignore = "needs openssl"]
fn approve_stamps_renews_and_signs_nothing_that_its_policy_would_refuse() {
    let (workspace, authority) = with_authority(ECDSA);
    let server = TestServer::stdio(json!({}));
    let approve = |more: &str| {
        let line =
            format!("approve --samples 1 --key a.key --bundle a.json --policy p.toml {more}");
        workspace.run(server.args(&Vec::from_iter(line.split_whitespace())))
    };
    let stamp = format!("--timestamp-url {}", authority.url());
    workspace.write("p.toml", "version = 1\nmax_signing_delay = '1ms'");
    approve("").exits(1).says("--timestamp-url");
    assert!(server.pids().is_empty());
    approve(&stamp).exits(1).says("max_signing_delay");
    assert!(!workspace.path("a.json").exists());
    workspace.write("p.toml", "version = 1\nmax_signing_delay = '1h'\n[[signers]]\nkey = 'a.pub'");
    approve(&stamp).exits(0);
    approve(&stamp).exits(0);
    run(&workspace, "verify a.json --policy p.toml --trusted-root root.json").exits(0);
}

#[test]
#[ignore = "needs @sigstore/mock"]
fn a_logs_time_counts_only_where_the_log_has_signed_it() {
    let workspace = attested();
    let _sigstore = Sigstore::start(&workspace);
    let signed = || {
        let flags = format!("--identity-token {} --bundle a.json", keyless::token(600));
        keyless::sign_with(&workspace, &flags, &[]).exits(0);
    };
    let trust = keyless::trust(IDENTITY, ISSUER);
    let verify =
        || run(&workspace, &format!("verify a.json {trust} --max-signing-delay 1h --output json"));
    signed();
    set_stamps(&workspace, &[]);
    assert_eq!(verify().exits(0).json()["trusted_time"]["source"], "transparency_log");

    let backdated = date_run(&workspace, -HALF_A_YEAR).as_second() + 5;
    signed();
    verify().exits(2).says("days after the run's date");
    let entry = "/verificationMaterial/tlogEntries/0";
    let change = |member: &str, value: Value| {
        edit(&workspace, "a.json", |it| it.pointer_mut(entry).unwrap()[member] = value);
    };
    change("integratedTime", backdated.to_string().into());
    verify().exits(1);
    change("inclusionPromise", Value::Null);
    verify().exits(2).says("a timestamp authority saw");
    set_stamps(&workspace, &[]);
    verify().exits(1);
}

fn stored_bundle() -> (String, Vec<u8>) {
    let text = std::fs::read_to_string(project("testdata/formats/approval-1.sigstore.json"));
    let text = text.unwrap();
    let bundle: Value = serde_json::from_str(&text).unwrap();
    let reply = bundle.pointer(STAMPS).unwrap()[0]["signedTimestamp"].as_str().unwrap();
    (text, STANDARD.decode(reply).unwrap())
}

#[test]
fn a_replayed_or_cut_reply_is_not_taken() {
    let (bundle, reply) = stored_bundle();
    let refusal = |reply| TimestampRequest::new(&bundle).unwrap().complete(reply).unwrap_err();
    assert!(refusal(&reply).to_string().contains("nonce"));
    for length in (0..reply.len()).step_by(97) {
        assert!(refusal(&reply[..length]).to_string().contains("not an RFC 3161 reply"));
    }
}

#[test]
fn a_bad_answer_writes_nothing_and_shows_no_secret() {
    let workspace = with_keys();
    let sign = "sign statement.json --key a.key --bundle a.json";
    for (status, body, why) in [
        (200, stored_bundle().1, "another signature"),
        (200, b"\x30\x0c\x30\x0a\x02\x01\x02\x30\x05\x0c\x03no\x1b".to_vec(), "2: \"no<U+001B>\""),
        (200, b"\x30\x05\x30\x03\x02\x01\x00".to_vec(), "not an RFC 3161 reply"),
        (200, b"<html>".to_vec(), "not an RFC 3161 reply"),
        (200, vec![0; 70_000], "64 KiB"),
        (200, vec![0; 2_000_000], "1 MiB"),
        (302, Vec::new(), "HTTP 302"),
        (403, Vec::new(), "HTTP 403"),
    ] {
        let answer = async move || (StatusCode::from_u16(status).unwrap(), body);
        let server = Loopback::bind().serve(Router::new().route("/", post(answer)));
        let url = format!("{}/?token=s3cret", server.origin);
        let ran = run(&workspace, &format!("{sign} --timestamp-url {url}")).exits(1).says(why);
        assert!(!ran.stderr.contains("s3cret") && !workspace.path("a.json").exists());
    }
    run(&workspace, &format!("{sign} --timestamp-url tsa.example")).exits(1).says("https URL");
    run(&workspace, &format!("{sign} --trusted-root a.pub")).exits(1).says("--timestamp-url");
}
