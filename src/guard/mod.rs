//! Holding a running server to its statement, message by message.
//!
//! A [`Guard`] does no I/O. Give it each message of one session, from either side, and send on
//! what its [`Step`] says.
//!
//! ```no_run
//! use mcpvouch::{
//!     guard::Guard,
//!     policy::Policy,
//!     verify::{Attestation, Verification},
//! };
//!
//! let verification = Verification::new(Policy::load("editor.toml")?);
//! let mut guard = Guard::new(&verification.verify(&Attestation::read("notes.json")?)?)?;
//! let call = br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"unsigned"}}"#;
//! let step = guard.client_sent(call, jiff::Timestamp::now());
//! assert!(step.to_server.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod approved;
mod event;
mod message;
mod pending;
mod requests;
mod responses;
mod results;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

pub use event::{CallEnd, Event, Reason};
use jiff::Timestamp;
pub(crate) use message::{Id, error_response};

use crate::{
    base::digest::Digest,
    catalog::{EntryKind, StartPaths},
    model::baseline::Baseline,
    policy::decision::refusals,
    verify::Verified,
};
use approved::Approved;
use message::Message;
use pending::{Pending, Request};

/// What becomes of a definition that is new, or differs from the signed one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnDrift {
    /// It is left out, and cannot be called.
    #[default]
    Withhold,
    /// The session ends.
    Refuse,
    /// It passes, and is only reported.
    Log,
}

/// Why a statement lets no server be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Unguardable {
    #[error("no trusted signer has signed the statement")]
    Unsigned,
    #[error("a gate is not met: {0}")]
    Refused(String),
    #[error("the statement holds no catalog; approve a run that includes the catalog phase")]
    NoCatalog,
}

/// What to do about one message. Each line is one JSON-RPC message, with no line break.
#[derive(Clone, Debug, Default)]
#[must_use]
#[non_exhaustive]
pub struct Step {
    /// Send these to the server, in order.
    pub to_server: Vec<String>,
    /// Send these to the client, in order.
    pub to_client: Vec<String>,
    /// What happened, for a log.
    pub events: Vec<Event>,
    /// The server has drifted under [`OnDrift::Refuse`], and nothing more will pass.
    pub ends_session: bool,
}

/// The state of one session between a client and an approved server.
#[derive(Clone, Debug)]
pub struct Guard {
    approved: Approved,
    on_drift: OnDrift,
    pending: Pending,
    /// The approved tools and prompts that were last listed in another form.
    altered: HashSet<(EntryKind, String)>,
    /// Under [`OnDrift::Log`], the new tools and prompts that the client was shown.
    shown: HashSet<(EntryKind, Digest)>,
    has_ended: bool,
}

impl Guard {
    /// For a statement that a trusted signer signed, and that met every gate.
    pub fn new(verified: &Verified) -> Result<Self, Unguardable> {
        if !verified.statement().signer().is_verified() {
            return Err(Unguardable::Unsigned);
        }
        if !verified.passed() {
            return Err(Unguardable::Refused(refusals(verified.decision().gates())));
        }
        let pinned = verified.statement().pinned().ok_or(Unguardable::NoCatalog)?;
        Ok(Self::holding_to(pinned, &verified.decision().withheld_tools))
    }

    pub(crate) fn holding_to(pinned: Baseline, withheld_tools: &[String]) -> Self {
        let approved = Approved::new(pinned, withheld_tools);
        let (on_drift, pending, altered, shown, has_ended) = Default::default();
        Self { approved, on_drift, pending, altered, shown, has_ended }
    }

    /// Treats drift in this way, in place of withholding it.
    #[must_use]
    pub fn on_drift(self, on_drift: OnDrift) -> Self {
        Self { on_drift, ..self }
    }

    /// The paths of this start, which a definition may hold where the statement allows that.
    #[must_use]
    pub fn started_with(mut self, paths: StartPaths) -> Self {
        self.approved.start = paths;
        self
    }

    /// Takes one line or body from the client.
    pub fn client_sent(&mut self, bytes: &[u8], now: Timestamp) -> Step {
        self.each_message(bytes, |guard, message, step| guard.vet_request(message, now, step))
    }

    /// Takes one line, body or event from the server.
    pub fn server_sent(&mut self, bytes: &[u8], now: Timestamp) -> Step {
        self.each_message(bytes, |guard, message, step| guard.vet_response(message, now, step))
    }

    /// Ends the session, and reports each call that was never answered.
    pub fn finish(&mut self, now: Timestamp) -> Vec<Event> {
        self.has_ended = true;
        self.pending.drain().filter_map(|it: Request| it.ended(CallEnd::Unanswered, now)).collect()
    }

    fn each_message(
        &mut self,
        bytes: &[u8],
        vet: impl Fn(&mut Self, Option<Message<'_>>, &mut Step),
    ) -> Step {
        let mut step = Step::default();
        for message in message::split(bytes) {
            if !self.has_ended {
                vet(self, message, &mut step);
            }
        }
        Step { ends_session: self.has_ended, ..step }
    }
}

/// What a relay needs to know.
#[cfg(feature = "cli")]
impl Guard {
    pub(crate) fn awaits(&self, id: &Id) -> bool {
        self.pending.awaits(id)
    }

    /// Whether the client still waits for an answer that will come by itself.
    pub(crate) fn is_busy(&self) -> bool {
        self.pending.is_busy()
    }

    pub(crate) fn input_schema(&self, tool: &str) -> Option<&serde_json::Value> {
        self.approved.forms(EntryKind::Tool, tool).first()?.get("inputSchema")
    }
}
