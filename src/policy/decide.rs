//! Holding a run to the rules.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{
    bom::{self, Bom},
    exemption::Ledger,
    rule::{Age, Gate, listed},
    syntax,
};
use crate::{
    attest::{Statement, Subject},
    base::{escape, words::count},
    catalog::{Tool, ToolKind},
    model::{CheckId, Conclusion, Phase, Status, TargetId},
};

/// The clocks of the job that ran the server and of the one that verifies may differ by this much.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(60);

/// What was found, in words: `Ok` where the gate holds.
pub(super) type Found = Result<String, String>;

pub(super) fn holds_if(holds: bool, found: String) -> Found {
    if holds { Ok(found) } else { Err(found) }
}

/// `3 failed: a, b, c`.
pub(super) fn tally<T: std::fmt::Display>(offenders: &[T], most: usize, what: &str) -> Found {
    let names =
        if offenders.is_empty() { String::new() } else { format!(": {}", listed(offenders)) };
    holds_if(offenders.len() <= most, format!("{} {what}{names}", offenders.len()))
}

/// A run, and all else that its gates read.
pub(super) struct Case<'c> {
    pub(super) run: &'c Statement,
    /// After exemptions.
    pub(super) grades: BTreeMap<&'c CheckId, Conclusion>,
    pub(super) ledger: Ledger<'c>,
    pub(super) bom: Option<&'c Bom>,
    pub(super) now: Timestamp,
    /// The tightest `max_age`, which bounds a vulnerability lookup too.
    pub(super) max_age: Option<&'c Age>,
}

impl Case<'_> {
    pub(super) fn find(&mut self, gate: &Gate) -> Found {
        let run = self.run;
        if run.blocked().is_some() {
            return Err("an incomplete run".to_owned());
        }
        match gate {
            Gate::Target(wanted) => target(wanted, run),
            Gate::Artifact { digest, .. } => {
                match &run.artifacts().iter().map(Subject::digest).collect::<Vec<_>>()[..] {
                    attested if attested.contains(digest) => Ok("it is".to_owned()),
                    [] => Err("no artifact is attested".to_owned()),
                    others => Err(format!("only sha256:{}", listed(others))),
                }
            }
            Gate::MustPass(id) => self.check(id, |status| status == Status::Pass),
            Gate::MustNotFail(id) => {
                self.check(id, |status| !matches!(status, Status::Fail | Status::Skip))
            }
            Gate::MaxFail(most) => tally(&self.checks(Conclusion::is_failure), *most, "failed"),
            Gate::MaxWarn(most) => {
                tally(&self.checks(|grade| grade.status == Status::Warn), *most, "warned")
            }
            Gate::ForbidSeverity(least) => {
                let severe =
                    |grade: Conclusion| grade.is_failure() && grade.severity >= Some(*least);
                tally(&self.checks(severe), 0, "failed so")
            }
            Gate::MinScore(least) => {
                let total = run.score().ok_or("no score")?.total;
                holds_if(total >= *least, total.to_string())
            }
            Gate::MinCategoryScore(name, least) => category(run, name.as_deref(), *least),
            Gate::RequirePhases(phases) => phases_made(run, phases),
            Gate::MaxAge(limit) => age(run.ran_at(), self.now, Some(limit)),
            Gate::DenyTools(names) => {
                let patterns = bom::patterns(names);
                tools(run, "denied", |tool| patterns.iter().any(|one| one.matches(tool.name())))
            }
            Gate::AllowDestructive(true) | Gate::AllowMutating(true) => tools(run, "", |_| false),
            Gate::AllowDestructive(false) => tools(run, "destructive or unannotated", |tool| {
                matches!(tool.kind(), ToolKind::Destructive | ToolKind::Unannotated)
            }),
            Gate::AllowMutating(false) => {
                tools(run, "not read-only", |tool| tool.kind() != ToolKind::ReadOnly)
            }
            Gate::AttestedBom => self.attested_bom().map(|bom| format!("sha256:{}", bom.digest)),
            Gate::Bom(gate) => self.find_in_bom(gate),
        }
    }

    fn checks(&self, wanted: impl Fn(Conclusion) -> bool) -> Vec<&CheckId> {
        self.grades.iter().filter(|(_, grade)| wanted(**grade)).map(|(id, _)| *id).collect()
    }

    fn check(&self, id: &CheckId, accepts: impl Fn(Status) -> bool) -> Found {
        match self.run.verdict(id.as_str()) {
            Some(verdict) => holds_if(accepts(verdict.status), verdict.conclusion().to_string()),
            None => {
                let hint = syntax::hint(id.as_str(), self.grades.keys().map(|id| id.as_str()));
                let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
                Err(format!("the run has no such check{hint}"))
            }
        }
    }
}

fn target(wanted: &TargetId, run: &Statement) -> Found {
    let found = run.target_id();
    if *wanted == found { Ok("that target".to_owned()) } else { Err(found.to_string()) }
}

fn category(run: &Statement, name: Option<&str>, least: f64) -> Found {
    let categories = &run.score().ok_or("no score")?.by_category;
    let lowest = match name {
        Some(name) => categories.get_key_value(name),
        None => categories.iter().min_by(|a, b| a.1.total_cmp(b.1)),
    };
    let (name, score) = lowest.ok_or("not assessed")?;
    holds_if(*score >= least, format!("{score} in {name}"))
}

fn phases_made(run: &Statement, phases: &[Phase]) -> Found {
    let was_made = |phase: Phase| match run.plan() {
        Some(plan) => plan.includes(phase),
        None => run.verdicts().iter().any(|one| one.phase == phase && one.status != Status::Skip),
    };
    let missing: Vec<&Phase> = phases.iter().filter(|phase| !was_made(**phase)).collect();
    match missing[..] {
        [] => Ok("they ran".to_owned()),
        _ if run.plan().is_none() => Err(format!("no verdict from {}", listed(&missing))),
        _ => Err(format!("the plan left out {}", listed(&missing))),
    }
}

/// Whether the run is one that any gate may be met by.
pub(super) fn wholeness(run: &Statement, accepts_partial: bool) -> Found {
    if let Some(why) = run.blocked() {
        return Err(format!("it is incomplete: {}", escape::clip(why, 300)));
    }
    match phases_made(run, Phase::ALL) {
        Ok(_) => Ok("every phase ran".to_owned()),
        Err(missing) if run.plan().is_none() => Ok(format!("it has no plan, and {missing}")),
        Err(missing) if accepts_partial => Ok(format!("{missing}, which is accepted")),
        Err(missing) => Err(format!("{missing}; --allow-partial or require_phases accepts that")),
    }
}

pub(super) fn age(then: Timestamp, now: Timestamp, most: Option<&Age>) -> Found {
    let age = now.duration_since(then);
    if age < -CLOCK_SKEW {
        return Err(format!("dated in the future ({then:.0})"));
    }
    let age = age.max(SignedDuration::ZERO).unsigned_abs();
    let shown = match age.as_secs() as usize {
        seconds @ ..120 => count(seconds, "second"),
        seconds @ 120..7200 => count(seconds / 60, "minute"),
        seconds @ 7200..172_800 => count(seconds / 3600, "hour"),
        seconds => count(seconds / 86_400, "day"),
    };
    holds_if(most.is_none_or(|most| age <= most.limit), format!("{shown} old ({then:.0})"))
}

/// Holds when no tool of either era offends.
fn tools(run: &Statement, what: &str, offends: impl Fn(Tool<'_>) -> bool) -> Found {
    let newest = run.catalog().ok_or("no catalog is attested")?;
    // A tool that was never listed would obey every rule.
    phases_made(run, &[Phase::Catalog])?;
    for id in ["catalog.tools.list", "protocol.pagination"] {
        if run.verdict(id).is_some_and(|listing| listing.status == Status::Fail) {
            return Err(format!("{id} failed, so tools may be missing from the catalog"));
        }
    }
    if run.verdict("catalog.tools.order").is_some_and(|order| !order.items.is_empty()) {
        return Err("a second listing had tools that the attested catalog lacks".to_owned());
    }
    let all = run.catalogs().flat_map(|catalog| catalog.tools());
    let mut offenders: Vec<&str> = all.filter(|tool| offends(*tool)).map(Tool::name).collect();
    offenders.sort_unstable();
    offenders.dedup();
    match offenders[..] {
        [] => Ok(format!("{}, all allowed", count(newest.tools().len(), "tool"))),
        _ => tally(&offenders, 0, what),
    }
}
