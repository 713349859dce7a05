//! All that one era showed in a run, over every listing that was received.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{
    Era, Evidence, Exchange, Label, ListKind, Listing,
    exchange::RequestRef,
    listing::{Coverage, List, ListEnd},
};
use crate::base::{digest::Digest, json};

/// Which listing first had an entry that the run's first listing lacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) enum Seen {
    /// The same client asked again at once.
    Again,
    /// A client that declares every capability asked.
    CapableClient,
    /// It came after the calls, or as the answer to a probe of another phase.
    Later,
}

/// A listing other than the first.
#[derive(Clone, Debug)]
pub(crate) struct Relisting {
    pub(crate) seen: Seen,
    pub(crate) listing: Listing,
    /// The `server/discover` or `initialize` that gave its instructions.
    pub(crate) opened_by: Option<RequestRef>,
}

/// A list that was not read to its end, so that anything could lie in the rest.
#[derive(Clone, Debug)]
pub(crate) struct Gap {
    pub(crate) kind: ListKind,
    /// The request that got no page, or the last that got one.
    pub(crate) request: RequestRef,
    /// `None` in the first listing.
    pub(crate) seen: Option<Seen>,
    /// The first listing loops, which `protocol.pagination` fails.
    pub(crate) loops: bool,
}

/// An entry of the union that the first listing lacked, by its place in that list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Addition {
    pub(crate) kind: ListKind,
    pub(crate) at: usize,
    pub(crate) seen: Seen,
}

#[derive(Clone, Debug)]
pub(crate) struct Offer {
    /// The first listing, followed by each entry that only another one had.
    pub(crate) union: Listing,
    pub(crate) additions: Vec<Addition>,
    pub(crate) relistings: Vec<Relisting>,
    pub(crate) gaps: Vec<Gap>,
}

const RELISTS: [(Seen, Label); 3] = [
    (Seen::Again, Label::RelistTools),
    (Seen::CapableClient, Label::ListAsCapable),
    (Seen::Later, Label::ListAfterCalls),
];

impl Offer {
    /// As if no other listing had been received.
    pub(crate) fn from_first_listing(evidence: &Evidence, union: Listing) -> Self {
        let gaps = evidence.gaps(&union, None);
        Self { union, additions: Vec::new(), relistings: Vec::new(), gaps }
    }

    fn add(&mut self, relisting: Relisting) {
        for kind in ListKind::WITH_SKILLS {
            let (listed, union) = (relisting.listing.list(kind), self.union.list_mut(kind));
            if union.entries.starts_with(&listed.entries) {
                continue;
            }
            let digest = |entry| Digest::of(json::canonical(entry));
            let mut known: HashSet<Digest> = union.entries.iter().map(digest).collect();
            let before = union.entries.len();
            let unseen = listed.entries.iter().filter(|entry| known.insert(digest(entry)));
            union.entries.extend(unseen.cloned().collect::<Vec<_>>());
            if union.entries.len() > before {
                union.requests.extend(&listed.requests);
            }
            let seen = relisting.seen;
            self.additions.extend((before..union.entries.len()).map(|at| Addition {
                kind,
                at,
                seen,
            }));
        }
        self.relistings.push(relisting);
    }
}

impl Evidence {
    /// What each era offered, newest era first. Empty before the catalog phase.
    pub(crate) fn offers(&self) -> Vec<Offer> {
        let offer = |(place, first): (usize, Listing)| {
            let era = first.era;
            let mut offer = Offer::from_first_listing(self, first);
            let Some(era) = era else { return offer };
            for (seen, label) in RELISTS {
                let relisting = self.relisting(era, seen, label);
                offer.gaps.extend(self.gaps(&relisting.listing, Some(seen)));
                offer.add(relisting);
            }
            offer.gaps.extend(self.refusal_of_capable_client(era));
            // What came in an era that was never opened was received all the same.
            let is_here = |exchange: &&Exchange| match exchange.era.and_then(|it| self.session(it))
            {
                Some(session) => session.era == era,
                None => place == 0,
            };
            self.all().filter(is_here).filter_map(stray_listing).for_each(|it| offer.add(it));
            offer
        };
        self.listings().into_iter().enumerate().map(offer).collect()
    }

    /// The opening of the client that declares every capability, if that client was tried.
    pub(crate) fn capable_opening(&self, era: Era) -> Option<&Exchange> {
        self.labelled_in(era, Label::OpenAsCapable).next_back()
    }

    fn relisting(&self, era: Era, seen: Seen, label: Label) -> Relisting {
        let opening = self.capable_opening(era).filter(|_| seen == Seen::CapableClient);
        let mut listing = opening.map(Listing::from_opening).unwrap_or_default();
        for kind in ListKind::WITH_SKILLS {
            let pages = self.labelled_in(era, label.clone());
            let pages = pages.filter(|page| page.method() == Some(kind.method()));
            *listing.list_mut(kind) = List::from_pages(kind, pages);
        }
        listing.era = Some(era);
        Relisting { seen, listing, opened_by: opening.map(RequestRef::from) }
    }

    /// Where that client's session did not open, none of its lists was read.
    fn refusal_of_capable_client(&self, era: Era) -> Vec<Gap> {
        let opening = self.capable_opening(era).filter(|opening| match era {
            Era::Stateless => opening.result().is_none(),
            Era::Handshake => {
                opening.response["result"]["protocolVersion"].as_str().is_none_or(str::is_empty)
            }
        });
        let Some((opening, session)) = opening.zip(self.session(era)) else { return Vec::new() };
        let kinds = ListKind::ATTESTED.into_iter();
        let kinds =
            kinds.filter(|kind| *kind == ListKind::Tools || self.declares_list(session, *kind));
        let seen = Some(Seen::CapableClient);
        kinds.map(|kind| Gap { kind, request: opening.number, seen, loops: false }).collect()
    }

    fn gaps(&self, listing: &Listing, seen: Option<Seen>) -> Vec<Gap> {
        let gap = |kind: ListKind| {
            let list = listing.list(kind);
            let last = self.exchange(*list.requests.last()?)?;
            // Tools are asked for even when undeclared, and may then be refused in any way.
            let is_due = self.session_of(listing).is_some_and(|it| self.declares_list(it, kind));
            let is_gap = match list.coverage(Some(last)) {
                Coverage::Whole | Coverage::NotAsked | Coverage::NoSuchMethod => false,
                Coverage::Unread => is_due || seen.is_some() || last.says_nothing(),
                // Resources are data, of which a good server may have any amount.
                Coverage::Partial => (kind, list.end) != (ListKind::Resources, ListEnd::TooLong),
            };
            let loops = list.end == ListEnd::CursorLoop && seen.is_none();
            is_gap.then_some(Gap { kind, request: last.number, seen, loops })
        };
        ListKind::WITH_SKILLS.into_iter().filter_map(gap).collect()
    }
}

/// A page or an opening that some other probe was given.
fn stray_listing(exchange: &Exchange) -> Option<Relisting> {
    let (method, label) = (exchange.method()?, &exchange.label);
    exchange.result()?;
    let (seen, mut listing) = (Seen::Later, Listing { era: exchange.era, ..Listing::default() });
    if matches!(method, "initialize" | "server/discover") {
        let (listing, opened_by) = (Listing::from_opening(exchange), Some(exchange.number));
        return Some(Relisting { seen, listing, opened_by });
    }
    let kind = ListKind::from_method(method)?;
    if *label == kind.label() || RELISTS.iter().any(|(_, relist)| relist == label) {
        return None;
    }
    *listing.list_mut(kind) = List::from_pages(kind, [exchange]);
    Some(Relisting { seen, listing, opened_by: None })
}
