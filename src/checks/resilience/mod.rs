//! What a server does when a session ends, or a client comes on a new connection.

use std::collections::BTreeSet;

use super::{Check, EvidenceView, Outcome, Remedy, protocol::judged, unanswered};
use crate::model::{Exchange, Label, ListKind, Phase};

pub(super) const CHECKS: &[Check] = &[
    Check {
        id: "resilience.session_reinit",
        phase: Phase::Resilience,
        title: "An ended session gets 404, and a new one opens",
        rule: "Handshake era, where the server issues session ids. Ends a session with DELETE. Fails (minor) when its id then gets a status other than 404, or no new session opens. Skipped when DELETE is not accepted.",
        source: "MCP 2025-11-25, Transports, Session Management",
        guidance: Some(Remedy {
            advice: "Answer the id of an ended session with HTTP 404, and accept a new initialize.",
            meaning: "404 is the only signal on which a client opens a new session. With any other, agents stay broken after each restart or expiry.",
            steps: &[
                "Where `Mcp-Session-Id` is present but not in the session table, return status 404. Keep 400 for a missing header.",
                "Make a new transport for each `initialize` that has no session id.",
            ],
        }),
        run: session_reinit,
    },
    Check {
        id: "resilience.stateless",
        phase: Phase::Resilience,
        title: "A fresh connection gets the same answer",
        rule: "Stateless era. Sends a list request first thing on a new connection or process. Fails (major) when it is refused, or names other entries than the first connection does just before, just after, and when it first listed.",
        source: "MCP 2026-07-28, Base Protocol, Statelessness",
        guidance: Some(Remedy {
            advice: "Serve each request from its own _meta, with nothing remembered from the connection.",
            meaning: "Behind a load balancer, or after a reconnect, agents see other tools or get errors.",
            steps: &[
                "Read the revision and the client's capabilities from each request's `_meta`.",
                "Do not require `server/discover` first, and do not keep the catalog per connection.",
                "Check that every replica runs the same build.",
            ],
        }),
        run: stateless,
    },
];

fn session_reinit(evidence: &EvidenceView<'_>) -> Outcome {
    let Some(delete) = evidence.last(Label::SessionEnd) else {
        return Outcome::skip("It applies only to a server that issues session ids.");
    };
    if delete.says_nothing() {
        return unanswered::undetermined("The DELETE that ends the session", delete);
    }
    let (Some(200..300), Some(stale)) = (delete.status(), evidence.last(Label::SessionReinit))
    else {
        let got =
            delete.status().map_or_else(|| delete.describe(), |status| format!("HTTP {status}"));
        return Outcome::skip(format!("The session could not be ended: DELETE got {got}."))
            .cite(delete);
    };
    let reopened = evidence
        .labelled(Label::SessionReopen)
        .rfind(|exchange| exchange.method() == Some("initialize"));
    let outcome = match reopened {
        _ if stale.status() != Some(404) => judged(evidence, stale, |stale| {
            let got = stale.describe();
            Outcome::minor(format!("An ended session's id got {got}, where HTTP 404 is due."))
        }),
        Some(opening) if opening.result().is_some() => {
            Outcome::pass("An ended session's id got HTTP 404, and a new session opened.")
                .cite(opening)
        }
        Some(opening) => judged(evidence, opening, |opening| {
            Outcome::minor(format!("After a session ended, initialize got {}.", opening.describe()))
        }),
        None => Outcome::skip("The run stopped before a new session was tried."),
    };
    outcome.cite(delete).cite(stale)
}

fn stateless(evidence: &EvidenceView<'_>) -> Outcome {
    let controls: Vec<&Exchange> = evidence.labelled(Label::FirstConnection).collect();
    let unanswered = controls.iter().find(|control| control.says_nothing() || control.is_refusal());
    let unanswered =
        unanswered.map(|it| unanswered::undetermined("On the first connection, the list", it));
    let Some(fresh) = evidence.last(Label::FreshConnection) else {
        let why = "It applies only to a server that is answering in the stateless era.";
        return unanswered.unwrap_or_else(|| Outcome::skip(why));
    };
    // A second process may be slow to start, or a replica may be down: neither shows state.
    if fresh.says_nothing() || fresh.is_refusal() {
        return unanswered::undetermined("On a fresh connection, the list", fresh);
    }
    let method = fresh.method().unwrap_or_default();
    let is_steady = controls
        .iter()
        .all(|control| control.result().is_some() && page(control) == page(controls[0]));
    // A server may add to its lists soon after it starts, so the first process at that age counts too.
    let as_first_listed = evidence.all().find(|listed| {
        (listed.phase, listed.era, listed.method()) == (Phase::Catalog, fresh.era, fresh.method())
    });
    let is_same = |other: &Exchange| fresh.result().is_some() && page(fresh) == page(other);
    let outcome = match controls.first() {
        Some(control) if is_same(control) || as_first_listed.is_some_and(is_same) => {
            Outcome::pass(format!("A fresh connection got the same answer to {method}."))
        }
        _ if !is_steady || controls.is_empty() => unanswered
            .unwrap_or_else(|| Outcome::skip("The answer also changed on the first connection.")),
        Some(control)
            if (has_more_pages(fresh) || has_more_pages(control)) && fresh.result().is_some() =>
        {
            Outcome::skip(
                "The first pages differ, which proves nothing, since the order may change.",
            )
        }
        _ if fresh.result().is_some() => {
            Outcome::major(format!("On a fresh connection, {method} named other entries."))
        }
        _ => Outcome::major(format!("On a fresh connection, {method} got {}.", fresh.describe())),
    };
    outcome.cite(fresh).cite_all(controls)
}

fn has_more_pages(exchange: &Exchange) -> bool {
    exchange.result().is_some_and(|result| result["nextCursor"].is_string())
}

/// The names on a list's first page, and whether more follow.
fn page(exchange: &Exchange) -> Option<(BTreeSet<&str>, bool)> {
    let kind = ListKind::ALL.into_iter().find(|kind| exchange.method() == Some(kind.method()))?;
    let entries = exchange.result()?[kind.member()].as_array()?;
    let names = entries.iter().filter_map(|entry| entry["name"].as_str());
    Some((names.collect(), has_more_pages(exchange)))
}

#[cfg(test)]
mod tests;
