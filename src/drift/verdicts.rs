//! How each check's conclusion moved between two runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::run::{Grade, Judged};
use crate::model::{CheckId, Status};

/// The way in which a verdict moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Movement {
    Worse,
    NewFailingItem,
    HigherSeverity,
    NewlyMeasured,
    NoLongerMeasured,
    LowerSeverity,
    Better,
}

impl Movement {
    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Worse => "worse",
            Self::NewFailingItem => "new failing item",
            Self::HigherSeverity => "higher severity",
            Self::NewlyMeasured => "newly measured",
            Self::NoLongerMeasured => "no longer measured",
            Self::LowerSeverity => "lower severity",
            Self::Better => "better",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct VerdictChange {
    pub(crate) id: CheckId,
    pub(crate) change: Movement,
    /// Absent where the check was skipped or is not in the run.
    pub(crate) old: Option<Grade>,
    pub(crate) new: Option<Grade>,
    /// The items that fail now, and did not or did less severely.
    pub(crate) items: Vec<String>,
    pub(crate) fails: bool,
}

pub(super) fn compare(
    old: &BTreeMap<CheckId, Judged>,
    new: &BTreeMap<CheckId, Judged>,
    strict: bool,
) -> Vec<VerdictChange> {
    let measured = |verdict: &&Judged| verdict.grade.status != Status::Skip;
    let ids: BTreeSet<&CheckId> = old.keys().chain(new.keys()).collect();
    let mut changes = Vec::new();
    for id in ids {
        let (old, new) = (old.get(id).filter(measured), new.get(id).filter(measured));
        let Some((change, items)) = movement(old, new) else { continue };
        let (old, new) = (old.map(|verdict| verdict.grade), new.map(|verdict| verdict.grade));
        let fails = match change {
            Movement::Worse | Movement::NewFailingItem => true,
            Movement::HigherSeverity | Movement::NoLongerMeasured => strict,
            Movement::NewlyMeasured => strict && new.is_some_and(Grade::is_failure),
            Movement::LowerSeverity | Movement::Better => false,
        };
        changes.push(VerdictChange { id: id.clone(), change, old, new, items, fails });
    }
    changes.sort_by_key(|change| (!change.fails, change.change));
    changes
}

fn movement(old: Option<&Judged>, new: Option<&Judged>) -> Option<(Movement, Vec<String>)> {
    let (old, new) = match (old, new) {
        (None, None) => return None,
        (Some(_), None) => return Some((Movement::NoLongerMeasured, Vec::new())),
        (None, Some(_)) => return Some((Movement::NewlyMeasured, Vec::new())),
        (Some(old), Some(new)) => (old, new),
    };
    let (mut newly_failing, mut more_severe) = (Vec::new(), Vec::new());
    for (item, grade) in new.items.iter().filter(|(_, grade)| grade.is_failure()) {
        let (kind, name) = item;
        match old.items.get(item).filter(|before| before.is_failure()) {
            None => newly_failing.push(format!("{kind} {name}")),
            Some(before) if grade > before => more_severe.push(format!("{kind} {name}")),
            Some(_) => {}
        }
    }
    // Pass and info are equally good.
    let rank = |verdict: &Judged| verdict.grade.status.max(Status::Pass);
    let is_problem = new.grade.status.is_problem();
    Some(if rank(new) > rank(old) {
        (Movement::Worse, newly_failing)
    } else if !newly_failing.is_empty() {
        (Movement::NewFailingItem, newly_failing)
    } else if rank(new) < rank(old) {
        (Movement::Better, Vec::new())
    } else if !more_severe.is_empty() || (is_problem && new.grade > old.grade) {
        (Movement::HigherSeverity, more_severe)
    } else if is_problem && new.grade < old.grade {
        (Movement::LowerSeverity, Vec::new())
    } else {
        return None;
    })
}
