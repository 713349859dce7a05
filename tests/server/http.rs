//! The scripted server over Streamable HTTP, and over the older HTTP+SSE transport.

use std::{
    collections::HashMap,
    convert::Infallible,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::Body,
    extract::{ConnectInfo, State},
    http::{Method, StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;

use crate::{
    listen,
    methods::{self, HANDSHAKE_REVISIONS, Reply, Server, error, is_request, response},
    script::{Era, Fault, Route, Script, Wire},
    wire,
};

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

struct Site {
    server: Arc<Server>,
    endpoint: &'static str,
    /// Whether each session that was issued is still open.
    sessions: Mutex<HashMap<String, bool>>,
    /// The request whose answer was taken away, until another kind follows it.
    spoiled: Mutex<Option<String>>,
    /// The event streams of the HTTP+SSE transport.
    streams: Mutex<Vec<mpsc::UnboundedSender<String>>>,
}

struct Call {
    script: Script,
    head: Parts,
    /// Null when the body is not JSON.
    message: Value,
    connection: u16,
}

pub(crate) async fn serve(server: Arc<Server>, endpoint: &'static str) {
    let tls = server.script().tls;
    let (sessions, spoiled, streams) = Default::default();
    let site = Site { server, endpoint, sessions, spoiled, streams };
    listen::serve(Router::new().fallback(handle).with_state(Arc::new(site)), endpoint, tls).await;
}

async fn handle(
    State(site): State<Arc<Site>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    head: Parts,
    body: Bytes,
) -> Response {
    let message = serde_json::from_slice(&body).unwrap_or_default();
    let call = Call { script: site.server.script(), head, message, connection: peer.port() };
    call.log(&body);
    if let Some(spoil) = call.script.spoil.filter(|spoil| site.spoils(&call, spoil.at)) {
        // Unwinding ends this connection's task, and prints nothing.
        let Some(status) = spoil.status else { std::panic::resume_unwind(Box::new(())) };
        return (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")]).into_response();
    }
    let path = call.head.uri.path();
    if let Some(route) = call.script.routes.get(path) {
        return call.fixed(route);
    }
    let is_old_transport = site.endpoint == "/sse";
    if path.trim_end_matches('/') != site.endpoint && !(is_old_transport && path == "/messages") {
        return StatusCode::NOT_FOUND.into_response();
    }
    if path == "/mcp" && call.script.has(Fault::Redirects) {
        return (StatusCode::TEMPORARY_REDIRECT, [("location", "/mcp/")]).into_response();
    }
    match call.turned_away() {
        Some(refusal) => refusal,
        None if is_old_transport => site.over_http_sse(call),
        None => site.over_streamable_http(&call).await,
    }
}

impl Site {
    fn spoils(&self, call: &Call, at: usize) -> bool {
        let headers = ["origin", "accept", "authorization", "mcp-method", "mcp-session-id"]
            .map(|name| call.header(name));
        let Parts { method, uri, .. } = &call.head;
        let [asked, params] = ["method", "params"].map(|member| &call.message[member]);
        let request = format!("{method} {uri} {headers:?} {asked} {params}");
        let mut spoiled = self.spoiled.lock().unwrap();
        let is_spoiled =
            self.server.count("request") + 1 == at || spoiled.as_ref() == Some(&request);
        *spoiled = is_spoiled.then_some(request);
        is_spoiled
    }

    async fn over_streamable_http(&self, call: &Call) -> Response {
        let Call { script, message, .. } = call;
        let has_sessions = script.sessions && script.speaks(Era::Handshake);
        match call.head.method {
            Method::POST => {}
            Method::GET if script.has(Fault::HasNoGetRoute) => {
                return StatusCode::NOT_FOUND.into_response();
            }
            Method::DELETE if has_sessions && !script.has(Fault::RefusesDelete) => {
                return self.session_refusal(call).unwrap_or_else(|| {
                    let id = call.header("mcp-session-id").unwrap_or_default();
                    self.sessions.lock().unwrap().insert(id.to_owned(), false);
                    StatusCode::OK.into_response()
                });
            }
            _ => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
        }
        if !message.is_object() {
            return match (
                script.has(Fault::AcceptsMalformedJson),
                script.has(Fault::CrashesOnMalformedJson),
            ) {
                (true, _) => StatusCode::ACCEPTED.into_response(),
                (_, true) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
                _ => call.refuse(400, -32700, "Parse error"),
            };
        }
        let era = methods::era_of(script, message);
        let opens = era == Era::Handshake && methods::method(message) == "initialize";
        let refusal = match era {
            Era::Stateless => call.header_mismatch(),
            Era::Handshake if opens => {
                let is_busy = self.sessions.lock().unwrap().values().any(|is_open| *is_open);
                (is_busy && script.has(Fault::OneSessionAtATime))
                    .then(|| call.refuse(400, -32600, "Already initialized"))
            }
            Era::Handshake => call
                .unknown_version()
                .or_else(|| self.session_refusal(call).filter(|_| has_sessions)),
        };
        if let Some(refusal) = refusal {
            return refusal;
        }
        if !is_request(message) {
            return match script.has(Fault::AnswersNotifications) {
                true => ([("content-type", JSON)], "null").into_response(),
                false => StatusCode::ACCEPTED.into_response(),
            };
        }
        let mut response =
            call.deliver(era, self.server.reply(script, message, call.connection).await);
        if opens && has_sessions {
            let id = format!("session-{:032x}", fastrand::u128(..));
            response.headers_mut().insert("mcp-session-id", id.parse().unwrap());
            self.sessions.lock().unwrap().insert(id, true);
        }
        response
    }

    fn session_refusal(&self, call: &Call) -> Option<Response> {
        let Some(id) = call.header("mcp-session-id") else {
            return (!call.script.has(Fault::SessionOptional))
                .then(|| call.refuse(400, -32000, "No session id"));
        };
        if call.script.forgets_sessions_at == Some(self.server.count("in a session")) {
            self.sessions.lock().unwrap().clear();
        }
        match self.sessions.lock().unwrap().get(id) {
            Some(true) => None,
            None if call.script.has(Fault::AcceptsBogusSession) => None,
            Some(false) if call.script.has(Fault::EndedSessionIsBadRequest) => {
                Some(call.refuse(400, -32000, "Bad session"))
            }
            _ => Some(call.refuse(404, -32001, "Session not found")),
        }
    }

    fn over_http_sse(self: Arc<Self>, mut call: Call) -> Response {
        call.script.eras = vec![Era::Handshake];
        match (&call.head.method, call.head.uri.path()) {
            (&Method::GET, "/sse") => {
                let (sender, mut receiver) = mpsc::unbounded_channel();
                let mut streams = self.streams.lock().unwrap();
                sender
                    .send(format!("event: endpoint\ndata: /messages?stream={}\n\n", streams.len()))
                    .unwrap();
                streams.push(sender);
                streamed(
                    EVENTS,
                    stream::poll_fn(move |context| receiver.poll_recv(context)).map(Bytes::from),
                )
            }
            (&Method::POST, "/messages") if call.message.is_object() => {
                let number = call
                    .head
                    .uri
                    .query()
                    .and_then(|query| query.strip_prefix("stream=")?.parse().ok());
                let sender = number
                    .and_then(|number: usize| self.streams.lock().unwrap().get(number).cloned());
                let Some(sender) = sender else { return StatusCode::NOT_FOUND.into_response() };
                tokio::spawn(async move {
                    if is_request(&call.message)
                        && let Reply::Messages(messages) =
                            self.server.reply(&call.script, &call.message, 0).await
                    {
                        _ = sender.send(messages.iter().map(event).collect());
                    }
                });
                StatusCode::ACCEPTED.into_response()
            }
            (&Method::POST, "/messages") => StatusCode::BAD_REQUEST.into_response(),
            _ => StatusCode::METHOD_NOT_ALLOWED.into_response(),
        }
    }
}

impl Call {
    fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    fn origin(&self) -> String {
        let scheme = if self.script.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}", self.header("host").unwrap_or_default())
    }

    fn log(&self, body: &[u8]) {
        let text = |bytes: &[u8]| Value::from(String::from_utf8_lossy(bytes));
        let headers: Map<String, Value> = self
            .head
            .headers
            .iter()
            .map(|(name, value)| (name.to_string(), text(value.as_bytes())))
            .collect();
        self.script.log(&json!({
            "verb": self.head.method.as_str(), "path": self.head.uri.to_string(), "headers": headers,
            "body": if self.message.is_null() { text(body) } else { self.message.clone() },
        }));
    }

    fn fixed(&self, route: &Route) -> Response {
        let fill = |text: &str| text.replace("{origin}", &self.origin());
        let mut response = Response::builder().status(route.status.unwrap_or(200));
        for (name, value) in &route.headers {
            response = response.header(name, fill(value));
        }
        let body = match &route.body {
            Value::Null => String::new(),
            Value::String(text) => fill(text),
            json => {
                response = response.header("content-type", JSON);
                fill(&json.to_string())
            }
        };
        response.body(body.into()).unwrap()
    }

    fn refuse(&self, status: u16, code: i64, message: &str) -> Response {
        let body = response(&self.message["id"], Err(error(code, message)));
        (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response()
    }

    /// Refuses a foreign origin, or a caller without the credentials.
    fn turned_away(&self) -> Option<Response> {
        let script = &self.script;
        if self.header("origin").is_some_and(|origin| origin != self.origin())
            && !script.has(Fault::AcceptsAnyOrigin)
        {
            return Some(self.refuse(403, -32000, "Forbidden origin"));
        }
        let given = self.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        let takes_any = script.has(Fault::AcceptsAnyToken)
            || (script.has(Fault::AcceptsAnyTokenInHandshake)
                && self.header("mcp-method").is_none());
        let has_token = script
            .bearer
            .as_deref()
            .is_none_or(|token| given.is_some_and(|given| given == token || takes_any));
        if has_token
            && script.require_headers.iter().all(|(name, value)| self.header(name) == Some(value))
        {
            return None;
        }
        let challenge =
            script.challenge.iter().map(|text| ("www-authenticate".to_owned(), text.clone()));
        Some(self.fixed(&Route {
            status: Some(401),
            headers: challenge.collect(),
            body: Value::Null,
        }))
    }

    fn unknown_version(&self) -> Option<Response> {
        let version = self.header("mcp-protocol-version")?;
        let is_known = HANDSHAKE_REVISIONS.contains(&version)
            || self.script.revision.as_deref() == Some(version);
        (!is_known && !self.script.has(Fault::AcceptsAnyVersion))
            .then(|| self.refuse(400, -32000, "Unsupported protocol version"))
    }

    fn header_mismatch(&self) -> Option<Response> {
        let name = self.header("mcp-name").map(|name| {
            match name.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
                Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap_or_default(),
                None => name.into(),
            }
        });
        let matches = self.header("mcp-protocol-version") == methods::stated_version(&self.message)
            && self.header("mcp-method") == Some(methods::method(&self.message))
            && name.as_deref() == methods::subject(&self.message).map(str::as_bytes);
        (!matches && is_request(&self.message) && !self.script.has(Fault::IgnoresRoutingHeaders))
            .then(|| self.refuse(400, -32020, "Header mismatch"))
    }

    fn deliver(&self, era: Era, reply: Reply) -> Response {
        let messages = match reply {
            Reply::Messages(messages) => messages,
            Reply::Status { status, retry_after } => {
                let headers = retry_after.map(|seconds| [("retry-after", seconds.to_string())]);
                return (StatusCode::from_u16(status).unwrap(), headers, ()).into_response();
            }
            Reply::Hostile(wire) => {
                let media_type = if matches!(wire, Wire::EndlessStream | Wire::BrokenStream) {
                    EVENTS
                } else {
                    JSON
                };
                let encoding =
                    (wire == Wire::CompressedBomb).then_some([("content-encoding", "gzip")]);
                return (
                    encoding,
                    streamed(media_type, wire::chunks(wire, &self.message["id"], event)),
                )
                    .into_response();
            }
        };
        let last = messages.last().unwrap();
        let status = match (era, last["error"]["code"].as_i64()) {
            (Era::Stateless, Some(-32601)) => StatusCode::NOT_FOUND,
            (_, Some(-32022..=-32020)) => StatusCode::BAD_REQUEST,
            _ => StatusCode::OK,
        };
        if status == StatusCode::OK && (self.script.event_stream || messages.len() > 1) {
            let events: String = messages.iter().map(event).collect();
            return ([("content-type", EVENTS)], format!(": open\r\n\r\n{events}")).into_response();
        }
        let media_type = if self.script.has(Fault::WrongContentType) { "text/plain" } else { JSON };
        (status, [("content-type", media_type)], last.to_string()).into_response()
    }
}

fn event(message: &Value) -> String {
    format!("event: message\ndata: {message}\n\n")
}

fn streamed(
    media_type: &'static str,
    chunks: impl Stream<Item = Bytes> + Send + 'static,
) -> Response {
    ([("content-type", media_type)], Body::from_stream(chunks.map(Ok::<_, Infallible>)))
        .into_response()
}
