//! What became of a call, a read or a prompt.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::excuse::{Excuse, unmarked_errors};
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
    /// An error whose words blame something outside the server.
    Excused(Excuse),
    /// It asks for something that this client does not have.
    Needs(&'static str),
    /// HTTP 401, 403, 429, 502 or 503, which say nothing of the handler, or a JSON-RPC error with
    /// any 5xx, which may be a refusal or a breakdown.
    TurnedAway,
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
            // A framework's or a gateway's error page, which only looks like a response.
            _ if exchange.status() >= Some(500)
                && exchange.response["id"] != exchange.request["id"] =>
            {
                Self::from_status(exchange)
            }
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
            Some(401 | 403 | 429 | 502 | 503) => Self::TurnedAway,
            Some(408 | 504) => Self::TimedOut,
            Some(400..500) => Self::Refused,
            Some(500..) => Self::Crashed,
            _ => Self::Garbled,
        }
    }

    /// Reads the error's text, since its cause seldom has an error code.
    fn from_refusal(exchange: &Exchange) -> Self {
        static LACKS_CAPABILITY: LazyLock<Regex> = LazyLock::new(|| {
            let feature = "(?:sampling|elicitation|roots)";
            let lacks = "(?:not support|unsupported|capabilit)";
            let pattern =
                format!("(?i-u){lacks}[ -~]{{0,40}}{feature}|{feature}[ -~]{{0,40}}{lacks}");
            Regex::new(&pattern).expect("the pattern is fixed")
        });
        if exchange.status() >= Some(500) && exchange.error_code() != Some(code::INVALID_PARAMS) {
            return Self::TurnedAway;
        }
        match error_texts(exchange).find_map(Excuse::in_error) {
            Some(excuse) => Self::Excused(excuse),
            None if error_texts(exchange).any(|text| LACKS_CAPABILITY.is_match(text)) => {
                Self::Needs("a client capability")
            }
            None => Self::Refused,
        }
    }

    /// Whether no answer of the handler came back, so that there is nothing of it to judge.
    pub(crate) fn is_lost(self) -> bool {
        use CallOutcome::{Crashed, Garbled, NotSent, TimedOut, TurnedAway};
        matches!(self, TurnedAway | NotSent | TimedOut | Crashed | Garbled)
    }

    /// What an error blames, even one that is returned as a plain result.
    pub(crate) fn excuse(self) -> Option<Excuse> {
        match self {
            Self::Excused(excuse) => Some(excuse),
            Self::Done(result) => Some(Excuse::in_result(result)?.0),
            _ => None,
        }
    }

    /// A result that is no error, by its mark or by its words.
    pub(crate) fn worked(self) -> bool {
        matches!(self, Self::Done(result) if unmarked_errors(result).next().is_none())
    }

    pub(crate) fn is_done(self) -> bool {
        matches!(self, Self::Done(_))
    }
}

/// What an error, or a result with `isError`, says: the text that names a cause, or else the first.
pub(crate) fn error_text(exchange: &Exchange) -> Option<&str> {
    let with_cause = error_texts(exchange).find(|text| Excuse::in_error(text).is_some());
    with_cause.or_else(|| error_texts(exchange).next())
}

fn error_texts(exchange: &Exchange) -> impl Iterator<Item = &str> {
    let result = exchange.result().filter(|result| result["isError"] == true);
    let blocks = result.and_then(|result| result["content"].as_array()).into_iter().flatten();
    let data = exchange.response["error"]["data"].as_str();
    let texts = blocks.filter_map(|block| block["text"].as_str());
    exchange.error_message().into_iter().chain(data).chain(texts)
}
