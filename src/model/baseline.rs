//! What is pinned of a server in each era, as it was approved or is served.

use serde::{Deserialize, Serialize};

use super::{Evidence, ListKind, details::CatalogDetails, offer::Offer};
use crate::catalog::{Catalog, Variance};

/// A server's catalog in each era: an approved one, or the one that a run has just listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Baseline {
    pub(crate) catalog: Catalog,
    pub(crate) legacy_catalog: Option<Catalog>,
    /// One for each era, newest first. Empty for a saved catalog, and for check inventory 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) details: Vec<CatalogDetails>,
    /// What may differ from it, where it is the approved one.
    #[serde(default, skip_serializing_if = "Variance::is_empty")]
    pub(crate) varying: Variance,
}

impl Baseline {
    /// The catalogs of a server's eras, the second kept only where it differs.
    pub(crate) fn new(newest: Option<&Catalog>, legacy: Option<&Catalog>) -> Option<Self> {
        let catalog = newest?.clone();
        let legacy_catalog = legacy.filter(|legacy| legacy.digest() != catalog.digest()).cloned();
        Some(Self { catalog, legacy_catalog, details: Vec::new(), varying: Variance::default() })
    }

    pub(crate) fn with_details(self, details: &[CatalogDetails]) -> Self {
        Self { details: details.to_vec(), ..self }
    }

    /// All that a server showed during a run. `None` when it listed nothing.
    pub(crate) fn from_offers(evidence: &Evidence, offers: &[Offer]) -> Option<Self> {
        let mut catalogs = offers.iter().map(|offer| offer.union.to_catalog());
        let catalog = catalogs.next()?;
        let legacy_catalog = catalogs.find(|legacy| legacy.digest() != catalog.digest());
        let details = offers.iter().filter_map(|offer| CatalogDetails::new(evidence, offer));
        let varying = evidence.plan.varying.clone();
        Some(Self { catalog, legacy_catalog, details: details.collect(), varying })
    }

    /// What clients of the handshake era are told.
    pub(crate) fn legacy(&self) -> &Catalog {
        self.legacy_catalog.as_ref().unwrap_or(&self.catalog)
    }

    /// The method of an attested list that was not read to its end in some era.
    pub(crate) fn first_unread(&self) -> Option<&'static str> {
        let is_unread = |kind: &ListKind| self.details.iter().any(|it| it.left_unread(*kind));
        ListKind::ATTESTED.into_iter().find(is_unread).map(ListKind::method)
    }
}
