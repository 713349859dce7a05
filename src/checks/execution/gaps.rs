//! What a check did not get to judge: requests whose answer was lost, and those never made.

use std::collections::BTreeMap;

use super::{describe_with_text, kind_of, last_tries, subject};
use crate::{
    base::words::count,
    checks::{EvidenceView, Outcome},
    model::{
        CallOutcome, Exchange, Item, Label, Status,
        execution::{Excuse, Stop},
    },
};

/// The last tries, in every era, to which no answer of the handler came back.
pub(crate) fn lost<'e>(evidence: &'e EvidenceView<'_>, label: Label) -> Vec<&'e Exchange> {
    let tries = evidence.listings().iter().flat_map(|it| last_tries(evidence, it, label.clone()));
    tries.filter(|request| evidence.execution.outcome(request).is_lost()).collect()
}

/// Those of [`lost`] that no handler can be blamed for.
pub(crate) fn turned_away<'e>(evidence: &'e EvidenceView<'_>, label: Label) -> Vec<&'e Exchange> {
    let mut requests = lost(evidence, label);
    requests.retain(|request| is_turned_away(request));
    requests
}

pub(super) fn is_turned_away(request: &Exchange) -> bool {
    matches!(CallOutcome::new(request), CallOutcome::TurnedAway | CallOutcome::NotSent)
}

/// What to change so that this request gets an answer.
pub(crate) fn remedy(lost: &Exchange) -> &'static str {
    match lost.status() {
        Some(401 | 403) if lost.method() == Some("tools/call") => {
            "Give credentials that allow the call, or leave the tool out with --deny."
        }
        Some(401 | 403) => "Give credentials that allow the request.",
        Some(429) => "Run again later, or with a lower --rps.",
        _ if CallOutcome::new(lost) == CallOutcome::TimedOut => {
            "Have it answer sooner, or raise --timeout."
        }
        _ => "Read the server's log for the cause, and run again.",
    }
}

/// Marks the check as undetermined for the subject of each of these lost requests.
pub(super) fn untold<'e>(
    mut outcome: Outcome,
    lost: impl IntoIterator<Item = &'e Exchange>,
) -> Outcome {
    let lost: Vec<&Exchange> = lost.into_iter().collect();
    let Some(first) = lost.first() else { return outcome };
    let items = lost.iter().map(|request| {
        let detail = format!("It got {}.", describe_with_text(request));
        Item::undetermined(kind_of(&request.label), subject(request), detail)
    });
    if !outcome.status.is_problem() && !outcome.undetermined {
        outcome.requests.clear();
    }
    let why = format!("It could not be told where no result came back. {}", remedy(first));
    with_items(outcome, items.collect(), &why).cite_all(lost)
}

/// How a check stands on what a stop left out after errors, which do not hold up a gate.
#[derive(Clone, Copy)]
pub(super) enum Untried {
    /// The check that warns of those errors warns of these too.
    Warn,
    Skip,
}

/// Takes away a pass where the run stopped before something that the check `covers`.
pub(super) fn untried(
    outcome: Outcome,
    evidence: &EvidenceView<'_>,
    label: Label,
    standing: Untried,
    covers: impl Fn(&str) -> bool,
) -> Outcome {
    let stops = evidence.execution.stops.iter().filter(|stop| stop.label == label);
    stops.fold(outcome, |outcome, stop| {
        let (kind, cause) = (kind_of(&label), cause(evidence, stop));
        let last = evidence.exchange(stop.after);
        let lost = last.filter(|last| evidence.execution.outcome(last).is_lost());
        let item = |name: &String| match (lost, standing) {
            (Some(_), _) => Item::undetermined(kind, name, "Not tried."),
            (None, Untried::Warn) => Item::warn(kind, name, "Not tried."),
            (None, Untried::Skip) => Item::skip(kind, name, "Not tried."),
        };
        let items: Vec<Item> = stop.untried.iter().filter(|name| covers(name)).map(item).collect();
        if items.is_empty() {
            return outcome;
        }
        let mut why = format!("The run left {} untried, since {cause}.", count(items.len(), kind));
        if kind == "tool" {
            why += " A tool that --only names is called regardless.";
        }
        with_items(outcome, items, &why).cite(stop.after)
    })
}

/// Takes away a pass where an excuse kept the run from trying something that the check `covers`.
pub(super) fn excused(
    outcome: Outcome,
    evidence: &EvidenceView<'_>,
    label: Label,
    covers: impl Fn(&str) -> bool,
) -> Outcome {
    let kind = kind_of(&label);
    let excuses: BTreeMap<&str, Excuse> = evidence
        .labelled(label)
        .filter(|request| covers(subject(request)))
        .filter_map(|request| Some((subject(request), CallOutcome::new(request).excuse()?)))
        .collect();
    if excuses.is_empty() {
        return outcome;
    }
    let why = format!("The run left {} untried after an error.", count(excuses.len(), kind));
    let items = excuses.into_iter().map(|(name, excuse)| {
        Item::skip(kind, name, format!("Not tried, since it {}.", excuse.clause()))
    });
    with_items(outcome, items.collect(), &why)
}

/// Completes a check that only warns with the results that it never saw. It has nothing to add to a
/// time-out, which is a failure already.
pub(crate) fn unseen(outcome: Outcome, evidence: &EvidenceView<'_>, label: Label) -> Outcome {
    let lost = lost(evidence, label.clone()).into_iter();
    let outcome = untold(outcome, lost.filter(|it| CallOutcome::new(it) != CallOutcome::TimedOut));
    untried(outcome, evidence, label, Untried::Skip, |_| true)
}

/// Why the run stopped, as a clause.
pub(super) fn cause(evidence: &EvidenceView<'_>, stop: &Stop) -> String {
    let last = evidence.exchange(stop.after).map(|last| evidence.execution.outcome(last));
    match (last, last.and_then(CallOutcome::excuse)) {
        (_, Some(excuse)) => format!("the server {}, and was slow to say so", excuse.clause()),
        (Some(CallOutcome::TimedOut), _) => "one request after another timed out".to_owned(),
        (Some(CallOutcome::TurnedAway), _) => {
            "one request after another was turned away".to_owned()
        }
        _ => "one request after another got the same slow error".to_owned(),
    }
}

/// Adds items that were not judged. A problem stands beside them; a pass does not.
fn with_items(mut outcome: Outcome, items: Vec<Item>, why: &str) -> Outcome {
    let is_problem = outcome.status.is_problem();
    outcome.detail = match is_problem || outcome.undetermined {
        true if outcome.detail.contains(why) => outcome.detail,
        true => format!("{} {why}", outcome.detail),
        false => why.to_owned(),
    };
    if !is_problem {
        outcome.status = Status::Skip;
    }
    outcome.undetermined |= items.iter().any(|item| item.undetermined);
    outcome.items.extend(items);
    let (items, detail) = (outcome.items.clone(), outcome.detail.clone());
    Outcome::from_items(items, outcome, |_| detail)
}
