//! What an allowance means for a comparison, beyond the definitions that it excuses.

use super::{CatalogChange, Drift, Movement, Snapshot, VerdictChange, catalog_changes};
use crate::{
    attest::Statement,
    catalog::{EntryKind, Variance, changes},
    model::Status,
};

const CONSISTENT: &str = "catalog.consistent";

/// A run that was not told of the allowance warns of a definition that varies between its own
/// listings. That is no drift where the approval lets it vary, and each of its forms fits.
pub(super) fn excuse_inconsistency(
    verdicts: &mut Vec<VerdictChange>,
    approved: &Variance,
    new: &Statement,
    catalog: &[CatalogChange],
) {
    let Some(verdict) = new.verdict(CONSISTENT) else { return };
    let mut warned = verdict.items.iter().filter(|item| item.status.is_problem()).peekable();
    let is_excused = verdict.status == Status::Warn
        && !verdict.undetermined
        && warned.peek().is_some()
        && warned.all(|item| {
            let mut kinds = [EntryKind::Tool, EntryKind::Prompt, EntryKind::Template].into_iter();
            kinds.any(|kind| kind.as_str() == item.kind && approved.covers(kind, &item.name))
                && catalog.iter().all(|change| change.name != item.name)
        });
    verdicts.retain(|it| !(is_excused && it.id == CONSISTENT && it.change == Movement::Worse));
}

impl Drift {
    /// Adds what `approved` lets vary and its replacement does not. That is no drift of the
    /// server's, so only whoever replaces an approval is shown it.
    pub(super) fn with_withdrawn_allowances(mut self, approved: &Snapshot, new: &Snapshot) -> Self {
        if let Some((old, new)) = approved.catalogs.as_ref().zip(new.catalogs.as_ref()) {
            let withdrawn = old.varying.beyond(&new.varying).map(changes::withdrawn);
            self.catalog.extend(catalog_changes(withdrawn.map(|it| (it, false)).collect(), false));
        }
        self
    }
}
