//! Running many members at once, within each host's rate limit.

use std::{collections::HashMap, sync::Arc};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{Fleet, Member, summary::ServerOutcome};
use crate::{base::escape, client::throttle::Throttle, probe::Run};

/// What the profiles on one host share.
#[derive(Default)]
struct Host {
    throttle: Arc<Throttle>,
    /// The lowest limit among them.
    rps: Option<f64>,
    /// Bounds how many of them run at once.
    turns: Option<Arc<Semaphore>>,
}

/// One member's trouble, even a panic, is only that member's outcome.
pub(super) async fn run_all(
    members: Vec<(Member, Run)>,
    fleet: &Arc<Fleet>,
    stop: &CancellationToken,
) -> Vec<ServerOutcome> {
    let hosts = hosts(&members);
    let (total, slots) = (members.len(), Arc::new(Semaphore::new(fleet.jobs)));
    let start = |(member, mut run): (Member, Run)| {
        let host = host_name(&run).and_then(|name| hosts.get(&name));
        if let Some(host) = host {
            (run.throttle, run.plan.pacing.rps) =
                (Arc::clone(&host.throttle), host.rps.unwrap_or_default());
        }
        run.interrupt = stop.clone();
        let (name, turns) = (member.name.clone(), host.and_then(|host| host.turns.clone()));
        let (slots, fleet) = (Arc::clone(&slots), Arc::clone(fleet));
        let task = tokio::spawn(async move {
            let _turn = match &turns {
                Some(turns) => turns.acquire().await.ok(),
                None => None,
            };
            let _slot = slots.acquire().await;
            let stop = run.interrupt.clone();
            let evidence = Box::pin(run.observe()).await;
            // An interrupted run must not replace the last whole one.
            (!stop.is_cancelled())
                .then(|| tokio::task::block_in_place(|| member.conclude(evidence, &fleet)))
        });
        async move {
            task.await
                .unwrap_or_else(|error| Some(ServerOutcome::unchecked(&name, error.to_string())))
        }
    };
    let mut running: FuturesUnordered<_> = members.into_iter().map(start).collect();
    let mut outcomes = Vec::with_capacity(total);
    while let Some(finished) = running.next().await {
        if let Some(outcome) = finished {
            let (name, status) = (escape::line(&outcome.row.name), outcome.row.status);
            tracing::info!("[{}/{total}] {name}: {status}", outcomes.len() + 1);
            outcomes.push(outcome);
        }
    }
    outcomes
}

fn host_name(run: &Run) -> Option<String> {
    Some(run.server.url()?.host_str()?.to_owned())
}

fn hosts(members: &[(Member, Run)]) -> HashMap<String, Host> {
    let mut hosts: HashMap<String, Host> = HashMap::new();
    for (_, run) in members {
        let (Some(name), rps) = (host_name(run), run.plan.pacing.rps) else { continue };
        let host = hosts.entry(name).or_default();
        host.rps = [host.rps, (rps > 0.0).then_some(rps)].into_iter().flatten().reduce(f64::min);
    }
    for host in hosts.values_mut() {
        // More runs than this would only queue at the throttle, while their deadlines pass.
        host.turns =
            host.rps.map(|rps| Arc::new(Semaphore::new((rps / 2.0).clamp(1.0, 1024.0) as usize)));
    }
    hosts
}
