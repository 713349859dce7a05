//! A server's catalog in each era, as it was approved or is served.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::listing::Listing;
use crate::catalog::{
    Catalog,
    changes::{self, Change},
};

/// A server's catalog in each era: an approved one, or the one that a run has just listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Baseline {
    pub(crate) catalog: Catalog,
    pub(crate) legacy_catalog: Option<Catalog>,
}

impl Baseline {
    /// The catalogs of a server's eras, the second kept only where it differs.
    pub(crate) fn new(newest: Option<&Catalog>, legacy: Option<&Catalog>) -> Option<Self> {
        let catalog = newest?.clone();
        let legacy_catalog = legacy.filter(|legacy| legacy.digest() != catalog.digest()).cloned();
        Some(Self { catalog, legacy_catalog })
    }

    /// The catalogs that a server listed during a run. `None` when it listed nothing.
    pub(crate) fn from_listings(listings: &[Listing]) -> Option<Self> {
        let catalogs: Vec<_> = listings.iter().map(Listing::to_catalog).collect();
        Self::new(catalogs.first(), catalogs.get(1))
    }

    fn legacy(&self) -> &Catalog {
        self.legacy_catalog.as_ref().unwrap_or(&self.catalog)
    }

    /// Every change, with whether only clients of the handshake era see it.
    pub(crate) fn changes_to(&self, newer: &Self) -> Vec<(Change, bool)> {
        let newest = changes::between(&self.catalog, &newer.catalog);
        let mut legacy = Vec::new();
        if self.legacy_catalog.is_some() || newer.legacy_catalog.is_some() {
            let seen: HashSet<_> = newest.iter().map(identity).collect();
            legacy = changes::between(self.legacy(), newer.legacy());
            legacy.retain(|change| !seen.contains(&identity(change)));
        }
        let legacy = legacy.into_iter().map(|change| (change, true));
        newest.into_iter().map(|change| (change, false)).chain(legacy).collect()
    }
}

fn identity(change: &Change) -> (&str, &str, &str, u8, &Option<String>, &Option<String>) {
    let Change { kind, name, field, weight, old, new, .. } = change;
    (kind.as_str(), name, field, *weight as u8, old, new)
}
