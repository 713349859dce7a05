//! Turning a request into the message and the headers that its era calls for.

use std::sync::atomic::Ordering::Relaxed;

use reqwest::{Method, header::HeaderName};
use serde_json::{Value, json};

use super::{OpenTransport, Session, State};
use crate::{
    base::sync::lock,
    client::{
        http::HttpRequest,
        request::{Payload, Request},
        routing,
    },
    model::Era,
};

pub(super) fn client_info() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}

/// What a client claims to offer, to see what it is shown. Nothing is granted: the roots are none,
/// and sampling and elicitation are refused.
#[derive(Clone, Copy, Default)]
pub(crate) enum Capabilities {
    #[default]
    None,
    /// All that there was before 2025-11-25.
    Basic,
    All,
}

impl Session {
    pub(crate) fn declare(&self, capabilities: Capabilities) {
        *lock(&self.declared) = capabilities;
    }

    pub(super) fn capabilities(&self) -> Value {
        match *lock(&self.declared) {
            Capabilities::None => json!({}),
            Capabilities::Basic => {
                json!({"roots": {"listChanged": true}, "sampling": {}, "elicitation": {}})
            }
            Capabilities::All => self.every_capability(),
        }
    }

    fn every_capability(&self) -> Value {
        let mut all = json!({
            "roots": {},
            "sampling": {"context": {}, "tools": {}},
            "elicitation": {"form": {}, "url": {}},
            "extensions": {
                "io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]},
                "io.modelcontextprotocol/skills": {},
                "io.modelcontextprotocol/tasks": {},
            },
        });
        if self.era == Era::Handshake {
            all["roots"]["listChanged"] = true.into();
            let requests =
                json!({"sampling": {"createMessage": {}}, "elicitation": {"create": {}}});
            all["tasks"] = json!({"list": {}, "cancel": {}, "requests": requests});
        }
        all
    }

    /// Null for a request that is not JSON-RPC.
    pub(super) fn message(&self, request: &Request, state: &State) -> Value {
        let mut message = json!({"jsonrpc": "2.0"});
        let (method, mut params) = match &request.body {
            Payload::Call { method, params, id } => {
                message["id"] =
                    id.clone().unwrap_or_else(|| self.next_id.fetch_add(1, Relaxed).into());
                (method, params.clone())
            }
            Payload::Notification { method, params } => (method, params.clone()),
            Payload::Text(_) | Payload::Empty(_) => return Value::Null,
        };
        message["method"] = method.as_str().into();
        if self.era == Era::Stateless
            && message.get("id").is_some()
            && (params.is_object() || params.is_null())
        {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] =
                request.revision.as_deref().unwrap_or(&state.revision).into();
            meta["io.modelcontextprotocol/clientInfo"] = client_info();
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities();
        }
        if !params.is_null() {
            message["params"] = params;
        }
        message
    }

    /// `None` over stdio.
    pub(super) async fn http_request(
        &self,
        request: &Request,
        message: &Value,
        state: &State,
    ) -> Option<HttpRequest> {
        let url = match &state.transport {
            OpenTransport::Sse(_, transport) => &transport.endpoint,
            _ => self.connector.server.url()?,
        };
        let (method, body) = match &request.body {
            Payload::Empty(method) => (method.clone(), None),
            Payload::Text(text) => (Method::POST, Some(text.clone())),
            _ => (Method::POST, Some(message.to_string())),
        };
        let accepted = if method == Method::GET {
            "text/event-stream"
        } else {
            "application/json, text/event-stream"
        };
        let mut standard = vec![("accept".to_owned(), accepted.to_owned())];
        if body.is_some() {
            standard.push(("content-type".to_owned(), "application/json".to_owned()));
        }
        // Before `initialize` is answered no revision is agreed, so none is claimed.
        let agreed = (self.era == Era::Stateless || state.is_open).then_some(&state.revision);
        if let Some(revision) = request.revision.as_ref().or(agreed) {
            standard.push(("mcp-protocol-version".to_owned(), revision.clone()));
        }
        if self.era == Era::Stateless && !message.is_null() {
            standard.extend(routing::headers(message, request.input_schema.as_ref()));
        }
        let mut sent = HttpRequest { body, ..HttpRequest::new(method, url.clone()) };
        sent.headers
            .extend(state.id.clone().map(|id| (HeaderName::from_static("mcp-session-id"), id)));
        // A server chooses the names of mirrored headers, and one that is no header name is left out.
        sent.headers.extend(standard.iter().filter_map(|(name, value)| {
            Some((name.parse::<HeaderName>().ok()?, value.parse().ok()?))
        }));
        sent.headers.extend(self.connector.authorizer.headers().await);
        for (name, value) in &request.header_changes {
            let Ok(name) = name.parse::<HeaderName>() else { continue };
            match value.as_ref().and_then(|value| value.parse().ok()) {
                Some(value) => sent.headers.insert(name, value),
                None => sent.headers.remove(name),
            };
        }
        Some(sent)
    }
}
