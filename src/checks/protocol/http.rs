//! The rules of the Streamable HTTP transport.

use super::{conversation, probed};
use crate::{
    base::escape,
    checks::{Check, EvidenceView, Outcome, Remedy, unanswered},
    model::{Exchange, FailureKind, Label, Locality, Phase, Status, exchange::code},
};

const EVENT_STREAM: &str = "text/event-stream";
const NOT_STREAMABLE: &str = "It applies only to Streamable HTTP.";
const NOT_SENT: &str = "It applies only to a server that is answering over Streamable HTTP.";
const NO_SESSION_IDS: &str = "It applies only to a server that issues session ids.";

pub(super) const MALFORMED_JSON: Check = Check {
    id: "protocol.malformed_json",
    phase: Phase::Protocol,
    title: "A body that is not JSON is refused",
    rule: "HTTP only. Fails (minor) when a truncated JSON body is accepted, or gets a 5xx. Any 4xx passes, as does a JSON-RPC error.",
    source: "JSON-RPC 2.0, section 5.1; MCP 2026-07-28, Streamable HTTP, Sending Messages",
    guidance: Some(Remedy {
        advice: "Answer a body that does not parse with HTTP 400 and error -32700.",
        meaning: "A client's bug looks like an outage, which is retried and wakes someone up, or like a success.",
        steps: &[
            "Catch the JSON parser's error before dispatching.",
            "Return status 400 with `{\"code\": -32700, \"message\": \"Parse error\"}`.",
        ],
    }),
    run: |evidence| {
        probed(evidence, Label::MalformedJson, NOT_SENT, |post| {
            let detail = format!("A truncated body got {}.", post.describe());
            match post.status() {
                Some(400..500) => Outcome::pass(detail),
                Some(200..300) if post.error_code().is_some() => Outcome::pass(detail),
                Some(_) => Outcome::minor(detail),
                None => Outcome::warn(detail),
            }
        })
    },
};

pub(super) const CONTENT_TYPE: Check = Check {
    id: "protocol.content_type",
    phase: Phase::Protocol,
    title: "Responses are JSON or an event stream",
    rule: "HTTP only. Fails (major) when a request gets status 200 with a `Content-Type` other than `application/json` or `text/event-stream`.",
    source: "MCP 2026-07-28, Streamable HTTP, Sending Messages",
    guidance: Some(Remedy {
        advice: "Send Content-Type: application/json, or text/event-stream, with every response.",
        meaning: "Clients choose their parser by this header, and reject any other type.",
        steps: &[
            "Set `Content-Type: application/json` where the response is written.",
            "Check that no proxy rewrites the header, or serves a page of its own.",
        ],
    }),
    run: content_type,
};

pub(super) const NOTIFICATION_ACK: Check = Check {
    id: "protocol.notification_ack",
    phase: Phase::Protocol,
    title: "A notification gets 202",
    rule: "HTTP only, handshake era. Warns when `notifications/initialized` gets a status other than 202.",
    source: "MCP 2025-11-25, Transports, Sending Messages to the Server",
    guidance: Some(Remedy {
        advice: "Answer a notification with HTTP 202 and no body.",
        meaning: "Strict clients parse any other answer as a response, and drop the connection as it opens.",
        steps: &[
            "When a message has no `id`, return status 202 with an empty body, not `200 null` or 204.",
        ],
    }),
    run: |evidence| {
        let if_not_sent = "It applies only to HTTP in the handshake era.";
        if !is_streamable(evidence) {
            return Outcome::skip(NOT_STREAMABLE);
        }
        probed(evidence, Label::NotificationAck, if_not_sent, |post| match post.status() {
            Some(202) => Outcome::pass("A notification got HTTP 202."),
            Some(status) => {
                Outcome::warn(format!("A notification got HTTP {status}, where 202 is due."))
            }
            None => Outcome::warn(format!("A notification got {}.", post.describe())),
        })
    },
};

pub(super) const ACCEPT_HEADER: Check = Check {
    id: "protocol.accept_header",
    phase: Phase::Protocol,
    title: "How a client that accepts only JSON is treated",
    rule: "HTTP only. Info: whether a request whose `Accept` leaves out `text/event-stream` is served. Either is allowed.",
    source: "MCP 2026-07-28, Streamable HTTP, Sending Messages",
    guidance: None,
    run: |evidence| {
        evidence.per_era(|session| {
            match evidence.labelled_in(session.era, Label::AcceptHeader).next_back() {
                Some(post) if post.says_nothing() || post.is_refusal() => {
                    Outcome::skip(format!("The probe got {}.", post.describe())).cite(post)
                }
                Some(post) => Outcome::info(format!(
                    "A request that accepts only JSON got {}.",
                    post.describe()
                ))
                .cite(post),
                None => Outcome::skip(NOT_SENT),
            }
        })
    },
};

pub(super) const GET_STREAM: Check = Check {
    id: "protocol.get_stream",
    phase: Phase::Protocol,
    title: "GET opens a stream or gets 405",
    rule: "HTTP only. Warns when a GET of the endpoint gets neither an event stream nor status 405.",
    source: "MCP 2025-11-25, Transports, Listening for Messages from the Server",
    guidance: Some(Remedy {
        advice: "Answer GET on the endpoint with an event stream, or with HTTP 405.",
        meaning: "Clients take 405 to mean that there is no stream. They report anything else as an error, and a 404 as a lost session.",
        steps: &[
            "Add a GET route at the endpoint that returns status 405 with `Allow: POST`, or hand GET to the SDK's transport.",
        ],
    }),
    run: |evidence| {
        // Some servers and proxies hold the headers back until the first event.
        let last = evidence.last(Label::GetStream);
        if let Some(get) = last.filter(|get| get.failure_kind() == Some(FailureKind::Timeout)) {
            return Outcome::skip(format!("GET got {}.", get.describe())).cite(get);
        }
        probed(evidence, Label::GetStream, NOT_SENT, |get| match get.status() {
            Some(405) => Outcome::pass("GET got HTTP 405: there is no stream."),
            _ if get.opened_a_stream() => Outcome::pass("GET opened an event stream."),
            Some(status) => Outcome::warn(format!(
                "GET got HTTP {status} and no event stream, where 405 is due."
            )),
            None => unanswered::undetermined("GET", get),
        })
    },
};

pub(super) const BOGUS_SESSION: Check = Check {
    id: "protocol.bogus_session",
    phase: Phase::Protocol,
    title: "A made-up session id is refused",
    rule: "Only where the server issues session ids. Fails (minor) when a request with a made-up one is served.",
    source: "MCP 2025-11-25, Transports, Session Management",
    guidance: Some(Remedy {
        advice: "Answer a session id that the server did not issue with HTTP 404.",
        meaning: "The ids separate nobody, and a client never learns that its session is gone.",
        steps: &[
            "Look `Mcp-Session-Id` up on every request, and return 404 when it is unknown.",
            "If the server keeps no state, stop issuing ids.",
        ],
    }),
    run: |evidence| {
        probed(evidence, Label::BogusSession, NO_SESSION_IDS, |post| {
            turned_away("A request with a made-up session id", post, Outcome::minor)
        })
    },
};

pub(super) const MISSING_SESSION: Check = Check {
    id: "protocol.missing_session",
    phase: Phase::Protocol,
    title: "A request without its session id is refused",
    rule: "Only where the server issues session ids. Warns when a request with none is served.",
    source: "MCP 2025-11-25, Transports, Session Management",
    guidance: Some(Remedy {
        advice: "Answer a request that has no Mcp-Session-Id with HTTP 400, or stop issuing ids.",
        meaning: "A client that loses its id carries on without its state, and is not told.",
        steps: &[
            "Return status 400 for any request but `initialize` that lacks `Mcp-Session-Id`.",
            "If the server keeps no state, stop issuing ids.",
        ],
    }),
    run: |evidence| {
        probed(evidence, Label::MissingSession, NO_SESSION_IDS, |post| {
            turned_away("A request with no session id", post, Outcome::warn)
        })
    },
};

pub(super) const VERSION_HEADER: Check = Check {
    id: "protocol.version_header",
    phase: Phase::Protocol,
    title: "An unsupported protocol version is refused",
    rule: "HTTP only, from revision 2025-06-18. Fails (minor) when a request that names a revision which does not exist is served.",
    source: "MCP 2025-06-18 and 2026-07-28, Streamable HTTP, Protocol Version Header",
    guidance: Some(Remedy {
        advice: "Answer an MCP-Protocol-Version that the server does not support with HTTP 400.",
        meaning: "A client of a later revision is served under rules that it does not expect, when it could have fallen back.",
        steps: &[
            "Compare `MCP-Protocol-Version` with the supported revisions, and return status 400 for any other.",
            "In revision 2026-07-28, send error -32022 with `data.supported`.",
        ],
    }),
    run: |evidence| {
        let if_not_sent = "It applies only to Streamable HTTP, from revision 2025-06-18.";
        probed(evidence, Label::VersionHeader, if_not_sent, |post| {
            turned_away("A request in a made-up revision", post, Outcome::minor)
        })
    },
};

pub(super) const ROUTING_HEADERS: Check = Check {
    id: "protocol.routing_headers",
    phase: Phase::Protocol,
    title: "Routing headers must match the body",
    rule: "HTTP only, stateless era. Fails (minor) when a request whose `Mcp-Method` differs from its body is served. Warns when it is refused with neither HTTP 400 nor error -32020.",
    source: "MCP 2026-07-28, Streamable HTTP, Server Validation",
    guidance: Some(Remedy {
        advice: "Answer a request whose Mcp-Method or Mcp-Name differs from its body with HTTP 400 and error -32020.",
        meaning: "A gateway that authorizes by these headers can be shown one call while the server runs another.",
        steps: &[
            "Compare `Mcp-Method` with `method`, and `Mcp-Name` with `params.name` or `params.uri`, before dispatching.",
            "On a difference, return status 400 with error -32020.",
        ],
    }),
    run: |evidence| {
        let if_not_sent = "It applies only to HTTP in the stateless era.";
        probed(evidence, Label::RoutingHeaders, if_not_sent, |post| {
            let what = "A request whose Mcp-Method differs from its body";
            // Any other refusal may come from running the method that the header names.
            let was_noticed =
                post.status() == Some(400) || post.error_code() == Some(code::HEADER_MISMATCH);
            match turned_away(what, post, Outcome::minor) {
                refused if refused.status == Status::Pass && !was_noticed => {
                    Outcome::warn(format!("{what} got {}, where HTTP 400 is due.", post.describe()))
                }
                outcome => outcome,
            }
        })
    },
};

pub(super) const ORIGIN: Check = Check {
    id: "protocol.origin",
    phase: Phase::Protocol,
    title: "A foreign Origin is refused",
    rule: "HTTP only. When a request with a foreign `Origin` is served, it fails (major) on loopback or a private address, and warns elsewhere.",
    source: "MCP 2026-07-28, Streamable HTTP, Security & Endpoint",
    guidance: Some(Remedy {
        advice: "Answer a request whose Origin is not on an allow-list with HTTP 403.",
        meaning: "Through DNS rebinding, any web page that the user opens can call the tools of a server on their machine or network.",
        steps: &[
            "Turn on the SDK's origin validation, or add middleware in front of the endpoint.",
            "Return status 403 when `Origin` is present and is not one of yours. Serve requests that have none.",
            "Bind a local server to 127.0.0.1.",
        ],
    }),
    run: origin,
};

pub(super) const REDIRECT: Check = Check {
    id: "protocol.redirect",
    phase: Phase::Protocol,
    title: "The endpoint does not redirect",
    rule: "HTTP only. Warns when the endpoint redirects within its origin. A redirect to another origin is never followed.",
    source: "RFC 9110, section 15.4",
    guidance: Some(Remedy {
        advice: "Give clients the URL that it redirects to, or serve both paths.",
        meaning: "Every call takes two round trips, and some clients drop the body or the credentials on the way.",
        steps: &[
            "Put the final URL in clients' configuration.",
            "Or mount the endpoint both with and without its trailing slash.",
        ],
    }),
    run: redirect,
};

fn is_streamable(evidence: &EvidenceView<'_>) -> bool {
    evidence.is_http() && !evidence.sessions.iter().any(|session| session.http_sse)
}

/// Judges a request that the transport should not let through.
fn turned_away(what: &str, post: &Exchange, if_served: impl FnOnce(String) -> Outcome) -> Outcome {
    let got = format!("{what} got {}.", post.describe());
    match post.status() {
        _ if post.result().is_some() => if_served(format!("{what} was served.")),
        Some(400..500) => Outcome::pass(got),
        Some(200..300) if post.error_code().is_some() => Outcome::pass(got),
        _ => Outcome::undetermined(format!(
            "{got} That is neither an answer nor a refusal. Have the server refuse it with a 4xx status."
        )),
    }
}

fn origin(evidence: &EvidenceView<'_>) -> Outcome {
    let if_not_sent = "It applies only to a server that is answering over HTTP.";
    probed(evidence, Label::Origin, if_not_sent, |post| {
        let if_served = |detail| match evidence.locality() {
            Some(Locality::Loopback | Locality::Private) => Outcome::major(detail),
            Some(Locality::Public) | None => Outcome::warn(detail),
        };
        turned_away("A request from a foreign Origin", post, if_served)
    })
}

fn content_type(evidence: &EvidenceView<'_>) -> Outcome {
    if !is_streamable(evidence) {
        return Outcome::skip(NOT_STREAMABLE);
    }
    evidence.per_era(|session| {
        let is_typed = |post: &Exchange| {
            matches!(post.media_type().as_deref(), Some("application/json" | EVENT_STREAM))
        };
        let wrong = conversation(evidence, session)
            .filter(|post| post.status() == Some(200) && !post.request["id"].is_null())
            // What a deliberately wrong request gets is reported by that probe's check.
            .filter(|post| post.phase != Phase::Protocol)
            .find(|post| !is_typed(post));
        let Some(post) = wrong else {
            let fine = Outcome::pass("Every response was JSON or an event stream.");
            return fine.cite(session.opened_by);
        };
        let found = post.media_type().as_deref().map(escape::quote);
        let found = found.as_deref().unwrap_or("no Content-Type");
        Outcome::major(format!("A response came with {found}.")).cite(post)
    })
}

fn redirect(evidence: &EvidenceView<'_>) -> Outcome {
    if !evidence.is_http() {
        return Outcome::skip("It applies only to HTTP.");
    }
    let mut posts = evidence.all().filter(|exchange| exchange.method().is_some());
    match posts.find_map(|post| Some((post, post.http.as_ref()?.redirects.last()?))) {
        Some((post, hop)) => {
            let (status, to) = (hop.status, escape::quote(&hop.to));
            Outcome::warn(format!("The endpoint redirects (HTTP {status}) to {to}.")).cite(post)
        }
        None => evidence
            .per_era(|session| Outcome::pass("No request was redirected.").cite(session.opened_by)),
    }
}
