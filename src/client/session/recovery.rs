//! Sending, and going on after a 429, a stale token, a broken stream, an expired session or a
//! dead process.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::json;

use super::{OpenTransport, Session, State};
use crate::{
    base::{sync::lock, words},
    client::{
        request::{Reply, Request, plain},
        throttle,
    },
    model::{
        Blocked, Era, Exchange, FailureKind, Label, Layer,
        exchange::{SessionLoss, code},
    },
};

const MAX_RETRIES: usize = 3;
const MAX_REOPENINGS: usize = 10;
/// A server that leaves this many simple requests unanswered in a row has stopped answering.
const MAX_SILENCES: usize = 4;

impl Session {
    /// Sends and records a request. A server that has died is started again first.
    pub(crate) async fn send(&self, request: Request) -> Reply {
        if self.is_open() {
            self.reopen_if(|state| state.transport.is_closed()).await;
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
                if retries == 0 {
                    exchange = self.again_if_broken_off(request, exchange).await;
                }
                let may_retry = request.may_repeat && retries < MAX_RETRIES;
                if !self.recover(request, &exchange, may_retry).await {
                    return self.record(exchange);
                }
                self.supersede(exchange);
                retries += 1;
            }
        })
    }

    fn supersede(&self, exchange: Exchange) {
        self.record(Exchange { label: Label::Retried, ..exchange });
    }

    /// A stream that ends early has lost its request, which a client then sends anew.
    async fn again_if_broken_off(&self, request: &Request, first: Exchange) -> Exchange {
        let broke_off =
            first.opened_a_stream() && first.failure_kind() == Some(FailureKind::Closed);
        if !(broke_off && request.may_repeat && request.changes_nothing) {
            return first;
        }
        let second = self.attempt(request).await;
        // If nothing answers now, the first one is what ended the server.
        if !second.was_answered() {
            self.supersede(second);
            return first;
        }
        self.record(Exchange { label: Label::BrokeOff, ..first });
        second
    }

    /// Removes the cause of a refusal where it can, and returns whether to send the request again.
    async fn recover(&self, request: &Request, exchange: &Exchange, may_retry: bool) -> bool {
        match exchange.status() {
            Some(429) => self.back_off(exchange) && may_retry,
            Some(401 | 403) if may_retry && request.is_ordinary() => {
                self.connector.authorizer.recover(exchange).await
            }
            Some(404) if may_retry && request.is_ordinary() => match exchange.session_loss() {
                Some(SessionLoss::Certain) => self.reopen_after(exchange).await,
                Some(SessionLoss::Possible) => {
                    self.reopen_if_expired().await && request.changes_nothing
                }
                None => false,
            },
            _ => may_retry && request.is_ordinary() && self.adopt_supported_revision(exchange),
        }
    }

    /// Asks whether the server has ended this session. Returns whether it had, and another is open.
    pub(crate) async fn reopen_if_expired(&self) -> bool {
        if !self.has_id() {
            return false;
        }
        let ping = self.attempt(&plain(Label::SessionCheck, "ping")).await;
        let is_forgotten =
            ping.session_loss().is_some() && ping.error_code() != Some(code::METHOD_NOT_FOUND);
        let is_replaced = is_forgotten && self.reopen_after(&ping).await;
        self.record(ping);
        is_replaced
    }

    /// `refused` is not yet redacted, so it still names its session.
    async fn reopen_after(&self, refused: &Exchange) -> bool {
        let Some(used) = refused.request_header("mcp-session-id") else { return false };
        self.reopen_if(|state| state.id.as_ref().is_some_and(|id| id == used)).await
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
        let is_supported =
            |ours: &str| supported.into_iter().flatten().any(|theirs| theirs == ours);
        let shared = ours.filter(|ours| is_supported(ours)).max();
        shared.inspect(|revision| lock(&self.state).revision = (**revision).to_owned()).is_some()
    }

    /// Makes the whole run wait. Returns false when the wait would outlast it.
    fn back_off(&self, exchange: &Exchange) -> bool {
        let wait = throttle::asked_wait(exchange);
        self.connector.throttle.pause(wait);
        let wait_ms = wait.as_secs_f64() * 1000.0;
        let fits = wait_ms < self.connector.plan.pacing.deadline_ms as f64;
        if !fits {
            let reason =
                format!("the server answered 429 and asked us to wait {}", words::millis(wait_ms));
            self.give_up(reason, "Run again later, with a lower --rps or a longer --deadline.");
        }
        fits
    }

    /// Opens a new session in place of one that we have ended.
    pub(crate) async fn reopen(&self) {
        self.reopen_if(|_| true).await;
    }

    /// Returns whether the session is usable.
    async fn reopen_if(&self, is_broken: impl Fn(&State) -> bool) -> bool {
        let mut reopenings = self.reopenings.lock().await;
        if !is_broken(&lock(&self.state)) {
            return true;
        }
        *reopenings += 1;
        if *reopenings <= MAX_REOPENINGS
            && let Some(transport) = self.new_transport().await
        {
            let revision = self.revision();
            *lock(&self.state) = State { transport, revision, is_open: false, id: None };
            self.open(Label::Reopen).await;
            if self.is_open() {
                return true;
            }
        }
        let reason = "the server kept ending, or did not come back after it ended";
        self.give_up(reason, "Read the server's log for the cause; -v shows its last lines.");
        false
    }

    fn give_up(&self, reason: impl Into<String>, hint: &str) {
        self.connector.kill_switch.trip(Blocked::new(Layer::Readiness, reason, hint));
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
                self.give_up(reason, "Read the server's log, or raise --timeout.");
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
            let cancel = Request::notification(Label::Cancel, "notifications/cancelled", params);
            self.deliver(&cancel.once().timeout(patience)).await;
        }
    }
}

impl OpenTransport {
    fn is_closed(&self) -> bool {
        match self {
            Self::Streamable(_) => false,
            Self::Sse(_, transport) => transport.is_closed(),
            Self::Stdio(process) => process.is_closed(),
        }
    }
}
