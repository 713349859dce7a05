//! How each check's conclusion moved between two runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{
    attest::{CheckVerdict, Statement, inventory},
    model::{CheckId, Conclusion, Phase, Status},
};

/// The way in which a verdict moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Movement {
    Worse,
    /// It failed before too, and not for this tool, prompt or resource.
    NewFailingItem,
    HigherSeverity,
    /// It was skipped before.
    NewlyMeasured,
    NoLongerMeasured,
    LowerSeverity,
    Better,
    /// The server's answers did not let it be told, and they did before.
    Undetermined,
}

impl std::fmt::Display for Movement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&crate::base::words::variant(self))
    }
}

/// One check whose conclusion changed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct VerdictChange {
    /// Which check.
    pub id: CheckId,
    /// How it moved.
    pub change: Movement,
    /// Absent where the check was skipped or is not in the run.
    pub old: Option<Conclusion>,
    /// Absent likewise.
    pub new: Option<Conclusion>,
    /// The items that fail now, and did not or did less severely, each as `KIND NAME`.
    pub items: Vec<String>,
    /// Whether it counts as drift.
    pub fails: bool,
}

pub(super) fn compare(old: &Statement, new: &Statement, strict: bool) -> Vec<VerdictChange> {
    let mut by_check: BTreeMap<&CheckId, [Option<&CheckVerdict>; 2]> = BTreeMap::new();
    for (side, run) in [old, new].into_iter().enumerate() {
        for verdict in run.verdicts().iter().filter(|verdict| verdict.status != Status::Skip) {
            by_check.entry(&verdict.id).or_default()[side] = Some(verdict);
        }
    }
    let untold: Vec<&CheckVerdict> =
        new.verdicts().iter().filter(|it| is_newly_untold(old, it)).collect();
    untold.iter().for_each(|verdict| _ = by_check.entry(&verdict.id).or_default());
    let (old_run, new_run) = (old, new);
    let mut changes = Vec::new();
    for (id, [old, new]) in by_check {
        let untold = untold.iter().find(|verdict| verdict.id == *id);
        let (change, items) = match (movement(old, new), untold) {
            (Some(worse @ (Movement::Worse | Movement::NewFailingItem, _)), _) => worse,
            (_, Some(_)) => (Movement::Undetermined, Vec::new()),
            (Some(moved), None) => moved,
            (None, None) => continue,
        };
        let is_of_the_rules =
            new.is_some_and(|new| may_follow_from_new_rules(old_run, new_run, new));
        let (old, new) = (old.map(CheckVerdict::conclusion), new.map(CheckVerdict::conclusion));
        let fails = match change {
            Movement::Worse => {
                !is_of_the_rules || untold.is_some_and(|it| new_run.withholds_a_pass(it))
            }
            Movement::NewFailingItem => true,
            Movement::Undetermined => {
                strict || untold.is_some_and(|it| new_run.withholds_a_pass(it))
            }
            Movement::NoLongerMeasured if is_skipped_under_load(new_run, id) => false,
            Movement::HigherSeverity | Movement::NoLongerMeasured => strict,
            Movement::NewlyMeasured => strict && new.is_some_and(Conclusion::is_failure),
            Movement::LowerSeverity | Movement::Better => false,
        };
        changes.push(VerdictChange { id: id.clone(), change, old, new, items, fails });
    }
    changes.sort_by_key(|change| (!change.fails, change.change));
    changes
}

/// These wait for a process to end, and say nothing when the machine gave it no time to.
fn is_skipped_under_load(run: &Statement, id: &CheckId) -> bool {
    let verdict =
        run.verdict(id.as_str()).filter(|_| *id == "stdio.clean_exit" || *id == "stdio.no_zombie");
    verdict.zip(run.plan()).is_some_and(|(verdict, plan)| plan.includes(verdict.phase))
}

/// Whether something of this verdict could not be told that the older run did not leave untold.
fn is_newly_untold(old: &Statement, new: &CheckVerdict) -> bool {
    let Some(old) = old.verdict(new.id.as_str()).filter(|old| old.undetermined) else {
        return new.undetermined;
    };
    let untold = |verdict: &'_ CheckVerdict| {
        let items = verdict.items.iter().filter(|item| item.undetermined);
        items.map(|item| (item.kind.clone(), item.name.clone())).collect::<BTreeSet<_>>()
    };
    !untold(new).is_subset(&untold(old))
}

/// Whether a new warning may be due to another check inventory, and not to the server. A failure
/// counts whatever its cause.
fn may_follow_from_new_rules(old: &Statement, new: &Statement, verdict: &CheckVerdict) -> bool {
    let versions = [old, new].map(|run| run.judged_against().check_inventory.as_str());
    let [Some(then), Some(now)] = versions.map(inventory::find) else { return false };
    // The catalog checks of a later inventory read more listings. The catalogs are compared anyway.
    let reads_more = verdict.phase == Phase::Catalog && versions[0] == inventory::OF_FIRST_LISTINGS;
    versions[0] != versions[1]
        && verdict.status == Status::Warn
        && (reads_more || !then.shares_rule(now, &verdict.id))
}

fn movement(
    old: Option<&CheckVerdict>,
    new: Option<&CheckVerdict>,
) -> Option<(Movement, Vec<String>)> {
    let (old, new) = match (old, new) {
        (None, None) => return None,
        (Some(_), None) => return Some((Movement::NoLongerMeasured, Vec::new())),
        (None, Some(_)) => return Some((Movement::NewlyMeasured, Vec::new())),
        (Some(old), Some(new)) => (old, new),
    };
    let (mut newly_failing, mut more_severe) = (Vec::new(), Vec::new());
    let old_items = old.item_conclusions();
    for ((kind, name), now) in
        new.item_conclusions().into_iter().filter(|(_, now)| now.is_failure())
    {
        match old_items.get(&(kind, name)).filter(|before| before.is_failure()) {
            None => newly_failing.push(format!("{kind} {name}")),
            Some(before) if now > *before => more_severe.push(format!("{kind} {name}")),
            Some(_) => {}
        }
    }
    // Pass and info are equally good.
    let rank = |verdict: &CheckVerdict| verdict.status.max(Status::Pass);
    let is_problem = new.status.is_problem();
    Some(if rank(new) > rank(old) {
        (Movement::Worse, newly_failing)
    } else if !newly_failing.is_empty() {
        (Movement::NewFailingItem, newly_failing)
    } else if rank(new) < rank(old) {
        (Movement::Better, Vec::new())
    } else if !more_severe.is_empty() || (is_problem && new.severity > old.severity) {
        (Movement::HigherSeverity, more_severe)
    } else if is_problem && new.severity < old.severity {
        (Movement::LowerSeverity, Vec::new())
    } else {
        return None;
    })
}
