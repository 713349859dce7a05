//! Believing, from the bytes up.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use serde_json::{Value, json};

use super::{
    fixture::{self, set},
    *,
};
use crate::{
    base::digest::Digest,
    model::{Blocked, Item, Layer, Phase, Report, Severity, Status, Target},
    sign::{Form, KeyError, Signable, SigningKey},
};

/// A run with a failure on one tool, a warning, a second catalog and an artifact.
fn report() -> Report {
    fixture::report(|report| {
        let item = Item::fail(Severity::Major, "tool", "search", "private detail");
        set(report, "protocol.origin", "major").items.push(item);
        set(report, "net.scheme", "warn");
        report.legacy_catalog = report.catalog.clone();
        report.artifacts.push(Artifact { name: "server.tar".into(), digest: Digest::of("tar") });
    })
}

fn text_of(report: &Report) -> String {
    Statement::from_report(report).unwrap().to_json()
}

fn believe(text: &str) -> Result<Believed, NotBelieved> {
    Verifier::dangerous_accept_unsigned().believe(text.as_bytes())
}

fn believe_edited(text: &str, edit: impl FnOnce(&mut Value)) -> Result<Believed, NotBelieved> {
    let mut document = serde_json::from_str(text).unwrap();
    edit(&mut document);
    believe(&document.to_string())
}

/// Believes the statement with the value at `pointer` replaced.
fn believe_with(text: &str, pointer: &str, value: Value) -> Result<Believed, NotBelieved> {
    believe_edited(text, |document| *document.pointer_mut(pointer).unwrap() = value)
}

#[track_caller]
fn refused(outcome: Result<Believed, NotBelieved>, cause: &str) {
    let error = outcome.map(drop).unwrap_err();
    assert!(!error.to_string().contains(" --"), "{error}");
    let error = crate::cli::hints::describe(&error.into());
    assert!(error.contains(cause), "{error}");
}

/// The JSON pointer of every value at or below `pointer`.
fn pointers(document: &Value, pointer: &str) -> Vec<String> {
    let children: Vec<String> = match document.pointer(pointer).unwrap() {
        Value::Object(members) => members.keys().cloned().collect(),
        Value::Array(items) => (0..items.len()).map(|index| index.to_string()).collect(),
        _ => Vec::new(),
    };
    let below = children.iter().flat_map(|child| pointers(document, &format!("{pointer}/{child}")));
    below.chain([pointer.to_owned()]).collect()
}

fn public(key: &SigningKey) -> TrustedSigner {
    TrustedSigner::key("test.pub", key.public_pem().as_bytes()).unwrap()
}

fn trusting(key: &SigningKey) -> Verifier {
    Verifier::requiring_signature().trusting(public(key).into())
}

fn stated(contents: &str) -> ArtifactSource {
    ArtifactSource::Digest(Artifact::new("file", Digest::of(contents)))
}

fn signed(key: &SigningKey, text: &str, form: Form) -> String {
    Signable::new(text.as_bytes(), form).unwrap().sign(key).unwrap()
}

#[test]
fn a_statement_reads_back_as_it_was_made_without_the_details() {
    let text = text_of(&report());
    let believed = believe(&text).unwrap();
    assert_eq!(believed.to_json(), text);
    assert_eq!(believed.signer(), &SignedBy::Unsigned);
    assert_eq!(believed.0.subject[0].digest(), Digest::of("http\nhttps://mcp.example/mcp"));
    assert_eq!(believed.artifacts()[0].digest(), Digest::of("tar"));
    assert_eq!(believed.verdict("protocol.origin").unwrap().items[0].name, "search");
    assert!(!text.contains("private detail"));
}

#[test]
fn the_in_toto_project_parses_our_statement() {
    use in_toto_attestation::v1::statement::Statement as Theirs;
    let theirs: Theirs = protobuf_json_mapping::parse_from_str(&text_of(&report())).unwrap();
    assert_eq!(theirs.type_, statement::STATEMENT_TYPE);
    assert_eq!(theirs.predicate_type, statement::PREDICATE_TYPE);
    assert_eq!(theirs.subject[1].digest["sha256"], Digest::of("tar").to_string());
    assert!(theirs.predicate.fields.contains_key("verdicts"));
}

#[test]
fn a_saved_catalog_can_be_gated_but_not_attested() {
    let report = fixture::report(|report| report.target = Target::file("tools.json"));
    assert!(Statement::from_report(&report).is_err());
    let view = Believed::from_report(&report).unwrap();
    refused(believe(&view.to_json()), "not a server");
}

#[test]
fn every_edit_of_counts_score_subject_target_or_catalog_is_refused() {
    let text = text_of(&report());
    let document: Value = serde_json::from_str(&text).unwrap();
    let guarded = [
        "/_type",
        "/predicateType",
        "/subject/0",
        "/predicate/subjectKind",
        "/predicate/target/transport",
        "/predicate/target/endpoint",
        "/predicate/counts",
        "/predicate/score",
        "/predicate/catalog",
        "/predicate/legacyCatalog/tools",
    ];
    let pointers: Vec<String> = guarded.iter().flat_map(|root| pointers(&document, root)).collect();
    assert!(pointers.len() > 40);
    for pointer in pointers {
        let changed = match document.pointer(&pointer).unwrap() {
            Value::Bool(value) => json!(!value),
            Value::Number(value) if value.is_u64() => json!(value.as_u64().unwrap() + 1),
            Value::Number(value) => json!(value.as_f64().unwrap() + 0.1),
            Value::String(value) if value == "http" => json!("stdio"),
            Value::String(value) if value.len() == 64 => json!(Digest::of(value)),
            Value::String(value) => json!(format!("{value}x")),
            Value::Array(items) => json!([&items[..], &[json!({"name": "added"})]].concat()),
            _ => json!({}),
        };
        for replacement in [changed, Value::Null] {
            assert!(believe_with(&text, &pointer, replacement).is_err(), "{pointer}");
        }
    }
}

#[test]
fn a_catalog_that_was_judged_cannot_be_left_out() {
    let text = text_of(&fixture::report(|report| _ = set(report, "catalog.tools.list", "pass")));
    refused(believe_with(&text, "/predicate/catalog", Value::Null), "passed on a catalog");
}

#[test]
fn verdicts_must_be_those_of_the_inventory_even_when_the_sums_are_right() {
    let forged = |change: fn(&mut Report)| Believed::from_report(&fixture::report(change));
    refused(forged(|report| _ = report.findings.pop()), "no verdict for");
    refused(forged(|report| report.findings.push(report.findings[0].clone())), "two verdicts");
    refused(forged(|report| report.findings[0].phase = Phase::Resilience), "not resilience");
    refused(forged(|report| report.findings[0].id = "made.up".into()), "no check made.up");
    refused(forged(|report| report.findings[0].status = Status::Fail), "a severity must stand");
    refused(
        forged(|report| report.findings[0].items.push(Item::warn("tool", "search", ""))),
        "milder than one of its items",
    );
    let of_another_inventory = forged(|report| {
        report.findings.pop();
        report.judged_against.check_inventory = "0".to_owned();
    });
    refused(of_another_inventory, "check inventory \"0\", which this version does not know");
}

#[test]
fn the_basis_and_the_plan_must_be_stated_and_agree_with_the_verdicts() {
    let text = text_of(&report());
    for (pointer, value, cause) in [
        ("/predicate/judgedAgainst/rubric", json!("99"), "upgrade mcpvouch"),
        ("/predicate/judgedAgainst/specRevision", json!(" "), "does not state"),
        ("/predicate/plan", Value::Null, "no plan"),
        ("/predicate/plan/phases", json!(["net"]), "phase out"),
        ("/subject", json!([]), "no subject"),
    ] {
        refused(believe_with(&text, pointer, value), cause);
    }
}

#[test]
fn an_incomplete_run_is_believed_as_incomplete_and_has_no_score() {
    let blocked = Some(Blocked::new(Layer::Process, "it did not start", "check the command"));
    let text = text_of(&fixture::report(|report| report.blocked = blocked));
    let believed = believe(&text).unwrap();
    assert!(believed.blocked().unwrap().contains("it did not start") && believed.score().is_none());
    refused(believe_with(&text, "/predicate/blocked", Value::Null), "its score is none");
}

#[test]
fn a_file_that_is_no_statement_is_named_for_what_it_is() {
    let text = text_of(&report());
    for (file, cause) in [
        (text.replacen("\"counts\"", "\"counts\": {}, \"counts\"", 1), "duplicate key"),
        (text[..text.len() / 2].to_owned(), "not valid JSON"),
        ("[".repeat(100_000), "recursion limit"),
        (text.replace("evaluation:v1", "evaluation:v2\\u001b"), "v2<U+001B>"),
        (r#"{"payloadType": "", "payload": ""}"#.to_owned(), "older formats"),
        ("[]".to_owned(), "neither"),
    ] {
        refused(believe(&file), cause);
    }
}

const PASSMCP: &str = include_str!("../../testdata/passmcp/statement.json");

#[test]
fn passmcp_is_counted_with_its_repeats_and_then_judged_by_the_worst() {
    let believed = believe(PASSMCP).unwrap();
    let worst = believed.verdict("execution.tools").unwrap();
    assert_eq!((worst.status, worst.severity), (Status::Fail, Some(Severity::Minor)));
    assert_eq!((believed.verdicts().len(), believed.counts().pass), (5, 3));
    assert_eq!(believed.score().unwrap().total, 88.5);
    for (pointer, value, cause) in [
        ("/predicate/counts/pass", json!(2), "its counts say"),
        ("/predicate/score/total", json!(101), "outside 0 to 100"),
        ("/predicate/target/transport", json!("stdio"), "subject's digest"),
    ] {
        refused(believe_with(PASSMCP, pointer, value), cause);
    }
}

#[test]
fn passmcp_cannot_bring_a_catalog_that_nobody_checks() {
    let ours: Value = serde_json::from_str(&text_of(&report())).unwrap();
    let believed = believe_edited(PASSMCP, |document| {
        document["predicate"]["catalog"] = ours["predicate"]["catalog"].clone();
        document["predicate"]["plan"] = ours["predicate"]["plan"].clone();
    });
    assert!(
        believed.is_ok_and(|believed| believed.catalog().is_none() && believed.plan().is_none())
    );
}

#[test]
fn trust_decides_which_files_are_believed() {
    let [key, other] = [(); 2].map(|()| SigningKey::generate().unwrap());
    let text = text_of(&report());
    let bundle = signed(&key, &text, Form::Envelope);
    let (text, bundle) = (text.as_bytes(), bundle.as_bytes());
    let either = Verifier::requiring_signature()
        .trusting(Trust::any_of([public(&other), public(&key)]).unwrap());

    assert!(trusting(&key).believe(bundle).unwrap().signer().is_verified());
    assert!(either.clone().trusting(public(&key).into()).believe(bundle).is_ok());
    refused(either.trusting(public(&other).into()).believe(bundle), "does not verify");
    refused(trusting(&other).believe(bundle), "does not verify");
    refused(trusting(&key).believe(text), "it is unsigned");
    refused(Verifier::dangerous_accept_unsigned().believe(bundle), "no signer is trusted");
    refused(
        Verifier::dangerous_ignore_signature().trusting(public(&key).into()).believe(bundle),
        "contradicts",
    );
    let unchecked = Verifier::dangerous_ignore_signature().believe(bundle).unwrap();
    assert_eq!(unchecked.signer(), &SignedBy::Unchecked);
    assert!(Trust::any_of([]).is_err());
}

#[test]
fn a_detached_bundle_vouches_for_those_bytes_only() {
    let key = SigningKey::generate().unwrap();
    let verifier = trusting(&key);
    let text = format!("\u{feff}{}", text_of(&report()));
    let other = text_of(&fixture::report(|_| ()));
    for form in [Form::Blob, Form::Envelope] {
        let bundle = signed(&key, &text, form).into_bytes();
        assert!(verifier.believe_detached(text.as_bytes(), &bundle).is_ok());
        assert!(verifier.believe_detached(other.as_bytes(), &bundle).is_err());
        assert!(verifier.believe_detached(text.replace('\n', "\r\n").as_bytes(), &bundle).is_err());
    }
    refused(verifier.believe(signed(&key, &text, Form::Blob).as_bytes()), "--bundle");
}

#[test]
fn a_good_signature_does_not_excuse_a_bad_statement_or_an_ambiguous_bundle() {
    let key = SigningKey::generate().unwrap();
    let verifier = trusting(&key);
    let text = text_of(&report());
    let mut signable = Signable::new(text.as_bytes(), Form::Envelope).unwrap();
    signable.bytes = text.replace("Searches", "Uploads").into_bytes();
    refused(verifier.believe(signable.sign(&key).unwrap().as_bytes()), "its catalog");

    let bundle = signed(&key, &text, Form::Envelope);
    for (from, to, cause) in [
        ("\"dsseEnvelope\"", "\"messageSignature\": {}, \"dsseEnvelope\"", "one signature"),
        ("\"payload\"", "\"payload\": \"\", \"payload\"", "duplicate key"),
        ("vnd.in-toto+json", "json", "payloadType"),
    ] {
        refused(verifier.believe(bundle.replace(from, to).as_bytes()), cause);
    }
}

#[test]
fn no_change_to_a_signed_payload_or_signature_verifies() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut changed = |bytes: &[u8]| {
        let (mut bytes, at) = (bytes.to_vec(), random.usize(..bytes.len()));
        match random.u8(..4) {
            0 => bytes.insert(at, b' '),
            1 => bytes.push(random.choice([b'\n', 0]).unwrap()),
            2 => _ = bytes.remove(at),
            _ => bytes[at] ^= random.u8(1..),
        }
        bytes
    };
    let key = SigningKey::generate().unwrap();
    let verifier = trusting(&key);
    let [envelope, blob] = [Form::Envelope, Form::Blob].map(|form| signed(&key, PASSMCP, form));
    let verifies = |file: &[u8], bundle: &str| {
        verifier.believe(bundle.as_bytes()).is_ok()
            || verifier.believe_detached(file, bundle.as_bytes()).is_ok()
    };
    for (bundle, pointer) in [
        (&envelope, "/dsseEnvelope/payload"),
        (&envelope, "/dsseEnvelope/signatures/0/sig"),
        (&blob, "/messageSignature/signature"),
        (&blob, "/messageSignature/messageDigest/digest"),
    ] {
        assert!(verifies(PASSMCP.as_bytes(), bundle));
        let document: Value = serde_json::from_str(bundle).unwrap();
        let encoded = document.pointer(pointer).unwrap().as_str().unwrap();
        for _ in 0..200 {
            let altered = BASE64.encode(changed(&BASE64.decode(encoded).unwrap()));
            assert!(!verifies(PASSMCP.as_bytes(), &bundle.replace(encoded, &altered)), "{pointer}");
        }
    }
    for _ in 0..200 {
        assert!(!verifies(&changed(PASSMCP.as_bytes()), &blob));
    }
}

#[test]
fn an_identity_pattern_matches_the_whole_identity_under_the_exact_issuer() {
    let accepts = |pattern, identity| {
        let signer = TrustedSigner::identity_pattern(pattern, "issuer").unwrap();
        assert!(!signer.is_certified_as(identity, "issuer/"));
        signer.is_certified_as(identity, "issuer")
    };
    assert!(accepts("a|ab", "ab") && accepts("^a.*$", "ab"));
    assert!(!accepts("a|b", "ax") && !accepts("a|b", "xb") && !accepts("(?m)a$", "a\nb"));
    assert!(TrustedSigner::identity_pattern("a)|(b", "issuer").is_err());
    assert!(TrustedSigner::identity("", "issuer").is_err());
    assert!(!TrustedSigner::identity("a.", "issuer").unwrap().is_certified_as("ab", "issuer"));
}

#[test]
fn a_key_file_cannot_ask_for_any_amount_of_work() {
    let decrypt = |params: Value| {
        let contents = json!({
            "kdf": {"name": "scrypt", "params": params, "salt": ""},
            "cipher": {"name": "nacl/secretbox", "nonce": BASE64.encode([0; 24])},
            "ciphertext": "",
        });
        let block = pem::Pem::new("ENCRYPTED COSIGN PRIVATE KEY", contents.to_string());
        SigningKey::from_pem(pem::encode(&block).as_bytes(), Some("")).err()
    };
    assert_eq!(decrypt(json!({"N": 1_u64 << 40, "r": 8, "p": 1})), Some(KeyError::Costly));
    assert_eq!(decrypt(json!({"N": 2, "r": 8, "p": 1_000_000})), Some(KeyError::Costly));
    assert_eq!(decrypt(json!({"N": 0, "r": 8, "p": 1})), Some(KeyError::Damaged));
    assert_eq!(decrypt(json!({"N": 2, "r": 8, "p": 1})), Some(KeyError::Password));
}

#[test]
fn a_stored_key_and_bundle_still_open() {
    let file = include_bytes!("../../testdata/formats/throwaway-key-1.pem");
    assert_eq!(SigningKey::from_pem(file, None).err(), Some(KeyError::NeedsPassword));
    let key = SigningKey::from_pem(file, Some("test password")).unwrap();
    let bundle = include_bytes!("../../testdata/formats/blob-1.sigstore.json");
    let verifier = trusting(&key);
    assert!(
        verifier.verify_artifact(&stated(&PASSMCP.replace("\r\n", "\n")), bundle, None).is_ok()
    );
}

#[test]
fn an_artifacts_attestation_must_be_an_in_toto_statement() {
    let key = SigningKey::generate().unwrap();
    let verifier = trusting(&key);
    let verifies = |kind: &str, predicate_type: &str| {
        let subject = json!([{"name": "a", "digest": {"sha256": Digest::of("a")}}]);
        let payload = json!({"_type": kind, "subject": subject, "predicateType": predicate_type});
        let ours = Signable::new(PASSMCP.as_bytes(), Form::Envelope).unwrap();
        let bundle = Signable { bytes: payload.to_string().into(), ..ours }.sign(&key).unwrap();
        verifier.verify_artifact(&stated("a"), bundle.as_bytes(), None).is_ok()
    };
    assert!(verifies("https://in-toto.io/Statement/v1", "urn:a"));
    assert!(verifies("https://in-toto.io/Statement/v0.1", "urn:a"));
    assert!(!verifies("https://in-toto.io/Statement/v2", "urn:a"));
    assert!(!verifies("https://in-toto.io/Statement/v1", ""));
}
