//! What the older side of a comparison lets vary. The newer side's own allowance excuses nothing.

use std::collections::HashMap;

use serde_json::Value;

use crate::{
    catalog::{EntryKind, StartPaths, Variance, changes::Change, name_of, varying::MOST_FORMS},
    model::baseline::Baseline,
};

#[derive(Clone, Copy)]
pub(super) struct Leeway<'b> {
    approved: &'b Variance,
    served_paths: &'b StartPaths,
}

type Forms<'b> = HashMap<&'b str, Vec<&'b Value>>;

fn by_name<'b>(entries: impl IntoIterator<Item = &'b Value>) -> Forms<'b> {
    let mut forms = Forms::new();
    entries.into_iter().for_each(|entry| forms.entry(name_of(entry)).or_default().push(entry));
    forms
}

fn forms_of<'f, 'b>(forms: &'f Forms<'b>, name: &str) -> &'f [&'b Value] {
    forms.get(name).map_or(&[], Vec::as_slice)
}

impl<'b> Leeway<'b> {
    pub(super) fn new(old: &'b Baseline, new: &'b Baseline) -> Self {
        Self { approved: &old.varying, served_paths: &new.varying.paths }
    }

    /// Whether `served` is allowed in place of one of these.
    pub(super) fn allows<'v>(
        self,
        kind: EntryKind,
        approved: impl IntoIterator<Item = &'v Value>,
        served: &Value,
    ) -> bool {
        let allows = |old| self.approved.allows(kind, old, served, self.served_paths);
        approved.into_iter().take(MOST_FORMS).any(allows)
    }

    /// The entries of `after`, with the approved forms in place of those that only vary from them.
    /// A server that stamps each listing has a form for each, so their number does not count.
    ///
    /// `approved` is the older side's whole list, and `before` the part of it that is compared.
    /// `firsts` is the newer side's first listing.
    pub(super) fn settle<'v>(
        self,
        kind: EntryKind,
        approved: &'v [Value],
        firsts: impl Iterator<Item = &'v Value>,
        before: &[&'v Value],
        mut after: Vec<&'v Value>,
    ) -> Vec<&'v Value> {
        if self.approved.allowed.is_empty() {
            return after;
        }
        let (approved, served, firsts) =
            (by_name(approved), by_name(after.clone()), by_name(firsts));
        // A name that one listing repeats is compared as it stands, since the repeat is a change.
        let may_vary = |entry: &Value| {
            self.approved.covers(kind, name_of(entry))
                && forms_of(&firsts, name_of(entry)).len() < 2
        };
        after.retain(|new| {
            let forms = forms_of(&approved, name_of(new)).iter().copied();
            !(may_vary(new) && self.allows(kind, forms, new))
        });
        after.extend(before.iter().copied().filter(|old| {
            let mut forms = forms_of(&served, name_of(old)).iter().take(MOST_FORMS);
            may_vary(old) && forms.any(|new| self.allows(kind, [*old], new))
        }));
        after
    }

    /// Adds the flags to the changes of each entry that differs only in what could be let vary.
    pub(super) fn advise_on_list(
        self,
        kind: EntryKind,
        changes: &mut [Change],
        before: &[&Value],
        after: &[&Value],
    ) {
        if changes.is_empty() {
            return;
        }
        let [before, after] = [before, after].map(|entries| by_name(entries.iter().copied()));
        for of_entry in changes.chunk_by_mut(|one, next| one.name == next.name) {
            let [old, new] = [&before, &after].map(|forms| forms_of(forms, &of_entry[0].name));
            self.advise(kind, of_entry, old, new);
        }
    }

    /// The same for the changes of one entry.
    pub(super) fn advise(
        self,
        kind: EntryKind,
        changes: &mut [Change],
        old: &[&Value],
        new: &[&Value],
    ) {
        let Some(last) = changes.last_mut() else { return };
        let Some(flags) = self.approved.advice_on_forms(kind, old, new, self.served_paths) else {
            return;
        };
        last.summary += &format!(" If that is meant to vary, approve it with {flags}.");
        changes.iter_mut().for_each(|change| change.varying = Some(flags.clone()));
    }
}
