//! Whether someone other than the signer bears out the date of a run.

use jiff::Timestamp;

use super::{
    evaluate::{CLOCK_SKEW, Evaluation, Unmet, holds_if},
    rule::Age,
};
use crate::{attest::TrustedTime, base::words};

/// A trusted time shows that the statement existed by then. So a run that is dated long before it
/// may have been backdated, and one that is dated after it was certainly misdated.
pub(super) fn signing_delay(
    ran_at: Timestamp,
    signed: Option<TrustedTime>,
    most: &Age,
    now: Timestamp,
) -> Evaluation {
    let signed = signed.ok_or(Unmet::NoTrustedTime)?;
    let found = signed.beside_run(ran_at);
    if signed.at.duration_since(now) > CLOCK_SKEW {
        return holds_if(false, format!("{found}, which is in the future"));
    }
    holds_if(signed.is_within(most.limit, ran_at), found)
}

impl TrustedTime {
    /// Whether it follows the start of the run by no more than `limit`.
    pub(crate) fn is_within(&self, limit: std::time::Duration, ran_at: Timestamp) -> bool {
        let delay = self.at.duration_since(ran_at);
        delay >= -CLOCK_SKEW && (delay.is_negative() || delay.unsigned_abs() <= limit)
    }

    /// Who saw the signature, when, and how far that is from the run's date.
    pub(crate) fn beside_run(&self, ran_at: Timestamp) -> String {
        let delay = self.at.duration_since(ran_at);
        let side = if delay.as_secs() < 0 { "before" } else { "after" };
        let (source, at, gap) = (self.source, self.at, words::span(delay.unsigned_abs()));
        format!("{source} saw the signature at {at:.0}, {gap} {side} the run's date")
    }
}
