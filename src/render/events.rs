//! A run's exchanges as the events that telemetry carries.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::{
    base::{escape, limits},
    model::{
        Evidence, Exchange,
        telemetry::{Body, Event, Extras, Header, Rpc, RpcError},
    },
};

/// A server chooses how long its error messages are.
const MESSAGE_CHARS: usize = 1_000;

impl Extras {
    pub(crate) fn events(&self) -> &[Event] {
        self.events.as_deref().unwrap_or_default()
    }
}

/// Whether telemetry includes request and response bodies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bodies {
    Omitted,
    Captured,
}

impl Event {
    pub(crate) fn all(evidence: &Evidence, bodies: Bodies) -> Vec<Self> {
        evidence.all().map(|exchange| Self::new(exchange, evidence.started_at, bodies)).collect()
    }

    pub(crate) fn new(exchange: &Exchange, run_started: Timestamp, bodies: Bodies) -> Self {
        let http = exchange.http.as_ref();
        let error = exchange.error_code().map(|code| RpcError {
            code,
            message: escape::clip(exchange.error_message().unwrap_or_default(), MESSAGE_CHARS)
                .into(),
        });
        let is_rpc = exchange.request.get("jsonrpc").is_some() || error.is_some();
        let captured = |body: &Value, text: Option<&String>| match (bodies, body) {
            (Bodies::Omitted, _) => None,
            (_, Value::Null) => text.cloned().map(Body::capped),
            (_, Value::String(text)) => Some(Body::capped(text.clone())),
            (_, json) => Some(Body::capped(json.to_string())),
        };
        Self {
            req: exchange.number.0,
            phase: exchange.phase,
            label: exchange.label.as_ref().to_owned(),
            subject: exchange.subject.clone(),
            started_at: after(run_started, exchange.timing.started_ms),
            method: http.map(|http| http.method.clone()),
            url: http.map(|http| http.url.clone()),
            status: exchange.status(),
            http_version: http.and_then(|http| http.version.clone()),
            reused_connection: http.and_then(|http| http.reused_connection),
            remote_address: http.and_then(|http| http.remote_address.clone()),
            timing: exchange.timing,
            tls: http.and_then(|http| http.tls.clone()),
            request_headers: http.map_or_else(Vec::new, |http| headers(&http.request_headers)),
            response_headers: http.map_or_else(Vec::new, |http| headers(&http.response_headers)),
            bytes_sent: exchange.bytes_sent,
            bytes_received: exchange.bytes_received,
            rpc: is_rpc.then(|| Rpc {
                method: exchange.method().map(str::to_owned),
                id: exchange.request["id"].clone(),
                error,
            }),
            failure: exchange.failure.clone(),
            request_body: captured(&exchange.request, None),
            response_body: captured(&exchange.response, exchange.response_text.as_ref()),
        }
    }

    /// The JSON-RPC method, or failing that the HTTP one.
    pub(crate) fn operation(&self) -> &str {
        let rpc = self.rpc.as_ref().and_then(|rpc| rpc.method.as_deref());
        rpc.or(self.method.as_deref()).unwrap_or(&self.label)
    }

    pub(crate) fn rpc_error(&self) -> Option<&RpcError> {
        self.rpc.as_ref()?.error.as_ref()
    }
}

impl Body {
    fn capped(text: String) -> Self {
        let end = text.floor_char_boundary(limits::CAPTURED_BODY_BYTES);
        Self { text: text[..end].to_owned(), truncated: end < text.len() }
    }
}

/// The time `ms` milliseconds after `start`, or `start` if that overflows.
pub(crate) fn after(start: Timestamp, ms: f64) -> Timestamp {
    let offset = SignedDuration::from_micros((ms * 1000.0).round() as i64);
    start.checked_add(offset).unwrap_or(start)
}

fn headers(pairs: &[(String, String)]) -> Vec<Header> {
    pairs.iter().map(|(name, value)| Header { name: name.clone(), value: value.clone() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_is_cut_at_the_cap_between_characters() {
        let body = Body::capped("€".repeat(limits::CAPTURED_BODY_BYTES));
        assert_eq!((body.text.len(), body.truncated), (limits::CAPTURED_BODY_BYTES - 1, true));
        assert!(!Body::capped("short".to_owned()).truncated);
    }
}
