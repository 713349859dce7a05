//! Whether a signed approval may be made anew without asking anyone.

use super::{Drift, Options, Snapshot, SubjectPart, compare};

/// What stands between an approval and the run that is to replace it.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub enum Renewal {
    /// The code, the catalog and the verdicts are the same. It needs no consent, provided that the
    /// earlier approval was signed by someone whose word the new signer takes.
    Unchanged,
    /// A person must accept these changes.
    Changed(Box<Drift>),
    /// The two cannot be compared, for this reason, so a person must accept the new run as it is.
    Incomparable(String),
}

/// Compares a run with the approval that it would replace. Any difference at all needs consent.
pub fn renewal(approved: &Snapshot, current: &Snapshot) -> Renewal {
    let options = Options { strict: false, allow_target_change: true };
    let drift = match compare(approved, current, options) {
        Ok(drift) => drift.with_withdrawn_allowances(approved, current),
        Err(why) => return Renewal::Incomparable(why.to_string()),
    };
    // A BOM file has a new time in each run. A note says that something went uncompared.
    let is_the_same = drift.is_empty()
        && drift.old_target == drift.new_target
        && drift.subject().iter().all(|change| change.part == SubjectPart::Sbom)
        && drift.notes.is_empty();
    if is_the_same { Renewal::Unchanged } else { Renewal::Changed(Box::new(drift)) }
}
