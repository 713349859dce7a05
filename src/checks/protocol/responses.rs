//! The form of the responses to every phase's requests.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{conversation, for_want_of_a_control, judged};
use crate::{
    base::{escape, words},
    checks::{Check, EvidenceView, Outcome, Remedy, unanswered},
    model::{
        Era, Exchange, Item, Label, ListKind, Listing, Phase, connection::SessionRecord,
        listing::ListEnd,
    },
};

pub(super) const ID_ECHO: Check = Check {
    id: "protocol.id_echo",
    phase: Phase::Protocol,
    title: "Responses carry their request's id",
    rule: "Fails (major) when a response has another id than its request, a string id comes back as a number, or a request with a string id is not served. An error may have a null id.",
    source: "JSON-RPC 2.0, section 5; MCP 2026-07-28, Base Protocol, Responses",
    guidance: Some(Remedy {
        advice: "Copy the request's id into the response unchanged, whether it is a string or a number.",
        meaning: "Clients match responses to requests by id. With a changed one, the call hangs or gets another call's answer.",
        steps: &[
            "Keep `id` as a raw JSON value, and do not parse it as an integer.",
            "Write that same value into the response.",
        ],
    }),
    run: |evidence| evidence.per_era(|session| id_echo(evidence, session)),
};

pub(super) const RESULT_SHAPE: Check = Check {
    id: "protocol.result_shape",
    phase: Phase::Protocol,
    title: "Results have the members that their revision requires",
    rule: "Fails (minor) when a response lacks `\"jsonrpc\": \"2.0\"`, or its result is not an object or lacks a required member, such as a known `resultType` in the stateless era or a tool's `content`.",
    source: "MCP 2026-07-28, Base Protocol, Result Responses; the schema of each revision",
    guidance: Some(Remedy {
        advice: "Add the missing members to each result that is named.",
        meaning: "Clients that validate responses throw the whole result away.",
        steps: &[
            "In revision 2026-07-28, put `\"resultType\": \"complete\"` in every finished result.",
            "Give each tool result a `content` array, even beside `structuredContent`.",
            "Put `\"jsonrpc\": \"2.0\"` in every response, and `result` or `error` but not both.",
        ],
    }),
    run: |evidence| evidence.per_era(|session| result_shape(evidence, session)),
};

pub(super) const PAGINATION: Check = Check {
    id: "protocol.pagination",
    phase: Phase::Protocol,
    title: "Lists come to an end",
    rule: "Fails (major) when a list repeats a cursor and brings nothing new. It reads the catalog phase's requests.",
    source: "MCP 2026-07-28, Pagination",
    guidance: Some(Remedy {
        advice: "Leave nextCursor out of the last page, and move it forward on every other.",
        meaning: "A client that follows the cursors never finishes listing, so the host hangs as it connects.",
        steps: &[
            "Read `params.cursor`, and start the page after it.",
            "On the last page omit `nextCursor`. An empty string is a cursor, and asks for another page.",
        ],
    }),
    run: |evidence| evidence.per_listing(pagination),
};

pub(super) const EXTENSIONS: Check = Check {
    id: "protocol.extensions",
    phase: Phase::Protocol,
    title: "The extensions that the server declares",
    rule: "Info: the names under `capabilities.extensions` and `capabilities.experimental`.",
    source: "MCP 2026-07-28, Versioning, Extension Negotiation",
    guidance: None,
    run: extensions,
};

fn id_echo(evidence: &EvidenceView<'_>, session: &SessionRecord) -> Outcome {
    let shown = |id: &Value| escape::excerpt(&id.to_string(), 60);
    if let Some(wrong) = conversation(evidence, session).find(|exchange| has_wrong_id(exchange)) {
        let (sent, got) = (shown(&wrong.request["id"]), shown(&wrong.response["id"]));
        return Outcome::major(format!("The id {sent} came back as {got}.")).cite(wrong);
    }
    // The probe repeats, with a string id, a request that worked with a number.
    let Some(probe) = evidence.labelled_in(session.era, Label::IdEcho).next_back() else {
        return for_want_of_a_control(evidence, session, &Label::IdEcho).unwrap_or_else(|| {
            Outcome::skip("The server answered no request that could be repeated with a string id.")
        });
    };
    judged(evidence, probe, |probe| {
        let got = format!("A request with a string id got {}.", probe.describe());
        match probe.status() {
            _ if probe.result().is_some() => {
                Outcome::pass("String and number ids came back unchanged.")
            }
            Some(500..) => unanswered::undetermined("A request with a string id", probe),
            _ => Outcome::major(got),
        }
    })
}

/// An HTTP error may be written before the request is read, so its id proves nothing.
fn has_wrong_id(exchange: &Exchange) -> bool {
    let (sent, got) = (&exchange.request["id"], &exchange.response["id"]);
    let is_same = sent == got || (sent.is_number() && sent.as_f64() == got.as_f64());
    !sent.is_null()
        && !is_same
        && exchange.status().is_none_or(|status| status < 300)
        && (exchange.result().is_some() || (exchange.error_code().is_some() && !got.is_null()))
}

fn result_shape(evidence: &EvidenceView<'_>, session: &SessionRecord) -> Outcome {
    let answered: Vec<&Exchange> = conversation(evidence, session)
        .filter(|exchange| exchange.result().is_some() && !exchange.request["id"].is_null())
        // A probe's wrong answer is reported by that probe's check.
        .filter(|exchange| exchange.phase != Phase::Protocol)
        .collect();
    let (mut seen, mut items, mut cited) = (BTreeSet::new(), Vec::new(), Vec::new());
    for exchange in &answered {
        let method = exchange.method().unwrap_or_default();
        let (kind, name) = match (method, &exchange.subject) {
            ("tools/call", Some(tool)) => ("tool", tool.as_str()),
            _ => ("method", method),
        };
        if let Some(lack) = lack(session.era, exchange).filter(|_| seen.insert((kind, name))) {
            items.push(Item::minor(kind, name, format!("Its response {lack}.")));
            cited.push(exchange.number);
        }
    }
    let first = items.first().map(|item| format!("{}: {}", escape::quote(&item.name), item.detail));
    let (first, results) = (first.unwrap_or_default(), |n| words::count(n, "result"));
    let fine = Outcome::pass(format!("{} had the required members.", results(answered.len())));
    let problem = |n| format!("{} had the wrong shape, such as {first}", results(n));
    let shown_by = if cited.is_empty() { vec![session.opened_by] } else { cited };
    Outcome::from_items(items, fine, problem).cite_all(shown_by)
}

/// What a response lacks, of the members that no other check reads.
fn lack(era: Era, exchange: &Exchange) -> Option<&'static str> {
    let result = exchange.result()?;
    let is_complete = result.get("task").is_none()
        && result["resultType"].as_str().is_none_or(|kind| kind == "complete");
    match exchange.method()? {
        _ if exchange.response["jsonrpc"] != "2.0" => Some("lacks \"jsonrpc\": \"2.0\""),
        _ if exchange.error_code().is_some() => Some("has both a result and an error"),
        _ if !result.is_object() => Some("has a result that is not an object"),
        _ if era == Era::Stateless && !result["resultType"].is_string() => Some("lacks resultType"),
        _ if exchange.has_unknown_result_type() => Some("has an unknown resultType"),
        "initialize" if !result["protocolVersion"].is_string() => Some("lacks protocolVersion"),
        "server/discover" if !result["supportedVersions"].is_array() => {
            Some("lacks supportedVersions")
        }
        "tools/call" if is_complete && !result["content"].is_array() => {
            Some("lacks a content array")
        }
        _ => None,
    }
}

fn pagination(listing: &Listing) -> Outcome {
    let lists = ListKind::WITH_SKILLS.map(|kind| (kind.method(), listing.list(kind)));
    if let Some((method, list)) = lists.iter().find(|(_, list)| list.end == ListEnd::CursorLoop) {
        return Outcome::major(format!("{method} gave a cursor that it had given before."))
            .cite_all(list.requests.last().copied());
    }
    if let Some((method, _)) = lists.iter().find(|(_, list)| list.end == ListEnd::TooLong) {
        return Outcome::skip(format!(
            "{method} was too long to read to its end, which the list's own check reports."
        ));
    }
    let ended = || lists.iter().map(|(_, list)| list).filter(|list| list.is_whole());
    let last_pages: Vec<_> = ended().filter_map(|list| list.requests.last().copied()).collect();
    if last_pages.is_empty() {
        return Outcome::skip("No list was read from a server to its end.");
    }
    let pages = words::count(ended().map(|list| list.requests.len()).sum(), "page");
    Outcome::pass(format!("{} ended, in {pages}.", words::count(last_pages.len(), "list")))
        .cite_all(last_pages)
}

fn extensions(evidence: &EvidenceView<'_>) -> Outcome {
    if evidence.sessions.is_empty() {
        return Outcome::skip("No session was opened.");
    }
    let names: BTreeSet<&str> = evidence
        .sessions
        .iter()
        .flat_map(|session| {
            ["extensions", "experimental"]
                .map(|member| &evidence.opening_result(session)["capabilities"][member])
        })
        .filter_map(Value::as_object)
        .flat_map(|declared| declared.keys().map(String::as_str))
        .collect();
    let detail = match Vec::from_iter(names).join(", ").as_str() {
        "" => "It declares no extensions.".to_owned(),
        names => format!("It declares {}.", escape::excerpt(names, 500)),
    };
    Outcome::info(detail).cite_all(evidence.sessions.iter().map(|session| session.opened_by))
}
