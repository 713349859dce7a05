//! What became of a call, a read or a prompt.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::{
    Exchange, FailureKind,
    exchange::{SessionLoss, code},
};

/// The 2025-11-25 error for a request that needs the user to visit a URL first.
const URL_ELICITATION_REQUIRED: i64 = -32042;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallOutcome<'e> {
    /// A complete result that is not an error.
    Done(&'e Value),
    /// A JSON-RPC error, a result with `isError`, or an HTTP 4xx.
    Refused,
    /// It asks for something that this client does not have.
    Needs(&'static str),
    RateLimited,
    TimedOut,
    /// The process or the connection ended, or the handler broke with a 5xx.
    Crashed,
    TooLarge,
    /// Something came back that is no JSON-RPC response.
    Garbled,
    /// The request never reached the server.
    NotSent,
}

impl<'e> CallOutcome<'e> {
    pub(crate) fn new(exchange: &'e Exchange) -> Self {
        if let Some(failure) = exchange.failure_kind() {
            return match failure {
                FailureKind::Timeout => Self::TimedOut,
                FailureKind::Closed => Self::Crashed,
                FailureKind::TooLarge => Self::TooLarge,
                FailureKind::Malformed if exchange.status().is_none_or(|status| status < 400) => {
                    Self::Garbled
                }
                FailureKind::Malformed => Self::from_status(exchange),
                _ => Self::NotSent,
            };
        }
        match (exchange.result(), exchange.error_code()) {
            // A call that may be sent only once is not sent again when its session has expired.
            _ if exchange.session_loss() == Some(SessionLoss::Certain) => Self::NotSent,
            _ if matches!(exchange.status(), Some(401 | 403 | 429)) => Self::from_status(exchange),
            (_, Some(code::MISSING_CLIENT_CAPABILITY)) => Self::Needs("a client capability"),
            (_, Some(URL_ELICITATION_REQUIRED)) => Self::Needs("a step in the user's browser"),
            (_, Some(_)) => Self::from_refusal(exchange),
            (Some(result), _) if result["isError"] == true => Self::from_refusal(exchange),
            (Some(result), _) if result["resultType"] == "input_required" => {
                Self::Needs("more input from the client")
            }
            (Some(result), _) if result["resultType"] == "task" => Self::Needs("task support"),
            (Some(_), _) if exchange.has_unknown_result_type() => {
                Self::Needs("a client that knows its resultType")
            }
            (Some(result), _) => Self::Done(result),
            (None, None) if exchange.response["error"].is_object() => Self::Refused,
            (None, None) => Self::from_status(exchange),
        }
    }

    fn from_status(exchange: &Exchange) -> Self {
        match exchange.status() {
            Some(401 | 403) => Self::Needs("credentials or a scope that this run lacks"),
            Some(429) => Self::RateLimited,
            Some(408 | 504) => Self::TimedOut,
            Some(400..500) => Self::Refused,
            Some(500..) => Self::Crashed,
            _ => Self::Garbled,
        }
    }

    /// Reads the error's text, since a rate limit or a missing capability often has no error code.
    fn from_refusal(exchange: &Exchange) -> Self {
        static CAUSE: LazyLock<Regex> = LazyLock::new(|| {
            let feature = "(?:sampling|elicitation|roots)";
            let lacks = "(?:not support|unsupported|capabilit)";
            let rate = "rate[ _-]?limit|too many (?:requests|calls)|quota (?:is )?(?:exceeded|exhausted|reached)\
                |exceeded[ -~]{0,20}quota|throttled|throttling|slow down|(?:requests|calls) per (?:second|minute|hour|day)";
            let pattern = format!(
                "(?i-u)(?<rate>{rate})|{lacks}[ -~]{{0,40}}{feature}|{feature}[ -~]{{0,40}}{lacks}"
            );
            Regex::new(&pattern).expect("the pattern is fixed")
        });
        match error_text(exchange).and_then(|text| CAUSE.captures(text)) {
            Some(cause) if cause.name("rate").is_some() => Self::RateLimited,
            Some(_) => Self::Needs("a client capability"),
            None => Self::Refused,
        }
    }

    pub(crate) fn is_done(self) -> bool {
        matches!(self, Self::Done(_))
    }
}

/// What an error, or a result with `isError`, says.
pub(crate) fn error_text(exchange: &Exchange) -> Option<&str> {
    exchange.error_message().or_else(|| {
        let result = exchange.result().filter(|result| result["isError"] == true)?;
        result["content"].as_array()?.iter().find_map(|block| block["text"].as_str())
    })
}
