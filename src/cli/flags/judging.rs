//! `--policy`, `--baseline` and `--approve`.

use crate::{
    cli::Answer,
    model::{Report, Verdict, evidence::Baseline},
};

#[derive(Clone, clap::Args)]
pub(crate) struct JudgingFlags {}

/// The policy and the baseline, read before anything runs.
pub(crate) struct Judging {}

pub(crate) struct Decision {
    pub(crate) answer: Answer,
    /// The gate's result for a person, styled, when a policy ran.
    pub(crate) text: Option<String>,
    /// The contents of `policy.json`, when a policy ran.
    pub(crate) json: Option<String>,
}

impl JudgingFlags {
    pub(crate) fn read(&self) -> anyhow::Result<Judging> {
        Ok(Judging {})
    }
}

impl Judging {
    pub(crate) fn baseline(&self) -> Option<Baseline> {
        None
    }

    /// Applies the policy, and under `--approve` writes the baseline.
    pub(crate) fn decide(&self, report: &Report) -> anyhow::Result<Decision> {
        let answer = match report.verdict {
            Verdict::Incomplete => Answer::None,
            verdict => Answer::yes_if(verdict != Verdict::NotReady),
        };
        Ok(Decision { answer, text: None, json: None })
    }
}
