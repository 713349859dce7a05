//! From the evidence of a run to its answer: judge, bind, compare with the baseline, and gate.

use anyhow::ensure;

use super::{Answer, baseline_file::BaselineFile};
use crate::{
    attest::Binding,
    base::escape,
    checks::{self, Judge},
    drift::{self, Approval, Review, Snapshot},
    model::{Evidence, Report, Status, baseline::Baseline},
    policy::{Context, Decision, Policy},
};

/// A judged run, and what [`Criteria`] made of it.
pub(crate) struct CheckedRun {
    pub(crate) report: Report,
    pub(crate) evidence: Evidence,
    /// The `evidence.json` whose digest the report holds.
    pub(crate) evidence_file: Vec<u8>,
    /// The comparison with a baseline, if any. After an `Err` the report is still shown.
    pub(crate) review: Option<anyhow::Result<Review>>,
    /// Where there is a policy.
    pub(crate) decision: Option<Decision>,
}

impl CheckedRun {
    pub(crate) fn new(judge: &Judge, evidence: Evidence) -> Self {
        Self::from_parts(judge.report(&evidence), evidence.to_bytes(), evidence)
    }

    fn from_parts(mut report: Report, evidence_file: Vec<u8>, evidence: Evidence) -> Self {
        report.bind_evidence(&evidence_file);
        Self { report, evidence, evidence_file, review: None, decision: None }
    }

    /// With a policy, its gates alone decide. Without one, any failed check is a `No`.
    pub(crate) fn answer(&self) -> Answer {
        if self.report.blocked.is_some() || matches!(self.review, Some(Err(_))) {
            return Answer::Unknown;
        }
        Answer::yes_if(
            self.decision.as_ref().map_or(self.report.counts.fail == 0, Decision::passed),
        )
    }
}

/// The policy, baseline and artifacts of a run. They are all read before the server is contacted.
pub(crate) struct Criteria {
    pub(crate) policy: Option<(Policy, Context)>,
    pub(crate) baseline: Option<BaselineFile>,
    pub(crate) binding: Binding,
}

impl Criteria {
    /// What `catalog.baseline` compares with: nothing, when this run is to replace it.
    pub(crate) fn approved_catalog(&self) -> Option<Baseline> {
        let standing = self.baseline.as_ref().filter(|file| file.approval != Approval::Requested);
        standing?.approved.as_ref()?.catalogs.clone()
    }

    /// Judges evidence from a file. Unless a baseline is added to it, it keeps that file's digest.
    pub(crate) fn judge_saved(&self, mut evidence: Evidence, file: Option<Vec<u8>>) -> CheckedRun {
        match (self.approved_catalog(), file) {
            (None, Some(file)) => CheckedRun::from_parts(checks::judge(&evidence), file, evidence),
            (baseline, _) => {
                evidence.baseline = baseline;
                CheckedRun::new(&Judge::default(), evidence)
            }
        }
    }

    pub(crate) fn apply(&self, run: &mut CheckedRun) -> anyhow::Result<()> {
        self.binding.apply(&mut run.report)?;
        let report = &run.report;
        let baseline = self.baseline.as_ref().filter(|_| report.blocked.is_none());
        run.review = baseline.map(|file| review(file, report));
        let policy = self.policy.as_ref();
        run.decision =
            policy.map(|(policy, context)| policy.gate_report(report, context)).transpose()?;
        Ok(())
    }
}

fn review(file: &BaselineFile, report: &Report) -> anyhow::Result<Review> {
    let was_compared =
        report.finding("catalog.baseline").is_some_and(|made| made.status != Status::Skip);
    ensure!(
        was_compared || file.approval == Approval::Requested,
        "the run left the catalog phase out, so nothing was compared with the baseline"
    );
    let options = drift::Options { allow_target_change: true, ..Default::default() };
    let review = file.review(&Snapshot::from_report(report)?, options)?;
    match &review {
        Review::Approved(_) => {
            tracing::info!("Wrote the approved catalog to {}.", file.path.display())
        }
        Review::Compared(drift) => {
            if let (Some(old), Some(new)) = (&drift.old_target, &drift.new_target)
                && old != new
            {
                let old = escape::quote(&old.endpoint);
                tracing::warn!("the baseline was approved for another target, {old}");
            }
        }
    }
    Ok(review)
}
