//! One request and what came back, after redaction.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Label, Phase, connection::TlsRecord, phase::Era};
use crate::base::escape;

/// The position of an exchange in its run, from 1. It is shown as `req#N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct RequestRef(pub(crate) usize);

impl fmt::Display for RequestRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "req#{}", self.0)
    }
}

impl From<&Exchange> for RequestRef {
    fn from(exchange: &Exchange) -> Self {
        exchange.number
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Exchange {
    pub(crate) number: RequestRef,
    pub(crate) phase: Phase,
    pub(crate) label: Label,
    /// The tool, prompt or resource that it was about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) subject: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) era: Option<Era>,
    /// The body that was sent: JSON as JSON, anything else as a string.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub(crate) request: Value,
    /// The JSON-RPC response, or a body that is other JSON. Null when there was none.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub(crate) response: Value,
    /// The start of a body that is not JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) response_text: Option<String>,
    /// The first notifications and server requests on an event stream, before the response.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) interim: Vec<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) http: Option<HttpRecord>,
    /// Why no whole answer arrived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) failure: Option<Failure>,
    #[serde(default)]
    pub(crate) timing: Timing,
    #[serde(default)]
    pub(crate) bytes_sent: usize,
    #[serde(default)]
    pub(crate) bytes_received: usize,
}

impl Exchange {
    pub(crate) fn method(&self) -> Option<&str> {
        self.request["method"].as_str()
    }

    pub(crate) fn result(&self) -> Option<&Value> {
        self.response.get("result")
    }

    /// Whether `resultType` is one that the stateless era does not define, and so is invalid.
    pub(crate) fn has_unknown_result_type(&self) -> bool {
        let kind = self.response["result"]["resultType"].as_str();
        self.era == Some(Era::Stateless)
            && kind.is_some_and(|kind| !["complete", "input_required", "task"].contains(&kind))
    }

    pub(crate) fn asks_for_input(&self) -> bool {
        self.era == Some(Era::Stateless)
            && self.response["result"]["resultType"] == "input_required"
    }

    pub(crate) fn error_code(&self) -> Option<i64> {
        self.response["error"]["code"].as_i64()
    }

    pub(crate) fn error_message(&self) -> Option<&str> {
        self.response["error"]["message"].as_str()
    }

    pub(crate) fn status(&self) -> Option<u16> {
        self.http.as_ref()?.status
    }

    pub(crate) fn is_success(&self) -> bool {
        matches!(self.status(), Some(200..300))
    }

    pub(crate) fn is_refusal(&self) -> bool {
        matches!(self.status(), Some(401 | 403))
    }

    /// What a 404 says about the session that the request named. A server may end one at any time.
    pub(crate) fn session_loss(&self) -> Option<SessionLoss> {
        self.request_header("mcp-session-id").filter(|_| self.status() == Some(404))?;
        let answers_request = self.response["id"] == self.request["id"];
        Some(if answers_request { SessionLoss::Possible } else { SessionLoss::Certain })
    }

    /// Whether a rate limit or a gateway answered, which says nothing of the server behind it.
    pub(crate) fn is_transient_error(&self) -> bool {
        matches!(self.status(), Some(429 | 502..=504))
    }

    /// Whether it shows nothing of how the server treats such a request: it was throttled, or
    /// broke something, or no whole answer came. A 501 is an answer: there is no such method.
    pub(crate) fn says_nothing(&self) -> bool {
        let is_bare_error = self.error_code().is_none() && self.result().is_none();
        let never_came = |kind| !matches!(kind, FailureKind::TooLarge | FailureKind::Malformed);
        self.is_transient_error()
            || (matches!(self.status(), Some(500 | 502..)) && is_bare_error)
            || self.failure_kind().is_some_and(never_came)
    }

    /// Some servers say so in words, under another code than the one that JSON-RPC has for it.
    pub(crate) fn is_no_such_method(&self) -> bool {
        const WORDINGS: [&str; 4] =
            ["method not found", "unknown method", "unsupported method", "method not supported"];
        let message = escape::clip(self.error_message().unwrap_or_default(), 200).to_lowercase();
        self.error_code() == Some(code::METHOD_NOT_FOUND)
            || WORDINGS.iter().any(|wording| message.contains(wording))
    }

    /// Whether an HTTP response came from the server itself, not from a rate limit or a gateway.
    pub(crate) fn was_answered(&self) -> bool {
        self.status().is_some() && !self.is_transient_error()
    }

    pub(crate) fn response_header(&self, name: &str) -> Option<&str> {
        header(&self.http.as_ref()?.response_headers, name)
    }

    pub(crate) fn request_header(&self, name: &str) -> Option<&str> {
        header(&self.http.as_ref()?.request_headers, name)
    }

    /// The response's media type, in lower case and without parameters.
    pub(crate) fn media_type(&self) -> Option<String> {
        self.response_header("content-type").map(media_type)
    }

    pub(crate) fn opened_a_stream(&self) -> bool {
        self.status() == Some(200) && self.media_type().as_deref() == Some("text/event-stream")
    }

    pub(crate) fn failure_kind(&self) -> Option<FailureKind> {
        self.failure.as_ref().map(|failure| failure.kind)
    }

    #[cfg(feature = "client")]
    pub(crate) fn could_not_connect(&self) -> bool {
        use FailureKind::{Connect, Dns, Tls};
        matches!(self.failure_kind(), Some(Dns | Connect | Tls))
    }

    /// What came back, in a few escaped words: `a result`, `HTTP 400 with error -32600 "…"`.
    pub(crate) fn describe(&self) -> String {
        if let Some(failure) = &self.failure {
            return escape::line(&failure.message).into_owned();
        }
        let answer = match (self.error_code(), self.result()) {
            (Some(code), _) => {
                let words = self.error_message().unwrap_or_default().split_ascii_whitespace();
                let message = words.take(100).collect::<Vec<_>>().join(" ");
                Some(format!("error {code} {}", escape::quote(&escape::clip(&message, 100))))
            }
            (None, Some(result)) if result["isError"] == true => {
                Some("a result with isError".to_owned())
            }
            (None, Some(_)) => Some("a result".to_owned()),
            (None, None) => None,
        };
        match (self.status(), answer) {
            (Some(200 | 202) | None, Some(answer)) => answer,
            (Some(status), Some(answer)) => format!("HTTP {status} with {answer}"),
            (Some(status @ 200..300), None) => format!("HTTP {status} with no JSON-RPC response"),
            (Some(status), None) => format!("HTTP {status}"),
            (None, None) => "no JSON-RPC response".to_owned(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SessionLoss {
    /// The server turned the request away unread.
    Certain,
    /// The 404 carries the request's id, so it may be about the request, which then ran.
    Possible,
}

pub(crate) fn media_type(content_type: &str) -> String {
    content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

fn header<'h>(headers: &'h [(String, String)], name: &str) -> Option<&'h str> {
    headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct HttpRecord {
    pub(crate) method: String,
    pub(crate) url: String,
    pub(crate) request_headers: Vec<(String, String)>,
    /// Absent when no response began.
    pub(crate) status: Option<u16>,
    /// Such as `HTTP/1.1`.
    pub(crate) version: Option<String>,
    pub(crate) response_headers: Vec<(String, String)>,
    /// Redirects within the origin that were followed on the way to `url`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) redirects: Vec<Redirect>,
    pub(crate) reused_connection: Option<bool>,
    pub(crate) remote_address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tls: Option<TlsRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Redirect {
    pub(crate) status: u16,
    pub(crate) from: String,
    pub(crate) to: String,
}

/// Milliseconds. What was not measured is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub(crate) struct Timing {
    /// When it was sent, from the start of the run.
    pub(crate) started_ms: f64,
    /// Time spent in our own throttle before it was sent. It is no part of `total_ms`.
    pub(crate) queued_ms: f64,
    pub(crate) dns_ms: Option<f64>,
    /// TCP and TLS together.
    pub(crate) connect_ms: Option<f64>,
    /// From sending to the response's headers, connecting included.
    pub(crate) first_byte_ms: Option<f64>,
    pub(crate) total_ms: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "EventFailure"))]
pub(crate) struct Failure {
    pub(crate) kind: FailureKind,
    pub(crate) message: String,
}

#[cfg(feature = "client")]
impl Failure {
    pub(crate) fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum FailureKind {
    Dns,
    Connect,
    Tls,
    Timeout,
    /// The connection or the process ended before the answer did.
    Closed,
    /// The process had already ended, so the request was never sent.
    NotSent,
    /// The answer broke a limit on size or depth.
    TooLarge,
    /// The answer claimed to be JSON and was not.
    Malformed,
    /// One of our guards refused to send it or to follow a redirect.
    Refused,
}

/// JSON-RPC error codes.
pub(crate) mod code {
    pub(crate) const PARSE_ERROR: i64 = -32700;
    pub(crate) const INVALID_REQUEST: i64 = -32600;
    pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
    pub(crate) const INTERNAL_ERROR: i64 = -32603;
    pub(crate) const INVALID_PARAMS: i64 = -32602;
    pub(crate) const HEADER_MISMATCH: i64 = -32020;
    pub(crate) const MISSING_CLIENT_CAPABILITY: i64 = -32021;
    #[cfg(feature = "client")]
    pub(crate) const UNSUPPORTED_VERSION: i64 = -32022;
}
