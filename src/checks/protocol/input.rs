//! How a stateless server asks for more input.

use serde_json::Value;

use crate::{
    base::{escape, words},
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{Era, Exchange, Item, Phase},
};

pub(super) const MRTR: Check = Check {
    id: "protocol.mrtr",
    phase: Phase::Protocol,
    title: "Requests for more input are well formed",
    rule: "Stateless era. Fails (minor) when an `input_required` result is malformed or answers a method that may not have one, or the server sends a JSON-RPC request of its own. Warns when it asks for a capability that the client did not declare.",
    source: "MCP 2026-07-28, Multi Round-Trip Requests",
    guidance: Some(Remedy {
        advice: "Give each input_required result valid inputRequests or a string requestState, and send no requests.",
        meaning: "The client cannot work out what is asked of it, so the call can never finish.",
        steps: &[
            "Make `inputRequests` an object whose values have the method `elicitation/create`, `sampling/createMessage` or `roots/list`.",
            "Return `input_required` only from `tools/call`, `prompts/get` and `resources/read`.",
            "Ask for elicitation, sampling and roots inside `inputRequests`, and send no request, not even `ping`.",
            "When the request's `clientCapabilities` lack what is needed, return error -32021.",
        ],
    }),
    run: mrtr,
};

fn mrtr(evidence: &EvidenceView<'_>) -> Outcome {
    if let Some(failure) = own_request(evidence) {
        return failure;
    }
    let asking: Vec<&Exchange> = evidence.all().filter(|it| it.asks_for_input()).collect();
    if asking.is_empty() {
        return Outcome::skip("No result asked for more input.");
    }
    let items = asking.iter().filter_map(|exchange| input_fault(exchange));
    Outcome::from_items(items, Outcome::pass("Every input_required result was well formed."), |n| {
        format!("{} asked for more input wrongly.", words::count(n, "result"))
    })
    .cite_all(asking)
}

/// The handshake era's way to ask for input, which no stateless client answers.
fn own_request(evidence: &EvidenceView<'_>) -> Option<Outcome> {
    let failure = |method: &str| {
        Outcome::minor(format!("It sent a request of its own, {}.", escape::quote(method)))
    };
    let mut stateless = evidence.all().filter(|exchange| exchange.era == Some(Era::Stateless));
    let on_a_stream = stateless.find_map(|exchange| {
        let mut with_id = exchange.interim.iter().filter(|message| !message["id"].is_null());
        Some(failure(with_id.find_map(|message| message["method"].as_str())?).cite(exchange))
    });
    let mut processes =
        evidence.launch.processes.iter().filter(|it| it.era == Some(Era::Stateless));
    let on_stdout = processes.find_map(|process| process.forbidden_request.as_deref());
    let found = on_a_stream.or_else(|| Some(failure(on_stdout?).cite_record("launch")));
    found.filter(|_| evidence.session(Era::Stateless).is_some())
}

fn input_fault(exchange: &Exchange) -> Option<Item> {
    let (result, method) = (exchange.result()?, exchange.method()?);
    let name = exchange.subject.as_deref().unwrap_or(method);
    let kind = match method {
        "tools/call" => "tool",
        "prompts/get" => "prompt",
        "resources/read" => "resource",
        _ => {
            return Some(Item::minor("method", method, "It may not answer input_required."));
        }
    };
    let malformed = |detail| Some(Item::minor(kind, name, detail));
    let requests = match (&result["inputRequests"], &result["requestState"]) {
        (Value::Null, Value::Null) => {
            return malformed("It has neither inputRequests nor requestState.");
        }
        (Value::Object(requests), Value::Null | Value::String(_)) => requests,
        (Value::Null, Value::String(_)) => return None,
        _ => return malformed("inputRequests must be an object, and requestState a string."),
    };
    let needs = requests.values().map(|request| match request["method"].as_str()? {
        "elicitation/create" if request["params"].is_object() => Some("elicitation"),
        "sampling/createMessage" if request["params"].is_object() => Some("sampling"),
        "roots/list" => Some("roots"),
        _ => None,
    });
    let Some(needs) = needs.collect::<Option<Vec<_>>>() else {
        return malformed(
            "An entry of inputRequests is not an elicitation, sampling or roots request.",
        );
    };
    let declared =
        &exchange.request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"];
    let undeclared = needs.into_iter().find(|need| declared[need].is_null())?;
    let detail = format!("It asks for {undeclared}, which the client did not declare.");
    Some(Item::warn(kind, name, detail))
}
