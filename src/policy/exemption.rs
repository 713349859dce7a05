//! Exemptions: what a policy excuses, and for how long.

use std::{collections::BTreeSet, fmt, ops::Range};

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::Serialize;

use crate::{
    attest::CheckVerdict,
    model::{CheckId, Conclusion, Status},
};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Exemption {
    #[serde(flatten)]
    pub(crate) about: About,
    pub(crate) reason: String,
    pub(crate) expires: Date,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ticket: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) items: Option<Vec<String>>,
    /// Where it names its check or vulnerability.
    #[serde(skip)]
    pub(super) span: Range<usize>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum About {
    Check(CheckId),
    Vulnerability(String),
}

impl fmt::Display for About {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Check(id) => id.fmt(f),
            Self::Vulnerability(id) => id.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Use {
    Applied,
    Unused,
    Expired,
}

impl Exemption {
    pub(super) fn check(&self) -> Option<&CheckId> {
        match &self.about {
            About::Check(id) => Some(id),
            About::Vulnerability(_) => None,
        }
    }

    pub(super) fn has_expired(&self, now: Timestamp) -> bool {
        TimeZone::UTC.to_datetime(now).date() > self.expires
    }
}

/// A plain name is a tool's, so that a prompt of the same name is not excused with it.
fn item_key(written: &str) -> (&str, &str) {
    // `server` stands for a fault of the whole, which no exemption of items may excuse.
    const KINDS: [&str; 8] =
        ["tool", "prompt", "resource", "template", "instructions", "host", "list", "method"];
    written.split_once(':').filter(|(kind, _)| KINDS.contains(kind)).unwrap_or(("tool", written))
}

/// A policy's exemptions at one moment, and which of them have excused something.
pub(super) struct Ledger<'p> {
    entries: Vec<(&'p Exemption, Use)>,
}

impl<'p> Ledger<'p> {
    pub(super) fn new(exemptions: &'p [Exemption], now: Timestamp) -> Self {
        let state = |one: &Exemption| if one.has_expired(now) { Use::Expired } else { Use::Unused };
        Self { entries: exemptions.iter().map(|one| (one, state(one))).collect() }
    }

    fn in_force(&mut self) -> impl Iterator<Item = &mut (&'p Exemption, Use)> {
        self.entries.iter_mut().filter(|(_, state)| *state != Use::Expired)
    }

    /// What a check concluded, once what is excused is taken away.
    pub(super) fn after_exemptions(&mut self, verdict: &CheckVerdict) -> Conclusion {
        const EXCUSED: Conclusion = Conclusion { status: Status::Info, severity: None };
        if !verdict.status.is_problem() {
            return verdict.conclusion();
        }
        let items = verdict.item_conclusions();
        // A verdict that is worse than all of its items has another cause, which they cannot excuse.
        let is_about_items = items.values().any(|item| *item >= verdict.conclusion());
        let (mut wholly, mut excused) = (false, BTreeSet::new());
        for (exemption, state) in
            self.in_force().filter(|(one, _)| one.check() == Some(&verdict.id))
        {
            let Some(named) = &exemption.items else {
                (wholly, *state) = (true, Use::Applied);
                continue;
            };
            for key in named.iter().filter(|_| is_about_items).map(|item| item_key(item)) {
                if items.get(&key).is_some_and(|item| item.status.is_problem()) {
                    excused.insert(key);
                    *state = Use::Applied;
                }
            }
        }
        if wholly {
            return EXCUSED;
        }
        if excused.is_empty() {
            return verdict.conclusion();
        }
        let others = items.iter().filter(|(key, _)| !excused.contains(*key));
        others.map(|(_, item)| *item).fold(EXCUSED, Conclusion::max)
    }

    /// Whether an advisory with these ids is excused.
    pub(super) fn excuses_advisory(&mut self, ids: &[&str]) -> bool {
        let mut excused = false;
        for (exemption, state) in self.in_force() {
            if let About::Vulnerability(named) = &exemption.about
                && ids.iter().any(|id| id.eq_ignore_ascii_case(named))
            {
                (excused, *state) = (true, Use::Applied);
            }
        }
        excused
    }

    pub(super) fn into_uses(self) -> impl Iterator<Item = (&'p Exemption, Use)> {
        self.entries.into_iter()
    }
}
