use std::{
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Mutex, OnceLock},
};

use super::{Judge, Outcome, catalog};
use crate::{
    base::{digest::Digest, sync::lock},
    model::{Era, Evidence, Listing, Transport, connection::SessionRecord, offer::Offer},
};

/// An era, and the digest of a result's text.
type ResultKey = (Option<Era>, Digest);

/// The costly work of judging. It reads nothing but the first four members and its own keys, so it
/// holds for any evidence that has the same.
#[derive(Default)]
pub(super) struct Scans {
    listings: Vec<Listing>,
    /// Only those that hold more than their first listing.
    unions: Vec<Listing>,
    /// Each distinct pair of instructions and `serverInfo` that another session was given.
    openings: Vec<(Option<Era>, Option<String>, serde_json::Value)>,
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
    scans: OnceLock<Arc<Scans>>,
    offers: OnceLock<Vec<Offer>>,
}

impl<'e> EvidenceView<'e> {
    pub(crate) fn new(evidence: &'e Evidence, judge: &'e Judge) -> Self {
        Self { evidence, judge, scans: OnceLock::new(), offers: OnceLock::new() }
    }

    pub(super) fn scans(&self) -> &Scans {
        self.scans.get_or_init(|| {
            let (listings, mut last) = (self.evidence.listings(), lock(&self.judge.last_scans));
            let grown = self.offers().iter().filter(|offer| !offer.additions.is_empty());
            let unions: Vec<Listing> = grown.map(|offer| offer.union.clone()).collect();
            let mut openings = Vec::new();
            for relisting in self.offers().iter().flat_map(|offer| &offer.relistings) {
                let Listing { era, instructions, server_info, .. } = &relisting.listing;
                let opening = (*era, instructions.clone(), server_info.clone());
                if !openings.contains(&opening) {
                    openings.push(opening);
                }
            }
            if (&last.listings, &last.unions, &last.openings, &last.sessions)
                != (&listings, &unions, &openings, &self.sessions)
            {
                *last = Arc::new(Scans {
                    listings,
                    openings,
                    unions,
                    sessions: self.sessions.clone(),
                    ..Scans::default()
                });
            }
            Arc::clone(&last)
        })
    }

    /// All that each era showed, newest era first.
    pub(crate) fn offers(&self) -> &[Offer] {
        self.offers.get_or_init(|| {
            if !self.judge.reads_first_listing_only {
                return self.evidence.offers();
            }
            let bare = |first| Listing { server_info: serde_json::Value::Null, ..first };
            self.evidence
                .listings()
                .into_iter()
                .map(bare)
                .map(|first| Offer::from_first_listing(self, first))
                .collect()
        })
    }

    /// Judges all that each era showed, and keeps the worse outcome.
    pub(crate) fn per_offer(&self, judge: impl Fn(&Offer) -> Outcome) -> Outcome {
        Outcome::worst_of_eras(self.offers().iter().map(|offer| (offer.union.era, judge(offer))))
            .unwrap_or_else(|| Outcome::skip("Nothing was listed."))
    }

    /// What each era listed first, newest era first. Calls are chosen from that.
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

    /// Judges what each era listed first, and keeps the worse outcome.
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
