#[cfg(feature = "cli")]
mod expiry;
mod files;
mod foreign;
mod gates;
mod package;
mod properties;
mod sbom;
mod spelling;
mod vex;

use jiff::Timestamp;

use super::{Context, Decision, Policy};
use crate::{attest::fixture, model::Report};

/// A day after the fixture's run.
const NOW: &str = "2026-08-02T00:00:00Z";

fn at(now: &str) -> Context {
    Context::at(now.parse::<Timestamp>().unwrap())
}

#[track_caller]
fn policy(rules: &str) -> Policy {
    Policy::parse(format!("version = 1\n{rules}").as_bytes(), "policy.toml").unwrap()
}

#[track_caller]
fn decide(rules: &str, change: impl FnOnce(&mut Report)) -> Decision {
    policy(rules).gate(&fixture::believed(change), &at(NOW)).unwrap()
}

/// A change that sets these checks' verdicts.
fn with(verdicts: &'static [(&str, &str)]) -> impl Fn(&mut Report) + Copy {
    move |report| verdicts.iter().for_each(|(id, verdict)| _ = fixture::set(report, id, verdict))
}

/// The gates that are not met.
fn unmet(decision: &Decision) -> Vec<&str> {
    let unmet: Vec<&str> =
        decision.gates().iter().filter(|row| row.refuses()).map(|row| row.gate).collect();
    assert_eq!(decision.passed(), unmet.is_empty());
    unmet
}
