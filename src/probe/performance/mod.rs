//! The performance phase: a baseline, repeats of the read-only tools that worked, and a burst.

use std::collections::{HashMap, HashSet};

use futures_util::future::join_all;
use serde_json::Value;

use super::{
    RunState,
    execution::{Patience, ToolCaller, idle_request, send},
};
use crate::{
    catalog::Tool,
    client::{request::Request, session::Session},
    model::{
        Blocked, CallOutcome, Exchange, Label, Phase, Plan,
        execution::{Excuse, SLOW_MS},
    },
};

/// A larger result is not fetched again: every copy is kept as evidence.
const REPEATED_BYTES: usize = 1 << 20;
/// Requests in a row from each of the burst's senders, without `--allow-load`.
const ROUNDS: usize = 2;

/// How much of the server's time each of `--samples` may add over all tools. Later tools keep the
/// time of their first call.
const MS_PER_SAMPLE: f64 = 3000.0;

/// A call that worked every time, and so can show what a burst breaks.
struct ReliableCall<'r> {
    session: &'r Session,
    tool: Tool<'r>,
    arguments: Value,
    took_ms: f64,
}

pub(super) async fn run(state: &mut RunState) -> Result<(), Blocked> {
    let RunState { plan, sessions, evidence, .. } = &*state;
    let Some(newest) = sessions.first() else { return Ok(()) };
    let listings = evidence.listings();
    let calls = ToolCaller::new(plan, evidence.target.transport, &listings)?;
    let samples = plan.pacing.samples;
    let idles =
        repeat(newest, idle_request(newest, Label::IdleLatency), samples, &mut 0.0).await.is_some();

    let first_calls: HashMap<_, _> = evidence
        .labelled(Label::Call)
        .map(|call| ((call.era, call.subject.as_deref()), call))
        .collect();
    let (mut timed, mut reliable) = (HashSet::new(), Vec::new());
    let (mut patience, mut spent_ms) = (Patience::new(state.connector.timeout()), 0.0);
    for (session, listing) in sessions.iter().zip(&listings) {
        for tool in calls.read_only(listing) {
            let is_due = match first_calls.get(&(listing.era, Some(tool.name()))) {
                Some(first) if CallOutcome::new(first).is_done() && timed.insert(tool.name()) => {
                    is_repeatable(first)
                }
                None if !evidence.began(Phase::Execution) && timed.insert(tool.name()) => {
                    call_once(&calls, session, tool, &mut patience).await
                }
                _ => false,
            };
            if is_due
                && spent_ms < MS_PER_SAMPLE * samples as f64
                && let Some(arguments) = calls.arguments(tool).await.map(Value::Object)
            {
                let (request, times) =
                    (Request::call(Label::Repeat, tool, arguments.clone()), samples - 1);
                if let Some(took_ms) = repeat(session, request, times, &mut spent_ms).await {
                    reliable.push(ReliableCall { session, tool, arguments, took_ms });
                }
            }
        }
    }

    // A tool that reaches no further than the server spares third parties the burst.
    let reaches_out = |call: &ReliableCall<'_>| call.tool.hint("openWorldHint") != Some(false);
    let gentlest = reliable
        .into_iter()
        .min_by(|a, b| reaches_out(a).cmp(&reaches_out(b)).then(a.took_ms.total_cmp(&b.took_ms)));
    match gentlest {
        Some(call) => {
            let request_for = |label| Request::call(label, call.tool, call.arguments.clone());
            burst(call.session, request_for, plan).await
        }
        None if idles => burst(newest, |label| idle_request(newest, label), plan).await,
        None => {}
    }
    state.evidence.execution.stalls.extend(patience.record.stalls);
    state.evidence.execution.stops.extend(patience.record.stops);
    Ok(())
}

/// The first call of a tool, where the execution phase made none. Returns whether to repeat it.
async fn call_once(
    calls: &ToolCaller<'_>,
    session: &Session,
    tool: Tool<'_>,
    patience: &mut Patience,
) -> bool {
    let arguments = calls.first_arguments(session, Label::Repeat, tool, patience).await;
    let Some(arguments) = arguments else { return false };
    let request = Request::call(Label::Repeat, tool, arguments.into());
    is_repeatable(&*patience.watch(session, send(session, request)).await)
}

fn is_repeatable(exchange: &Exchange) -> bool {
    CallOutcome::new(exchange).worked()
        && exchange.timing.total_ms <= SLOW_MS
        && exchange.bytes_received <= REPEATED_BYTES
}

/// Returns the last one's time, or `None` as soon as one is not worth repeating.
async fn repeat(
    session: &Session,
    request: Request,
    times: usize,
    spent_ms: &mut f64,
) -> Option<f64> {
    let mut took_ms = None;
    for _ in 0..times {
        let exchange = send(session, request.clone()).await.exchange;
        *spent_ms += exchange.timing.total_ms;
        took_ms = Some(is_repeatable(&exchange).then_some(exchange.timing.total_ms)?);
    }
    took_ms
}

async fn burst(session: &Session, request_for: impl Fn(Label) -> Request, plan: &Plan) {
    let request = request_for(Label::Burst);
    let (request, rounds) = match plan.permissions.allow_load {
        true => (request.unpaced(), plan.pacing.samples.max(ROUNDS)),
        false => (request, ROUNDS),
    };
    // Each gives how many results it got, and whether it was then turned away.
    let sender = |_| async {
        for results in 0..rounds {
            // One try each, and no more from a sender that got no result.
            match CallOutcome::new(&session.send(request.clone().once()).await.exchange) {
                answer if answer.worked() => {}
                answer if answer.excuse() == Some(Excuse::RateLimit) => return (results, true),
                other => return (results, other == CallOutcome::TurnedAway),
            }
        }
        (rounds, false)
    };
    let send_all = || join_all((0..plan.pacing.concurrency).map(sender));
    let senders = send_all().await;
    // The timed calls may have used up a quota, which is back after the `Retry-After`.
    if senders.iter().all(|sender| *sender == (0, true)) {
        send_all().await;
    }
    // A server that sheds load serves the request again once the load is gone.
    if senders.iter().any(|(_, was_turned_away)| *was_turned_away) {
        session.send(request_for(Label::AfterBurst)).await;
    }
}
