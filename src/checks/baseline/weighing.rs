//! A change that makes a check warn or fail is never minor, so a comparison of catalogs alone gives
//! the same answer as one of whole runs.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use crate::{
    catalog::{
        changes::{Change, Weight},
        name_of,
    },
    checks::Judge,
    model::{
        CheckId, Evidence, ListKind, Listing, Phase, Status,
        listing::{List, ListEnd},
    },
};

pub(super) fn raise_those_that_worsen_a_check(
    changes: &mut [Change],
    kind: ListKind,
    old: &[&Value],
    new: &[&Value],
) {
    let is_minor = |change: &Change| change.weight == Weight::Minor;
    let major: HashSet<String> =
        changes.iter().filter(|it| !is_minor(it)).map(|it| it.name.clone()).collect();
    let mut minor = changes.iter_mut().filter(|it| !major.contains(&it.name)).peekable();
    if minor.peek().is_none() {
        return;
    }
    let [before, after] = [old, new].map(|entries| problems(kind, entries));
    let names: HashSet<&str> = old.iter().map(|entry| name_of(entry)).collect();
    let worse = after.iter().filter(|(key, status)| before.get(key).is_none_or(|was| was < status));
    // A problem of the whole list has no name, and is laid to every change that could have caused it.
    let by_name =
        worse.map(|((id, name), _)| (Some(name.as_str()).filter(|it| names.contains(it)), id));
    let by_name: HashMap<Option<&str>, &CheckId> = by_name.collect();
    for change in minor {
        if let Some(id) = by_name.get(&Some(change.name.as_str())).or(by_name.get(&None)) {
            let summary = format!("{} It makes {id} worse.", change.summary);
            (change.weight, change.summary) = (Weight::Major, summary);
            change.detail.worsens = Some(id.to_string());
        }
    }
}

/// The status of each check that objects, by the item that it objects to, or else by no name.
fn problems(kind: ListKind, entries: &[&Value]) -> BTreeMap<(CheckId, String), Status> {
    let mut listing = Listing::default();
    let entries = entries.iter().copied().cloned().collect();
    *listing.list_mut(kind) = List { entries, requests: Vec::new(), end: ListEnd::Complete };
    let evidence = Evidence::of_saved_listing("", listing, String::new(), Default::default());
    let mut problems = BTreeMap::new();
    for finding in Judge::default().phase(&evidence, Phase::Catalog) {
        let items = finding.items.iter().map(|item| (item.name.clone(), item.status));
        let whole = finding.items.is_empty().then(|| (String::new(), finding.status));
        let found = items.chain(whole).filter(|(_, status)| status.is_problem());
        problems.extend(found.map(|(name, status)| ((finding.id.clone(), name), status)));
    }
    problems
}
