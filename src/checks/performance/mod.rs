//! How fast the server answers, alone and in a burst. Time in our own throttle is never counted.

mod load;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::{
    Check, EvidenceView, Outcome, Remedy,
    execution::{gaps, subject},
};
use crate::{
    base::{
        escape,
        words::{count, millis},
    },
    model::{
        CallOutcome, Exchange, Item, Label, Phase,
        execution::{SLOW_MS, ToolLatency},
    },
};

pub(super) const CHECKS: &[Check] = &[
    Check {
        id: "performance.ping",
        phase: Phase::Performance,
        title: "The round trip",
        rule: "Info: the time of a request that does no work, which is ping, or server/discover in the stateless era.",
        source: "Practice: a baseline tells a slow network from a slow tool",
        guidance: None,
        run: ping,
    },
    Check {
        id: "performance.tools",
        phase: Phase::Performance,
        title: "Tools answer within two seconds",
        rule: "Warns when a tool's 95th percentile is over 2 s. A tool that slow is not repeated, and nor is one that changes something. Undetermined for a call that is turned away or crashes. It does not pass when the run stopped early.",
        source: "Practice: an agent waits for each call in turn, so delays add up",
        guidance: Some(Remedy {
            advice: "Make the slow tools faster, or report progress and run them as tasks.",
            meaning: "Each call holds up the agent and its user, and hosts give up on slow ones.",
            steps: &[
                "Compare the tool's time with `performance.ping`, to tell the network from the handler.",
                "Reuse connections and clients between calls, and cache what rarely changes.",
                "For work that must be long, send `notifications/progress`, or leave the tool out with `--deny`.",
            ],
        }),
        run: |evidence| {
            let outcome = gaps::unseen(tools(evidence), evidence, Label::Call);
            gaps::unseen(outcome, evidence, Label::Repeat)
        },
    },
    Check {
        id: "performance.warmup",
        phase: Phase::Performance,
        title: "Cold against warm",
        rule: "Info: the tool whose first call lags most behind its later ones.",
        source: "Practice: the first call is the one that a user waits for",
        guidance: None,
        run: warmup,
    },
    load::CONCURRENCY,
    load::RATE_LIMIT,
    load::THROTTLE,
];

/// Milliseconds, in ascending order. Never empty.
struct Times(Vec<f64>);

impl Times {
    fn new(exchanges: &[&Exchange]) -> Option<Self> {
        let mut times: Vec<f64> =
            exchanges.iter().map(|exchange| exchange.timing.total_ms).collect();
        times.sort_by(f64::total_cmp);
        (!times.is_empty()).then_some(Self(times))
    }

    /// By nearest rank, so it is a time that was really seen.
    fn percentile(&self, percent: usize) -> f64 {
        self.0[(self.0.len() * percent).div_ceil(100) - 1]
    }

    fn describe(&self) -> String {
        let [p50, p95, max] = [50, 95, 100].map(|percent| millis(self.percentile(percent)));
        format!("p50 {p50}, p95 {p95}, max {max}")
    }
}

/// The timed calls of each tool, first call first, in the first era in which it gave a result.
fn samples<'e>(evidence: &'e EvidenceView<'_>) -> BTreeMap<&'e str, Vec<&'e Exchange>> {
    let mut samples: BTreeMap<&str, Vec<&Exchange>> = BTreeMap::new();
    for call in evidence.labelled(Label::Call).filter(|call| CallOutcome::new(call).is_done()) {
        samples.entry(subject(call)).or_insert_with(|| vec![call]);
    }
    // A first call that times out is reported by execution.tools. A later one is only slow.
    for repeat in evidence.labelled(Label::Repeat) {
        let (tool, answer) = (subject(repeat), CallOutcome::new(repeat));
        if answer.is_done() || (answer == CallOutcome::TimedOut && samples.contains_key(tool)) {
            samples.entry(tool).or_default().push(repeat);
        }
    }
    samples
}

pub(super) fn latency(evidence: &EvidenceView<'_>) -> Vec<ToolLatency> {
    let row = |(tool, calls): (&str, Vec<&Exchange>)| {
        let times = Times::new(&calls)?;
        Some(ToolLatency {
            tool: tool.to_owned(),
            samples: calls.len(),
            cold_ms: calls[0].timing.total_ms,
            p50_ms: times.percentile(50),
            p95_ms: times.percentile(95),
            max_ms: times.percentile(100),
        })
    };
    samples(evidence).into_iter().filter_map(row).collect()
}

fn ping(evidence: &EvidenceView<'_>) -> Outcome {
    let answered: Vec<&Exchange> = evidence
        .labelled(Label::IdleLatency)
        .filter(|ping| CallOutcome::new(ping).is_done())
        .collect();
    let Some(times) = Times::new(&answered) else {
        return Outcome::skip("No baseline request got a result.");
    };
    let method = answered[0].method().unwrap_or_default();
    let trips = count(answered.len(), "round trip");
    Outcome::info(format!("{trips} of {method}: {}.", times.describe())).cite_all(answered)
}

fn tools(evidence: &EvidenceView<'_>) -> Outcome {
    let samples = samples(evidence);
    let timed = samples.iter().filter_map(|(tool, calls)| Some((*tool, calls, Times::new(calls)?)));
    let timed: Vec<_> = timed.collect();
    let Some((slowest, calls, times)) =
        timed.iter().max_by(|a, b| a.2.percentile(95).total_cmp(&b.2.percentile(95)))
    else {
        return Outcome::skip("No tool gave a result to time.");
    };
    let passed = Outcome::pass(format!(
        "Of {}, the slowest was {}: {}.",
        count(timed.len(), "tool"),
        escape::quote(slowest),
        times.describe()
    ));
    let slow = || timed.iter().filter(|(_, _, times)| times.percentile(95) > SLOW_MS);
    let items = slow().map(|(tool, calls, times)| {
        let detail = format!("Over {}: {}.", count(calls.len(), "call"), times.describe());
        Item::warn("tool", tool, detail)
    });
    Outcome::from_items(items, passed, |n| format!("{} took over 2 s.", count(n, "tool")))
        .cite_all(calls.iter().chain(slow().flat_map(|(_, calls, _)| *calls)).copied())
}

fn warmup(evidence: &EvidenceView<'_>) -> Outcome {
    let samples = samples(evidence);
    let pairs = samples.values().filter_map(|calls| {
        let (first, later) = calls.split_first()?;
        Some((first, first.timing.total_ms, Times::new(later)?.percentile(50)))
    });
    let Some((first, cold, warm)) = pairs.max_by(|a, b| (a.1 - a.2).total_cmp(&(b.1 - b.2))) else {
        return Outcome::skip("No tool was called twice.");
    };
    let (tool, cold, warm) = (escape::quote(subject(first)), millis(cold), millis(warm));
    let detail = format!("The widest gap was for {tool}: {cold} at first, and then {warm}.");
    Outcome::info(detail).cite(*first)
}
