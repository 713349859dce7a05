use std::{cell::OnceCell, ops::Deref};

use super::{Outcome, catalog};
use crate::model::{Evidence, Transport, connection::SessionRecord, listing::Listing};

/// The evidence, with what several checks derive from it worked out once.
pub(crate) struct Facts<'e> {
    evidence: &'e Evidence,
    listings: OnceCell<Vec<Listing>>,
    pub(super) catalog_memo: catalog::Memo,
}

impl<'e> Facts<'e> {
    pub(crate) fn new(evidence: &'e Evidence) -> Self {
        Self { evidence, listings: OnceCell::new(), catalog_memo: catalog::Memo::default() }
    }

    /// What each era listed, newest era first.
    pub(crate) fn listings(&self) -> &[Listing] {
        self.listings.get_or_init(|| self.evidence.listings())
    }

    pub(crate) fn is_http(&self) -> bool {
        self.target.transport == Transport::Http
    }

    pub(crate) fn is_stdio(&self) -> bool {
        self.target.transport == Transport::Stdio
    }

    /// Judges each era that the server speaks, and keeps the worse outcome.
    pub(crate) fn per_era(&self, judge: impl Fn(&SessionRecord) -> Outcome) -> Outcome {
        Outcome::worst_of_eras(
            self.sessions.iter().map(|session| (Some(session.era), judge(session))),
        )
        .unwrap_or_else(|| Outcome::skip("No session was opened."))
    }

    /// Judges what each era listed, and keeps the worse outcome.
    pub(crate) fn per_listing(&self, judge: impl Fn(&Listing) -> Outcome) -> Outcome {
        Outcome::worst_of_eras(self.listings().iter().map(|listing| (listing.era, judge(listing))))
            .unwrap_or_else(|| Outcome::skip("Nothing was listed."))
    }
}

impl Deref for Facts<'_> {
    type Target = Evidence;

    fn deref(&self) -> &Evidence {
        self.evidence
    }
}
