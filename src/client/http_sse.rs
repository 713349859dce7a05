//! The deprecated HTTP+SSE transport of 2024-11-05: answers arrive on one long GET.

use std::{sync::Arc, time::Duration};

use reqwest::{
    Method,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap},
};
use serde_json::Value;
use tokio::task::AbortHandle;
use url::Url;

use super::{
    http::{Events, Http, HttpRequest, keep_body, read_body, within},
    inbox::Inbox,
    message::{self, MessageKind},
    streamable::{answer_server, open_stream},
};
use crate::{
    base::limits,
    model::{Exchange, FailureKind, Label, exchange::Failure},
};

/// A server on this transport names its endpoint at once. A stream that does not is something else.
const ENDPOINT_WAIT: Duration = Duration::from_secs(5);
const MAX_ANSWERS: usize = 1_000;

pub(super) struct SseConnection {
    /// Where messages are posted.
    pub(super) endpoint: Url,
    inbox: Arc<Inbox>,
    reader: AbortHandle,
}

impl SseConnection {
    /// `None` when the URL does not speak this transport.
    pub(super) async fn open(
        http: &Http,
        url: &Url,
        credentials: HeaderMap,
        timeout: Duration,
    ) -> Option<Self> {
        let (events, endpoint) = open_endpoint(http, url, credentials.clone(), timeout).await?;
        let post = HttpRequest {
            headers: credentials,
            ..HttpRequest::new(Method::POST, endpoint.clone())
        }
        .with_header(CONTENT_TYPE, "application/json");
        let inbox = Arc::new(Inbox::default());
        let reader = tokio::spawn(read(events, Arc::clone(&inbox), http.clone(), post, timeout))
            .abort_handle();
        Some(Self { endpoint, inbox, reader })
    }

    pub(super) fn close(&self) {
        self.reader.abort();
        self.inbox.close(Failure::new(FailureKind::Closed, "the end of the session"));
    }

    pub(super) fn is_closed(&self) -> bool {
        self.inbox.is_closed()
    }

    pub(super) async fn round_trip(
        &self,
        http: &Http,
        request: HttpRequest,
        id: Option<&Value>,
        exchange: &mut Exchange,
    ) -> Result<(), Failure> {
        let ticket = self.inbox.sending(id)?;
        let response = http.start(request, exchange).await?;
        let accepted = response.status().is_success();
        let body = read_body(response, limits::MESSAGE_BYTES).await?;
        match ticket.filter(|_| accepted) {
            Some(ticket) => (exchange.response, exchange.bytes_received) = ticket.answer().await?,
            None => _ = keep_body(&body, exchange),
        }
        Ok(())
    }
}

impl Drop for SseConnection {
    fn drop(&mut self) {
        self.reader.abort();
    }
}

/// The stream of answers, and where messages are posted. `Http` refuses an endpoint on another origin.
pub(super) async fn open_endpoint(
    http: &Http,
    url: &Url,
    credentials: HeaderMap,
    timeout: Duration,
) -> Option<(Events, Url)> {
    let get = HttpRequest { headers: credentials, ..HttpRequest::new(Method::GET, url.clone()) }
        .with_header(ACCEPT, "text/event-stream");
    let mut events = Events::new(open_stream(http, Label::HttpSse, get, timeout).await.ok()?);
    let named = within(timeout.min(ENDPOINT_WAIT), async {
        while let Some(event) = events.next().await? {
            if event.event.as_deref() == Some("endpoint") {
                return Ok(event.data);
            }
        }
        Ok(None)
    });
    let endpoint = url.join(named.await.ok()??.trim()).ok()?;
    Some((events, endpoint))
}

async fn read(
    mut events: Events,
    inbox: Arc<Inbox>,
    http: Http,
    post: HttpRequest,
    timeout: Duration,
) {
    let mut answers = 0;
    let failure = loop {
        let data = match events.next().await {
            Ok(Some(event)) if matches!(event.event.as_deref(), None | Some("message")) => {
                event.data.unwrap_or_default()
            }
            Ok(Some(_)) => continue,
            Ok(None) => break Failure::new(FailureKind::Closed, "the end of the event stream"),
            Err(failure) => break failure,
        };
        events.reset();
        match message::parse(data.as_bytes()) {
            Ok(message) => match MessageKind::new(&message) {
                MessageKind::Response => inbox.deliver(message, data.len()),
                MessageKind::Request if answers < MAX_ANSWERS => {
                    answers += 1;
                    answer_server(&http, &post, &message, timeout).await;
                }
                _ => {}
            },
            Err(failure) if !data.trim().is_empty() => inbox.fail_waiting(&failure),
            _ => {}
        }
    };
    inbox.close(failure);
}
