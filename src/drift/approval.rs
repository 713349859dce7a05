//! When a run becomes the approved one, and when it is held to an earlier one.

use super::{Drift, Incomparable, Options, Snapshot, compare};
use crate::{
    base::{escape, words},
    model::{CheckId, Finding, Phase, Status},
};

/// When to take what a server shows as approved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approval {
    /// Only if nothing has been approved yet, and the run is whole and passes: trust on first use.
    FirstUse,
    /// Now, because a person has asked for it.
    Requested,
}

/// The result of [`review`]: the run is approved, is compared with the approved one, or is neither.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub enum Review {
    /// It is to be kept as the approved one. The drift is from the one that it replaces.
    Approved(Option<Drift>),
    /// The earlier approval stands, and this is how the run differs from it.
    Compared(Drift),
    /// It may not be approved. Any earlier approval stands.
    Withheld(Unapprovable),
}

/// Why a run may not be approved.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Unapprovable {
    #[error("the run listed no catalog")]
    NoCatalog,
    #[error("{} was not read to its end", escape::line(.0))]
    UnreadList(String),
    #[error("the run left phases out")]
    PartialRun,
    #[error("the run does not meet its policy")]
    PolicyNotMet,
    #[error("{} failed or could not be told", words::first_of(.0.iter(), 3))]
    NotPassed(Vec<CheckId>),
    /// Of a listing that came with no report, and so was shown to nobody.
    #[error("{}", words::first_of(.0.iter().map(describe), 3))]
    FailingCatalog(Vec<Finding>),
}

fn describe(Finding { id, detail, items, .. }: &Finding) -> String {
    match items.iter().find(|item| item.status == Status::Fail) {
        Some(item) => format!("{id} fails for {}: {}", escape::quote(&item.name), item.detail),
        None => format!("{id} fails: {detail}"),
    }
}

/// Decides whether `current` replaces `approved`, or is held to it. An incomplete run does neither.
///
/// `meets_policy` is the run's answer to a policy, where it has one. That then says what is whole
/// and what passes.
pub fn review(
    approved: Option<&Snapshot>,
    current: &Snapshot,
    approval: Approval,
    meets_policy: Option<bool>,
    options: Options,
) -> Result<Review, Incomparable> {
    current.require_complete("newer")?;
    if let (Some(approved), Approval::FirstUse) = (approved, approval) {
        let drift = compare(approved, current, options)?;
        // An approval with no catalog holds a server to nothing that it could reword, so the first
        // run that has one is a first use.
        if drift.drifted() || approved.catalogs.is_some() || current.catalogs.is_none() {
            return Ok(Review::Compared(drift));
        }
    }
    if let Some(why) = objection(current, approval, meets_policy) {
        return Ok(Review::Withheld(why));
    }
    let since = |approved| {
        compare(approved, current, options)
            .map(|it| it.with_withdrawn_allowances(approved, current))
    };
    match approved.map(since).transpose() {
        // What the earlier approval pinned and this run could not read is being given up.
        Err(Incomparable::Unread(_)) => Ok(Review::Approved(None)),
        drift => drift.map(Review::Approved),
    }
}

pub(super) fn objection(
    current: &Snapshot,
    approval: Approval,
    meets_policy: Option<bool>,
) -> Option<Unapprovable> {
    let Some(catalogs) = &current.catalogs else {
        return (approval == Approval::FirstUse).then_some(Unapprovable::NoCatalog);
    };
    if meets_policy == Some(true) {
        return None;
    }
    if let Some(method) = catalogs.first_unread() {
        return Some(Unapprovable::UnreadList(method.to_owned()));
    }
    if !current.unseen_failures.is_empty() {
        return Some(Unapprovable::FailingCatalog(current.unseen_failures.clone()));
    }
    let run = current.run.as_ref().filter(|_| approval == Approval::FirstUse)?;
    let refusing =
        run.verdicts().iter().filter(|it| it.status == Status::Fail || run.withholds_a_pass(it));
    let refusing: Vec<CheckId> = refusing.map(|verdict| verdict.id.clone()).collect();
    let is_whole = run.plan().is_some_and(|plan| Phase::ALL.iter().all(|it| plan.includes(*it)));
    match meets_policy {
        Some(_) => Some(Unapprovable::PolicyNotMet),
        None if !refusing.is_empty() => Some(Unapprovable::NotPassed(refusing)),
        None => (!is_whole).then_some(Unapprovable::PartialRun),
    }
}
