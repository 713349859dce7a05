//! Gating an image: which of the bundles beside it decides, and which digest they vouch for.

use std::cmp::Reverse;

use super::{Attestation, Verification, Verified, VerifyError};
use crate::{
    attest::{Believed, NotBelieved, Statement, Verifier, attached::Claim},
    base::digest::Digest,
    image::PinnedImage,
    policy::{Context, Warning, decision::GatedImage, evaluate::CLOCK_SKEW},
};

impl GatedImage {
    pub(super) fn new(pinned: &PinnedImage, run: &Statement) -> Self {
        Self {
            pinned: pinned.clone(),
            digest: vouched_digest(run, pinned).unwrap_or(pinned.digest),
        }
    }
}

/// A run of one platform names its index too, and does not vouch for the others in it.
fn vouched_digest(run: &Statement, image: &PinnedImage) -> Option<Digest> {
    if run.image().is_some_and(|started| started.digest == image.digest) {
        let is_observed = |it: &Digest| run.has_observed(*it);
        return image.equivalent_index().filter(is_observed).or(Some(image.digest));
    }
    image.digests().find(|it| run.bound_artifacts().iter().any(|subject| subject.digest() == *it))
}

/// The bundles of one statement, by however many signers.
struct Signatures<'b> {
    claim: Claim,
    bundles: Vec<&'b [u8]>,
}

/// Evaluations only, newest first by what they claim. One with no date may be the newest.
fn by_statement(bundles: &[Vec<u8>]) -> Vec<Signatures<'_>> {
    let mut found: Vec<Signatures<'_>> = Vec::new();
    for bundle in bundles {
        let Some(claim) = Claim::of(bundle).ok().filter(Claim::is_evaluation) else { continue };
        match found.iter_mut().find(|it| it.claim.statement == claim.statement) {
            Some(same) => same.bundles.push(bundle),
            None => found.push(Signatures { claim, bundles: vec![bundle] }),
        }
    }
    found.sort_by_key(|it| (it.claim.ran_at.map(Reverse), it.claim.statement));
    found
}

impl Attestation {
    /// The bundles that a registry holds beside an image. Of those that are believed and are about
    /// it, the newest run decides.
    pub fn beside(image: PinnedImage, bundles: Vec<Vec<u8>>) -> Self {
        Self { name: image.reference(), file: None, bundles, image: Some(image) }
    }

    /// Also requires that it is about this image.
    #[must_use]
    pub fn about_image(self, image: PinnedImage) -> Self {
        Self { image: Some(image), ..self }
    }

    /// The newest runs about the image, or else any that is believed, for the gate to refuse.
    ///
    /// A run that is dated in the future would hide every later one, so it is only added to them.
    /// As of another time, the runs that came later are left out, unless there is no other.
    pub(super) fn newest(
        &self,
        verifier: &Verifier,
        context: &Context,
    ) -> Result<(Vec<Believed>, Vec<Warning>), VerifyError> {
        let no_bundle = || VerifyError::NoBundle(self.name.clone());
        let refusal = |error| VerifyError::NotBelieved(self.name.clone(), error);
        let image = self.image.as_ref().ok_or_else(no_bundle)?;
        let (mut newest, mut warnings, mut oldest_to_read) = (Vec::new(), Vec::new(), None);
        let (mut lacking_signers, mut elsewhere, mut untrusted) = (None, None, None);
        let (now, mut statements) = (context.time(), by_statement(&self.bundles));
        let is_later = |ran_at| context.hypothetical_time().is_some_and(|time| ran_at > Some(time));
        statements.sort_by_key(|it| is_later(it.claim.ran_at));
        for Signatures { claim, bundles } in statements {
            if is_later(claim.ran_at) && !newest.is_empty() {
                break;
            }
            if claim.ran_at.is_some() && claim.ran_at < oldest_to_read {
                break;
            }
            let claims_image = image.digests().any(|it| claim.subjects.contains(&it));
            match verifier.believe_with(bundles[0], &bundles[1..]) {
                Ok(run) if vouched_digest(&run, image).is_some() => {
                    oldest_to_read = claim.ran_at.filter(|it| it.duration_since(now) <= CLOCK_SKEW);
                    newest.push(run);
                }
                Ok(run) => _ = elsewhere.get_or_insert(run),
                Err(error @ NotBelieved::TooFewSigners { .. }) if claims_image => {
                    warnings.extend(claim.ran_at.map(Warning::NewerRunLacksSigners));
                    lacking_signers.get_or_insert(error);
                }
                // A later version may have written it, and it may be a failure.
                Err(error)
                    if claims_image && bundles.iter().any(|it| verifier.trusts_signer_of(it)) =>
                {
                    return Err(refusal(error));
                }
                Err(error) => _ = untrusted.get_or_insert(error),
            }
        }
        warnings.truncate(1);
        match (lacking_signers, elsewhere) {
            _ if !newest.is_empty() => Ok((newest, warnings)),
            (None, Some(run)) => Ok((vec![run], Vec::new())),
            (error, _) => Err(error.or(untrusted).map_or_else(no_bundle, refusal)),
        }
    }
}

impl Verification {
    /// Of runs that are equally new, one that is refused. A run that was attested twice, as with
    /// and without its BOM, passes if either statement does.
    pub(super) fn deciding(
        &self,
        mut runs: Vec<Believed>,
        image: Option<&PinnedImage>,
    ) -> Result<Believed, VerifyError> {
        if runs.len() == 1 {
            return Ok(runs.remove(0));
        }
        let mut passing = Vec::new();
        for (at, run) in runs.iter().enumerate() {
            passing.extend(self.gate_policy(run, image)?.passed().then_some(at));
        }
        let is_refused = |run: &Believed| !passing.iter().any(|at| runs[*at].is_same_run_as(run));
        let at = runs.iter().position(is_refused).or(passing.first().copied());
        Ok(runs.swap_remove(at.unwrap_or_default()))
    }
}

impl Verified {
    /// Once every gate is met, the `NAME@sha256:HEX` to deploy. It is one platform's, where the
    /// statement does not vouch for the whole index.
    pub fn image(&self) -> Option<String> {
        self.decision.verified_image()
    }
}
