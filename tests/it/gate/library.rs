//! The workflows as an embedder calls them.

use std::error::Error;

use mcpvouch::{
    attest::{Artifact, NotBelieved, Statement, TrustedSigner, Verifier},
    checks::judge,
    client::{Client, Server},
    drift::{self, Approval, Review, Snapshot},
    model::{Evidence, Plan, Report, Target},
    policy::{Context, Policy, Warning},
    probe::Run,
    sign::{Form, SignError, Signable, Signer, SigningKey},
    verify::{Attestation, Verification, VerifyError},
};

use super::*;
use crate::{support::project, test_server::closed_port};

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(project("testdata").join(name)).unwrap()
}

fn unsigned() -> Attestation {
    Attestation::new("statement", stored("formats/statement-1.json"))
}

fn lax(policy: Policy) -> Verification {
    Verification::new(policy).with_verifier(Verifier::dangerous_accept_unsigned())
}

#[test]
fn an_unsigned_statement_passes_only_where_that_is_spelled_out() {
    let is_refused = |verification: Verification| {
        let error = verification.verify(&unsigned()).unwrap_err();
        matches!(error, VerifyError::NotBelieved(_, NotBelieved::SignatureRequired))
    };
    let production = Policy::load(project("policies/production.toml")).unwrap();
    assert!(
        is_refused(Verification::new(Policy::default())) && is_refused(lax(production.clone()))
    );
    #[allow(deprecated, reason = "the example of the first release must refuse it too")]
    let released = production.verifier().unwrap().believe(&stored("formats/statement-1.json"));
    assert!(matches!(released, Err(NotBelieved::SignatureRequired)));

    let verified = lax(Policy::default().max_fail(9)).verify(&unsigned()).unwrap();
    assert!(verified.passed());
    assert_eq!(verified.decision().warnings(), [Warning::Unsigned, Warning::NoTarget]);
    let foreign =
        lax(Policy::default()).verify(&Attestation::new("", stored("passmcp/statement.json")));
    assert!(foreign.unwrap().decision().warnings().contains(&Warning::ForeignStatement));
}

#[test]
fn each_gate_that_is_set_in_code_refuses() {
    let none = Policy::default;
    for (policy, gate) in [
        (none().about(&Target::stdio(["other"])), "target"),
        (none().about_artifact(Artifact::new("a", mcpvouch::Digest::of("a"))), "artifact"),
        (none().must_pass("execution.content"), "must_pass"),
        (none().max_fail(0), "max_fail"),
        (none().min_score(100.0), "min_score"),
        (none().min_score(f64::NAN), "min_score"),
        (none().max_age(std::time::Duration::ZERO), "max_age"),
    ] {
        let verified = lax(policy).verify(&unsigned()).unwrap();
        let unmet = verified.decision().gates().iter().filter(|it| it.refuses()).map(|it| it.gate);
        assert_eq!((verified.passed(), unmet.collect::<Vec<_>>()), (false, vec![gate]));
    }
}

struct Faulty(SigningKey, Option<Vec<u8>>);

impl Signer for Faulty {
    fn public_key(&self) -> &[u8] {
        self.0.public_key()
    }

    fn sign(&self, _: &[u8]) -> Result<Vec<u8>, Box<dyn Error + Send + Sync>> {
        Ok(self.1.clone().ok_or("the vault is sealed")?)
    }
}

#[test]
fn a_signer_that_fails_or_signs_wrongly_gives_no_bundle() {
    let key = || SigningKey::generate().unwrap();
    for form in [Form::Envelope, Form::Blob] {
        let signable = Signable::new(&stored("formats/statement-1.json"), form).unwrap();
        assert!(matches!(signable.sign(&Faulty(key(), None)), Err(SignError::Signer(_))));
        let anothers = key().sign(b"other").ok();
        assert!(matches!(signable.sign(&Faulty(key(), anothers)), Err(SignError::BadSignature)));
    }
    let report = Signable::new(&stored("formats/report-1.json"), Form::Envelope);
    assert!(matches!(report, Err(SignError::Statement(_))));
}

#[tokio::test]
async fn a_run_is_attested_audited_and_approved_without_the_command() {
    let server = TestServer::stdio(describing("Returns the notes."));
    let run = || Run::new(Server::stdio(server.command()));
    let evidence = run().observe().await;
    let (file, mut report) = (evidence.to_bytes(), judge(&evidence));
    report.bind_evidence(&file);
    let key = SigningKey::generate().unwrap();
    let bundle = Statement::from_report(&report).unwrap().sign(&key).unwrap();
    let signer = TrustedSigner::key("key", key.public_pem().as_bytes()).unwrap();
    let verified = Verification::new(Policy::default().max_fail(0))
        .with_verifier(Verifier::requiring_signature().trusting(signer.into()))
        .with_evidence(file)
        .verify(&Attestation::new("bundle", bundle));
    assert!(verified.unwrap().passed());

    let approved = Snapshot::from_listings(&evidence).unwrap();
    server.rewrite(describing("Returns the keys."));
    let changed = run().baseline(&approved).unwrap().observe().await;
    assert!(judge(&changed).finding("catalog.baseline").unwrap().status.is_problem());
    let changed = Snapshot::from_listings(&changed).unwrap();
    let review =
        |earlier, approval| drift::review(earlier, &changed, approval, None, Default::default());
    assert!(matches!(review(None, Approval::FirstUse), Ok(Review::Approved(None))));
    assert!(
        matches!(review(Some(&approved), Approval::FirstUse), Ok(Review::Compared(it)) if it.drifted())
    );
    assert!(matches!(review(Some(&approved), Approval::Requested), Ok(Review::Approved(Some(_)))));
}

#[tokio::test]
async fn an_incomplete_run_is_never_approved() {
    let gone = Server::http(&format!("http://127.0.0.1:{}/", closed_port())).unwrap();
    let evidence = Run::new(gone).observe().await;
    assert!(Snapshot::from_listings(&evidence).is_err());
    let run = Snapshot::from_report(&judge(&evidence)).unwrap();
    assert!(drift::review(None, &run, Approval::Requested, None, Default::default()).is_err());
    assert!(Run::new(Server::stdio(["server"])).baseline(&run).is_err());

    let statement = Statement::from_report(&judge(&evidence)).unwrap();
    let attestation = Attestation::new("statement", statement.to_json());
    assert!(!lax(Policy::default()).verify(&attestation).unwrap().passed());
}

#[test]
fn only_a_dangerous_verifier_lifts_the_need_for_a_signature() {
    let verification = Verification::new(Policy::default()).with_verifier(Verifier::default());
    let error = verification.verify(&unsigned()).unwrap_err();
    assert!(matches!(error, VerifyError::NotBelieved(_, NotBelieved::SignatureRequired)));
}

#[tokio::test]
async fn a_plan_that_cannot_be_followed_is_not_attested() {
    let server = TestServer::http(json!({}));
    let mistakes: [fn(&mut Plan); 6] = [
        |plan| plan.containment.sandbox = true,
        |plan| plan.containment.allow_egress.push("api.example".into()),
        |plan| plan.protocol_version = Some("1999-01-01".into()),
        |plan| plan.pacing.rps = f64::NAN,
        |plan| plan.pacing.samples = 0,
        |plan| plan.pacing.concurrency = usize::MAX,
    ];
    for mistake in mistakes {
        let mut run = Run::new(Server::http(server.url()).unwrap());
        mistake(run.plan_mut());
        let evidence = Evidence::parse(&run.observe().await.to_bytes()).unwrap();
        assert!(judge(&evidence).blocked.unwrap().reason.starts_with("the plan"));
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn no_error_warning_or_gate_names_a_flag() {
    fn words<T>(outcome: Result<T, impl Error + 'static>) -> String {
        let error = outcome.map(drop).unwrap_err();
        let causes = std::iter::successors(Some(&error as &dyn Error), |cause| (*cause).source());
        causes.map(|cause| format!("{cause} ")).collect()
    }
    let bundle = |name| Attestation::new("bundle", stored(name));
    let strict = Verification::new(Policy::default());
    let elsewhere = bundle("passmcp/statement.json");
    let verified = lax(Policy::parse(b"version = 1\nsbom.required = true", "p").unwrap())
        .with_context(Context::now())
        .verify(&unsigned())
        .unwrap();
    let mut bold = Run::new(Server::stdio(["mcpvouch", "demo", "--serve", "--faulty"]));
    bold.plan_mut().permissions.allow_destructive = true;
    let gone = Server::http(&format!("http://127.0.0.1:{}/", closed_port())).unwrap();
    let mut said = vec![
        words(strict.verify(&unsigned())),
        words(strict.verify(&bundle("formats/bundle-1.sigstore.json"))),
        words(strict.verify(&bundle("formats/blob-1.sigstore.json"))),
        words(lax(Policy::default()).with_evidence("{}").verify(&unsigned())),
        words(lax(Policy::default()).against(unsigned(), Default::default()).verify(&elsewhere)),
        words(verified.clone().reproduce(bold, Default::default()).await),
        words(Client::connect(gone).await),
        words(Report::parse(b"{}")),
        words(Evidence::parse(b"{}")),
        words(Target::http("server")),
    ];
    said.extend(verified.decision().gates().iter().map(|gate| gate.found.clone()));
    said.extend(verified.decision().warnings().iter().map(ToString::to_string));
    for text in said {
        assert!(!text.replace("--serve --faulty", "").contains(" --"), "{text}");
    }
}
