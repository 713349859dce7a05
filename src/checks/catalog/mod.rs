//! The catalog phase: what a server lists, and what those entries tell a model.

mod capabilities;
mod clients;
mod descriptions;
mod headers;
mod hosts;
mod lists;
mod names;
mod schemas;
#[cfg(test)]
mod tests;
mod text;
mod upkeep;

use serde_json::Value;
pub(super) use text::Located;

use super::{Check, EvidenceView, Outcome};
use crate::{
    base::words::count,
    catalog::{Tool, name_of},
    model::{Item, Label, ListKind, Listing, listing::List},
};

pub(super) const CHECKS: &[Check] = &[
    lists::TOOLS,
    lists::RESOURCES,
    lists::TEMPLATES,
    lists::PROMPTS,
    lists::EMPTY,
    names::UNIQUE,
    names::TOOL_NAMES,
    names::CONFUSABLE,
    descriptions::TOOLS,
    descriptions::TITLE,
    capabilities::ANNOTATIONS,
    descriptions::OUTPUT_SCHEMA,
    upkeep::ORDER,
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
    }
}

/// What an item calls an entry: a resource by its URI, the others by name.
fn entry_name(kind: ListKind, entry: &Value) -> &str {
    entry["uri"].as_str().filter(|_| kind == ListKind::Resources).unwrap_or(name_of(entry))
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
    evidence.per_listing(|listing| {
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
