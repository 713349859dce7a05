//! A check inventory is a numbered, frozen list of checks. A statement is validated against the
//! one that it names, whatever checks this version has.

use std::{collections::BTreeMap, sync::OnceLock};

use serde::Deserialize;

use crate::model::{CheckId, Phase};

const PUBLISHED: [(&str, &str); 2] = [
    ("1", include_str!("../../spec/inventory-1.json")),
    ("2", include_str!("../../spec/inventory-2.json")),
];

/// The inventory that judged and attested only a run's first listing.
pub(crate) const OF_FIRST_LISTINGS: &str = "1";

pub(crate) struct Inventory(BTreeMap<String, Entry>);

#[derive(Deserialize)]
struct Entry {
    id: String,
    phase: Phase,
    rule: String,
    #[serde(default)]
    advisory: bool,
}

/// `None` for a version that was never published, or only after this one was built.
pub(crate) fn find(version: &str) -> Option<&'static Inventory> {
    #[derive(Deserialize)]
    struct File {
        checks: Vec<Entry>,
    }
    static READ: [OnceLock<Inventory>; PUBLISHED.len()] = [const { OnceLock::new() }; _];
    let at = PUBLISHED.iter().position(|(published, _)| *published == version)?;
    Some(READ[at].get_or_init(|| {
        let file: File = serde_json::from_str(PUBLISHED[at].1).expect("a test reads each");
        Inventory(file.checks.into_iter().map(|check| (check.id.clone(), check)).collect())
    }))
}

impl Inventory {
    pub(super) fn phases_by_check(&self) -> BTreeMap<&str, Phase> {
        self.0.values().map(|check| (check.id.as_str(), check.phase)).collect()
    }

    /// Whether the check can at worst warn.
    pub(crate) fn is_advisory(&self, id: &CheckId) -> bool {
        self.0.get(id.as_str()).is_some_and(|check| check.advisory)
    }

    /// Whether both have the check, under the same rule.
    pub(crate) fn shares_rule(&self, other: &Self, id: &CheckId) -> bool {
        let rule =
            |inventory: &'_ Self| inventory.0.get(id.as_str()).map(|check| check.rule.clone());
        rule(self).is_some() && rule(self) == rule(other)
    }
}
