//! A run's answer in words: the one source of the headline in every format for people.

use serde::Deserialize;

use super::{decision, review::Outline, summary};
use crate::{
    base::words,
    model::{
        Report, Status, Verdict,
        outcome::{Answer, GateOutcome, RunOutcome},
    },
    policy::{Decision, exemption::ExemptionState},
};

const BASELINE: &str = "catalog.baseline";

/// Not yet escaped.
pub(crate) struct Headline {
    pub(crate) answer: Answer,
    pub(crate) tone: Status,
    pub(crate) title: &'static str,
    /// A sentence for each cause other than the findings.
    pub(crate) causes: Vec<String>,
}

impl Headline {
    pub(crate) fn of(report: &Report) -> Self {
        let outcome = report.extras.outcome.as_ref();
        let answer = outcome.map_or_else(|| unaided(report.verdict), |outcome| outcome.answer);
        let (tone, title) = match (answer, report.verdict) {
            (Answer::No, _) => (Status::Fail, refusal(report)),
            (Answer::Yes, Verdict::NotReady | Verdict::Undetermined) => {
                (Status::Warn, "Accepted by policy")
            }
            (Answer::Unknown, Verdict::Ready | Verdict::ReadyWithWarnings | Verdict::NotReady) => {
                (Status::Warn, "No answer")
            }
            (_, verdict) => (summary::tone(verdict), summary::verdict(verdict)),
        };
        let changes = reviews(report).into_iter().map(|review| review.sentence());
        let causes = outcome.and_then(gates).into_iter().chain(changes);
        let note = outcome.and_then(|outcome| outcome.note.as_deref()).map(sentence);
        Self { answer, tone, title, causes: causes.chain(note).collect() }
    }
}

/// The answer of a run that had no policy and no approval to meet.
fn unaided(verdict: Verdict) -> Answer {
    match verdict {
        Verdict::Ready | Verdict::ReadyWithWarnings => Answer::Yes,
        Verdict::NotReady => Answer::No,
        Verdict::Incomplete | Verdict::Undetermined => Answer::Unknown,
    }
}

fn refusal(report: &Report) -> &'static str {
    let outcome = report.extras.outcome.as_ref();
    let gates = outcome.map_or(&[][..], |outcome| &outcome.gates);
    let failed = || report.findings.iter().filter(|finding| finding.status == Status::Fail);
    let is_refused = gates.iter().any(GateOutcome::refuses);
    let is_faulty = gates.is_empty() && failed().any(|finding| finding.id != BASELINE);
    let drifted = outcome.is_some_and(|it| it.drifted) || failed().any(|it| it.id == BASELINE);
    match (is_refused, is_faulty, drifted) {
        (true, _, true) => "Refused, and drifted",
        (true, _, false) => "Refused",
        (false, true, true) => "Not ready, and drifted",
        (false, false, true) => "Drifted",
        (false, false, false) if outcome.is_some() => "Not approved",
        (false, _, false) => summary::verdict(Verdict::NotReady),
    }
}

fn gates(outcome: &RunOutcome) -> Option<String> {
    let applied = outcome.gates.iter().filter(|gate| gate.met.is_some()).count();
    let unmet = Vec::from_iter(outcome.gates.iter().filter(|it| it.refuses()).map(|it| &it.gate));
    let all = words::count(applied, "gate");
    match unmet.len() {
        _ if applied == 0 => None,
        0 => Some(format!("{applied} of {all} met.")),
        n => Some(format!("{n} of {all} not met: {}.", words::first_of(unmet.iter(), 5))),
    }
}

/// A message as a sentence: with a capital and a full stop.
pub(crate) fn sentence(message: &str) -> String {
    let mut chars = message.trim_end_matches('.').chars();
    let first = chars.next().into_iter().flat_map(char::to_uppercase);
    first.chain(chars).chain(['.']).collect()
}

/// Those that this version can show.
pub(crate) fn reviews(report: &Report) -> Vec<Outline> {
    let saved = report.extras.outcome.iter().flat_map(|outcome| &outcome.reviews);
    saved.filter_map(|review| Outline::deserialize(review).ok()).collect()
}

impl RunOutcome {
    pub(crate) fn new(answer: Answer, decision: Option<&Decision>) -> Self {
        let gates = decision.iter().flat_map(|it| it.gates()).map(|gate| GateOutcome {
            gate: gate.gate.to_owned(),
            asked: gate.asked.clone(),
            found: gate.found.clone(),
            met: gate.met,
        });
        let exemptions = decision.iter().flat_map(|it| &it.exemptions).filter_map(|it| {
            let state = match it.state {
                ExemptionState::Applied => "Applied",
                ExemptionState::Expired => "Expired",
                ExemptionState::Unused => return None,
            };
            Some(format!("{state}: {}", decision::describe_exemption(&it.exemption)))
        });
        Self {
            answer,
            profile: None,
            policy: decision.and_then(decision::policy_name),
            gates: gates.collect(),
            exemptions: exemptions.collect(),
            drifted: false,
            note: None,
            reviews: Vec::new(),
        }
    }

    pub(crate) fn add_reviews<'o>(&mut self, reviews: impl IntoIterator<Item = &'o Outline>) {
        self.reviews.extend(reviews.into_iter().map(|review| serde_json::json!(review)));
    }

    /// Those that are not met come first.
    pub(crate) fn ordered_gates(&self) -> Vec<&GateOutcome> {
        let mut gates = Vec::from_iter(&self.gates);
        gates.sort_by_key(|gate| (gate.met.is_none(), gate.met));
        gates
    }
}

impl GateOutcome {
    pub(crate) fn refuses(&self) -> bool {
        self.met == Some(false)
    }

    pub(crate) fn standing(&self) -> (Status, &'static str) {
        match self.met {
            Some(true) => (Status::Pass, "met"),
            Some(false) => (Status::Fail, "not met"),
            None => (Status::Skip, "n/a"),
        }
    }
}
