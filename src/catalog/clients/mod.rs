//! What the clients of the official SDKs refuse: TypeScript 1 and 2, and Python 1 and 2.
//!
//! `scripts/interop` holds every rule here to the releases pinned in `scripts/interop.d/clients.sh`.

mod ajv;
mod output;
mod pattern;
mod references;
mod results;
mod scalar;
mod set;
mod shape;

use std::{collections::HashSet, fmt};

pub(crate) use output::OutputSchema;
use serde_json::Value;
pub(crate) use set::Clients;
use set::{PY2_STATELESS, TS, TS2, TS2_STATELESS};
use shape::Shape;

use super::{Tool, header_params, schema::Subschemas};
use crate::base::escape;

/// TypeScript 2 reads a list to its end, and gives up after this many pages.
const PAGES: usize = 64;

/// What a client's user goes without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Loss {
    List,
    Tool,
    Calls,
    Result,
}

/// It is shown as one escaped sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    clients: Clients,
    loss: Loss,
    /// A clause that names the member.
    why: String,
}

impl Refusal {
    fn by(clients: Clients, loss: Loss, why: impl Into<String>) -> Option<Self> {
        (!clients.is_empty()).then(|| Self { clients, loss, why: why.into() })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { clients, loss, why } = self;
        match loss {
            Loss::List => write!(f, "The whole list is refused by {clients}: {why}."),
            Loss::Tool => write!(f, "The tool is left out by {clients}: {why}."),
            Loss::Calls => write!(f, "No call can succeed in {clients}: {why}."),
            Loss::Result => write!(f, "The result is refused by {clients}: {why}."),
        }
    }
}

/// One refusal for each reason, with all the clients that have it.
fn merged(refusals: impl IntoIterator<Item = Refusal>) -> Vec<Refusal> {
    let mut merged: Vec<Refusal> = Vec::new();
    for refusal in refusals {
        match merged.iter_mut().find(|kept| kept.loss == refusal.loss && kept.why == refusal.why) {
            Some(kept) => kept.clients = kept.clients.with(refusal.clients),
            None => merged.push(refusal),
        }
    }
    merged
}

impl Clients {
    /// Whether anything is known of how they read this method's results.
    pub(crate) fn parse(method: &str) -> bool {
        results::result_of(method).is_some()
    }

    /// About a JSON-RPC response that has a result, less the entries of a list.
    pub(crate) fn refuse_response(self, method: &str, response: &Value) -> Vec<Refusal> {
        let Some(shape) = results::result_of(method) else { return Vec::new() };
        let loss = if results::entry_of(method).is_some() { Loss::List } else { Loss::Result };
        let mut names = response.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        let stray = names.find(|name| !["jsonrpc", "id", "result"].contains(name));
        let stray = stray.and_then(|name| {
            let why = format!("the response has {} beside its result", escape::quote(name));
            Refusal::by(self.among(TS), loss, why)
        });
        let mut refusals = self.refuse(&results::RESPONSE, response, loss);
        refusals.extend(stray);
        refusals.extend(self.refuse(shape, &response["result"], loss));
        refusals
    }

    /// About the members that stood beside the lists in a saved catalog.
    pub(crate) fn refuse_saved_page(self, members: &Value) -> Vec<Refusal> {
        self.refuse(&results::SAVED_PAGE, members, Loss::List)
    }

    /// About a list that names a next page after this many.
    pub(crate) fn refuse_paging(self, pages: usize) -> Option<Refusal> {
        let why = format!("nextCursor leads on past {PAGES} pages");
        Refusal::by(self.among(TS2).when(pages == PAGES), Loss::List, why)
    }

    /// About one entry of the list that this method gives.
    pub(crate) fn refuse_entry(self, method: &str, entry: &Value) -> Vec<Refusal> {
        results::entry_of(method).map_or(Vec::new(), |shape| self.refuse(shape, entry, Loss::List))
    }

    /// About a tool that has been parsed, and is now made ready to call.
    pub(crate) fn refuse_tool(self, tool: Tool<'_>, is_http: bool) -> Vec<Refusal> {
        let dropping = self.among(PY2_STATELESS.with(TS2_STATELESS.when(is_http)));
        let header = Some(tool).filter(|_| !dropping.is_empty()).and_then(header_fault);
        let dropped = header.and_then(|why| Refusal::by(dropping, Loss::Tool, why));
        merged(dropped.into_iter().chain(output::unusable(tool, self)))
    }

    fn refuse(self, shape: &'static Shape, value: &Value, loss: Loss) -> Vec<Refusal> {
        let faults = shape.faults(value, self);
        merged(faults.iter().filter_map(|fault| Refusal::by(fault.clients, loss, fault.describe())))
    }
}

/// The clients ask more than the specification does: `type` must be there, and be one name.
fn header_fault(tool: Tool<'_>) -> Option<String> {
    let subschemas = Subschemas::new(tool.input_schema()?);
    let mut taken = HashSet::new();
    header_params::annotated(&subschemas).find_map(|sub| {
        let untyped = || "is on a parameter whose type is not one name".to_owned();
        let fault = header_params::violation(sub, &mut taken)
            .or_else(|| (!sub.schema["type"].is_string()).then(untyped))?;
        let path = subschemas.path("inputSchema", sub);
        Some(format!("the {} of {path} {fault}", header_params::KEYWORD))
    })
}
