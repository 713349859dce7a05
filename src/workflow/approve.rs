//! Signing a run that has passed, in place of the approval that a file holds.

use std::{io, path::PathBuf};

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::{Answer, check::CheckedRun};
use crate::{
    attest::{AppliedPolicy, Statement, Trust, Verifier},
    base::{files, limits},
    drift::{self, FileKind, Renewal, Snapshot},
    model::{Item, Report, Status},
    policy::Policy,
    render::review::Outline,
    sign::{Form, Signable},
};

/// A bundle, and how to tell what else its signer signed.
pub(crate) struct Signed {
    pub(crate) bundle: String,
    /// It trusts nobody yet.
    pub(crate) verifier: Verifier,
    pub(crate) signer: Trust,
}

impl Signed {
    fn believes(&self, trust: &Trust, bundle: &[u8]) -> bool {
        self.verifier.clone().trusting(trust.clone()).believe(bundle).is_ok()
    }
}

/// What a person is asked to accept.
pub(crate) enum Question {
    /// In the run, in the policy that it met, or in both.
    Changes { drift: Option<Box<drift::Drift>>, concessions: Vec<String> },
    /// Why the earlier approval vouches for nothing.
    Replacement(String),
}

/// What the text checks doubt. A warning closes no gate, so only a reader can settle these.
pub(crate) fn doubtful_text(report: &Report) -> impl Iterator<Item = &Item> {
    let findings = report.findings.iter().filter(|it| it.id.as_str().starts_with("catalog.text."));
    findings.flat_map(|it| &it.items).filter(|item| item.status == Status::Warn)
}

pub(crate) struct BundleFile {
    /// `None` where the bundle is only published.
    path: Option<PathBuf>,
    earlier: Option<Vec<u8>>,
}

impl BundleFile {
    /// An approval replaces only an approval, never a key, a policy or any other file.
    pub(crate) fn open(path: Option<PathBuf>) -> anyhow::Result<Self> {
        let Some(path) = path else { return Ok(Self { path: None, earlier: None }) };
        let earlier = match files::read(&path, limits::DOCUMENT_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            bytes => Some(bytes?).filter(|bytes| !bytes.is_empty()),
        };
        ensure!(
            earlier.iter().all(|it| matches!(FileKind::detect(it), Ok(FileKind::Attestation))),
            "{} is not a bundle, so it is not replaced; remove it, or name another file",
            path.display()
        );
        Ok(Self { path: Some(path), earlier })
    }

    pub(crate) fn name(&self) -> String {
        self.path.as_ref().map_or("the bundle".to_owned(), |path| path.display().to_string())
    }

    /// Puts what will be asked into the run's outcome, so that its report shows the changes. Where
    /// nobody can accept them, the answer is already no.
    pub(crate) fn record_question(
        &self,
        run: &mut CheckedRun,
        policy: &Policy,
        can_accept: bool,
    ) -> anyhow::Result<()> {
        let applied = run.decision.as_ref().and_then(|decision| policy.record(decision));
        let Some(applied) = applied.filter(|_| run.answer() == Answer::Yes) else { return Ok(()) };
        let Some(question) = self.question(&Snapshot::from_report(&run.report)?, &applied) else {
            return Ok(());
        };
        let (mut outcome, name) = (run.outcome(), self.name());
        outcome.answer = Answer::yes_if(can_accept);
        outcome.note = match question {
            Question::Changes { drift, concessions } => {
                outcome.add_reviews(
                    &drift.map(|it| Outline::from(&*it).titled(format!("Since {name}"))),
                );
                (!concessions.is_empty())
                    .then(|| format!("the policy has changed: {}", concessions.join("; ")))
            }
            Question::Replacement(why) => {
                Some(format!("{name} does not vouch for this run: {why}"))
            }
        };
        run.report.extras.outcome = Some(outcome);
        Ok(())
    }

    /// Signs, publishes and writes, unless `accepts` is asked and says no. Returns whether it wrote.
    ///
    /// Where the policy names signers, the new bundle must be by one, and the earlier may be.
    pub(crate) fn replace(
        &self,
        CheckedRun { report, decision, .. }: &CheckedRun,
        policy: &Policy,
        sign: impl FnOnce(&Signable) -> anyhow::Result<Signed>,
        mut accepts: impl FnMut(&Question) -> anyhow::Result<bool>,
        publish: impl FnOnce(&str) -> anyhow::Result<()>,
    ) -> anyhow::Result<bool> {
        let signers = policy.trust()?;
        let applied = decision.as_ref().and_then(|decision| policy.record(decision));
        let applied = applied.context("the run has not met the policy")?;
        let question = self.question(&Snapshot::from_report(report)?, &applied);
        let statement = Statement::from_report(report)?.approved_under(applied).to_json();
        if !question.as_ref().map_or(Ok(true), &mut accepts)? {
            return Ok(false);
        }
        ensure!(
            policy.signing_deadline().is_none_or(|limit| {
                Timestamp::now().duration_since(report.started_at).unsigned_abs() <= limit
            }),
            "the run began longer ago than the policy's max_signing_delay, so nothing was signed; run it again"
        );
        let signed = sign(&Signable::new(statement.as_bytes(), Form::Envelope)?)?;
        ensure!(
            signers.iter().all(|trust| signed.believes(&trust.any_one(), signed.bundle.as_bytes())),
            "this signer is not one of the policy's, so nothing was written"
        );
        // Whoever can write the file could otherwise have any code signed, by first putting a
        // statement about that code there. A keyless signer is known only once it has signed.
        let mut trusted = signers.iter().chain([&signed.signer]);
        let is_ours = self
            .earlier
            .as_ref()
            .is_none_or(|earlier| trusted.any(|it| signed.believes(it, earlier)));
        let stranger = || {
            Question::Replacement(
                "it was not signed by this signer, or as the policy asks".to_owned(),
            )
        };
        // Changes since a stranger's statement say nothing of what changed since an approval.
        let was_warned = matches!(question, Some(Question::Replacement(_)));
        if !is_ours && !was_warned && !accepts(&stranger())? {
            return Ok(false);
        }
        // First, since it is the likelier to fail, and a failure must leave the file as it was.
        publish(&signed.bundle)?;
        if let Some(path) = &self.path {
            files::write(path, signed.bundle.as_bytes(), files::Access::Shared)
                .with_context(|| "the approval was not kept")?;
        }
        if let Some(needed) = signers.as_ref().map(Trust::needed).filter(|needed| *needed > 1) {
            tracing::warn!("it has 1 of the {needed} signatures that the policy asks for");
        }
        Ok(true)
    }

    fn question(&self, current: &Snapshot, applied: &AppliedPolicy) -> Option<Question> {
        let earlier = match Snapshot::parse(self.earlier.as_ref()?) {
            Ok(earlier) => earlier,
            Err(why) => return Some(Question::Replacement(why.to_string())),
        };
        let drift = match drift::renewal(&earlier, current) {
            Renewal::Unchanged => None,
            Renewal::Changed(drift) => Some(drift),
            Renewal::Incomparable(why) => return Some(Question::Replacement(why)),
        };
        let recorded = earlier.run.as_ref().and_then(|run| run.applied_policy());
        let concessions = applied.concessions_since(recorded);
        (drift.is_some() || !concessions.is_empty())
            .then_some(Question::Changes { drift, concessions })
    }
}
