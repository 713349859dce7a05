//! Giving up on a server whose requests go wrong alike and slowly, one after another.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    base::escape,
    client::{request::Reply, session::Session},
    model::{
        CallOutcome, Exchange, Label,
        execution::{Excuse, ExecutionRecord, Stall, Stop, error_text},
        upstream,
    },
};

/// An error that comes sooner costs too little to stop for.
const COSTLY: Duration = Duration::from_secs(1);
/// How much of two errors' wording must agree, from 0 to 1. Names and URLs in them differ.
const LIKENESS: f64 = 0.6;
const LINE_CHARS: usize = 300;

pub(crate) struct Patience {
    /// How long like errors may take in all: as long as one request may.
    allowance: Duration,
    streak: Option<Streak>,
    /// By label and subject, what another era is not to wait for again.
    given_up: HashSet<(String, String)>,
    pub(crate) record: ExecutionRecord,
}

/// Costly errors of one kind, with no result between them.
struct Streak {
    last: Arc<Exchange>,
    length: usize,
    spent: Duration,
}

impl Patience {
    pub(crate) fn new(allowance: Duration) -> Self {
        let (streak, given_up, record) = Default::default();
        Self { allowance, streak, given_up, record }
    }

    /// Whether to make a request that is due. One that a stop leaves out is recorded with it.
    pub(super) fn allows(&mut self, session: &Session, label: Label, subject: &str) -> bool {
        let key = (label.as_ref().to_owned(), subject.to_owned());
        if self.given_up.contains(&key) {
            return false;
        }
        let mut stops = self.record.stops.iter_mut();
        let Some(stop) = stops.find(|stop| stop.label == label && stop.era == session.era) else {
            return true;
        };
        stop.untried.push(subject.to_owned());
        self.given_up.insert(key);
        false
    }

    /// Waits for a request that has not yet begun, and notes how it went.
    pub(crate) async fn watch(
        &mut self,
        session: &Session,
        sending: impl Future<Output = Reply>,
    ) -> Arc<Exchange> {
        let (printed, began) = (session.watch_stderr(), Instant::now());
        let exchange = sending.await.exchange;
        if CallOutcome::new(&exchange) == CallOutcome::TimedOut {
            self.note_stall(&exchange, &printed());
        }
        // A 429 costs the waits that it asks for. Any other wait is our own pacing.
        let took = match exchange.status() {
            Some(429) => began.elapsed(),
            _ => Duration::try_from_secs_f64(exchange.timing.total_ms / 1000.0).unwrap_or_default(),
        };
        if self.is_exhausted_by(&exchange, took) {
            let (label, after) = (exchange.label.clone(), exchange.number);
            self.record.stops.push(Stop { label, era: session.era, after, untried: Vec::new() });
        }
        exchange
    }

    /// A driver may go on trying its upstream for longer than we wait.
    fn note_stall(&mut self, timed_out: &Exchange, printed: &str) {
        let before = self.streak.as_ref().and_then(|streak| error_text(&streak.last));
        let mut sayings = printed.lines().rev().chain(before);
        if let Some(said) = sayings.find(|said| upstream::is_unreachable(said)) {
            let said = escape::clip(said.trim(), LINE_CHARS).into_owned();
            self.record.stalls.push(Stall { request: timed_out.number, said });
        }
    }

    /// Whether one more such error would outlast the allowance.
    fn is_exhausted_by(&mut self, exchange: &Arc<Exchange>, took: Duration) -> bool {
        let outcome = self.record.outcome(exchange);
        if outcome.worked() {
            self.streak = None;
        }
        let is_error =
            outcome.is_lost() || outcome.excuse().is_some() || outcome == CallOutcome::Refused;
        if !is_error || took < COSTLY.min(self.allowance) {
            return false;
        }
        let earlier = self.streak.take().filter(|streak| self.are_alike(&streak.last, exchange));
        let (length, spent) = earlier.map_or((1, took), |it| (it.length + 1, it.spent + took));
        let streak = self.streak.insert(Streak { last: Arc::clone(exchange), length, spent });
        let is_unreachable = outcome.excuse() == Some(Excuse::Unreachable);
        // One slow error shows no pattern, unless it names the cause and takes all the allowance.
        let is_pattern = streak.length > 1 || (is_unreachable && took >= self.allowance);
        let is_exhausted = is_pattern && streak.spent + took >= self.allowance;
        if is_exhausted || is_unreachable {
            let subject = exchange.subject.clone().unwrap_or_default();
            self.given_up.insert((exchange.label.as_ref().to_owned(), subject));
        }
        is_exhausted
    }

    fn are_alike(&self, one: &Exchange, other: &Exchange) -> bool {
        let words = |exchange| escape::clip(error_text(exchange).unwrap_or_default(), LINE_CHARS);
        match (self.record.outcome(one), self.record.outcome(other)) {
            (CallOutcome::Refused, CallOutcome::Refused) => {
                strsim::sorensen_dice(&words(one), &words(other)) >= LIKENESS
            }
            (one, other) => {
                one == other || one.excuse().is_some_and(|it| other.excuse() == Some(it))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::checks::fixture::{Fixture, failure};

    fn error(message: &str) -> Value {
        json!({"response": {"error": {"code": -32603, "message": message}}})
    }

    /// After how many of these answers, each with its seconds, an allowance of 30 s is exhausted.
    fn stops_after(answers: impl IntoIterator<Item = (Value, f64)>) -> Option<usize> {
        let mut patience = Patience::new(Duration::from_secs(30));
        let stop = answers.into_iter().position(|(answer, seconds)| {
            let run = Fixture::stdio().exchange(Label::Call, answer).0;
            patience.is_exhausted_by(&run.exchanges[0], Duration::from_secs_f64(seconds))
        });
        stop.map(|index| index + 1)
    }

    #[test]
    fn like_errors_may_take_as_long_as_one_request() {
        let dns = |n| error(&format!("getaddrinfo ENOTFOUND host{n}.example"));
        assert_eq!(stops_after((0..99).map(|n| (dns(n), 4.0))), Some(7));
        assert_eq!(stops_after((0..99).map(|n| (dns(n), 16.0))), Some(2));
        assert_eq!(stops_after((0..99).map(|n| (dns(n), 0.9))), None);
        assert_eq!(stops_after(vec![(failure("timeout"), 30.0); 9]), Some(2));
        let unknown = |n| error(&format!("The backend gave up on job {n} after some tries"));
        assert_eq!(stops_after((0..99).map(|n| (unknown(n), 10.0))), Some(2));
    }

    #[test]
    fn a_time_out_is_a_stall_only_where_the_server_names_its_upstream() {
        let stalls = |before: &str, printed: &str| {
            let run = Fixture::stdio().exchange(Label::Call, error(before));
            let run = run.exchange(Label::Call, failure("timeout")).0;
            let mut patience = Patience::new(Duration::from_secs(30));
            patience.is_exhausted_by(&run.exchanges[0], Duration::from_secs(5));
            patience.note_stall(&run.exchanges[1], printed);
            patience.record.stall(&run.exchanges[1]).map(|stall| stall.said.clone())
        };
        assert_eq!(stalls("No such page", "Working.\n"), None);
        assert_eq!(stalls("No such page", "ECONNREFUSED\nRetrying.\n").unwrap(), "ECONNREFUSED");
        assert_eq!(stalls("fetch failed", "").unwrap(), "fetch failed");
    }

    #[test]
    fn a_result_or_another_error_starts_afresh_and_a_quick_refusal_does_not() {
        let between = |answer: Value, seconds| {
            let pair = [(error("fetch failed"), 10.0), (answer, seconds)];
            stops_after(pair.into_iter().cycle().take(20))
        };
        assert_eq!(between(json!({"response": {"result": {"content": []}}}), 0.1), None);
        assert_eq!(between(error("No such page"), 10.0), None);
        assert_eq!(between(error("No such page"), 0.1), Some(3));
    }
}
