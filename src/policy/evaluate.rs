//! Whether a run meets one gate.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{
    bom::{self, GivenBom},
    exemption::Exemptions,
    rule::{Age, Gate, listed},
    syntax,
    vex::Vex,
};
use crate::{
    attest::{Believed, CheckVerdict, Statement, Subject, TrustedTime, inventory},
    base::{
        digest::Digest,
        escape,
        words::{self, count},
    },
    catalog::{Tool, ToolKind},
    model::{CheckId, Conclusion, Phase, Status, TargetId},
};

/// The clocks of the job that ran the server and of the one that verifies may differ by this much.
pub(crate) const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(60);

/// Whether a gate holds, with what the run was found to have.
pub(crate) type Evaluation = Result<Met, Unmet>;

/// What was found, in words, where a gate holds.
#[derive(Clone, Debug)]
pub(crate) struct Met(pub(crate) String);

/// Why a gate does not hold.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Unmet {
    /// The run has this, and something else was asked.
    #[error("{0}")]
    Found(String),
    #[error("an incomplete run")]
    IncompleteRun,
    /// Phases were left out, and nothing accepts that.
    #[error("{0}")]
    PartialRun(String),
    /// The server's answers did not let these checks be told, and no exemption names them.
    #[error("{} could not be told: {}", count(.0.len(), "check"), listed(.0))]
    Undetermined(Vec<CheckId>),
    #[error("no verified timestamp or log time, so the date is only the signer's word")]
    NoTrustedTime,
    #[error("no score")]
    NoScore,
    #[error("no catalog is attested")]
    NoCatalog,
    #[error("no package is attested")]
    NoPackage,
    #[error("{} can load code that is not locked, and its value is not attested, so nothing was started", crate::base::escape::quote(.0))]
    UnattestedVariable(String),
    #[error("unknown provenance: the registry did not say")]
    UnknownProvenance,
    #[error("{0:?} is only asserted by the signer")]
    OnlyAsserted(Digest),
    #[error("it started no image or package")]
    NothingObserved,
    #[error("no BOM is attested")]
    NoBomAttested,
    #[error("no BOM was given")]
    NoBomGiven,
    #[error("the BOM records no lookup of vulnerabilities")]
    NoLookup,
}

pub(crate) fn holds_if(holds: bool, found: impl ToString) -> Evaluation {
    if holds { Ok(Met(found.to_string())) } else { Err(Unmet::Found(found.to_string())) }
}

/// Holds with no more than `most` offenders, and names them: `3 failed: a, b, c`.
pub(super) fn at_most<T: std::fmt::Display>(
    offenders: &[T],
    most: usize,
    what: &str,
) -> Evaluation {
    let names =
        if offenders.is_empty() { String::new() } else { format!(": {}", listed(offenders)) };
    holds_if(offenders.len() <= most, format!("{} {what}{names}", offenders.len()))
}

fn observed(run: &Statement, named: &[Digest]) -> Evaluation {
    match named.iter().find(|digest| !run.has_observed(**digest)) {
        Some(digest) if run.artifacts().iter().any(|it| it.digest() == *digest) => {
            Err(Unmet::OnlyAsserted(*digest))
        }
        Some(digest) => holds_if(false, format!("{digest:?} is no subject")),
        None if run.artifacts().iter().any(Subject::is_observed) => holds_if(true, "it did"),
        None => Err(Unmet::NothingObserved),
    }
}

/// A run, and all else that its gates read.
pub(super) struct Evaluator<'c> {
    pub(super) run: &'c Believed,
    /// Each check's status and severity, after exemptions.
    pub(super) conclusions: BTreeMap<&'c CheckId, Conclusion>,
    /// The undetermined verdicts that nothing excuses.
    pub(super) untold: Vec<&'c CheckVerdict>,
    pub(super) exemptions: Exemptions<'c>,
    pub(super) vex: Vex<'c>,
    /// Those that the gates require.
    pub(super) named_artifacts: Vec<Digest>,
    pub(super) bom_tools: &'c [String],
    pub(super) bom: Option<&'c GivenBom>,
    /// That of the package that the run started.
    pub(super) package_bom: Option<&'c crate::sbom::SavedBom>,
    pub(super) now: Timestamp,
    /// Of the signers that the policy names, where it names any.
    pub(super) trusted_time: Option<TrustedTime>,
    /// The tightest `max_age`, which bounds a vulnerability lookup too.
    pub(super) max_age: Option<&'c Age>,
}

impl Evaluator<'_> {
    pub(super) fn evaluate(&mut self, gate: &Gate) -> Evaluation {
        let run = self.run;
        if run.blocked().is_some() {
            return Err(Unmet::IncompleteRun);
        }
        super::spelling::require_sound(gate, run)?;
        match gate {
            Gate::RequireSignature => holds_if(run.signer().is_verified(), run.signer()),
            Gate::Target(wanted) => target(wanted, run),
            Gate::Artifact { digest, .. } => {
                match &run.vouched_artifacts().map(Subject::digest).collect::<Vec<_>>()[..] {
                    attested if attested.contains(digest) => holds_if(true, "it is"),
                    [started, ..] if run.artifacts().iter().any(|it| it.digest() == *digest) => {
                        holds_if(false, format!("of that index, only sha256:{started} was run"))
                    }
                    [] => holds_if(false, "no artifact is attested"),
                    others => holds_if(false, format!("only sha256:{}", listed(others))),
                }
            }
            Gate::RequireObserved => observed(run, &self.named_artifacts),
            Gate::MustPass(id) => self.check(id, |status| status == Status::Pass),
            Gate::MustNotFail(id) if self.is_excused_and_untold(id) => {
                holds_if(true, "no failure in what was read, and the rest is exempted")
            }
            Gate::MustNotFail(id) => {
                self.check(id, |status| !matches!(status, Status::Fail | Status::Skip))
            }
            Gate::MaxFail(most) => at_most(&self.checks(Conclusion::is_failure), *most, "failed"),
            Gate::MaxWarn(most) => at_most(
                &self.checks(|conclusion| conclusion.status == Status::Warn),
                *most,
                "warned",
            ),
            Gate::ForbidSeverity(least) => {
                let severe = |conclusion: Conclusion| {
                    conclusion.is_failure() && conclusion.severity >= Some(*least)
                };
                at_most(&self.checks(severe), 0, "failed so")
            }
            Gate::MinScore(least) => {
                let total = run.score().ok_or(Unmet::NoScore)?.total;
                holds_if(total >= *least, total)
            }
            Gate::MinToolCoverage(least) => tool_coverage(run, *least),
            Gate::MinCategoryScore(name, least) => category(run, name.as_deref(), *least),
            Gate::RequirePhases(phases) => phases_ran(run, phases),
            Gate::MaxAge(limit) => age(run.ran_at(), self.now, Some(limit)),
            Gate::MaxSigningDelay(limit) => {
                super::time::signing_delay(run.ran_at(), self.trusted_time, limit, self.now)
            }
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
            Gate::AttestedBom => {
                self.attested_bom().map(|bom| Met(format!("sha256:{}", bom.digest)))
            }
            Gate::WithholdTools(_) | Gate::OnlyTools(_) => super::withholding::evaluate(gate, run),
            Gate::Bom(gate) => self.evaluate_bom(gate),
            Gate::Package(gate) => gate.evaluate(run.package().ok_or(Unmet::NoPackage)?, self.now),
        }
    }

    fn is_excused_and_untold(&self, id: &CheckId) -> bool {
        let verdict = self.run.verdict(id.as_str());
        verdict.is_some_and(|verdict| verdict.undetermined && verdict.status != Status::Fail)
            && self.untold.iter().all(|untold| untold.id != *id)
    }

    fn checks(&self, wanted: impl Fn(Conclusion) -> bool) -> Vec<&CheckId> {
        self.conclusions
            .iter()
            .filter(|(_, conclusion)| wanted(**conclusion))
            .map(|(id, _)| *id)
            .collect()
    }

    fn check(&self, id: &CheckId, accepts: impl Fn(Status) -> bool) -> Evaluation {
        match self.run.verdict(id.as_str()) {
            Some(verdict) if verdict.undetermined && verdict.status != Status::Fail => {
                holds_if(false, "could not be told")
            }
            Some(verdict) => holds_if(accepts(verdict.status), verdict.conclusion()),
            None => {
                let hint = syntax::hint(id.as_str(), self.conclusions.keys().map(|id| id.as_str()));
                let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
                Err(Unmet::Found(format!("the run has no such check{hint}")))
            }
        }
    }
}

fn target(wanted: &TargetId, run: &Statement) -> Evaluation {
    let found = run.target_id();
    if *wanted == found { holds_if(true, "that target") } else { holds_if(false, found) }
}

fn category(run: &Statement, name: Option<&str>, least: f64) -> Evaluation {
    let categories = &run.score().ok_or(Unmet::NoScore)?.by_category;
    let lowest = match name {
        Some(name) => categories.get_key_value(name),
        None => categories.iter().min_by(|a, b| a.1.total_cmp(b.1)),
    };
    let Some((name, score)) = lowest else { return holds_if(false, "not assessed") };
    holds_if(*score >= least, format!("{score} in {name}"))
}

fn tool_coverage(run: &Statement, least_percent: u8) -> Evaluation {
    let Some(coverage) = run.tool_coverage() else {
        return holds_if(false, "the statement does not say; check the server again");
    };
    // A list that broke off would make the share look larger.
    tools(run, "", |_| false)?;
    let percent = (coverage.worked as u128 * 100).checked_div(coverage.listed as u128);
    holds_if(percent.unwrap_or(0) >= least_percent.into(), coverage)
}

fn phases_ran(run: &Statement, phases: &[Phase]) -> Evaluation {
    let has_run = |phase: Phase| match run.plan() {
        Some(plan) => plan.includes(phase),
        None => run.verdicts().iter().any(|one| one.phase == phase && one.status != Status::Skip),
    };
    let missing: Vec<&Phase> = phases.iter().filter(|phase| !has_run(**phase)).collect();
    match missing[..] {
        [] => holds_if(true, "they ran"),
        _ if run.plan().is_none() => {
            holds_if(false, format!("no verdict from {}", listed(&missing)))
        }
        _ => holds_if(false, format!("the plan left out {}", listed(&missing))),
    }
}

/// Whether the run went to its end, through every phase unless a partial one is accepted.
pub(crate) fn completeness(run: &Statement, accepts_partial: bool) -> Evaluation {
    if let Some(why) = run.blocked() {
        return Err(Unmet::Found(format!("it is incomplete: {}", escape::clip(why, 300))));
    }
    match phases_ran(run, Phase::ALL) {
        Ok(_) => Ok(Met("every phase ran".to_owned())),
        Err(missing) if run.plan().is_none() => Ok(Met(format!("it has no plan, and {missing}"))),
        Err(missing) if accepts_partial => Ok(Met(format!("{missing}, which is accepted"))),
        Err(missing) => Err(Unmet::PartialRun(missing.to_string())),
    }
}

/// Whether a failure could lie behind any of the verdicts that are undetermined and not excused.
pub(super) fn determined(run: &Statement, untold: &[&CheckVerdict]) -> Evaluation {
    let untold = untold.iter().filter(|verdict| run.withholds_a_pass(verdict));
    match untold.map(|verdict| verdict.id.clone()).collect::<Vec<_>>() {
        none if none.is_empty() => Ok(Met("an exemption names each that was not".to_owned())),
        untold => Err(Unmet::Undetermined(untold)),
    }
}

pub(super) fn age(then: Timestamp, now: Timestamp, most: Option<&Age>) -> Evaluation {
    let age = now.duration_since(then);
    if age < -CLOCK_SKEW {
        return Err(Unmet::Found(format!("dated in the future ({then:.0})")));
    }
    let age = age.max(SignedDuration::ZERO).unsigned_abs();
    let shown = words::span(age);
    holds_if(most.is_none_or(|most| age <= most.limit), format!("{shown} old ({then:.0})"))
}

/// Holds when no tool of either era offends.
fn tools(run: &Statement, what: &str, offends: impl Fn(Tool<'_>) -> bool) -> Evaluation {
    let newest = run.catalog().ok_or(Unmet::NoCatalog)?;
    // A tool that was never listed would obey every rule.
    phases_ran(run, &[Phase::Catalog])?;
    for id in ["catalog.tools.list", "protocol.pagination"] {
        if let Some(listing) =
            run.verdict(id).filter(|it| it.status == Status::Fail || it.undetermined)
        {
            let what = if listing.status == Status::Fail { "failed" } else { "could not be told" };
            return holds_if(
                false,
                format!("{id} {what}, so tools may be missing from the catalog"),
            );
        }
    }
    let is_first_only = run.judged_against().check_inventory == inventory::OF_FIRST_LISTINGS;
    if is_first_only
        && run.verdict("catalog.tools.order").is_some_and(|order| !order.items.is_empty())
    {
        return holds_if(false, "a second listing had tools that the attested catalog lacks");
    }
    let all = run.catalogs().flat_map(|catalog| catalog.tools());
    let mut offenders: Vec<&str> = all.filter(|tool| offends(*tool)).map(Tool::name).collect();
    offenders.sort_unstable();
    offenders.dedup();
    match offenders[..] {
        [] => Ok(Met(format!("{}, all allowed", count(newest.tools().len(), "tool")))),
        _ => at_most(&offenders, 0, what),
    }
}
