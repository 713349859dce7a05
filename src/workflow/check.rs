//! From the evidence of a run to its answer: judge, bind, compare with the baseline, and gate.

use anyhow::{Context as _, ensure};

use super::{Answer, baseline_file::BaselineFile};
use crate::{
    attest::Binding,
    base::{escape, parallel},
    catalog::Variance,
    checks::{self, Judge},
    drift::{self, Approval, Review, Snapshot},
    model::{Evidence, Report, Status, Verdict, baseline::Baseline, outcome::RunOutcome},
    package::AttestedPackage,
    policy::{Context, Decision, Policy, RefusedPackage},
    render::review::Outline,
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
        let (report, file) = parallel::join(|| judge.report(&evidence), || evidence.to_bytes());
        Self::from_parts(report, file, evidence)
    }

    fn from_parts(mut report: Report, evidence_file: Vec<u8>, evidence: Evidence) -> Self {
        report.bind_evidence(&evidence_file);
        Self { report, evidence, evidence_file, review: None, decision: None }
    }

    /// With a policy, its gates alone decide. Without one, any failed check is a `No`, and there
    /// is no answer while a check that can fail is undetermined.
    pub(crate) fn answer(&self) -> Answer {
        if self.report.blocked.is_some() || matches!(self.review, Some(Err(_))) {
            return Answer::Unknown;
        }
        match (&self.decision, self.report.verdict) {
            (Some(decision), _) => Answer::yes_if(decision.passed()),
            (None, Verdict::Undetermined) => Answer::Unknown,
            (None, _) => Answer::yes_if(self.report.counts.fail == 0),
        }
    }

    /// The answer, with the gates and the drift behind it.
    pub(crate) fn outcome(&self) -> RunOutcome {
        let mut outcome = RunOutcome::new(self.answer(), self.decision.as_ref());
        match &self.review {
            Some(Ok(review)) => outcome.add_reviews(&Outline::of_baseline(review)),
            Some(Err(error)) => outcome.note = Some(format!("{error:#}")),
            None => {}
        }
        let baseline = self.report.finding("catalog.baseline");
        outcome.drifted = baseline.is_some_and(|finding| finding.status == Status::Fail);
        outcome
    }
}

/// The policy, baseline and artifacts of a run. They are all read before the server is contacted.
pub(crate) struct Criteria {
    pub(crate) policy: Option<(Policy, Context)>,
    pub(crate) baseline: Option<BaselineFile>,
    pub(crate) binding: Binding,
    /// What is to vary once this run is approved. The baseline's own allowance is not here.
    pub(crate) varying: Variance,
}

impl Criteria {
    pub(crate) fn admit(&self, package: &AttestedPackage) -> Result<(), RefusedPackage> {
        self.policy.iter().try_for_each(|(policy, context)| policy.admit(package, context))
    }

    /// What `catalog.baseline` compares with: nothing, when this run is to replace it.
    pub(crate) fn approved_catalog(&self) -> Option<Baseline> {
        let standing = self.baseline.as_ref().filter(|file| file.approval != Approval::Requested);
        standing?.approved.as_ref()?.catalogs.clone()
    }

    /// Judges evidence from a file. Unless a baseline or an allowance is added to it, it keeps that
    /// file's digest.
    pub(crate) fn judge_saved(
        &self,
        mut evidence: Evidence,
        mut file: Option<Vec<u8>>,
    ) -> CheckedRun {
        let (given, saved) = (&self.varying.allowed, &mut evidence.plan.varying.allowed);
        if !given.is_empty() && given != saved {
            saved.clone_from(given);
            file = None;
        }
        match (self.approved_catalog(), file) {
            (None, Some(file)) => CheckedRun::from_parts(checks::judge(&evidence), file, evidence),
            (baseline, _) => {
                evidence.baseline = baseline;
                CheckedRun::new(&Judge::default(), evidence)
            }
        }
    }

    /// The tools that are to vary and that the run did not list, which may be misspelt.
    pub(crate) fn unlisted_varying_tools<'c>(&'c self, report: &Report) -> Vec<&'c str> {
        let tools =
            || report.catalog.iter().chain(&report.legacy_catalog).flat_map(|it| it.tools());
        let named = self.varying.allowances().filter(|it| it.names_a_tool());
        let mut names: Vec<&str> = named.map(|it| it.tool.as_str()).collect();
        names.dedup();
        names.retain(|name| report.catalog.is_some() && tools().all(|tool| tool.name() != *name));
        names
    }

    pub(crate) fn apply(&self, run: &mut CheckedRun) -> anyhow::Result<()> {
        self.binding.apply(&mut run.report)?;
        let report = &run.report;
        let policy = self.policy.as_ref();
        run.decision =
            policy.map(|(policy, context)| policy.gate_report(report, context)).transpose()?;
        let baseline = self.baseline.as_ref().filter(|_| report.blocked.is_none());
        let meets_policy = run.decision.as_ref().map(Decision::passed);
        run.review = baseline.and_then(|file| review(file, report, meets_policy).transpose());
        Ok(())
    }
}

/// `None` where `catalog.baseline` is undetermined, and has said all that there is to say.
fn review(
    file: &BaselineFile,
    report: &Report,
    meets_policy: Option<bool>,
) -> anyhow::Result<Option<Review>> {
    let finding = report.finding("catalog.baseline");
    if finding.is_some_and(|made| made.undetermined && made.status != Status::Fail) {
        return Ok(None);
    }
    let was_compared = finding.is_some_and(|made| made.status != Status::Skip);
    ensure!(
        was_compared || file.approval == Approval::Requested,
        "the run left the catalog phase out, so nothing was compared with the baseline"
    );
    let options = drift::Options { allow_target_change: true, ..Default::default() };
    let review = file.review(&Snapshot::from_report(report)?, meets_policy, options)?;
    match &review {
        Review::Withheld(why) => {
            return Err(why.clone()).context(format!("{} was not written", file.path.display()));
        }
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
    Ok(Some(review))
}
