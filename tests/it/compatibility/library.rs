//! What the release's documented calls answer. Like `rust_api.rs`, it never follows the library.
#![allow(deprecated)]

use mcpvouch::{
    attest::{NotBelieved, Signer, Statement, Trust, TrustedSigner, Verifier},
    catalog::ToolKind,
    checks::judge,
    drift::{Incomparable, Options, Snapshot, compare},
    model::{Evidence, Phase, Report, Severity, Status, Target, Verdict},
    policy::{Context, Policy},
};

use super::{GOOD_SERVER, stored, stored_json, stored_path};
use crate::support::project;

const STATEMENT: &str = "runs/good/attestation.json";
const BUNDLE: &str = "runs/good/bundle.sigstore.json";
const BLOB_BUNDLE: &str = "runs/good/blob.sigstore.json";

fn trusting(pem: &[u8]) -> Verifier {
    Verifier::new().trusting(Trust::from(TrustedSigner::key("ci.pub", pem).unwrap()))
}

#[test]
fn a_new_verifier_believes_a_bare_statement_as_unsigned() {
    for verifier in [Verifier::new(), Verifier::default()] {
        let believed = verifier.believe(&stored(STATEMENT)).unwrap();
        assert_eq!(*believed.signer(), Signer::Unsigned);
        assert!(!believed.signer().is_verified());
        assert_eq!(believed.target().endpoint, GOOD_SERVER);
    }
}

#[test]
fn a_bundle_is_believed_by_its_key_or_unchecked() {
    let verifier = trusting(&stored("throwaway.pub"));
    let enveloped = verifier.believe(&stored(BUNDLE)).unwrap();
    let detached = verifier.believe_detached(&stored(STATEMENT), &stored(BLOB_BUNDLE)).unwrap();
    for believed in [enveloped, detached] {
        assert!(matches!(believed.signer(), Signer::Key { .. }));
        assert!(believed.signer().is_verified());
    }
    let unchecked = Verifier::new().ignoring_signature().believe(&stored(BUNDLE)).unwrap();
    assert_eq!(*unchecked.signer(), Signer::Unchecked);
}

#[test]
fn each_reason_not_to_believe_has_its_variant() {
    let (nobody, ours) = (Verifier::new(), trusting(&stored("throwaway.pub")));
    let theirs = trusting(&std::fs::read(project("testdata/formats/bundle-1.pub")).unwrap());
    let mut miscounted = stored_json(STATEMENT);
    miscounted["predicate"]["counts"]["pass"] = 1.into();
    let other = stored("runs/changed/attestation.json");

    macro_rules! assert_refused {
        ($answer:expr, $reason:pat) => {
            let reason = $answer.map(drop);
            assert!(matches!(reason, Err($reason)), "{reason:?}");
        };
    }
    assert_refused!(nobody.believe(b"not JSON"), NotBelieved::Malformed(_));
    assert_refused!(nobody.believe(&stored("runs/good/report.json")), NotBelieved::Malformed(_));
    assert_refused!(ours.believe(&stored(BLOB_BUNDLE)), NotBelieved::Malformed(_));
    assert_refused!(
        nobody.believe(miscounted.to_string().as_bytes()),
        NotBelieved::Inconsistent(_)
    );
    assert_refused!(ours.believe(&stored(STATEMENT)), NotBelieved::Untrusted(_));
    assert_refused!(theirs.believe(&stored(BUNDLE)), NotBelieved::Untrusted(_));
    assert_refused!(ours.believe_detached(&other, &stored(BUNDLE)), NotBelieved::Untrusted(_));
    assert_refused!(ours.believe_detached(&other, &stored(BLOB_BUNDLE)), NotBelieved::Untrusted(_));
    assert_refused!(nobody.believe(&stored(BUNDLE)), NotBelieved::NoTrust);
    assert_refused!(ours.ignoring_signature().believe(&stored(BUNDLE)), NotBelieved::TrustIgnored);
}

#[test]
fn a_gateway_admits_by_a_policy_that_names_its_signer() {
    let mut text = stored("policies/production.toml");
    text.extend(b"\n[[signers]]\nkey = 'throwaway.pub'\n");
    let policy = Policy::parse(&text, stored_path("policy.toml")).unwrap();
    let believed = policy.verifier().unwrap().believe(&stored(BUNDLE)).unwrap();
    let admits = |target: Target, context: Context| {
        policy.clone().about(&target).gate(&believed, &context).unwrap().passed()
    };
    let (server, ran_at) = (|| Target::stdio(GOOD_SERVER.split(' ')), believed.ran_at());
    assert!(admits(server(), Context::at(ran_at)));
    assert!(!admits(server(), Context::at(ran_at + jiff::SignedDuration::from_hours(8 * 24))));
    assert!(!admits(Target::http("https://mcp.example/mcp").unwrap(), Context::at(ran_at)));
    assert!(policy.verifier().unwrap().believe(&stored(STATEMENT)).is_err());
}

#[test]
fn evidence_is_judged_attested_and_compared() {
    let report = judge(&Evidence::parse(&stored("runs/changed/evidence.json")).unwrap());
    assert_eq!(report.verdict, Verdict::NotReady);
    let statement = Statement::of_report(&report).unwrap();
    assert_eq!(statement.verdict("catalog.text.instructions").unwrap().status, Status::Fail);

    let approved = Snapshot::parse(&stored("baseline.json")).unwrap();
    let changed = Snapshot::of_report(&report).unwrap();
    let mut options = Options::default();
    assert!(matches!(compare(&approved, &changed, options), Err(Incomparable::Targets { .. })));
    options.allow_target_change = true;
    assert!(compare(&approved, &changed, options).unwrap().drifted());

    let of_no_server = Report::parse(&stored("runs/catalog/report.json")).unwrap();
    assert!(Statement::of_report(&of_no_server).is_err());
}

#[test]
fn ordered_enums_keep_their_order() {
    use Phase::*;
    use Severity::*;
    use Status::*;
    use ToolKind::*;
    assert!([Minor, Major, Critical].is_sorted());
    assert!([Skip, Info, Pass, Warn, Fail].is_sorted());
    assert!([ReadOnly, Mutating, Unannotated, Destructive].is_sorted());
    assert!(
        [Net, Discovery, Auth, Handshake, Protocol, Catalog, Execution, Performance, Resilience]
            .is_sorted()
    );
}
