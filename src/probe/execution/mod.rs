//! The execution phase: calling tools, reading resources and rendering prompts.
//!
//! Requests go one at a time, so that a crash, a hang or a delay has one possible cause.

mod offers;
mod patience;
mod tools;

use std::time::Duration;

pub(super) use patience::Patience;
pub(super) use tools::ToolCaller;

use super::RunState;
use crate::{
    client::{
        request::{Reply, Request, plain},
        session::Session,
        stdio::Shutdown,
    },
    model::{
        Blocked, CallOutcome, Era, Exchange, FailureKind, Label,
        execution::{Excuse, SLOW_MS},
    },
};

/// How often a request is resumed when the server asks only to have its state back.
const RESUMPTIONS: usize = 3;
/// How long a child has, after a time-out, to show that it still reads its input.
const CHILD_PATIENCE: Duration = Duration::from_secs(5);

pub(super) async fn run(state: &mut RunState) -> Result<(), Blocked> {
    let listings = state.evidence.listings();
    let mut calls = ToolCaller::new(&state.plan, state.evidence.target.transport, &listings)?;
    calls.warn_of_withheld(&listings);
    let eras = || state.sessions.iter().zip(&listings);
    let mut patience = Patience::new(state.connector.timeout());
    for (session, listing) in eras() {
        let evidence = &state.evidence;
        let opened = evidence.session(session.era);
        let completes = opened.is_some_and(|opened| evidence.declares(opened, "completions"));
        let (plan, patience) = (&state.plan, &mut patience);
        calls.call_read_only(session, listing, patience).await;
        offers::read_resources(session, listing, plan, patience).await;
        offers::render_prompts(session, listing, plan, &calls.given, completes, patience).await;
    }
    // Last, since what they change may be what the others read.
    for (session, listing) in eras() {
        calls.call_changing(session, listing, &mut patience).await;
    }
    state.evidence.execution = patience.record;
    Ok(())
}

/// A request that does no work.
pub(super) fn idle_request(session: &Session, label: Label) -> Request {
    let method = match session.era {
        Era::Stateless => "server/discover",
        Era::Handshake => "ping",
    };
    plain(label, method)
}

/// Whether the same request without a required argument could show that it is validated.
fn is_worth_varying(answered: &Exchange) -> bool {
    match CallOutcome::new(answered) {
        CallOutcome::Done(_) | CallOutcome::Refused => true,
        CallOutcome::Excused(Excuse::RateLimit) => false,
        CallOutcome::Excused(_) => answered.timing.total_ms <= SLOW_MS,
        _ => false,
    }
}

/// Sends a request, and leaves the server fit for the next even when this one hangs.
pub(super) async fn send(session: &Session, request: Request) -> Reply {
    let reply = session.send(request).await;
    if CallOutcome::new(&reply.exchange) == CallOutcome::TimedOut {
        unblock(session).await;
    }
    reply
}

/// Like [`send`], for a request that may be sent again.
async fn send_resuming(session: &Session, request: Request) -> Reply {
    let mut reply = send(session, request.clone()).await;
    for _ in 0..RESUMPTIONS {
        let Some(next) = request.resumed(&reply.unredacted["result"]) else { break };
        reply = send(session, next).await;
    }
    reply
}

/// A server that does one thing at a time is still stuck in the request that timed out. A child is
/// replaced. Any other is waited for, until the session gives it up and ends the run.
async fn unblock(session: &Session) {
    let connector = &session.connector;
    let is_child = connector.server.url().is_none();
    let patience =
        if is_child { connector.timeout().min(CHILD_PATIENCE) } else { connector.timeout() };
    while connector.kill_switch.reason().is_none() {
        let reply = session.send(idle_request(session, Label::Liveness).timeout(patience)).await;
        if reply.exchange.failure_kind() != Some(FailureKind::Timeout) {
            return;
        }
        if is_child {
            session.close(Shutdown::Discard).await;
        }
    }
}
