//! The burst, and rate limits on both sides.

use super::Times;
use crate::{
    base::words::{count, millis},
    checks::{
        Check, EvidenceView, Outcome, Remedy,
        execution::{describe_with_text, gaps},
    },
    model::{CallOutcome, Exchange, Label, Phase, execution::Excuse},
};

pub(super) const CONCURRENCY: Check = Check {
    id: "performance.concurrency",
    phase: Phase::Performance,
    title: "It answers several requests at once",
    rule: "Fails (minor) when a request that worked alone gets an error, other than a rate limit, in a burst of --concurrency at a time. Undetermined when the server blames that error on its upstream, when it turns part of the burst away and then refuses the same request alone, when no request of the burst gets a result, or when a tool was kept out of the burst because its answer was lost. Info when the tools were kept out of it by errors that the server blames on others. The burst keeps to --rps unless --allow-load is given.",
    source: "Practice: hosts send a model's tool calls in parallel",
    guidance: Some(Remedy {
        advice: "Make handlers safe to run at once; to shed load, answer 429 with Retry-After.",
        meaning: "Calls that work alone break when an agent makes several at once.",
        steps: &[
            "Look for state that handlers share, such as one connection, transport or buffer, and guard it or make one for each request.",
            "Over stdio, write each message and its line feed in one piece.",
            "If the server is full, queue the request or answer HTTP 429 with `Retry-After`.",
        ],
    }),
    run: concurrency,
};

fn concurrency(evidence: &EvidenceView<'_>) -> Outcome {
    if evidence.plan.pacing.concurrency == 0 {
        return Outcome::skip("--concurrency 0 turns the burst off.");
    }
    let burst: Vec<&Exchange> = evidence.labelled(Label::Burst).collect();
    let those = |keep: fn(CallOutcome<'_>) -> bool| -> Vec<&Exchange> {
        burst.iter().copied().filter(|request| keep(CallOutcome::new(request))).collect()
    };
    let (sent, width) = (count(burst.len(), "request"), most_at_once(&burst));
    let mut broken = those(|answer| {
        !(answer.worked() || answer.excuse().is_some() || matches!(answer, CallOutcome::Needs(_)))
    });
    broken.retain(|request| !is_shed(request) && request.session_loss().is_none());
    if let Some(first) = broken.first() {
        let (n, got) = (broken.len(), describe_with_text(first));
        let detail = format!("{n} of {sent} in a burst went wrong. The first got {got}.");
        return Outcome::minor(detail).cite_all(broken);
    }
    if let Some(outcome) = untold(evidence, &burst) {
        return outcome;
    }
    let done = those(|answer| answer.worked());
    let mut calls = evidence.labelled(Label::Call).chain(evidence.labelled(Label::Repeat));
    let excuse = calls.find_map(|call| CallOutcome::new(call).excuse());
    let is_throttled = evidence.plan.pacing.rps > 0.0 && !evidence.plan.permissions.allow_load;
    let outcome = match Times::new(&done) {
        None => Outcome::skip("No request worked alone, so none was sent in a burst."),
        Some(_) if width < 2 && is_throttled => Outcome::info(format!(
            "{sent} got no error, but at this --rps none overlapped; --allow-load sends them together."
        )),
        Some(_) if let Some(excuse) = excuse.filter(|_| !has_tool(&burst)) => Outcome::info(
            format!("No tool was in the burst, since the server {}.", excuse.clause()),
        ),
        Some(times) => Outcome::pass(format!(
            "{} of {sent}, up to {width} at once, got a result: {}.",
            done.len(),
            times.describe()
        )),
    };
    outcome.cite_all(done)
}

fn is_shed(request: &Exchange) -> bool {
    request.is_refusal()
        || request.status() == Some(429)
        || CallOutcome::new(request).excuse() == Some(Excuse::RateLimit)
}

fn has_tool(burst: &[&Exchange]) -> bool {
    burst.iter().any(|request| request.method() == Some("tools/call"))
}

/// Why a burst in which nothing broke still does not show that nothing would.
fn untold(evidence: &EvidenceView<'_>, burst: &[&Exchange]) -> Option<Outcome> {
    let because = |what: &str, request: &Exchange, remedy: &str| {
        let detail = format!("{what}: {}. {remedy}", describe_with_text(request));
        Some(Outcome::undetermined(detail).cite(request))
    };
    let is_done = |request: &Exchange| CallOutcome::new(request).worked();
    let blames_others = |request: &&&Exchange| {
        CallOutcome::new(request).excuse().is_some_and(|it| it != Excuse::RateLimit)
    };
    if let Some(excused) = burst.iter().find(blames_others) {
        let remedy = "Run again; if it recurs, make the server queue its requests to its upstream.";
        return because("In a burst, the server blamed an error on its upstream", excused, remedy);
    }
    if let Some(shed) = burst.iter().find(|request| is_shed(request))
        && !evidence.last(Label::AfterBurst).is_some_and(is_done)
    {
        let what = "Part of the burst was turned away, and no later request was served";
        return because(what, shed, gaps::remedy(shed));
    }
    if let Some(first) = burst.first().filter(|_| !burst.iter().copied().any(is_done)) {
        let remedy = "Run again with a lower --rps or --concurrency.";
        return because("No request of the burst got a result", first, remedy);
    }
    // Another tool, or a request that does no work, would pass in the place of this one.
    let mut lost = gaps::lost(evidence, Label::Repeat);
    if !has_tool(burst) {
        lost.extend(gaps::turned_away(evidence, Label::Call));
    }
    if burst.is_empty() {
        // A server that ignores ping is reported by protocol.ping.
        let idle = gaps::lost(evidence, Label::IdleLatency).into_iter();
        lost.extend(idle.filter(|idle| CallOutcome::new(idle) != CallOutcome::TimedOut));
    }
    let first = lost.first()?;
    because(
        "A request that the burst might have repeated got no result alone",
        first,
        gaps::remedy(first),
    )
}

fn most_at_once(burst: &[&Exchange]) -> usize {
    let edges = burst.iter().map(|request| request.timing);
    let mut edges: Vec<(f64, isize)> =
        edges.flat_map(|at| [(at.started_ms, 1), (at.started_ms + at.total_ms, -1)]).collect();
    edges.sort_by(|a, b| a.0.total_cmp(&b.0));
    let open = edges.iter().scan(0, |open, (_, change)| {
        *open += change;
        Some(*open)
    });
    open.max().unwrap_or(0).unsigned_abs()
}

pub(super) const RATE_LIMIT: Check = Check {
    id: "performance.rate_limit",
    phase: Phase::Performance,
    title: "A 429 says when to come back",
    rule: "Warns when any request of the run gets HTTP 429 with no Retry-After. Skipped when none gets a 429, and info when a request outside the burst is never served.",
    source: "RFC 6585, section 4; RFC 9110, section 10.2.3",
    guidance: Some(Remedy {
        advice: "Send a Retry-After header with every 429.",
        meaning: "Clients must guess how long to wait, so they retry too soon or give up.",
        steps: &[
            "In the rate limiter or the gateway, set `Retry-After` to the seconds until the next request is allowed.",
        ],
    }),
    run: rate_limit,
};

fn rate_limit(evidence: &EvidenceView<'_>) -> Outcome {
    // A 429 from the authorization server is not this server's.
    let limited = evidence
        .all()
        .filter(|request| request.status() == Some(429) && request.method().is_some());
    let (told, silent): (Vec<&Exchange>, Vec<&Exchange>) = limited.partition(|request| {
        request.response_header("retry-after").is_some_and(|value| !value.trim().is_empty())
    });
    match (told.len(), silent.len()) {
        (0, 0) => Outcome::skip("No request got HTTP 429."),
        (n, 0) => {
            let detail = format!("{} got HTTP 429 with Retry-After.", count(n, "request"));
            // Turning requests away for good must not be a way to earn a pass.
            match told.iter().all(|request| matches!(request.label, Label::Retried | Label::Burst))
            {
                true => Outcome::pass(detail),
                false => Outcome::info(format!("{detail} Not all of them were served later.")),
            }
            .cite_all(told)
        }
        (_, n) => {
            Outcome::warn(format!("{} got HTTP 429 with no Retry-After.", count(n, "request")))
                .cite_all(silent)
        }
    }
}

pub(super) const THROTTLE: Check = Check {
    id: "performance.throttle",
    phase: Phase::Performance,
    title: "The pace of this run",
    rule: "Info: the rate that the run kept to, and how long requests waited for it.",
    source: "Practice: a check should not be a load test unless asked to be",
    guidance: None,
    run: throttle,
};

fn throttle(evidence: &EvidenceView<'_>) -> Outcome {
    let rps = evidence.plan.pacing.rps;
    let mut detail = match (rps > 0.0, evidence.plan.permissions.allow_load) {
        (false, _) => "The run was not throttled.".to_owned(),
        (true, false) => format!("The run kept to --rps {rps}."),
        (true, true) => format!("The run kept to --rps {rps}, except in the burst."),
    };
    let waited: f64 = evidence.all().map(|request| request.timing.queued_ms).sum();
    if waited >= 100.0 {
        detail += &format!(
            " Requests waited {} in all for their turn, which is not counted as the server's time.",
            millis(waited)
        );
    }
    Outcome::info(detail).cite_record("plan")
}
