//! The parts of a report that only some outputs carry: its outcome, its requests, and guidance.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    CheckId, Phase,
    connection::TlsRecord,
    exchange::{Failure, Timing},
    outcome::RunOutcome,
};

/// Optional members of a report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Extras {
    /// With a policy or a baseline, or in a fleet: the command's answer, and what decided it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) outcome: Option<RunOutcome>,
    /// With `--guidance`: how to fix each check that warned or failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) guidance: Option<BTreeMap<CheckId, Guidance>>,
    /// With `--events`: every request, where `req#N` is the Nth.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) events: Option<Vec<Event>>,
}

/// What a check asks, and how to meet it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Guidance {
    /// When it passes, warns or fails.
    pub rule: String,
    /// Where the rule comes from.
    pub source: String,
    /// The fix, in one line. Absent for a check that can neither warn nor fail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// What the problem means for agents and their users.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meaning: Option<String>,
    #[allow(missing_docs)]
    pub steps: Vec<String>,
}

/// One request, after redaction. What was not measured, or does not apply, is null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Event {
    /// The N of `req#N`.
    pub(crate) req: usize,
    pub(crate) phase: Phase,
    /// The probe that made it.
    pub(crate) label: String,
    /// The tool, prompt or resource that it was about.
    pub(crate) subject: Option<String>,
    #[cfg_attr(test, schemars(with = "String"))]
    pub(crate) started_at: Timestamp,
    /// The HTTP method.
    pub(crate) method: Option<String>,
    pub(crate) url: Option<String>,
    pub(crate) status: Option<u16>,
    pub(crate) http_version: Option<String>,
    pub(crate) reused_connection: Option<bool>,
    pub(crate) remote_address: Option<String>,
    pub(crate) timing: Timing,
    pub(crate) tls: Option<TlsRecord>,
    pub(crate) request_headers: Vec<Header>,
    pub(crate) response_headers: Vec<Header>,
    pub(crate) bytes_sent: usize,
    pub(crate) bytes_received: usize,
    pub(crate) rpc: Option<Rpc>,
    /// Why no whole answer arrived.
    pub(crate) failure: Option<Failure>,
    /// With `--capture-bodies`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) request_body: Option<Body>,
    /// With `--capture-bodies`. Of an event stream, the response that it carried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) response_body: Option<Body>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Header {
    pub(crate) name: String,
    pub(crate) value: String,
}

/// The JSON-RPC side of a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Rpc {
    pub(crate) method: Option<String>,
    /// Null for a notification.
    pub(crate) id: Value,
    pub(crate) error: Option<RpcError>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct RpcError {
    pub(crate) code: i64,
    pub(crate) message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Body {
    pub(crate) text: String,
    /// Whether it was cut at 64 KiB.
    pub(crate) truncated: bool,
}
