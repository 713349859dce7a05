//! What was seen of the network, the sessions and the child processes.

use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{exchange::RequestRef, phase::Era};

/// One step of reaching a host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step<T> {
    Done { took_ms: f64, found: T },
    Failed { error: String },
}

impl<T> Step<T> {
    pub(crate) fn found(&self) -> Option<&T> {
        match self {
            Self::Done { found, .. } => Some(found),
            Self::Failed { .. } => None,
        }
    }
}

/// A step is absent when an earlier one failed, it does not apply, or a proxy hides it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct NetRecord {
    /// The proxy's host and port.
    pub(crate) proxy: Option<String>,
    pub(crate) dns: Option<Step<Vec<IpAddr>>>,
    /// The address that accepted the connection.
    pub(crate) tcp: Option<Step<IpAddr>>,
    pub(crate) tls: Option<Step<TlsRecord>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "TlsFacts"))]
#[serde(default)]
pub(crate) struct TlsRecord {
    /// `1.2` or `1.3`.
    pub(crate) version: Option<String>,
    pub(crate) cipher: Option<String>,
    pub(crate) subject: Option<String>,
    pub(crate) issuer: Option<String>,
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub(crate) not_after: Option<Timestamp>,
}

/// An era that the server speaks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SessionRecord {
    pub(crate) era: Era,
    /// The revision that was agreed.
    pub(crate) revision: String,
    /// The `server/discover` or `initialize` exchange that opened it.
    pub(crate) opened_by: RequestRef,
    /// Whether it runs over the deprecated HTTP+SSE transport.
    #[serde(default)]
    pub(crate) http_sse: bool,
}

/// How a stdio server was launched, and each process that was started for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LaunchRecord {
    /// The names of every variable that the child was given.
    pub(crate) environment: Vec<String>,
    /// Why it could not be started at all.
    pub(crate) start_error: Option<String>,
    pub(crate) processes: Vec<ProcessRecord>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ProcessRecord {
    /// The era that it came to serve. Absent when it refused the era that it was started for.
    pub(crate) era: Option<Era>,
    /// Whether it ever answered a request.
    pub(crate) answered: bool,
    /// The method of the first request that it sent in the stateless era, which allows none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) forbidden_request: Option<String>,
    /// The first lines on stdout that were no message.
    pub(crate) stray_lines: Vec<String>,
    pub(crate) stray_line_count: usize,
    pub(crate) stderr_tail: String,
    /// Absent while it runs.
    pub(crate) ending: Option<ProcessEnd>,
    /// Whether processes that it started outlived it.
    pub(crate) left_children: bool,
    /// Whether those would have been seen even after leaving its process group. Absent in
    /// evidence that speaks only of the group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) daemons_tracked: Option<bool>,
    /// Whether the machine was too busy to give it, or its children, the time to end.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) starved: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "how")]
pub(crate) enum ProcessEnd {
    /// It ended before we asked it to.
    Died { status: String },
    /// It ended after its stdin closed.
    Exited { status: String, took_ms: f64 },
    /// It stayed after its stdin closed, and was signalled.
    Signalled { ignored_sigterm: bool },
    /// We ended it without waiting, so how it shuts down is unknown.
    Discarded,
}
