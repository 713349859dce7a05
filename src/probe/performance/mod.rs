//! The performance phase: a baseline, repeats of the read-only tools that worked, and a burst.

use std::collections::{HashMap, HashSet};

use futures_util::future::join_all;
use serde_json::Value;

use super::{
    RunState,
    execution::{ToolCaller, idle_request, send},
};
use crate::{
    catalog::Tool,
    client::{request::Request, session::Session},
    model::{Blocked, CallOutcome, Exchange, Label, Phase, Plan, execution::SLOW_MS},
};

/// A larger result is not fetched again: every copy is kept as evidence.
const REPEATED_BYTES: usize = 1 << 20;
/// Requests in a row from each of the burst's senders, without `--allow-load`.
const ROUNDS: usize = 2;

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
    let idles = repeat(newest, idle_request(newest, Label::IdleLatency), samples).await.is_some();

    let first_calls: HashMap<_, _> = evidence
        .labelled(Label::Call)
        .map(|call| ((call.era, call.subject.as_deref()), call))
        .collect();
    let (mut timed, mut reliable) = (HashSet::new(), Vec::new());
    for (session, listing) in sessions.iter().zip(&listings) {
        for tool in calls.read_only(listing) {
            let first = first_calls.get(&(listing.era, Some(tool.name())));
            let is_due = match first {
                Some(first) => {
                    CallOutcome::new(first).is_done()
                        && timed.insert(tool.name())
                        && is_repeatable(first)
                }
                None => !evidence.began(Phase::Execution) && timed.insert(tool.name()),
            };
            if is_due && let Some(arguments) = calls.arguments(tool).await.map(Value::Object) {
                let request = Request::call(Label::Repeat, tool, arguments.clone());
                let took_ms =
                    repeat(session, request, samples.saturating_sub(first.iter().len())).await;
                if let Some(took_ms) = took_ms {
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
            burst(call.session, Request::call(Label::Burst, call.tool, call.arguments), plan).await
        }
        None if idles => burst(newest, idle_request(newest, Label::Burst), plan).await,
        None => {}
    }
    Ok(())
}

fn is_repeatable(exchange: &Exchange) -> bool {
    CallOutcome::new(exchange).is_done()
        && exchange.timing.total_ms <= SLOW_MS
        && exchange.bytes_received <= REPEATED_BYTES
}

/// Returns the last one's time, or `None` as soon as one is not worth repeating.
async fn repeat(session: &Session, request: Request, times: usize) -> Option<f64> {
    let mut took_ms = None;
    for _ in 0..times {
        let exchange = send(session, request.clone()).await.exchange;
        took_ms = Some(is_repeatable(&exchange).then_some(exchange.timing.total_ms)?);
    }
    took_ms
}

async fn burst(session: &Session, request: Request, plan: &Plan) {
    let (request, rounds) = match plan.permissions.allow_load {
        true => (request.unpaced(), plan.pacing.samples.max(ROUNDS)),
        false => (request, ROUNDS),
    };
    let sender = |_| async {
        for _ in 0..rounds {
            // One try each, and no more from a sender that was turned away.
            if !CallOutcome::new(&session.send(request.clone().once()).await.exchange).is_done() {
                break;
            }
        }
    };
    join_all((0..plan.pacing.concurrency).map(sender)).await;
}
