//! The Streamable HTTP transport: one POST for each message, answered by JSON or an event stream.

use std::time::Duration;

use reqwest::{
    Method, Response,
    header::{ACCEPT, CONTENT_TYPE, HeaderValue},
};
use serde_json::Value;

use super::{
    http::{Events, Http, HttpRequest, excerpt, keep_body, read_body, within},
    message::{self, Kind},
};
use crate::{
    base::limits,
    model::exchange::{Exchange, Failure, FailureKind},
};

const EVENT_STREAM: &str = "text/event-stream";
/// How many of the messages before a response are kept, and how many server requests are answered.
const INTERIM_MESSAGES: usize = 32;
const RESUMPTIONS: usize = 100;
const SIDE_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// Sends one request and fills `exchange` with what comes back.
pub(super) async fn round_trip(
    http: &Http,
    mut request: HttpRequest,
    exchange: &mut Exchange,
) -> Result<(), Failure> {
    let response = http.start(request.clone(), exchange).await?;
    // The session begins with these headers, so a resumption or an answer already belongs to it.
    if exchange.method() == Some("initialize")
        && let Some(id) = response.headers().get("mcp-session-id")
    {
        request.headers.insert("mcp-session-id", id.clone());
    }
    let succeeded = response.status().is_success();
    if exchange.media_type().as_deref() == Some(EVENT_STREAM) {
        let expects_response = exchange.request.get("id").is_some() || exchange.request.is_string();
        return if expects_response {
            Stream::new(http, request).read(response, exchange).await
        } else {
            Ok(())
        };
    }
    let body = read_body(response, limits::MESSAGE_BYTES).await?;
    let claims_json = exchange.media_type().as_deref() == Some("application/json");
    match keep_body(&body, exchange) {
        // An error page is an answer. Only a success has to be what it claims.
        Err(failure) if succeeded && (claims_json || failure.kind == FailureKind::TooLarge) => {
            Err(failure)
        }
        _ => Ok(()),
    }
}

/// One response stream, across the connections that it is resumed on.
struct Stream<'h> {
    http: &'h Http,
    request: HttpRequest,
    last_event_id: Option<HeaderValue>,
    retry: Duration,
    answered: usize,
}

impl<'h> Stream<'h> {
    fn new(http: &'h Http, request: HttpRequest) -> Self {
        Self { http, request, last_event_id: None, retry: Duration::from_millis(250), answered: 0 }
    }

    async fn read(
        mut self,
        mut response: Response,
        exchange: &mut Exchange,
    ) -> Result<(), Failure> {
        let mut failure =
            Failure::new(FailureKind::Closed, "an event stream that ended with no response");
        for _ in 0..RESUMPTIONS {
            let mut events = Events::new(response);
            let outcome = self.read_connection(&mut events, exchange).await;
            exchange.bytes_received += events.bytes_read();
            match outcome {
                Ok(true) => {
                    // Reading to the end lets the pool use the connection again.
                    tokio::spawn(within(
                        Duration::from_millis(200),
                        async move { events.next().await },
                    ));
                    return Ok(());
                }
                Ok(false) => {}
                Err(broken) if broken.kind == FailureKind::Closed => failure = broken,
                Err(other) => return Err(other),
            }
            match self.resume().await {
                Some(resumed) => response = resumed,
                None => break,
            }
        }
        Err(failure)
    }

    /// Whether the response arrived before this connection ended.
    async fn read_connection(
        &mut self,
        events: &mut Events,
        exchange: &mut Exchange,
    ) -> Result<bool, Failure> {
        while let Some(event) = events.next().await? {
            if let Some(id) = &event.id {
                self.last_event_id = HeaderValue::from_str(id).ok().filter(|id| !id.is_empty());
            }
            self.retry = event.retry.map_or(self.retry, Duration::from_millis);
            let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
            let Some(data) = event.data.filter(|data| is_message && !data.trim().is_empty()) else {
                continue;
            };
            let parsed = message::parse(data.as_bytes())
                .inspect_err(|_| exchange.response_text = Some(excerpt(data.as_bytes(), 1024)))?;
            let messages = match parsed {
                Value::Array(batch) if self.may_batch() && message::is_batch(&batch) => batch,
                single => vec![single],
            };
            for message in messages {
                match Kind::of(&message) {
                    Kind::Response => {
                        exchange.response = message;
                        return Ok(true);
                    }
                    Kind::Request => self.answer(&message).await,
                    Kind::Notification | Kind::Other => {}
                }
                if exchange.interim.len() < INTERIM_MESSAGES
                    && data.len() <= limits::CAPTURED_BODY_BYTES
                {
                    exchange.interim.push(message);
                }
            }
        }
        Ok(false)
    }

    fn is_stateless(&self) -> bool {
        self.request.headers.contains_key("mcp-method")
    }

    fn may_batch(&self) -> bool {
        let revision = self.request.headers.get("mcp-protocol-version");
        revision.is_some_and(|revision| revision == message::BATCHING_REVISION)
    }

    async fn answer(&mut self, request: &Value) {
        // The stateless era has no server requests, and forbids a client to send responses.
        if self.is_stateless() || self.answered == INTERIM_MESSAGES {
            return;
        }
        self.answered += 1;
        let body = Some(message::answer(request).to_string());
        self.http
            .send(
                "client.answer",
                HttpRequest { body, ..self.request.clone() },
                SIDE_REQUEST_TIMEOUT,
            )
            .await;
    }

    /// From 2025-11-25 a server may hang up, and finish its answer on a GET with `Last-Event-ID`.
    async fn resume(&mut self) -> Option<Response> {
        let last_event_id = self.last_event_id.clone().filter(|_| !self.is_stateless())?;
        tokio::time::sleep(self.retry).await;
        let mut request = HttpRequest { method: Method::GET, body: None, ..self.request.clone() };
        request.headers.remove(CONTENT_TYPE);
        request.headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        request.headers.insert("last-event-id", last_event_id);
        open_stream(self.http, "client.resume", request, SIDE_REQUEST_TIMEOUT).await.1
    }
}

/// Sends and records a GET, and returns its response if that is an event stream.
pub(super) async fn open_stream(
    http: &Http,
    label: &str,
    request: HttpRequest,
    timeout: Duration,
) -> (std::sync::Arc<Exchange>, Option<Response>) {
    let mut exchange = http.recorder.begin(label);
    let started = within(timeout, http.start(request, &mut exchange)).await;
    exchange.timing.total_ms = http.recorder.since(&exchange);
    let response = started.map_err(|failure| exchange.failure = Some(failure)).ok();
    let is_stream =
        exchange.status() == Some(200) && exchange.media_type().as_deref() == Some(EVENT_STREAM);
    (http.recorder.record(exchange), response.filter(|_| is_stream))
}
