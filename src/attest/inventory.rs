//! A check inventory is a numbered, frozen list of check ids. A statement is validated against the
//! one that it names, whatever checks this version has.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::Phase;

const PUBLISHED: &[(&str, &str)] = &[
    ("1", include_str!("../../spec/inventory-1.json")),
    ("2", include_str!("../../spec/inventory-2.json")),
];

/// `None` for a version that was never published, or only after this one was built.
pub(super) fn phases_by_check(version: &str) -> Option<BTreeMap<&'static str, Phase>> {
    #[derive(Deserialize)]
    struct Inventory<'j> {
        #[serde(borrow)]
        checks: Vec<Entry<'j>>,
    }
    #[derive(Deserialize)]
    struct Entry<'j> {
        id: &'j str,
        phase: Phase,
    }
    let (_, file) = PUBLISHED.iter().find(|(published, _)| *published == version)?;
    let inventory: Inventory<'static> = serde_json::from_str(file).expect("a test reads each");
    Some(inventory.checks.into_iter().map(|check| (check.id, check.phase)).collect())
}
