//! Sending, and going on after a 429, a stale token, an expired session or a dead process.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::json;

use super::{Link, Session, State};
use crate::{
    base::words,
    client::{
        recorder::lock,
        request::{Reply, Request},
        throttle::retry_after,
    },
    model::{
        Blocked, Layer,
        exchange::{Exchange, FailureKind, code},
        phase::Era,
    },
};

/// The label of an attempt that was sent again, so that a check sees only the one that counts.
const SUPERSEDED_LABEL: &str = "client.retried";
const MAX_RETRIES: usize = 3;
const MAX_REOPENINGS: usize = 10;
/// A server that leaves this many simple requests unanswered in a row has stopped answering.
const MAX_SILENCES: usize = 4;
const UNSTATED_RETRY_WAIT: Duration = Duration::from_secs(1);

impl Session {
    /// Sends and records a request. A server that has died is started again first.
    pub(crate) async fn send(&self, request: Request) -> Reply {
        if self.is_open() {
            self.reopen_if(|state| state.link.is_closed()).await;
        }
        let reply = self.deliver(&request).await;
        self.watch_for_silence(&reply.exchange);
        if reply.exchange.failure_kind() == Some(FailureKind::Timeout) {
            self.cancel(&reply.exchange).await;
        }
        reply
    }

    /// Boxed, because opening a session again sends requests of its own.
    pub(super) fn deliver<'s>(&'s self, request: &'s Request) -> BoxFuture<'s, Reply> {
        Box::pin(async move {
            let mut retries = 0;
            loop {
                let mut exchange = self.attempt(request).await;
                let may_retry = request.may_repeat && retries < MAX_RETRIES;
                if !self.recover(request, &exchange, may_retry).await {
                    return self.record(exchange);
                }
                exchange.label = SUPERSEDED_LABEL.to_owned();
                self.record(exchange);
                retries += 1;
            }
        })
    }

    /// Removes the cause of a refusal where it can, and returns whether to send the request again.
    async fn recover(&self, request: &Request, exchange: &Exchange, may_retry: bool) -> bool {
        match exchange.status() {
            Some(429) => self.back_off(exchange) && may_retry,
            Some(401 | 403) if may_retry && request.is_ordinary() => {
                self.connector.authorizer.recover(exchange).await
            }
            // A 404 that carries an error for this very request is about the request, not the session.
            Some(404)
                if may_retry
                    && request.is_ordinary()
                    && exchange.response["id"] != exchange.request["id"] =>
            {
                let Some(used) = exchange.request_header("mcp-session-id") else { return false };
                self.reopen_if(|state| state.id.as_ref().is_some_and(|id| id == used)).await
            }
            _ => may_retry && request.is_ordinary() && self.adopt_supported_revision(exchange),
        }
    }

    /// A server that refuses the revision of a `server/discover` names those that it takes.
    fn adopt_supported_revision(&self, refused: &Exchange) -> bool {
        let is_about_revision = refused.method() == Some("server/discover")
            && refused.error_code() == Some(code::UNSUPPORTED_VERSION);
        let supported =
            refused.response["error"]["data"]["supported"].as_array().filter(|_| is_about_revision);
        let pinned = self.connector.plan.protocol_version.as_deref();
        let ours =
            self.era.revisions().iter().filter(|ours| pinned.is_none_or(|pinned| pinned == **ours));
        let shared = ours
            .filter(|ours| {
                supported.is_some_and(|theirs| theirs.iter().any(|theirs| theirs == *ours))
            })
            .max();
        shared.inspect(|revision| lock(&self.state).revision = (**revision).to_owned()).is_some()
    }

    /// Makes the whole run wait. Returns false when the wait would outlast it.
    fn back_off(&self, exchange: &Exchange) -> bool {
        let stated = exchange
            .response_header("retry-after")
            .and_then(|value| retry_after(value, jiff::Timestamp::now()));
        let wait = stated.unwrap_or(UNSTATED_RETRY_WAIT);
        self.connector.throttle.pause(wait);
        let wait_ms = wait.as_secs_f64() * 1000.0;
        let fits = wait_ms < self.connector.plan.pacing.deadline_ms as f64;
        if !fits {
            let reason =
                format!("the server answered 429 and asked us to wait {}", words::millis(wait_ms));
            self.connector.recorder.halt(Blocked::new(
                Layer::Readiness,
                reason,
                "Run again later, with a lower --rps or a longer --deadline.",
            ));
        }
        fits
    }

    /// Returns whether the session is usable.
    async fn reopen_if(&self, is_broken: impl Fn(&State) -> bool) -> bool {
        let mut reopenings = self.reopenings.lock().await;
        if !is_broken(&lock(&self.state)) {
            return true;
        }
        *reopenings += 1;
        if *reopenings <= MAX_REOPENINGS
            && let Some(link) = self.new_link().await
        {
            let revision = self.revision();
            *lock(&self.state) = State { link, revision, is_open: false, id: None };
            self.open(self.opening("client.reopen")).await;
            if self.is_open() {
                return true;
            }
        }
        let reason = "the server kept ending, or did not come back after it ended";
        self.connector.recorder.halt(Blocked::new(
            Layer::Readiness,
            reason,
            "Read the server's log for the cause; -v shows its last lines.",
        ));
        false
    }

    /// Tools, resources and prompts may be slow, so only other requests count.
    fn watch_for_silence(&self, exchange: &Exchange) {
        let is_simple = !matches!(
            exchange.method(),
            None | Some("tools/call" | "resources/read" | "prompts/get")
        );
        match exchange.failure_kind() {
            None => self.silences_in_a_row.store(0, Relaxed),
            Some(FailureKind::Timeout)
                if is_simple
                    && self.silences_in_a_row.fetch_add(1, Relaxed) + 1 >= MAX_SILENCES =>
            {
                let reason = format!(
                    "the server stopped answering: {MAX_SILENCES} requests in a row timed out"
                );
                self.connector.recorder.halt(Blocked::new(
                    Layer::Readiness,
                    reason,
                    "Read the server's log, or raise --timeout.",
                ));
            }
            Some(_) => {}
        }
    }

    /// Over HTTP the stateless era cancels by hanging up, which the time-out has already done.
    async fn cancel(&self, exchange: &Exchange) {
        let Some(id) = exchange.request.get("id") else { return };
        if self.is_open() && !(self.era == Era::Stateless && self.is_streamable_http()) {
            let params = json!({"requestId": id, "reason": "The request timed out"});
            let patience = self.connector.timeout().min(Duration::from_secs(1));
            self.deliver(
                &Request::notification("client.cancel", "notifications/cancelled", params)
                    .once()
                    .timeout(patience),
            )
            .await;
        }
    }
}

impl Link {
    fn is_closed(&self) -> bool {
        match self {
            Self::Streamable(_) => false,
            Self::Sse(_, link) => link.is_closed(),
            Self::Stdio(process) => process.is_closed(),
        }
    }
}
