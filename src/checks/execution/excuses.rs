//! Errors that a server blames on its upstream, a rate limit or its credentials.
//!
//! Any server can say so. Such an error therefore warns, and where the user gave the arguments and
//! so asked for a result, it leaves the check undetermined as well.

use super::{describe_with_text, kind_of, subject};
use crate::{
    base::{escape, words::count},
    checks::{EvidenceView, Outcome},
    model::{Exchange, Item, Status, execution::Excuse},
};

/// The warning for a request that ended in an excuse.
pub(super) fn excused(evidence: &EvidenceView<'_>, request: &Exchange) -> Option<Item> {
    let excuse = evidence.execution.outcome(request).excuse()?;
    let unmarked = request.result().filter(|result| result["isError"] != true);
    let seen = match (evidence.execution.stall(request), unmarked.and_then(Excuse::in_result)) {
        (Some(stall), _) => {
            format!("{}, having said {}", request.describe(), escape::quote(&stall.said))
        }
        (_, Some((_, text))) => format!("a result that lacks isError, {}", escape::quote(text)),
        _ => describe_with_text(request),
    };
    let detail = format!("{}: {seen}.", opening(excuse));
    Some(Item::warn(kind_of(&request.label), subject(request), detail))
}

pub(super) fn opening(excuse: Excuse) -> String {
    format!("It {}", excuse.clause())
}

/// Describes the excused items apart from the others, which `problem` describes by their number.
pub(super) fn told_apart(
    outcome: Outcome,
    kind: &str,
    consequence: &str,
    problem: impl FnOnce(usize) -> String,
) -> Outcome {
    let counts = Excuse::ALL.map(|excuse| (excuse, count_of(&outcome, excuse)));
    let excused: usize = counts.iter().map(|(_, n)| n).sum();
    if excused == 0 {
        return outcome;
    }
    let others = problems(&outcome).count() - excused;
    let sentences = counts.iter().filter(|(_, n)| *n > 0);
    let sentences = sentences.map(|(excuse, n)| {
        format!("For {}, the server {}{consequence}.", count(*n, kind), excuse.clause())
    });
    let sentences = (others > 0).then(|| problem(others)).into_iter().chain(sentences);
    let mut detail = sentences.collect::<Vec<_>>().join(" ");
    if outcome.undetermined {
        detail += " So it could not be told whether the values of --arg work.";
    }
    Outcome { detail, ..outcome }
}

/// Where most of the warnings give one excuse, the advice is for that and not about the handler.
pub(super) fn advised(outcome: Outcome) -> Outcome {
    let is_most = |excuse: &Excuse| 2 * count_of(&outcome, *excuse) >= problems(&outcome).count();
    let excuse = Excuse::ALL.into_iter().find(is_most).filter(|_| outcome.status == Status::Warn);
    let advice = excuse.map(|excuse| match excuse {
        Excuse::Unreachable => {
            "Run the check where the server can reach its upstream, and see that the upstream is up. Behind a proxy, a stdio server needs --stdio-env HTTPS_PROXY."
        }
        Excuse::RateLimit => "Run again later, or with a lower --rps.",
        Excuse::Credentials => {
            "Give the server valid credentials for its upstream; a stdio server gets them with --stdio-env NAME."
        }
    });
    Outcome { advice, ..outcome }
}

fn problems(outcome: &Outcome) -> impl Iterator<Item = &Item> {
    outcome.items.iter().filter(|item| item.status.is_problem())
}

fn count_of(outcome: &Outcome, excuse: Excuse) -> usize {
    let opening = opening(excuse);
    problems(outcome).filter(|item| item.detail.starts_with(&opening)).count()
}
