//! Reading what a remote server sends: one body, or events across the connections that carry them.

use std::time::Duration;

use reqwest::{
    Response,
    header::{CONTENT_TYPE, HeaderValue},
};
use tokio::time::{sleep, timeout};

use super::remote::Remote;
use crate::{
    base::limits,
    client::http::{Events, read_body},
};

const SHORTEST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const NO_ANSWER: &str = "the server's reply ended with no answer to the request";

/// Where to take up a stream that has ended.
#[derive(Default)]
struct Resumption {
    last_event_id: Option<HeaderValue>,
    retry: Duration,
}

fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
    response.status().is_success()
        && kind.is_some_and(|it| it.trim().to_ascii_lowercase().starts_with("text/event-stream"))
}

impl Resumption {
    /// Gives `take` each message, and returns whether it had enough before the stream ended.
    async fn read(&mut self, events: &mut Events, take: &impl Fn(&[u8]) -> bool) -> bool {
        while let Ok(Some(event)) = events.next().await {
            events.reset();
            if let Some(id) = &event.id {
                self.last_event_id = HeaderValue::from_str(id).ok().filter(|id| !id.is_empty());
            }
            self.retry = event.retry.map_or(self.retry, Duration::from_millis);
            let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
            if event.data.is_some_and(|data| is_message && take(data.as_bytes())) {
                return true;
            }
        }
        false
    }
}

impl Remote {
    /// Gives `take` each message of a reply, until it says that the answer has come.
    pub(super) async fn read_answer(
        &self,
        mut response: Response,
        may_resume: bool,
        take: impl Fn(&[u8]) -> bool,
    ) -> Result<(), String> {
        if !is_stream(&response) {
            let body = read_body(response, limits::MESSAGE_BYTES).await;
            let body = body.map_err(|failure| format!("the request got {}", failure.message))?;
            return if take(&body) { Ok(()) } else { Err(NO_ANSWER.to_owned()) };
        }
        let mut resumption = Resumption::default();
        while is_stream(&response) {
            let mut events = Events::new(response);
            if resumption.read(&mut events, &take).await {
                // Reading to the end lets the pool use the connection again.
                tokio::spawn(timeout(SHORTEST_WAIT, async move { events.next().await.is_ok() }));
                return Ok(());
            }
            if !may_resume || resumption.last_event_id.is_none() {
                break;
            }
            sleep(resumption.retry.clamp(SHORTEST_WAIT, LONGEST_WAIT)).await;
            response = self.resume(&resumption).await?;
        }
        Err(NO_ANSWER.to_owned())
    }

    /// Keeps the server's own stream open, for as long as it offers one.
    pub(super) async fn read_own_stream(&self) {
        let (mut resumption, mut wait) = (Resumption::default(), SHORTEST_WAIT);
        loop {
            match self.resume(&resumption).await {
                Ok(response) if is_stream(&response) => {
                    let opened = std::time::Instant::now();
                    resumption
                        .read(&mut Events::new(response), &|bytes| self.deliver_all(bytes))
                        .await;
                    if opened.elapsed() > LONGEST_WAIT {
                        wait = SHORTEST_WAIT;
                    }
                }
                Ok(refused) if !matches!(refused.status().as_u16(), 409 | 429 | 500..) => return,
                _ => {}
            }
            sleep(wait.max(resumption.retry).min(LONGEST_WAIT)).await;
            wait = (wait * 2).min(LONGEST_WAIT);
        }
    }

    pub(super) async fn read_to_end(&self, events: &mut Events) {
        Resumption::default().read(events, &|bytes| self.deliver_all(bytes)).await;
    }

    fn deliver_all(&self, bytes: &[u8]) -> bool {
        self.deliver(bytes);
        false
    }

    async fn resume(&self, resumption: &Resumption) -> Result<Response, String> {
        let mut request = self.get_in_session();
        if let Some(id) = &resumption.last_event_id {
            request.headers.insert("last-event-id", id.clone());
        }
        self.send(request).await
    }
}
