//! What the gates that contact a server decide. `probe::live` makes their runs.

use std::collections::BTreeMap;

use super::{PlanMismatch, Verified, no_worse};
use crate::{
    base::digest::Digest,
    checks::judge,
    drift::{self, Incomparable, InvalidSnapshot, Snapshot},
    image::PinnedImage,
    model::{
        Blocked, Evidence, Target, TargetId, Transport,
        report::{Artifact, FileDigest},
    },
    package::Lock,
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
    /// Why a live gate fails without contacting the server: an incomplete run, another target, or
    /// other code than the attested lock.
    pub(crate) fn unmet_offline(
        &self,
        server: &Target,
        lock: Option<&Lock>,
        image: Option<&PinnedImage>,
    ) -> Option<Unmet> {
        let (believed, digest) = (&self.believed, |image: &PinnedImage| image.digest);
        let is_attested_image = image.map(digest) == believed.image().map(digest);
        // An image is the same in whichever registry it is kept.
        let is_target = TargetId::from(server) == believed.target_id()
            || (image.is_some() && believed.image().is_some());
        let is_attested_lock = lock == believed.package().map(|package| &package.lock);
        let elsewhere = "the statement is about another target, so nothing was contacted";
        let other_lock =
            "the server is not installed from the attested lock, so nothing was started";
        match believed.blocked() {
            Some(_) => Some(Unmet::IncompleteRun),
            None => holds_if(is_target, elsewhere)
                .and(holds_if(is_attested_lock, other_lock))
                .and(holds_if(
                    is_attested_image,
                    "it is not the attested image, so nothing was started",
                ))
                .err(),
        }
    }

    /// Why the statement does not stand for a deployment that it does not name. Only a digest ties
    /// the two together.
    pub(crate) fn unmet_elsewhere(&self, server: &Target) -> Option<Unmet> {
        let mut digests = self.decision.gates.iter().filter(|it| it.gate == "artifact").peekable();
        let is_tied = digests.peek().is_some() && digests.all(|it| it.unmet.is_none());
        let untied = "no digest of the statement's was verified, so nothing was contacted";
        let no_url = "only a URL can stand in for the attested target, so nothing was started";
        match self.believed.blocked() {
            Some(_) => Some(Unmet::IncompleteRun),
            None => holds_if(is_tied, untied)
                .and(holds_if(server.transport == Transport::Http, no_url))
                .err(),
        }
    }

    /// Refuses to give pinned code a variable that loads other code, unless that value was attested.
    pub(crate) fn unattested(&self, loading_code: BTreeMap<String, Digest>) -> Option<Unmet> {
        let of_package = self.believed.package().map(|it| &it.variables);
        let attested = of_package.or(self.believed.image().map(|it| &it.variables))?;
        let (name, _) =
            loading_code.into_iter().find(|(name, it)| attested.get(name) != Some(it))?;
        Some(Unmet::UnattestedVariable(name))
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
        // Whether this server may be contacted was decided before it was.
        let strict = drift::Options { strict: true, allow_target_change: true };
        match drift::compare(&attested, &served, strict) {
            Err(Incomparable::Unread(what)) => self.add_live(holds_if(false, what), None),
            Err(other) => return Err(other.into()),
            Ok(drift) if drift.drifted() => {
                let found = format!("another catalog: {}", drift.summary());
                self.add_live(holds_if(false, found), Some(drift));
            }
            Ok(drift) => {
                let digest =
                    self.believed.catalog().map(|catalog| format!(", sha256:{}", catalog.digest()));
                let found = format!("the same catalog{}", digest.unwrap_or_default());
                // Its notes say what the statement did not pin.
                self.add_live(holds_if(true, found), Some(drift).filter(|it| !it.notes.is_empty()));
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
        // The new run stands for the same build, so what was bound to the first is no change.
        let mut report = judge(evidence);
        report.package = self.believed.package().cloned();
        if let Some(image) = self.believed.image() {
            (report.image, report.target) = (Some(image.clone()), Target::image(image));
        }
        let artifacts = self.believed.bound_artifacts().iter();
        report.artifacts = artifacts
            .map(|it| Artifact { name: it.name().to_owned(), digest: it.digest() })
            .collect();
        report.sbom = self.believed.sbom_digest().map(|digest| FileDigest { digest });
        let (then, now) = (self.believed.clone().into(), Snapshot::from_report(&report)?);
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
