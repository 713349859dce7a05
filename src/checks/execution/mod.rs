//! What happened when tools were called, resources read and prompts rendered.

mod offers;
mod results;
#[cfg(test)]
pub(super) mod tests;
mod tools;
mod validation;

use std::collections::HashMap;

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

/// Why an exchange cannot be held against the server. `None` when it can.
fn skip_reason(exchange: &Exchange) -> Option<String> {
    match CallOutcome::new(exchange) {
        CallOutcome::Needs(what) => Some(format!("It needs {what}.")),
        CallOutcome::RateLimited => {
            Some(format!("It was rate limited: {}.", describe_with_text(exchange)))
        }
        CallOutcome::NotSent => {
            Some(format!("The request was not delivered: {}.", describe_with_text(exchange)))
        }
        _ => None,
    }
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
