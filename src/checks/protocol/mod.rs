//! How a server answers odd and wrong requests, and the form of all its answers.

mod http;
mod input;
mod requests;
mod responses;
#[cfg(test)]
mod tests;

use super::{Check, EvidenceView, Outcome};
use crate::model::{Exchange, FailureKind, Label, connection::SessionRecord};

pub(super) const CHECKS: &[Check] = &[
    requests::PING,
    responses::ID_ECHO,
    requests::UNKNOWN_METHOD,
    requests::INVALID_PARAMS,
    requests::UNKNOWN_TOOL,
    requests::UNKNOWN_RESOURCE,
    responses::RESULT_SHAPE,
    responses::PAGINATION,
    input::MRTR,
    responses::EXTENSIONS,
    http::MALFORMED_JSON,
    http::CONTENT_TYPE,
    http::NOTIFICATION_ACK,
    http::ACCEPT_HEADER,
    http::GET_STREAM,
    http::BOGUS_SESSION,
    http::MISSING_SESSION,
    http::VERSION_HEADER,
    http::ROUTING_HEADERS,
    http::ORIGIN,
    http::REDIRECT,
];

/// A skip, where what happened to a request says nothing about the server's grasp of the protocol.
pub(super) fn inconclusive(evidence: &EvidenceView<'_>, exchange: &Exchange) -> Option<Outcome> {
    use FailureKind::{Closed, Connect, Dns, NotSent, Refused, Tls};
    let why = match (exchange.status(), exchange.failure_kind()) {
        (Some(429), _) => "The server was limiting our rate",
        (Some(401 | 403), _) => "The request was not authorized",
        (Some(503), _) => "The server was unavailable",
        (_, Some(Dns | Connect | Tls | NotSent | Refused)) => {
            "The request did not reach the server"
        }
        (_, Some(Closed)) if evidence.is_stdio() => "The process ended before it answered",
        _ => return None,
    };
    Some(Outcome::skip(format!("{why}: {}.", exchange.describe())).cite(exchange))
}

/// Judges the probe that has this label in each era, and keeps the worse outcome.
fn probed(
    evidence: &EvidenceView<'_>,
    label: Label,
    if_not_sent: &str,
    judge: impl Fn(&Exchange) -> Outcome,
) -> Outcome {
    evidence.per_era(|session| match evidence.labelled_in(session.era, label.clone()).next_back() {
        Some(exchange) => {
            inconclusive(evidence, exchange).unwrap_or_else(|| judge(exchange).cite(exchange))
        }
        None => Outcome::skip(if_not_sent),
    })
}

/// What was sent in an era, from the request that opened it.
fn conversation<'f>(
    evidence: &'f EvidenceView<'_>,
    session: &'f SessionRecord,
) -> impl Iterator<Item = &'f Exchange> + Clone {
    evidence.all().filter(|exchange| {
        exchange.era == Some(session.era) && exchange.number >= session.opened_by
    })
}
