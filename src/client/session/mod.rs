//! A conversation with a server in one era, over any transport.

mod framing;
mod lifecycle;
mod recovery;

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, AtomicUsize},
};

use reqwest::header::HeaderValue;
use serde_json::{Value, json};

pub(crate) use self::framing::Capabilities;
use super::{
    connector::Connector,
    http::{Http, within},
    http_sse::SseConnection,
    recorder::millis,
    request::{Payload, Reply, Request},
    stdio::Process,
    streamable,
};
use crate::{
    base::sync::lock,
    model::{
        Era, Exchange, FailureKind, Label, ListKind,
        exchange::Failure,
        listing::{List, Pager},
    },
};

pub(crate) struct Session {
    pub(crate) connector: Arc<Connector>,
    pub(crate) era: Era,
    state: Mutex<State>,
    next_id: AtomicU64,
    /// Held while the session is opened again. It counts how often that happened.
    reopenings: tokio::sync::Mutex<usize>,
    silences_in_a_row: AtomicUsize,
    declared: Mutex<Capabilities>,
}

#[derive(Clone)]
struct State {
    transport: OpenTransport,
    /// The revision that was agreed, or until then the one to offer.
    revision: String,
    is_open: bool,
    id: Option<HeaderValue>,
}

#[derive(Clone)]
enum OpenTransport {
    Streamable(Http),
    Sse(Http, Arc<SseConnection>),
    Stdio(Arc<Process>),
}

impl Session {
    pub(crate) fn revision(&self) -> String {
        lock(&self.state).revision.clone()
    }

    /// Whether the server issued an `Mcp-Session-Id`.
    pub(crate) fn has_id(&self) -> bool {
        lock(&self.state).id.is_some()
    }

    pub(crate) fn is_streamable_http(&self) -> bool {
        matches!(lock(&self.state).transport, OpenTransport::Streamable(_))
    }

    pub(crate) fn is_http_sse(&self) -> bool {
        matches!(lock(&self.state).transport, OpenTransport::Sse(..))
    }

    /// Gives what a child prints on stderr from now on, redacted. Over HTTP that is nothing.
    pub(crate) fn watch_stderr(&self) -> impl FnOnce() -> String {
        let watch = match &lock(&self.state).transport {
            OpenTransport::Stdio(process) => Some(process.watch_stderr()),
            _ => None,
        };
        || self.connector.recorder.redactor.text(&watch.map_or_else(String::new, |read| read()))
    }

    /// Follows a list's pages to its end, or to the limits. The entries are as they came.
    pub(crate) async fn list(&self, kind: ListKind, label: Label) -> (List, Arc<Exchange>) {
        let (mut pager, mut params) = (Pager::new(kind), Value::Null);
        loop {
            let reply = self.send(Request::new(label.clone(), kind.method(), params)).await;
            if !pager.add(reply.exchange.number, reply.unredacted.get("result")) {
                return (pager.list, reply.exchange);
            }
            params = json!({"cursor": reply.unredacted["result"]["nextCursor"]});
        }
    }

    /// One try, not yet recorded.
    async fn attempt(&self, request: &Request) -> Exchange {
        let connector = &self.connector;
        let rps = if request.keeps_pace { connector.plan.pacing.rps } else { 0.0 };
        let queued = connector.throttle.turn(rps).await;
        let state = lock(&self.state).clone();
        let message = self.message(request, &state);
        let over_http = self.http_request(request, &message, &state).await;
        let mut exchange = connector.recorder.begin(request.label.clone());
        (exchange.era, exchange.subject) = (Some(self.era), request.subject.clone());
        exchange.timing.queued_ms = millis(queued);
        let round_trip = async {
            match (&state.transport, over_http) {
                (OpenTransport::Streamable(http), Some(sent)) => {
                    streamable::round_trip(http, sent, &mut exchange).await
                }
                (OpenTransport::Sse(http, transport), Some(sent)) => {
                    transport.round_trip(http, sent, message.get("id"), &mut exchange).await
                }
                (OpenTransport::Stdio(process), _)
                    if !matches!(request.body, Payload::Text(_) | Payload::Empty(_)) =>
                {
                    process.round_trip(message, &mut exchange).await
                }
                _ => Err(Failure::new(FailureKind::NotSent, "nothing: the request needs HTTP")),
            }
        };
        exchange.failure =
            within(request.timeout.unwrap_or(connector.timeout()), round_trip).await.err();
        exchange.timing.total_ms = connector.recorder.since(exchange.timing.started_ms);
        exchange
    }

    /// Leaves in the evidence that a request was due and could not be made.
    pub(crate) fn record_not_sent(&self, label: Label, subject: Option<&str>, why: &str) {
        let subject = subject.map(str::to_owned);
        let failure = Some(Failure::new(FailureKind::NotSent, why));
        self.record(Exchange {
            era: Some(self.era),
            subject,
            failure,
            ..self.connector.recorder.begin(label)
        });
    }

    fn record(&self, exchange: Exchange) -> Reply {
        if exchange.method() == Some("initialize") && exchange.result().is_some() {
            let mut state = lock(&self.state);
            if !state.is_open {
                state.id =
                    exchange.response_header("mcp-session-id").and_then(|id| id.parse().ok());
            }
        }
        let unredacted = exchange.response.clone();
        Reply { unredacted, exchange: self.connector.recorder.record(exchange) }
    }
}
