//! The nine phases, ticked off as they finish.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crossterm::event::KeyCode;
use tokio_util::sync::CancellationToken;

use super::screen::{self, Screen};
use crate::{
    base::{sync::lock, words},
    model::{Counts, Finding, Phase, Status},
    render::{
        summary,
        text::{ACCENT, BOLD, DIM, PLAIN, colour, paint},
    },
};

/// The phases, with a title and a hint and the gaps between them.
pub(super) const ROWS: usize = Phase::ALL.len() + 4;
const SPINNER: [&str; 4] = ["◐", "◓", "◑", "◒"];
const TICK: Duration = Duration::from_millis(50);

pub(super) enum Stage {
    Running { since: Instant, requests: usize },
    Done { tone: Status, outcome: String, took_ms: f64 },
}

impl Stage {
    pub(super) fn done(findings: &[Finding], took_ms: f64) -> Self {
        let tone = match summary::counts(findings) {
            (Counts { fail: 1.., .. }, _) => Status::Fail,
            (Counts { warn: 1.., .. }, _) | (_, 1..) => Status::Warn,
            (Counts { pass: 1.., .. }, _) => Status::Pass,
            _ => Status::Skip,
        };
        Self::Done { tone, outcome: outcome(findings), took_ms }
    }
}

pub(super) struct Checklist {
    pub(super) target: String,
    pub(super) planned: Vec<Phase>,
    pub(super) stages: BTreeMap<Phase, Stage>,
}

impl Checklist {
    fn lines(&self, is_stopping: bool) -> Vec<String> {
        let title = format!("{} {}", paint(BOLD, "Checking"), paint(PLAIN, &self.target));
        let hint = paint(DIM, if is_stopping { "Stopping…" } else { "q or Ctrl-C stops the run" });
        let rows = Phase::ALL.iter().map(|phase| self.row(*phase));
        [title, String::new()].into_iter().chain(rows).chain([String::new(), hint]).collect()
    }

    fn row(&self, phase: Phase) -> String {
        let name = format!("{phase:<12}");
        match self.stages.get(&phase) {
            None if self.planned.contains(&phase) => paint(DIM, format!("  ○ {name}")),
            None => paint(DIM, format!("  – {name}{:>7}  left out", "")),
            Some(Stage::Running { since, requests }) => {
                let elapsed = since.elapsed();
                let spinner = SPINNER[(elapsed.as_millis() / 200) as usize % SPINNER.len()];
                let status =
                    format!("{:>5} s  {}", elapsed.as_secs(), words::count(*requests, "request"));
                format!("  {} {}{}", paint(ACCENT, spinner), paint(BOLD, name), paint(DIM, status))
            }
            Some(&Stage::Done { tone, ref outcome, took_ms }) => {
                let style = if tone.is_problem() { colour(tone) } else { DIM };
                let took = paint(DIM, format!("{:>7}", words::millis(took_ms)));
                let mark = paint(colour(tone), summary::mark(tone));
                format!("  {mark} {name}{took}  {}", paint(style, outcome))
            }
        }
    }
}

/// Skips are not: most wait for evidence from a later phase.
pub(super) fn is_judged(finding: &Finding) -> bool {
    finding.status != Status::Skip || finding.undetermined
}

pub(super) fn outcome(findings: &[Finding]) -> String {
    let judged: Vec<&Finding> = findings.iter().filter(|finding| is_judged(finding)).collect();
    if judged.is_empty() { "nothing to judge".to_owned() } else { summary::tally(judged) }
}

/// Draws a checklist and listens for `q`, until it is dropped.
pub(super) struct Display {
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl Display {
    pub(super) fn start(list: Arc<Mutex<Checklist>>, interrupt: CancellationToken) -> Option<Self> {
        let screen = Screen::take().ok()?;
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        let thread = thread::spawn(move || {
            while !stopped.is_cancelled() {
                let lines = lock(&list).lines(interrupt.is_cancelled());
                screen.draw(lines);
                match screen.key(TICK) {
                    Ok(Some(key)) if key.code == KeyCode::Char('q') || screen::is_ctrl_c(key) => {
                        interrupt.cancel();
                    }
                    Ok(_) => {}
                    Err(_) => break,
                }
            }
        });
        Some(Self { stop, thread: Some(thread) })
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.stop.cancel();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::sample;

    #[test]
    fn a_phase_with_a_check_that_could_not_be_told_says_so_and_is_not_ticked() {
        let mut findings = sample::report().findings.split_off(4);
        assert_eq!(outcome(&findings), "1 passed");
        findings[1].undetermined = true;
        assert_eq!(outcome(&findings), "1 could not be told, 1 passed");
        assert!(matches!(Stage::done(&findings, 1.0), Stage::Done { tone: Status::Warn, .. }));
    }
}
