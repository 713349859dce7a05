//! The catalog phase: what a server lists, and what those entries tell a model.

mod capabilities;
mod clients;
mod descriptions;
mod headers;
mod hosts;
mod lists;
mod names;
mod schemas;
mod stability;
#[cfg(test)]
mod tests;
mod text;
mod upkeep;

use serde_json::Value;
pub(super) use text::Located;

use super::{Check, EvidenceView, Outcome, unanswered};
use crate::{
    base::words::count,
    catalog::Tool,
    model::{
        Item, Label, ListKind, Listing,
        listing::List,
        offer::{Gap, Offer, Seen},
    },
};

pub(super) const CHECKS: &[Check] = &[
    lists::TOOLS,
    lists::RESOURCES,
    lists::TEMPLATES,
    lists::PROMPTS,
    lists::SKILLS,
    lists::EMPTY,
    names::UNIQUE,
    names::TOOL_NAMES,
    names::CONFUSABLE,
    descriptions::TOOLS,
    descriptions::TITLE,
    capabilities::ANNOTATIONS,
    descriptions::OUTPUT_SCHEMA,
    upkeep::ORDER,
    stability::CONSISTENT,
    stability::CONTENTS,
    schemas::INPUT_SCHEMA,
    schemas::VALID,
    headers::HEADER_ANNOTATIONS,
    capabilities::HONESTY,
    clients::CLIENTS,
    hosts::HOST_COMPAT,
    names::URIS,
    descriptions::MIME,
    descriptions::PROMPTS,
    upkeep::TOKENS,
    upkeep::CACHE_HINTS,
    text::HIDDEN,
    text::COMMENTS,
    text::ENCODED,
    text::INSTRUCTIONS,
    text::SECRET_PATHS,
    text::SHADOWING,
    capabilities::TOXIC_COMBINATION,
];

/// The kind of item that an entry of this list becomes.
fn noun(kind: ListKind) -> &'static str {
    match kind {
        ListKind::Tools => "tool",
        ListKind::Resources => "resource",
        ListKind::Templates => "template",
        ListKind::Prompts => "prompt",
        ListKind::Skills => "skill",
    }
}

/// Judges all that each era listed, by a rule that reads these lists.
fn per_union(
    evidence: &EvidenceView<'_>,
    kinds: &[ListKind],
    judge: impl Fn(&Listing) -> Outcome,
) -> Outcome {
    evidence.per_offer(|offer| with_gaps(evidence, offer, kinds, judge(&offer.union)))
}

/// Nothing can be told of the entries of a list that was not read.
fn with_gaps(
    evidence: &EvidenceView<'_>,
    offer: &Offer,
    kinds: &[ListKind],
    outcome: Outcome,
) -> Outcome {
    // An incomplete run says once why it is.
    let gaps = offer.gaps.iter().filter(|_| evidence.blocked.is_none());
    gaps.filter(|gap| kinds.contains(&gap.kind) && !gap.loops).fold(outcome, |outcome, gap| {
        let item = Item::undetermined("list", gap.kind.method(), explain_gap(evidence, gap));
        outcome.with_undetermined(item).cite(gap.request)
    })
}

fn explain_gap(evidence: &EvidenceView<'_>, gap: &Gap) -> String {
    let method = gap.kind.method();
    let Some(last) = evidence.exchange(gap.request).filter(|last| last.result().is_none()) else {
        return format!(
            "{method} was not read to its end. Mend what the list's own check reports."
        );
    };
    let what = match (gap.seen, last.method().unwrap_or("a new session")) {
        (None, asked) => asked.to_owned(),
        (Some(Seen::Again), asked) => format!("A second {asked}"),
        (Some(Seen::CapableClient), asked) => {
            format!("For a client with every capability, {asked}")
        }
        (Some(Seen::Later), asked) => format!("After the calls, {asked}"),
    };
    unanswered::explain(&what, last)
}

/// The tools as they were listed a second time, if that list is whole.
fn relisted(evidence: &EvidenceView<'_>, listing: &Listing) -> Option<List> {
    let second =
        List::from_pages(ListKind::Tools, evidence.labelled_in(listing.era?, Label::RelistTools));
    second.is_whole().then_some(second)
}

/// Cites the pages of these lists, or the saved catalog.
fn cited(outcome: Outcome, listing: &Listing, kinds: &[ListKind]) -> Outcome {
    match listing.era {
        None => outcome.cite_record("saved_listing"),
        Some(_) => {
            outcome.cite_all(kinds.iter().flat_map(|&kind| listing.list(kind).requests.clone()))
        }
    }
}

/// The worst of the items. `fault` continues "2 tools …" and must suit "1 tool …" as well.
fn tools_outcome(
    listing: &Listing,
    items: impl IntoIterator<Item = Item>,
    fine: &str,
    fault: &str,
) -> Outcome {
    let total = listing.named_tools().count();
    if total == 0 {
        return Outcome::skip("No tool is listed.");
    }
    let describe = |n| format!("{n} of {} {fault}.", count(total, "tool"));
    cited(Outcome::from_items(items, Outcome::pass(fine), describe), listing, &[ListKind::Tools])
}

/// Judges each named tool of each era.
fn each_tool<I: IntoIterator<Item = Item>>(
    evidence: &EvidenceView<'_>,
    fine: &str,
    fault: &str,
    judge: impl Fn(Tool<'_>) -> I,
) -> Outcome {
    per_union(evidence, &[ListKind::Tools], |listing| {
        tools_outcome(listing, listing.named_tools().flat_map(&judge), fine, fault)
    })
}

fn is_blank(value: &Value) -> bool {
    value.as_str().is_none_or(|text| text.trim().is_empty())
}

/// A skip, when every revision that the server speaks is older than a feature.
fn predating(evidence: &EvidenceView<'_>, revision: &str, feature: &str) -> Option<Outcome> {
    let newest = &evidence.sessions.first()?.revision;
    (newest.as_str() < revision).then(|| {
        Outcome::skip(format!("The revision spoken has no {feature}; they came in {revision}."))
    })
}
