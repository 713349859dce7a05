use std::{
    cell::OnceCell,
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Mutex, OnceLock},
};

use super::{Judge, Outcome, catalog};
use crate::{
    base::{digest::Digest, sync::lock},
    model::{Era, Evidence, Listing, Transport, connection::SessionRecord},
};

/// An era, and the digest of a result's text.
type ResultKey = (Option<Era>, Digest);

/// The costly work of judging. It reads nothing but `listings`, `sessions` and its own keys, so it
/// holds for any evidence that has the same.
#[derive(Default)]
pub(super) struct Scans {
    listings: Vec<Listing>,
    sessions: Vec<SessionRecord>,
    pub(super) text_hits: OnceLock<Vec<catalog::Located>>,
    pub(super) schema_validity: OnceLock<Outcome>,
    /// The poisoning found in a result's text.
    pub(super) result_hits: Mutex<HashMap<ResultKey, Option<String>>>,
}

/// What a check reads: the evidence, and what several checks derive from it, worked out once.
pub(crate) struct EvidenceView<'e> {
    evidence: &'e Evidence,
    judge: &'e Judge,
    scans: OnceCell<Arc<Scans>>,
}

impl<'e> EvidenceView<'e> {
    pub(crate) fn new(evidence: &'e Evidence, judge: &'e Judge) -> Self {
        Self { evidence, judge, scans: OnceCell::new() }
    }

    pub(super) fn scans(&self) -> &Scans {
        self.scans.get_or_init(|| {
            let (listings, mut last) = (self.evidence.listings(), lock(&self.judge.last_scans));
            if last.listings != listings || last.sessions != self.sessions {
                *last = Arc::new(Scans {
                    listings,
                    sessions: self.sessions.clone(),
                    ..Scans::default()
                });
            }
            Arc::clone(&last)
        })
    }

    /// What each era listed, newest era first.
    pub(crate) fn listings(&self) -> &[Listing] {
        &self.scans().listings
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

impl Deref for EvidenceView<'_> {
    type Target = Evidence;

    fn deref(&self) -> &Evidence {
        self.evidence
    }
}
