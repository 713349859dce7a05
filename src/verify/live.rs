//! What the gates that contact a server decide. `probe::live` makes their runs.

use super::{PlanMismatch, Verified, no_worse};
use crate::{
    checks::judge,
    drift::{self, Incomparable, InvalidSnapshot, Snapshot},
    model::{Blocked, Evidence, Status, Target, TargetId, baseline::Baseline, listing::Coverage},
    policy::{
        GateResult,
        evaluate::{Evaluation, Unmet, holds_if},
    },
};

const REPRODUCES: &str = "the recorded plan, run again, is no worse";

/// Why a gate that contacts the server has no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum LiveError {
    #[error("cannot repeat the attested run")]
    Plan(#[from] PlanMismatch),
    #[error("the server gave no answer")]
    Unreachable(#[from] Blocked),
    #[error("the new run cannot be compared")]
    Invalid(#[from] InvalidSnapshot),
    #[error("the two runs cannot be compared")]
    Incomparable(#[from] Incomparable),
}

impl Verified {
    /// Why a live gate fails without contacting the server: an incomplete run, or another target.
    pub(crate) fn unmet_offline(&self, server: &Target) -> Option<Unmet> {
        let elsewhere = "the statement is about another target, so nothing was contacted";
        match self.believed.blocked() {
            Some(_) => Some(Unmet::IncompleteRun),
            None => holds_if(TargetId::from(server) == self.believed.target_id(), elsewhere).err(),
        }
    }

    pub(crate) fn add_live(&mut self, evaluation: Evaluation, drift: Option<drift::Drift>) {
        let result =
            GateResult::new("live", "the server serves the attested catalog now", evaluation);
        self.decision.add_comparison(GateResult { drift, ..result });
    }

    /// Any change at all refuses, since it is then not the catalog that was signed.
    pub(crate) fn compare_listing(&mut self, evidence: &Evidence) -> Result<(), LiveError> {
        let (attested, served) =
            (Snapshot::from(self.believed.clone()), Snapshot::from_partial_listings(evidence));
        let digests = |side: &Snapshot| {
            let Baseline { catalog, legacy_catalog } = side.catalogs.as_ref()?;
            Some((catalog.digest(), legacy_catalog.as_ref().map(|legacy| legacy.digest())))
        };
        // A list that fails now as it failed then hides nothing that was attested.
        let gap = evidence.catalog_gap(|_, kind, coverage| {
            let then = self.believed.verdict(kind.label().as_ref());
            let could_be_read = then.is_some_and(|then| then.status == Status::Pass);
            coverage == Coverage::Partial || (coverage != Coverage::Whole && could_be_read)
        });
        match digests(&served).filter(|served| Some(*served) == digests(&attested)) {
            None => {
                let strict = drift::Options { strict: true, ..Default::default() };
                let drift = drift::compare(&attested, &served, strict)?;
                self.add_live(
                    holds_if(false, format!("another catalog: {}", drift.summary())),
                    Some(drift),
                );
            }
            Some(_) if gap.is_some() => {
                self.add_live(holds_if(false, "a list could not be read to its end"), None);
            }
            Some((digest, _)) => {
                self.add_live(holds_if(true, format!("the same catalog, sha256:{digest}")), None)
            }
        }
        Ok(())
    }

    pub(crate) fn refuse_reproduction(&mut self, why: Unmet) {
        self.decision.add_comparison(GateResult::new("reproduce", REPRODUCES, Err(why)));
    }

    pub(crate) fn compare_reproduction(
        &mut self,
        evidence: &Evidence,
        options: drift::Options,
    ) -> Result<(), LiveError> {
        let (then, now) = (self.believed.clone().into(), Snapshot::from_report(&judge(evidence))?);
        self.decision.add_comparison(no_worse(
            "reproduce",
            REPRODUCES.to_owned(),
            &then,
            &now,
            options,
        )?);
        Ok(())
    }
}
