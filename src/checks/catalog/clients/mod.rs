//! Whether the official SDKs' clients take what the server sends.

#[cfg(test)]
mod agreement;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod variations;

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::{noun, with_gaps};
use crate::{
    base::{limits, words::count},
    catalog::{
        Tool,
        clients::{Clients, OutputSchema, Refusal},
    },
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{
        Era, Exchange, Item, Label, ListKind, Listing, Phase, connection::SessionRecord,
        exchange::RequestRef,
    },
};

pub(super) const CLIENTS: Check = Check {
    id: "catalog.clients",
    phase: Phase::Catalog,
    title: "The official clients accept it",
    rule: "Fails (major) when the client of an official SDK (TypeScript 1 or 2, Python 1 or 2) \
        would refuse a list, leave a tool out, or be unable to use a tool's `outputSchema`, or \
        would refuse a result of `initialize`, `server/discover`, `tools/call`, \
        `resources/read` or `prompts/get`. Each item names the clients and the member. Only \
        the second versions speak the stateless era. A saved catalog is judged in the \
        handshake era unless its file shows the other. A list of resources that is only too \
        long for a client warns.",
    source: "Practice: the source of the official TypeScript and Python SDKs",
    guidance: Some(Remedy {
        advice: "Correct the member that each item names.",
        meaning: "Most hosts are built on these clients, and a client refuses a whole list for \
            one bad member, so its user loses every tool.",
        steps: &[
            "Leave out an optional member, such as `description` or `nextCursor`, rather \
                than set it to null.",
            "Give `inputSchema` and `outputSchema` a top-level `\"type\": \"object\"`, and write \
                `{}` for a property whose schema is `true`.",
            "In `outputSchema`, keep each `$ref` local, give each `nullable` a `type`, and \
                use only patterns that JavaScript and Python both read.",
            "Return `structuredContent` that fits `outputSchema`, formats included, and none \
                with an error.",
        ],
    }),
    run: |evidence| match &evidence.saved_listing {
        Some(listing) => saved(evidence, listing),
        None => evidence
            .offers()
            .iter()
            .fold(evidence.per_era(|session| received(evidence, session)), |outcome, offer| {
                with_gaps(evidence, offer, &ListKind::ALL, outcome)
            }),
    },
};

fn saved(evidence: &EvidenceView<'_>, listing: &Listing) -> Outcome {
    let page = evidence.saved_page.as_ref();
    let mut review = Review::new(page.map_or(Era::Handshake, |page| page.era), false);
    let kinds = ListKind::ALL.into_iter().filter(|kind| listing.list(*kind).is_whole());
    if let Some((page, kind)) = page.zip(kinds.clone().next()) {
        review.blame("list", kind.method(), review.clients.refuse_saved_page(&page.members));
    }
    for kind in kinds {
        review.entries(kind, &listing.list(kind).entries, 0);
    }
    review.outcome().cite_record("saved_listing")
}

fn received(evidence: &EvidenceView<'_>, session: &SessionRecord) -> Outcome {
    let mut review = Review::new(session.era, evidence.is_http());
    for exchange in evidence.all().filter(|exchange| is_ordinary(exchange, session)) {
        let (Some(method), Some(result)) = (exchange.method(), exchange.result()) else { continue };
        let before = review.items.len();
        match ListKind::ALL.into_iter().find(|kind| kind.method() == method) {
            Some(kind) => {
                // No client asks for a list that is not declared, and this one holds nothing.
                let is_empty = result[kind.member()].as_array().is_none_or(Vec::is_empty);
                if is_empty && !evidence.declares(session, kind.capability()) {
                    continue;
                }
                review.page(kind, exchange);
            }
            None if Clients::parse(method) && is_final(exchange) => review.result(method, exchange),
            None => continue,
        }
        review.accepted.entry((method, subject(method, exchange).1)).or_insert(exchange.number);
        review.refused.extend((review.items.len() > before).then_some(exchange.number));
    }
    if review.accepted.is_empty() {
        return Outcome::skip("No result was received.");
    }
    review.structured_content();
    review.outcome()
}

/// Whether a client might have sent this request, in this session's era.
fn is_ordinary(exchange: &Exchange, session: &SessionRecord) -> bool {
    let is_probe = matches!(exchange.phase, Phase::Discovery | Phase::Auth | Phase::Protocol)
        || matches!(exchange.label, Label::Wake | Label::SessionReinit);
    exchange.number == session.opened_by || (exchange.era == Some(session.era) && !is_probe)
}

/// A request for input and a task are answers of other shapes, which come before the result.
fn is_final(exchange: &Exchange) -> bool {
    let is_task = exchange.request["params"].get("task").is_some()
        || (exchange.era == Some(Era::Stateless)
            && exchange.response["result"]["resultType"] == "task");
    !is_task && !exchange.asks_for_input()
}

/// The kind and the name of the item that answers for a result.
fn subject<'e>(method: &'e str, exchange: &'e Exchange) -> (&'static str, &'e str) {
    let named = |kind: ListKind, member: &str| {
        let name = exchange.subject.as_deref().or(exchange.request["params"][member].as_str())?;
        Some((noun(kind), name))
    };
    let subject = match method {
        "tools/call" => named(ListKind::Tools, "name"),
        "prompts/get" => named(ListKind::Prompts, "name"),
        "resources/read" => named(ListKind::Resources, "uri"),
        _ => None,
    };
    subject.unwrap_or(("method", method))
}

/// What the clients of one era make of its results, in the order in which they came.
struct Review<'e> {
    clients: Clients,
    is_http: bool,
    items: Vec<Item>,
    /// The first request for each method and subject.
    accepted: HashMap<(&'e str, &'e str), RequestRef>,
    refused: BTreeSet<RequestRef>,
    /// For each list that is being read, its pages and entries so far.
    progress: HashMap<&'static str, (usize, usize)>,
    judged_tools: Definitions<'e>,
    /// The latest definition of each name, which is what a client holds a result to.
    tools: HashMap<&'e str, Tool<'e>>,
    calls: Vec<(Tool<'e>, &'e Exchange)>,
}

/// A set of tools. A run lists the same ones several times, and their schemas are costly to judge.
#[derive(Default)]
struct Definitions<'e> {
    /// Most names have one definition, which then need not be hashed.
    first_of_name: HashMap<&'e str, &'e Value>,
    others: HashSet<&'e Value>,
}

impl<'e> Definitions<'e> {
    /// Returns whether it is new.
    fn insert(&mut self, tool: Tool<'e>) -> bool {
        let definition = tool.definition();
        match self.first_of_name.get(tool.name()) {
            Some(first) => *first != definition && self.others.insert(definition),
            None => self.first_of_name.insert(tool.name(), definition).is_none(),
        }
    }
}

impl<'e> Review<'e> {
    fn new(era: Era, is_http: bool) -> Self {
        let clients = if era == Era::Stateless { Clients::STATELESS } else { Clients::HANDSHAKE };
        let (items, accepted, refused, progress, judged_tools, tools, calls) = Default::default();
        Self { clients, is_http, items, accepted, refused, progress, judged_tools, tools, calls }
    }

    fn blame(&mut self, kind: &str, name: &str, refusals: impl IntoIterator<Item = Refusal>) {
        let items = refusals.into_iter().map(|why| Item::major(kind, name, why.to_string()));
        self.items.extend(items);
    }

    fn page(&mut self, kind: ListKind, exchange: &'e Exchange) {
        let (method, result) = (kind.method(), &exchange.response["result"]);
        self.blame("list", method, self.clients.refuse_response(method, &exchange.response));
        let entries = result[kind.member()].as_array().map_or(&[][..], Vec::as_slice);
        let continues = exchange.request["params"].get("cursor").is_some();
        let (pages, before) =
            self.progress.remove(method).filter(|_| continues).unwrap_or_default();
        self.progress.insert(method, (pages + 1, before + entries.len()));
        self.entries(kind, entries, before);
        let too_long = self.clients.refuse_paging(pages + 1);
        match too_long.filter(|_| result["nextCursor"].is_string()) {
            // Resources are data, of which a good server may have any amount.
            Some(why) if kind == ListKind::Resources => {
                self.items.push(Item::warn("list", method, why.to_string()));
            }
            why => self.blame("list", method, why),
        }
    }

    fn entries(&mut self, kind: ListKind, entries: &'e [Value], before: usize) {
        for (at, entry) in entries.iter().enumerate() {
            let mut refusals = self.clients.refuse_entry(kind.method(), entry);
            if kind == ListKind::Tools {
                refusals.extend(self.tool(Tool::new(entry)));
            }
            if refusals.is_empty() {
                continue;
            }
            if self.items.len() >= limits::LIST_ENTRIES {
                // An exemption of every entry that is named must not excuse the rest.
                let detail = "More entries are refused than can be named.";
                return self.items.push(Item::major("list", kind.method(), detail));
            }
            match kind.name_of(entry) {
                "" => self.blame(noun(kind), &format!("#{}", before + at + 1), refusals),
                name => self.blame(noun(kind), name, refusals),
            }
        }
    }

    fn tool(&mut self, tool: Tool<'e>) -> Vec<Refusal> {
        self.tools.insert(tool.name(), tool);
        if !self.judged_tools.insert(tool) {
            return Vec::new();
        }
        self.clients.refuse_tool(tool, self.is_http)
    }

    fn result(&mut self, method: &'e str, exchange: &'e Exchange) {
        let (kind, name) = subject(method, exchange);
        self.blame(kind, name, self.clients.refuse_response(method, &exchange.response));
        if let Some(tool) = self.tools.get(name).filter(|_| method == "tools/call") {
            self.calls.push((*tool, exchange));
        }
    }

    /// Left to the end, so that a schema is compiled once for all the calls of its tool.
    fn structured_content(&mut self) {
        let mut calls = std::mem::take(&mut self.calls);
        calls.sort_by_key(|(tool, _)| tool.name());
        for calls in calls.chunk_by(|(one, _), (next, _)| one == next) {
            let tool = calls[0].0;
            let Some(schema) = OutputSchema::new(tool, self.clients) else { continue };
            let results: Vec<&Value> =
                calls.iter().map(|(_, call)| &call.response["result"]).collect();
            for ((_, call), refusals) in calls.iter().zip(schema.refusals(&results)) {
                self.refused.extend((!refusals.is_empty()).then_some(call.number));
                self.blame("tool", tool.name(), refusals);
            }
        }
    }

    fn outcome(self) -> Outcome {
        let cited: Vec<RequestRef> = match self.items.is_empty() {
            true => self.accepted.into_values().collect(),
            false => self.refused.into_iter().collect(),
        };
        let fine = Outcome::pass("The official clients accept all that was read.");
        let problem = |n| format!("An official client would refuse {}.", count(n, "item"));
        Outcome::from_items(self.items, fine, problem).cite_all(cited)
    }
}
