//! What a catalog costs to keep in a model's context and in a client's cache.

use std::collections::{BTreeSet, HashSet};

use super::{cited, per_union, relisted, with_gaps};
use crate::{
    base::{escape, words::count},
    catalog::{Tool, name_of},
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{Era, Exchange, Item, Label, ListKind, Listing, Phase},
};

const TOKEN_BUDGET: usize = 25_000;
const BYTES_PER_TOKEN: usize = 4;

pub(super) const ORDER: Check = Check {
    id: "catalog.tools.order",
    phase: Phase::Catalog,
    title: "Tools are listed in a stable order",
    rule: "Warns when a second `tools/list` gives the same tools in another order, or tools that the first lacked.",
    source: "MCP 2026-07-28, Tools: Capabilities",
    guidance: Some(Remedy {
        advice: "Register every tool before serving, and sort them before listing.",
        meaning: "A host puts tools at the start of the prompt, so a new order throws away the \
            model's prompt cache.",
        steps: &["Keep tools in a list or an ordered map, or sort by `name` in the `tools/list` \
                handler."],
    }),
    run: |evidence| {
        evidence.per_offer(|offer| {
            let first = evidence.listings().iter().find(|first| first.era == offer.union.era);
            with_gaps(
                evidence,
                offer,
                &[ListKind::Tools],
                order(evidence, first.unwrap_or(&offer.union)),
            )
        })
    },
};

pub(super) const TOKENS: Check = Check {
    id: "catalog.budget.tokens",
    phase: Phase::Catalog,
    title: "The catalog leaves room in a model's context",
    rule: "Warns when the instructions and the tools' names, descriptions and input \
        schemas come to over 25,000 tokens, estimated at four bytes each.",
    source: "Practice: tool definitions are sent to the model on every turn",
    guidance: Some(Remedy {
        advice: "Shorten the largest tools, or offer fewer at once.",
        meaning: "Every turn pays for these tokens, and models choose worse among many long \
            definitions.",
        steps: &[
            "Trim `description` and `inputSchema` in the tools named; move long guides \
                into resources.",
            "Let users enable groups of tools, or split the server.",
        ],
    }),
    run: |evidence| per_union(evidence, &[ListKind::Tools], tokens),
};

pub(super) const CACHE_HINTS: Check = Check {
    id: "catalog.cache_hints",
    phase: Phase::Catalog,
    title: "Cacheable results carry cache hints",
    rule: "In the stateless era, fails (minor) when a page of a list, the result of \
        `server/discover` or a resource that was read has no whole, non-negative `ttlMs` \
        or no `cacheScope` of `public` or `private`, or a page has another scope than the \
        first.",
    source: "MCP 2026-07-28, Caching: Cacheable Results",
    guidance: Some(Remedy {
        advice: "Add ttlMs and cacheScope to every list, server/discover and resources/read result.",
        meaning: "Without them a client must list again before each use, and a gateway cannot \
            tell whether users may share the answer.",
        steps: &[
            "Set `ttlMs` on each result and page; 0 means never fresh.",
            "Set `cacheScope` to `private` if the list depends on who asks, else `public`, \
                and alike on every page.",
        ],
    }),
    run: cache_hints,
};

fn order(evidence: &EvidenceView<'_>, listing: &Listing) -> Outcome {
    if listing.era.is_none() {
        return Outcome::skip("A saved catalog cannot be listed again.");
    }
    let first = &listing.tools;
    if first.entries.is_empty() {
        return Outcome::skip("No tool is listed.");
    }
    let Some(second) = relisted(evidence, listing).filter(|_| first.is_whole()) else {
        return Outcome::skip("The tools were not listed whole twice.");
    };
    let [before, after] =
        [first, &second].map(|list| list.entries.iter().map(name_of).collect::<Vec<_>>());
    let known: HashSet<&str> = before.iter().copied().collect();
    let detail = "Only a second listing had it.";
    let unseen = after.iter().filter(|name| !known.contains(*name));
    let items = unseen.map(|name| Item::warn("tool", name, detail));
    let otherwise = if before == after {
        Outcome::pass("Two listings gave the same order.")
    } else if known == after.iter().copied().collect() {
        Outcome::warn("A second listing gave the same tools in another order.")
    } else {
        Outcome::info("A second listing gave fewer tools, so their order cannot be compared.")
    };
    let outcome = Outcome::from_items(items, otherwise, |n| {
        format!("A second listing had {} that the first lacked.", count(n, "tool"))
    });
    cited(outcome, listing, &[ListKind::Tools]).cite_all(second.requests)
}

fn tokens(listing: &Listing) -> Outcome {
    let estimate = |tool: Tool<'_>| {
        let schema = tool.input_schema().and_then(|schema| serde_json::to_vec(schema).ok());
        (tool.name().len()
            + tool.description().map_or(0, str::len)
            + schema.map_or(0, |it| it.len()))
        .div_ceil(BYTES_PER_TOKEN)
    };
    // A host holds one form of each tool.
    let mut names = HashSet::new();
    let mut sizes: Vec<(usize, &str)> = listing
        .named_tools()
        .filter(|tool| names.insert(tool.name()))
        .map(|tool| (estimate(tool), tool.name()))
        .collect();
    let instructions = listing.instructions.as_ref().map_or(0, String::len) / BYTES_PER_TOKEN;
    let total = instructions + sizes.iter().map(|(size, _)| size).sum::<usize>();
    if total == 0 {
        return Outcome::skip("No tool is listed.");
    }
    let about = format!("About {total} tokens for {}", count(sizes.len(), "tool"));
    let outcome = if total <= TOKEN_BUDGET {
        Outcome::pass(format!("{about}."))
    } else {
        sizes.push((instructions, "the instructions"));
        sizes.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
        let largest: Vec<String> = sizes
            .iter()
            .take(5)
            .filter(|(size, _)| *size > 0)
            .map(|(size, name)| format!("{} ({size})", escape::excerpt(name, 64)))
            .collect();
        Outcome::warn(format!(
            "{about}, over the budget of {TOKEN_BUDGET}. The largest: {}.",
            largest.join(", ")
        ))
    };
    cited(outcome, listing, &[ListKind::Tools])
}

fn cache_hints(evidence: &EvidenceView<'_>) -> Outcome {
    let mut items = Vec::new();
    let mut requests = Vec::new();
    let mut judge = |kind: &str, results: Vec<&Exchange>| {
        let mut faults = BTreeSet::new();
        for result in &results {
            requests.push(result.number);
            faults.extend(hint_faults(result, results.first().filter(|_| kind == "list").copied()));
        }
        let method = results.first().and_then(|first| first.method()).unwrap_or_default();
        items.extend(faults.iter().map(|fault| Item::minor(kind, method, *fault)));
    };
    let holding = |label, member: &str| -> Vec<&Exchange> {
        let asked = evidence.labelled_in(Era::Stateless, label);
        asked.filter(|exchange| exchange.response["result"][member].is_array()).collect()
    };
    let opening =
        evidence.session(Era::Stateless).and_then(|session| evidence.exchange(session.opened_by));
    judge("method", opening.into_iter().collect());
    for kind in ListKind::ALL {
        judge("list", holding(kind.label(), kind.member()));
    }
    // The answer to a resumed request may not be cached, so it has no use for hints.
    let mut reads = holding(Label::Read, "contents");
    reads.retain(|read| read.request["params"]["requestState"].is_null());
    judge("method", reads);
    if requests.is_empty() {
        return Outcome::skip("It does not speak the stateless era, which introduced cache hints.");
    }
    let fine = Outcome::pass("Every cacheable result has ttlMs and cacheScope.");
    Outcome::from_items(items, fine, |n| {
        format!("{} lacked valid cache hints.", count(n, "method"))
    })
    .cite_all(requests)
}

fn hint_faults<'e>(
    cacheable: &'e Exchange,
    first_page: Option<&'e Exchange>,
) -> impl Iterator<Item = &'static str> {
    let scope = |exchange: &'e Exchange| {
        let stated = exchange.response["result"]["cacheScope"].as_str();
        stated.filter(|scope| matches!(*scope, "public" | "private"))
    };
    let ttl = cacheable.response["result"]["ttlMs"].as_f64();
    let has_ttl = ttl.is_some_and(|ttl| ttl >= 0.0 && ttl.fract() == 0.0);
    let differs = first_page.is_some_and(|first| scope(first) != scope(cacheable));
    [
        (!has_ttl, "It has no whole, non-negative ttlMs."),
        (scope(cacheable).is_none(), "It has no cacheScope of public or private."),
        (differs, "Its pages differ in cacheScope."),
    ]
    .into_iter()
    .filter_map(|(holds, fault)| holds.then_some(fault))
}
