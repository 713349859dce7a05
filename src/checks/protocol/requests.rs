//! Requests that have one right answer, on any transport.

use super::probed;
use crate::{
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{Era, Exchange, FailureKind, Label, Phase, exchange::code},
};

/// The handshake era's code for a missing resource.
const RESOURCE_NOT_FOUND: i64 = -32002;
const NO_TOOLS: &str = "It applies only to a server that declares tools.";

pub(super) const PING: Check = Check {
    id: "protocol.ping",
    phase: Phase::Protocol,
    title: "ping gets an empty result",
    rule: "Handshake era. Fails (minor) when `ping` gets anything but an empty result.",
    source: "MCP 2025-11-25, Ping",
    guidance: Some(Remedy {
        advice: "Answer ping with an empty result.",
        meaning: "Clients that ping to test a connection take this server for dead, and reconnect.",
        steps: &["Handle the method `ping`, and return `\"result\": {}`."],
    }),
    run: |evidence| {
        probed(evidence, Label::Ping, "Only the handshake era has ping.", |ping| {
            // Any result may carry `_meta`, and servers of both eras often add `resultType`.
            let members = ping.result().and_then(|result| result.as_object());
            match members.map(|all| all.keys().all(|key| key == "_meta" || key == "resultType")) {
                Some(true) => Outcome::pass("ping got an empty result."),
                Some(false) => Outcome::minor("ping got a result that is not empty."),
                None => {
                    Outcome::minor(format!("ping got {}, not an empty object.", ping.describe()))
                }
            }
        })
    },
};

pub(super) const UNKNOWN_METHOD: Check = Check {
    id: "protocol.unknown_method",
    phase: Phase::Protocol,
    title: "An unknown method is refused",
    rule: "Fails (major) on a result, and (minor) on no answer. Warns of an error other than -32601 or, in the stateless era over HTTP, a status other than 404.",
    source: "JSON-RPC 2.0, section 5.1; MCP 2026-07-28, Streamable HTTP, Protocol Version Header",
    guidance: Some(Remedy {
        advice: "Answer a method that the server does not have with error -32601.",
        meaning: "Clients find out what a server supports from this error. Without it they wait, or believe that something was done.",
        steps: &[
            "Make the dispatcher's default branch return `{\"code\": -32601, \"message\": \"Method not found\"}`.",
            "In revision 2026-07-28 over HTTP, send it with status 404.",
        ],
    }),
    run: unknown_method,
};

pub(super) const INVALID_PARAMS: Check = Check {
    id: "protocol.invalid_params",
    phase: Phase::Protocol,
    title: "A malformed call is refused",
    rule: "Sends `tools/call` with no name. Fails (major) on a success, and (minor) on no answer. Warns of a refusal other than error -32602, -32600 or -32020.",
    source: "JSON-RPC 2.0, section 5.1; MCP 2026-07-28, Tools, Error Handling",
    guidance: Some(Remedy {
        advice: "Answer a request whose params are malformed with error -32602.",
        meaning: "A client cannot tell its own mistake from a fault of the server, so it retries what can never work.",
        steps: &[
            "Validate `params` before dispatching: `tools/call` needs a string `name`.",
            "Return error -32602. Where an SDK chooses the code, upgrade it.",
        ],
    }),
    run: |evidence| {
        probed(evidence, Label::InvalidParams, NO_TOOLS, |call| {
            // With no name there is no `Mcp-Name` header either, which a server may notice first.
            let codes = [code::INVALID_PARAMS, code::HEADER_MISMATCH, -32600];
            refusal("A call with no tool name", call, &codes)
        })
    },
};

pub(super) const UNKNOWN_TOOL: Check = Check {
    id: "protocol.unknown_tool",
    phase: Phase::Protocol,
    title: "An unknown tool is refused",
    rule: "Calls a made-up tool. Fails (major) on a success, and (minor) on no answer. Warns of a refusal other than error -32602, such as a result with `isError`.",
    source: "MCP 2026-07-28, Tools, Error Handling",
    guidance: Some(Remedy {
        advice: "Answer a call of a tool that does not exist with error -32602.",
        meaning: "Models invent tool names. A success tells the model that the work was done, and `isError` that the tool exists and is worth another try.",
        steps: &[
            "Look the name up before running anything.",
            "When it is missing, return the JSON-RPC error `{\"code\": -32602, \"message\": \"Unknown tool: …\"}` in place of a result.",
        ],
    }),
    run: |evidence| {
        probed(evidence, Label::UnknownTool, NO_TOOLS, |call| {
            refusal("A call of a made-up tool", call, &[code::INVALID_PARAMS])
        })
    },
};

pub(super) const UNKNOWN_RESOURCE: Check = Check {
    id: "protocol.unknown_resource",
    phase: Phase::Protocol,
    title: "An unknown resource is refused",
    rule: "Reads a made-up URI. Fails (major) on a success, and (minor) on no answer. Warns of a refusal other than error -32602 or, in the handshake era, -32002. A success is skipped when a listed template takes any scheme.",
    source: "MCP 2026-07-28 and 2025-11-25, Resources, Error Handling",
    guidance: Some(Remedy {
        advice: "Answer a read of a resource that does not exist with error -32002 in the handshake era, and -32602 from 2026-07-28.",
        meaning: "A client cannot tell a missing resource from an empty one, or from a broken server.",
        steps: &[
            "When no resource or template matches the URI, return error -32602; before 2026-07-28, -32002.",
            "Never return an empty `contents` array for it.",
        ],
    }),
    run: |evidence| {
        let if_not_sent = "It applies only to a server that declares resources.";
        probed(evidence, Label::UnknownResource, if_not_sent, |read| {
            let codes: &[i64] = match read.era {
                Some(Era::Stateless) => &[code::INVALID_PARAMS],
                _ => &[RESOURCE_NOT_FOUND, code::INVALID_PARAMS],
            };
            if read.result().is_some() && serves_any_scheme(evidence) {
                return Outcome::skip("A template takes any scheme, so no URI can be made up.");
            }
            refusal("A read of a made-up resource", read, codes)
        })
    },
};

fn serves_any_scheme(evidence: &EvidenceView<'_>) -> bool {
    let mut templates = evidence.listings().iter().flat_map(|listing| &listing.templates.entries);
    templates.any(|template| template["uriTemplate"].as_str().is_some_and(|it| it.starts_with('{')))
}

fn unknown_method(evidence: &EvidenceView<'_>) -> Outcome {
    let if_not_sent = "The run stopped before it was tried.";
    probed(evidence, Label::UnknownMethod, if_not_sent, |request| {
        let outcome = refusal("A made-up method", request, &[code::METHOD_NOT_FOUND]);
        let is_404_due = request.era == Some(Era::Stateless) && !outcome.status.is_problem();
        match request.status().filter(|status| is_404_due && *status != 404) {
            Some(status) => Outcome::warn(format!(
                "A made-up method got error -32601 with HTTP {status}, where 404 is due."
            )),
            None => outcome,
        }
    })
}

/// Judges a request that must be refused with one of these codes, of which the first is the best.
fn refusal(what: &str, exchange: &Exchange, codes: &[i64]) -> Outcome {
    let got = format!("{what} got {}", exchange.describe());
    // A server may want more input before it looks at what was asked for.
    let is_deferred = exchange.asks_for_input()
        && matches!(exchange.method(), Some("tools/call" | "resources/read"));
    if is_deferred {
        Outcome::skip(format!("{what} got a request for more input, and no final answer."))
    } else if exchange.result().is_some_and(|result| result["isError"] != true) {
        Outcome::major(format!("{what} succeeded."))
    } else if exchange.error_code().is_some_and(|code| codes.contains(&code)) {
        Outcome::pass(format!("{got}."))
    } else if exchange.failure_kind() == Some(FailureKind::Timeout) {
        Outcome::minor(format!("{what} was never answered."))
    } else {
        Outcome::warn(format!("{got}, where error {} is due.", codes[0]))
    }
}
