//! What a guard reports. It holds no argument and no result.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use crate::{base::escape, catalog::EntryKind};

/// One thing that happened in a session. A name in it is a stranger's text, so escape it to show it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A call of a tool has ended.
    #[non_exhaustive]
    Call {
        /// The tool's name.
        tool: String,
        /// When the client asked.
        started: Timestamp,
        /// How long it took.
        took_ms: f64,
        /// How it ended.
        outcome: CallEnd,
    },
    /// The server gave a definition that the client is not meant to see.
    #[non_exhaustive]
    Unapproved {
        /// What it defines.
        kind: EntryKind,
        /// Its name or URI.
        name: String,
        /// Why it is not approved.
        reason: Reason,
        /// False only where drift is merely logged.
        withheld: bool,
        /// The allowance with which an approval would cover it, where there is one.
        #[serde(skip_serializing_if = "Option::is_none")]
        advice: Option<String>,
    },
    /// A line of the server's was not passed on.
    #[non_exhaustive]
    Dropped {
        /// What was wrong with it.
        why: &'static str,
    },
}

/// How a call of a tool ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallEnd {
    /// With a result.
    Ok,
    /// With a result that has `isError`.
    ToolError,
    /// With a JSON-RPC error, or an answer that could not be passed on.
    Error,
    /// The server asks for more input.
    InputRequired,
    /// The server made a task of it.
    Task,
    /// The client cancelled it.
    Cancelled,
    /// The guard did not let it reach the server.
    Refused,
    /// The session ended first.
    Unanswered,
}

/// Why a definition is not approved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// Nothing of its name was signed.
    New,
    /// It was signed in another form.
    Differs,
    /// The policy takes it away. That is no drift.
    Policy,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::New => "was never approved",
            Self::Differs => "differs from what was approved",
            Self::Policy => "is withheld by the policy",
        })
    }
}

/// A name, cut to a length that a log can hold.
pub(super) fn bounded(name: &str) -> String {
    escape::clip(name, 200).into_owned()
}
