//! The Streamable HTTP transport: one POST for each message, answered by JSON or an event stream.

use std::{sync::Arc, time::Duration};

use reqwest::{
    Method, Response,
    header::{ACCEPT, CONTENT_TYPE, HeaderValue},
};
use serde_json::Value;

use super::{
    http::{Events, Http, HttpRequest, excerpt, keep_body, read_body, within},
    message::{self, MessageKind},
    throttle,
};
use crate::{
    base::limits,
    model::{Exchange, FailureKind, Label, exchange::Failure},
};

const EVENT_STREAM: &str = "text/event-stream";
/// How many of the messages before a response are kept, and how many server requests are answered.
const INTERIM_MESSAGES: usize = 32;
/// Each resumption waits this much longer, up to the longest, whatever `retry` says.
const POLL_STEP: Duration = Duration::from_millis(10);
const LONGEST_POLL: Duration = Duration::from_secs(1);
/// After this many 429s or 503s in a row, the stream is taken for lost.
const REFUSED_POLLS: usize = 5;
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
    least_wait: Duration,
    answered: usize,
}

impl<'h> Stream<'h> {
    fn new(http: &'h Http, request: HttpRequest) -> Self {
        let (retry, least_wait) = (Duration::from_millis(250), Duration::ZERO);
        Self { http, request, last_event_id: None, retry, least_wait, answered: 0 }
    }

    async fn read(
        mut self,
        mut response: Response,
        exchange: &mut Exchange,
    ) -> Result<(), Failure> {
        let mut failure =
            Failure::new(FailureKind::Closed, "an event stream that ended with no response");
        // A server may have us poll for as long as it works. The request's time-out ends that.
        loop {
            let mut events = Events::new(response);
            let outcome = self.read_connection(&mut events, exchange).await;
            exchange.bytes_received += events.bytes_read();
            match outcome {
                Ok(true) => {
                    // Reading to the end lets the pool use the connection again.
                    let rest = async move { events.next().await };
                    tokio::spawn(within(Duration::from_millis(200), rest));
                    return Ok(());
                }
                Ok(false) => {}
                Err(broken) if broken.kind == FailureKind::Closed => failure = broken,
                Err(other) => return Err(other),
            }
            response = self.resume().await.ok_or_else(|| failure.clone())?;
        }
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
                Value::Array(batch) if self.may_batch(&batch) && message::is_batch(&batch) => batch,
                single => vec![single],
            };
            for message in messages {
                match MessageKind::new(&message) {
                    MessageKind::Response => {
                        exchange.response = message;
                        return Ok(true);
                    }
                    MessageKind::Request => self.answer(&message).await,
                    MessageKind::Notification | MessageKind::Other => {}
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

    fn may_batch(&self, batch: &[Value]) -> bool {
        let revision = self.request.headers.get("mcp-protocol-version");
        revision.is_some_and(|revision| revision == message::BATCHING_REVISION)
            || batch.iter().any(message::agrees_to_batches)
    }

    async fn answer(&mut self, request: &Value) {
        // The stateless era has no server requests, and forbids a client to send responses.
        if self.is_stateless() || self.answered == INTERIM_MESSAGES {
            return;
        }
        self.answered += 1;
        answer_server(self.http, &self.request, request, SIDE_REQUEST_TIMEOUT).await;
    }

    /// From 2025-11-25 a server may hang up, and finish its answer on a GET with `Last-Event-ID`.
    async fn resume(&mut self) -> Option<Response> {
        let last_event_id = self.last_event_id.clone().filter(|_| !self.is_stateless())?;
        let mut request = HttpRequest { method: Method::GET, body: None, ..self.request.clone() };
        request.headers.remove(CONTENT_TYPE);
        request.headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        request.headers.insert("last-event-id", last_event_id);
        let mut wait = self.retry;
        for _ in 0..REFUSED_POLLS {
            self.least_wait = (self.least_wait + POLL_STEP).min(LONGEST_POLL);
            tokio::time::sleep(wait.max(self.least_wait)).await;
            // A server may hold back the headers until it has the response.
            match open_stream(self.http, Label::Resume, request.clone(), Duration::MAX).await {
                Ok(resumed) => return Some(resumed),
                Err(refused) if matches!(refused.status(), Some(429 | 503)) => {
                    wait = throttle::asked_wait(&refused);
                }
                Err(_) => break,
            }
        }
        None
    }
}

/// Posts our answer to a server's own request, as `post` would be sent.
pub(super) async fn answer_server(http: &Http, post: &HttpRequest, asked: &Value, limit: Duration) {
    let body = Some(message::answer(asked).to_string());
    http.send(Label::AnswerToServer, HttpRequest { body, ..post.clone() }, limit).await;
}

/// Sends and records a GET. Its response must be an event stream.
pub(super) async fn open_stream(
    http: &Http,
    label: Label,
    request: HttpRequest,
    timeout: Duration,
) -> Result<Response, Arc<Exchange>> {
    let mut exchange = http.recorder.begin(label);
    let started = within(timeout, http.start(request, &mut exchange)).await;
    exchange.timing.total_ms = http.recorder.since(exchange.timing.started_ms);
    let response = started.map_err(|failure| exchange.failure = Some(failure)).ok();
    let recorded = http.recorder.record(exchange);
    response.filter(|_| recorded.opened_a_stream()).ok_or(recorded)
}

/// Reads these chunks as the event stream of a stateless request, which sends nothing more.
#[cfg(any(fuzzing, all(test, feature = "cli")))]
pub(crate) async fn replay(http: &Http, chunks: Vec<Vec<u8>>) -> Result<Value, Failure> {
    let chunks = futures_util::stream::iter(chunks.into_iter().map(Ok::<_, std::io::Error>));
    let response = axum::http::Response::new(reqwest::Body::wrap_stream(chunks));
    let mut request = HttpRequest::new(Method::POST, "http://mcp.example".parse().expect("a URL"));
    request.headers.insert("mcp-method", HeaderValue::from_static("ping"));
    let mut exchange = http.recorder.begin(Label::Ping);
    Stream::new(http, request).read(response.into(), &mut exchange).await?;
    Ok(exchange.response)
}
