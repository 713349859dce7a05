//! `--policy`, `--baseline` and `--approve`.

use std::path::{Path, PathBuf};

use anyhow::ensure;

use crate::{
    base::{files, limits},
    cli::Answer,
    drift::{self, Drift, Snapshot},
    model::{Report, Status, Verdict, baseline::Baseline},
    policy::{Context, Policy},
    render,
};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Judging")]
pub(crate) struct JudgingFlags {
    /// Let this policy file alone decide between exit 0 and 2
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Let the policy accept a run that leaves phases out
    #[arg(long, requires = "policy")]
    allow_partial: bool,
    /// Compare the catalog with the approved one in this baseline, report or statement
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept the catalog as it is now, and write it to the baseline file
    #[arg(long, requires = "baseline")]
    approve: bool,
}

/// The policy and the baseline, read before anything runs.
pub(crate) struct Judging {
    policy: Option<Policy>,
    context: Context,
    approved: Option<Snapshot>,
    /// Where `--approve` writes.
    approving: Option<PathBuf>,
}

pub(crate) struct Decision {
    pub(crate) answer: Answer,
    /// Drift from the baseline and the gate's result, styled for a person, where there are any.
    pub(crate) text: Option<String>,
    /// The gate's result, when a policy ran.
    pub(crate) gated: Option<crate::policy::Decision>,
}

impl Decision {
    /// The contents of `policy.json`.
    pub(crate) fn json(&self) -> Option<String> {
        self.gated.as_ref().map(render::json::document)
    }
}

impl JudgingFlags {
    pub(crate) fn read(&self) -> anyhow::Result<Judging> {
        let policy = self.policy.as_ref().map(Policy::load).transpose()?;
        policy.iter().try_for_each(|policy| policy.validate(None))?;
        let approved = match &self.baseline {
            // A baseline that is missing or damaged is what --approve is for.
            Some(path) if self.approve => {
                Snapshot::may_replace(path)?;
                Snapshot::load_baseline(path).ok()
            }
            Some(path) => Some(Snapshot::load_baseline(path)?),
            None => None,
        };
        Ok(Judging {
            policy: policy.map(|policy| policy.allowing_partial(self.allow_partial)),
            context: Context::now(),
            approved,
            approving: self.baseline.clone().filter(|_| self.approve),
        })
    }
}

impl Judging {
    /// Gives the policy's `sbom` rules the BOM that is bound to the run.
    pub(crate) fn with_sbom(mut self, path: Option<&Path>) -> anyhow::Result<Self> {
        if let Some(path) = path.filter(|_| self.policy.is_some()) {
            self.context = self.context.with_sbom(&files::read(path, limits::LOCKFILE_BYTES)?)?;
        }
        Ok(self)
    }

    pub(crate) fn baseline(&self) -> Option<Baseline> {
        self.approved.as_ref().filter(|_| self.approving.is_none())?.catalogs.clone()
    }

    /// Applies the policy, and under `--approve` writes the baseline.
    pub(crate) fn decide(&self, report: &Report) -> anyhow::Result<Decision> {
        let mut decision =
            Decision { answer: Answer::yes_if(report.counts.fail == 0), text: None, gated: None };
        let mut blocks = Vec::new();
        let mut has_answer = report.verdict != Verdict::Incomplete;
        if has_answer {
            // The report is still worth printing, so this failure is not passed up.
            match self.hold_to_baseline(report) {
                Ok(changes) => blocks.extend(changes),
                Err(error) => {
                    tracing::error!("{error:#}");
                    has_answer = false;
                }
            }
        }
        if let Some(policy) = &self.policy {
            let gated = policy.gate_report(report, &self.context)?;
            decision.answer = Answer::yes_if(gated.passed());
            blocks.push(render::decision::text(&gated));
            decision.gated = Some(gated);
        }
        if !has_answer {
            decision.answer = Answer::None;
        }
        decision.text = (!blocks.is_empty()).then(|| blocks.join("\n"));
        Ok(decision)
    }

    /// What changed since the baseline, in words, where anything did.
    fn hold_to_baseline(&self, report: &Report) -> anyhow::Result<Option<String>> {
        if self.approved.is_none() && self.approving.is_none() {
            return Ok(None);
        }
        let served = Snapshot::from_report(report)?;
        if let Some(path) = &self.approving {
            approve(&served, path)?;
        } else {
            ensure!(
                report.finding("catalog.baseline").is_some_and(|made| made.status != Status::Skip),
                "the run left the catalog phase out, so nothing was compared with --baseline"
            );
        }
        let Some(approved) = &self.approved else { return Ok(None) };
        let options = drift::Options { allow_target_change: true, ..Default::default() };
        let drift = drift::compare(approved, &served, options)?;
        if self.approving.is_none() {
            warn_of_another_target(&drift);
        }
        let heading = if self.approving.is_some() { "Approved" } else { "Since the baseline" };
        let changes =
            || format!("{heading}: {}\n{}", drift.summary(), render::drift::changes(&drift));
        Ok((!drift.is_empty()).then(changes))
    }
}

fn approve(served: &Snapshot, path: &Path) -> anyhow::Result<()> {
    served.save_baseline(path)?;
    tracing::info!("Wrote the approved catalog to {}.", path.display());
    Ok(())
}

fn warn_of_another_target(drift: &Drift) {
    if let (Some(old), Some(new)) = (&drift.old_target, &drift.new_target)
        && old != new
    {
        let old = crate::base::escape::quote(&old.endpoint);
        tracing::warn!("the baseline was approved for another target, {old}");
    }
}
