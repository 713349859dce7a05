//! Exemptions: what a policy excuses, and for how long.

use std::{collections::BTreeSet, fmt, ops::Range};

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::Serialize;

use crate::{
    attest::{CheckVerdict, Statement},
    model::{CheckId, Conclusion, ListKind, Severity, Status},
};

const BASELINE: &str = "catalog.baseline";

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Exemption {
    #[serde(flatten)]
    pub(crate) about: Excused,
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
pub(crate) enum Excused {
    Check(CheckId),
    Vulnerability(String),
}

impl fmt::Display for Excused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Check(id) => id.fmt(f),
            Self::Vulnerability(id) => id.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ExemptionState {
    Applied,
    Unused,
    Expired,
}

impl Exemption {
    pub(super) fn check(&self) -> Option<&CheckId> {
        match &self.about {
            Excused::Check(id) => Some(id),
            Excused::Vulnerability(_) => None,
        }
    }

    pub(super) fn has_expired(&self, now: Timestamp) -> bool {
        TimeZone::UTC.to_datetime(now).date() > self.expires
    }
}

/// Splits `KIND:NAME`. A bare name means a tool, and does not excuse a prompt of that name.
fn item_key(written: &str) -> (&str, &str) {
    // Not `server`: an item of that kind is a fault of the whole server, which `items` cannot excuse.
    const KINDS: [&str; 12] = [
        "tool",
        "prompt",
        "resource",
        "template",
        "skill",
        "app",
        "instructions",
        "server_info",
        "capabilities",
        "host",
        "list",
        "method",
    ];
    written.split_once(':').filter(|(kind, _)| KINDS.contains(kind)).unwrap_or(("tool", written))
}

/// A policy's exemptions at one moment, and which of them have excused something.
pub(super) struct Exemptions<'p> {
    entries: Vec<(&'p Exemption, ExemptionState)>,
}

impl<'p> Exemptions<'p> {
    pub(super) fn new(exemptions: &'p [Exemption], now: Timestamp) -> Self {
        let state = |one: &Exemption| {
            if one.has_expired(now) { ExemptionState::Expired } else { ExemptionState::Unused }
        };
        Self { entries: exemptions.iter().map(|one| (one, state(one))).collect() }
    }

    fn in_force(&mut self) -> impl Iterator<Item = &mut (&'p Exemption, ExemptionState)> {
        self.entries.iter_mut().filter(|(_, state)| *state != ExemptionState::Expired)
    }

    /// The undetermined verdicts that nothing excuses. Excusing the check of a list that was not
    /// read excuses what other checks could not tell for want of that list.
    pub(super) fn still_undetermined<'r>(&mut self, run: &'r Statement) -> Vec<&'r CheckVerdict> {
        let mut excused_lists = Vec::new();
        for kind in ListKind::WITH_SKILLS {
            let verdict = run.verdict(kind.label().as_ref()).filter(|verdict| verdict.undetermined);
            if verdict.is_some_and(|verdict| self.excuses_undetermined(verdict, &[])) {
                excused_lists.push(("list", kind.method()));
            }
        }
        let untold = run.verdicts().iter().filter(|verdict| verdict.undetermined);
        untold.filter(|verdict| !self.excuses_undetermined(verdict, &excused_lists)).collect()
    }

    fn excuses_undetermined(&mut self, verdict: &CheckVerdict, excused: &[(&str, &str)]) -> bool {
        let untold = verdict.items.iter().filter(|item| item.undetermined);
        let mut left: BTreeSet<_> =
            untold.map(|item| (item.kind.as_str(), item.name.as_str())).collect();
        let (is_about_items, mut wholly) = (!left.is_empty(), false);
        left.retain(|key| !excused.contains(key));
        // What could not be read may hold a critical change, which is never excused.
        if verdict.id == BASELINE {
            return is_about_items && left.is_empty();
        }
        for (exemption, state) in
            self.in_force().filter(|(one, _)| one.check() == Some(&verdict.id))
        {
            let before = left.len();
            match &exemption.items {
                Some(named) => left.retain(|key| named.iter().all(|item| item_key(item) != *key)),
                None => wholly = true,
            }
            if exemption.items.is_none() || left.len() < before {
                *state = ExemptionState::Applied;
            }
        }
        wholly || (is_about_items && left.is_empty())
    }

    /// What a check concluded, once what is excused is taken away.
    pub(super) fn apply(&mut self, verdict: &CheckVerdict) -> Conclusion {
        const EXCUSED: Conclusion = Conclusion { status: Status::Info, severity: None };
        if !verdict.status.is_problem() {
            return verdict.conclusion();
        }
        // An exemption is written for a change that was foreseen. It would otherwise cover whatever
        // the entry turns into next, such as an injected order or a destructive tool.
        if verdict.id == BASELINE && verdict.severity == Some(Severity::Critical) {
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
                (wholly, *state) = (true, ExemptionState::Applied);
                continue;
            };
            for key in named.iter().filter(|_| is_about_items).map(|item| item_key(item)) {
                if items.get(&key).is_some_and(|item| item.status.is_problem()) {
                    excused.insert(key);
                    *state = ExemptionState::Applied;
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

    pub(super) fn excuses_advisory(&mut self, ids: &[&str]) -> bool {
        let mut excused = false;
        for (exemption, state) in self.in_force() {
            if let Excused::Vulnerability(named) = &exemption.about
                && ids.iter().any(|id| id.eq_ignore_ascii_case(named))
            {
                (excused, *state) = (true, ExemptionState::Applied);
            }
        }
        excused
    }

    pub(super) fn into_states(self) -> impl Iterator<Item = (&'p Exemption, ExemptionState)> {
        self.entries.into_iter()
    }
}
