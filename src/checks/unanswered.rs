//! What to say when a request got no answer that tells, and what to change so that it does.

use super::Outcome;
use crate::model::{Exchange, FailureKind, exchange::code, upstream};

/// Two sentences: what `what` got, and the next step.
pub(super) fn explain(what: &str, exchange: &Exchange) -> String {
    let got = exchange.describe();
    if exchange.error_message().is_some_and(upstream::is_unreachable) {
        return format!(
            "{what} got {got}: the server could not reach its upstream. Run again where it can."
        );
    }
    let step = match (exchange.status(), exchange.failure_kind()) {
        (Some(429), _) => "Run again with a lower --rps, or lift the rate limit for this client.",
        (Some(401 | 403), _) => "Run again with credentials that may make this request.",
        (_, Some(FailureKind::Timeout)) => "Read the server's log, or raise --timeout.",
        _ if exchange.error_code() == Some(code::MISSING_CLIENT_CAPABILITY) => {
            "Have the server answer a client that declares no capability."
        }
        _ => "Run again. If it persists, find the request in the log of the server or its gateway.",
    };
    format!("{what} got {got}. {step}")
}

pub(super) fn undetermined(what: &str, exchange: &Exchange) -> Outcome {
    Outcome::undetermined(explain(what, exchange)).cite(exchange)
}
