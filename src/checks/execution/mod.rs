//! What happened when tools were called, resources read and prompts rendered.

mod coverage;
mod excuses;
pub(super) mod gaps;
mod offers;
mod results;
#[cfg(test)]
pub(super) mod tests;
mod tools;
mod validation;

use std::collections::HashMap;

pub(super) use coverage::tool_coverage;

use super::{Check, EvidenceView, Outcome};
use crate::{
    base::escape,
    catalog::Tool,
    model::{CallOutcome, Exchange, Item, Label, Listing, execution::error_text},
};

pub(super) const CHECKS: &[Check] = &[
    tools::POLICY,
    tools::TOOLS,
    results::CONTENT,
    validation::TOOLS,
    results::OUTPUT_INJECTION,
    results::PAYLOAD_SIZE,
    offers::RESOURCES,
    offers::PROMPTS,
    validation::PROMPTS,
];

pub(super) fn subject(exchange: &Exchange) -> &str {
    exchange.subject.as_deref().unwrap_or_default()
}

/// What an item about such a request is.
fn kind_of(label: &Label) -> &'static str {
    match label {
        Label::Read => "resource",
        Label::Prompt | Label::IncompletePrompt => "prompt",
        _ => "tool",
    }
}

/// The last try at each subject in one era, in the order of the first.
fn last_tries<'e>(
    evidence: &'e EvidenceView<'_>,
    listing: &Listing,
    label: Label,
) -> Vec<&'e Exchange> {
    let mut tries = Vec::new();
    let mut places = HashMap::new();
    for exchange in evidence.labelled(label).filter(|exchange| exchange.era == listing.era) {
        let place = *places.entry(subject(exchange)).or_insert(tries.len());
        match tries.get_mut(place) {
            Some(earlier) => *earlier = exchange,
            None => tries.push(exchange),
        }
    }
    tries
}

/// The first definition of each name, which is the one that was called.
fn tools_by_name(listing: &Listing) -> HashMap<&str, Tool<'_>> {
    let mut tools = HashMap::new();
    for tool in listing.named_tools() {
        tools.entry(tool.name()).or_insert(tool);
    }
    tools
}

/// What came back, with the server's own words where it gave some.
pub(super) fn describe_with_text(exchange: &Exchange) -> String {
    match error_text(exchange).filter(|_| exchange.error_code().is_none()) {
        Some(text) => format!("{} {}", exchange.describe(), escape::quote(text)),
        None => exchange.describe(),
    }
}

/// The last tries in one era that reached the server's handler, or may have.
fn delivered<'e>(
    evidence: &'e EvidenceView<'_>,
    listing: &Listing,
    label: Label,
) -> impl Iterator<Item = &'e Exchange> {
    last_tries(evidence, listing, label).into_iter().filter(|it| !gaps::is_turned_away(it))
}

/// The item for a request that asks for what this client does not have.
fn needing(request: &Exchange) -> Option<Item> {
    let CallOutcome::Needs(what) = CallOutcome::new(request) else { return None };
    Some(Item::skip(kind_of(&request.label), subject(request), format!("It needs {what}.")))
}

/// Completes the check that says whether requests of one kind are answered.
fn with_gaps(outcome: Outcome, evidence: &EvidenceView<'_>, label: Label) -> Outcome {
    let outcome =
        gaps::untold(excuses::advised(outcome), gaps::turned_away(evidence, label.clone()));
    gaps::untried(outcome, evidence, label, gaps::Untried::Warn, |_| true)
}

/// Judges each exchange. One with no item passes, and `passed` describes how many did.
fn tally<'e>(
    exchanges: impl IntoIterator<Item = &'e Exchange>,
    mut judge: impl FnMut(&'e Exchange) -> Option<Item>,
    nothing: &str,
    passed: impl FnOnce(usize) -> String,
    problem: impl FnOnce(usize) -> String,
) -> Outcome {
    let (mut good, mut bad, mut items) = (Vec::new(), Vec::new(), Vec::new());
    for exchange in exchanges {
        let item = judge(exchange);
        match &item {
            None => good.push(exchange.number),
            Some(item) if item.status.is_problem() => bad.push(exchange.number),
            Some(_) => {}
        }
        items.extend(item);
    }
    let otherwise =
        if good.is_empty() { Outcome::skip(nothing) } else { Outcome::pass(passed(good.len())) };
    Outcome::from_items(items, otherwise, problem).cite_all(if bad.is_empty() { good } else { bad })
}

/// Whether the user gave every argument that was sent, and at least one.
fn is_all_given(exchange: &Exchange, given: &serde_json::Map<String, serde_json::Value>) -> bool {
    let sent = exchange.request["params"]["arguments"].as_object();
    !given.is_empty() && sent.is_some_and(|sent| sent.keys().all(|name| given.contains_key(name)))
}
