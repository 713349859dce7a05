//! What to send. By default a request is correct for its session; a probe can alter any part.

use std::{sync::Arc, time::Duration};

use reqwest::Method;
use serde_json::{Map, Value, json};

use crate::{
    catalog::{Tool, naming::may_change_something},
    model::{Exchange, Label},
};

#[derive(Clone)]
pub(crate) struct Request {
    pub(super) label: Label,
    pub(super) subject: Option<String>,
    pub(super) body: Payload,
    /// Each sets a header, or with no value removes it.
    pub(super) header_changes: Vec<(String, Option<String>)>,
    pub(super) revision: Option<String>,
    pub(super) input_schema: Option<Value>,
    pub(super) timeout: Option<Duration>,
    pub(super) may_repeat: bool,
    /// False for a call of a tool that may change something.
    pub(super) changes_nothing: bool,
    pub(super) keeps_pace: bool,
}

#[derive(Clone)]
pub(super) enum Payload {
    Call { method: String, params: Value, id: Option<Value> },
    Notification { method: String, params: Value },
    Text(String),
    Empty(Method),
}

/// A JSON-RPC request with no `params`.
pub(crate) fn plain(label: Label, method: &str) -> Request {
    Request::new(label, method, Value::Null)
}

impl Request {
    /// A JSON-RPC request. `params` is an object, or null for none.
    pub(crate) fn new(label: Label, method: &str, params: Value) -> Self {
        Self::with_body(label, Payload::Call { method: method.to_owned(), params, id: None })
    }

    pub(crate) fn notification(label: Label, method: &str, params: Value) -> Self {
        Self::with_body(label, Payload::Notification { method: method.to_owned(), params })
    }

    /// `tools/call`, with the headers that the tool's schema asks for.
    pub(crate) fn call(label: Label, tool: Tool<'_>, arguments: Value) -> Self {
        let request =
            Self::new(label, "tools/call", json!({"name": tool.name(), "arguments": arguments}));
        Self {
            input_schema: tool.input_schema().cloned(),
            changes_nothing: !may_change_something(tool),
            ..request.about(tool.name())
        }
    }

    /// A POST of exactly this text. HTTP only.
    pub(crate) fn text(label: Label, body: &str) -> Self {
        Self::with_body(label, Payload::Text(body.to_owned()))
    }

    /// A GET or DELETE. An event stream is closed after its headers. HTTP only.
    pub(crate) fn bodiless(label: Label, method: Method) -> Self {
        Self::with_body(label, Payload::Empty(method))
    }

    fn with_body(label: Label, body: Payload) -> Self {
        Self {
            label,
            subject: None,
            body,
            header_changes: Vec::new(),
            revision: None,
            input_schema: None,
            timeout: None,
            may_repeat: true,
            changes_nothing: true,
            keeps_pace: true,
        }
    }

    /// Names the tool, prompt or resource that it is about.
    pub(crate) fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.to_owned()), ..self }
    }

    pub(crate) fn id(mut self, chosen: impl Into<Value>) -> Self {
        if let Payload::Call { id, .. } = &mut self.body {
            *id = Some(chosen.into());
        }
        self
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.header_changes.push((name.to_owned(), Some(value.to_owned())));
        self
    }

    pub(crate) fn without_header(mut self, name: &str) -> Self {
        self.header_changes.push((name.to_owned(), None));
        self
    }

    /// Claims this revision, in the header and in `_meta` alike.
    pub(crate) fn revision(self, revision: &str) -> Self {
        Self { revision: Some(revision.to_owned()), ..self }
    }

    pub(crate) fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Never sent again, not even after a 429 or a renewed token.
    pub(crate) fn once(self) -> Self {
        Self { may_repeat: false, ..self }
    }

    /// Exempt from `--rps`, though not from a `Retry-After`.
    pub(crate) fn unpaced(self) -> Self {
        Self { keeps_pace: false, ..self }
    }

    pub(crate) fn changes_header(&self, name: &str) -> bool {
        self.header_changes.iter().any(|(changed, _)| changed == name)
    }

    /// What to send next, where `result` asks for this request again and for no input.
    pub(crate) fn resumed(&self, result: &Value) -> Option<Self> {
        let asks_nothing = result["inputRequests"].as_object().is_none_or(Map::is_empty);
        let mut next =
            (result["resultType"] == "input_required" && asks_nothing).then(|| self.clone())?;
        if let Payload::Call { params, .. } = &mut next.body
            && !result["requestState"].is_null()
        {
            params["requestState"] = result["requestState"].clone();
        }
        Some(next)
    }

    /// Whether it is what any client would send, so that a refusal is no answer to a probe.
    pub(super) fn is_ordinary(&self) -> bool {
        self.header_changes.is_empty()
            && self.revision.is_none()
            && matches!(self.body, Payload::Call { .. })
    }
}

pub(crate) struct Reply {
    /// As recorded, and so redacted.
    pub(crate) exchange: Arc<Exchange>,
    /// The response as it came. It may hold secrets: it goes back to the server or to an embedder.
    pub(crate) unredacted: Value,
}
