//! When a run becomes the approved one, and when it is held to an earlier one.

use super::{Drift, Incomparable, Options, Snapshot, compare};

/// When to take what a server shows as approved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approval {
    /// Only if nothing has been approved yet: trust on first use.
    FirstUse,
    /// Now, because a person has asked for it.
    Requested,
}

/// The result of [`review`]: the run is approved, or is compared with the approved one.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub enum Review {
    /// It is to be kept as the approved one. The drift is from the one that it replaces.
    Approved(Option<Drift>),
    /// The earlier approval stands, and this is how the run differs from it.
    Compared(Drift),
}

/// Decides whether `current` replaces `approved`, or is held to it. An incomplete run does neither.
pub fn review(
    approved: Option<&Snapshot>,
    current: &Snapshot,
    approval: Approval,
    options: Options,
) -> Result<Review, Incomparable> {
    current.require_complete("newer")?;
    let drift = approved.map(|approved| compare(approved, current, options)).transpose()?;
    Ok(match (drift, approval) {
        (Some(drift), Approval::FirstUse) => Review::Compared(drift),
        (drift, _) => Review::Approved(drift),
    })
}
