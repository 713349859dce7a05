//! One server's run beside its approval: it is held to it, or it or the reviewed run replaces it.

use std::collections::BTreeSet;

use anyhow::Context;

use super::{
    Approve, Fleet,
    approvals::Approvals,
    member::some_of,
    summary::{ServerStatus, ServerSummary},
};
use crate::{
    base::words,
    drift::{
        self, Approval, Drift, Review, Snapshot, Unapprovable,
        ledger::{Assurance, Basis, NotReviewed},
    },
    policy::Decision,
    render::review::Outline,
    workflow::check::{CheckedRun, Criteria},
};

pub(super) struct Comparison<'c> {
    pub(super) fleet: &'c Fleet,
    pub(super) criteria: &'c Criteria,
    pub(super) approvals: Approvals<'c>,
    pub(super) row: &'c mut ServerSummary,
}

/// A complete run.
struct Served<'s> {
    snapshot: Snapshot,
    statement: &'s [u8],
    meets_policy: Option<bool>,
}

impl Comparison<'_> {
    pub(super) fn make(mut self, run: &CheckedRun, statement: &str) -> anyhow::Result<()> {
        // A review stands even if the server does not answer now.
        let reviewed = match &self.fleet.approve {
            Approve::Reviewed(id) => self.approve_reviewed(id.as_deref())?,
            Approve::FirstUse | Approve::ThisRun => None,
        };
        if run.report.blocked.is_some() {
            return Ok(());
        }
        let served = Served {
            snapshot: Snapshot::from_report(&run.report)?,
            statement: statement.as_bytes(),
            meets_policy: run.decision.as_ref().map(Decision::passed),
        };
        let compared = match (reviewed, &self.fleet.approve) {
            (Some(reviewed), _) => self.hold_to_reviewed(&reviewed, &served),
            (None, Approve::ThisRun) => return self.approve_this_run(&served),
            (None, _) => self.hold_to_approved(&served),
        };
        let is_unsigned = self.approvals.standing.assurance == Assurance::Unsigned;
        let is_doubted = self.row.approval_doubted || (is_unsigned && !self.row.approved_reviewed);
        if self.row.drift.is_some() || self.row.approval_withheld || is_doubted {
            self.row.review_id =
                served.snapshot.catalogs.is_some().then(|| served.snapshot.review_id());
        }
        compared
    }

    /// A profile stays the same server when its command pins a newer version.
    fn options(&self) -> drift::Options {
        drift::Options { strict: self.fleet.strict, allow_target_change: true }
    }

    fn approve_this_run(&mut self, served: &Served<'_>) -> anyhow::Result<()> {
        let (run, options) = (&served.snapshot, self.options());
        match drift::review(None, run, Approval::Requested, served.meets_policy, options)? {
            Review::Withheld(why) => {
                self.row.approval_withheld = true;
                self.row.add_problem(ServerStatus::Error, format!("not approved: {why}"));
            }
            _ => {
                self.accept(run, served.statement, Basis::Requested)?;
                self.row.newly_approved = true;
            }
        }
        Ok(())
    }

    fn approve_reviewed(&mut self, id: Option<&str>) -> anyhow::Result<Option<Snapshot>> {
        let (status, why) = match self.approvals.reviewed_run(id)? {
            Ok((run, statement)) => match self.objection(&run)? {
                Some(why) => (ServerStatus::Error, why),
                None => {
                    self.accept(&run, &statement, Basis::Reviewed)?;
                    self.row.approved_reviewed = true;
                    return Ok(Some(run));
                }
            },
            Err(why @ NotReviewed::Replaced) => {
                self.row.drifted = true;
                (ServerStatus::Drifted, why.to_string())
            }
            Err(why) => (ServerStatus::Error, why.to_string()),
        };
        self.row.approval_withheld = true;
        self.row.add_problem(status, format!("not approved: {why}"));
        Ok(None)
    }

    fn objection(&self, reviewed: &Snapshot) -> anyhow::Result<Option<String>> {
        let gated = self.criteria.policy.as_ref().zip(reviewed.run.as_ref());
        let decision = gated.map(|((policy, context), run)| policy.gate_unsigned(run, context));
        let meets_policy = decision.transpose()?.as_ref().map(Decision::passed);
        Ok(drift::objection_to_reviewed(reviewed, meets_policy))
    }

    fn accept(&mut self, run: &Snapshot, statement: &[u8], basis: Basis) -> anyhow::Result<()> {
        let changes = drift::accepted(self.approvals.replaced().as_ref(), run);
        self.approvals.approve(statement, basis).context("the approval was not kept")?;
        self.row.add_remark(&format!("approved: {}", changes.summary()));
        self.row.approved_changes = Some(serde_json::to_value(&changes)?);
        self.row.reviews.push(Outline::from(&changes).approved());
        Ok(())
    }

    fn hold_to_reviewed(&mut self, reviewed: &Snapshot, served: &Served<'_>) -> anyhow::Result<()> {
        let drift = drift::since_review(reviewed, &served.snapshot, self.fleet.strict)?;
        if drift.drifted() {
            self.row.reviews.push(Outline::from(&drift).titled("Changed since the review"));
            self.report(&drift, "changed since the review: ")?;
        }
        Ok(())
    }

    fn hold_to_approved(&mut self, served: &Served<'_>) -> anyhow::Result<()> {
        self.tell_assurance();
        // Changes since a statement that anyone could have written are not all there is to review.
        if !self.approvals.standing.is_vouched_for() {
            let whole = Outline::from(&drift::accepted(None, &served.snapshot));
            self.row.reviews.push(whole.titled("Not approved"));
        }
        let (run, options, approved) =
            (&served.snapshot, self.options(), self.approvals.approved()?);
        let pins_catalog = approved.as_ref().is_some_and(|approved| approved.catalogs.is_some());
        let provisional = if pins_catalog { None } else { self.approvals.provisional()? };
        let since_provisional = provisional.as_ref().map(|it| drift::compare(it, run, options));
        let review = match since_provisional.transpose()?.filter(Drift::drifted) {
            Some(drift) => Review::Compared(drift),
            None => {
                let first_use = Approval::FirstUse;
                drift::review(approved.as_ref(), run, first_use, served.meets_policy, options)?
            }
        };
        match review {
            Review::Compared(drift) if drift.drifted() => {
                self.row.reviews.push(Outline::from(&drift));
                self.report(&drift, "")?;
            }
            Review::Compared(_) if !pins_catalog => self.row.add_remark("no catalog is approved"),
            // Verdicts alone move with the weather, and ask for no decision unless they are worse.
            Review::Compared(drift) if drift.catalog().is_empty() && drift.code().is_empty() => {}
            Review::Compared(drift) => {
                self.row.reviews.push(Outline::from(&drift));
                self.row.drift = Some(serde_json::to_value(&drift)?);
            }
            // What was in doubt, or was just refused, is not approved by another way.
            _ if self.row.approval_doubted || self.row.approval_withheld => {}
            Review::Approved(_) => {
                self.approvals.approve(served.statement, Basis::FirstUse)?;
                self.row.newly_approved = true;
                self.row.add_remark("this run is now the approved one, as there was none");
            }
            Review::Withheld(why) => {
                if matches!(why, Unapprovable::PartialRun) && provisional.is_none() {
                    self.approvals.keep_provisional(served.statement)?;
                }
                self.row.approval_withheld = true;
                self.row.add_remark(&format!("not approved: {why}"));
            }
        }
        Ok(())
    }

    fn tell_assurance(&mut self) {
        match self.approvals.standing.assurance {
            Assurance::Sound => {}
            Assurance::Unsigned => {
                self.row.add_remark("its approval is not signed; approve again to sign it");
            }
            Assurance::Unchecked => {
                self.row.add_remark("its approval is signed, and no key was given to check that");
            }
            Assurance::Stale => {
                self.row.add_remark("its approved.json was restored from the signed approval");
            }
            Assurance::Doubted(doubt) => {
                self.row.approval_doubted = true;
                self.row.add_problem(ServerStatus::Error, doubt.to_string());
            }
        }
    }

    fn report(&mut self, drift: &Drift, lead: &str) -> anyhow::Result<()> {
        let checks = drift.verdicts().iter().filter(|change| change.fails);
        let entries = drift.catalog().iter().filter(|change| change.fails);
        let names = checks.map(|it| it.id.as_str()).chain(entries.map(|it| it.name.as_str()));
        let names = Some(some_of(names)).filter(|names| !names.is_empty());
        let mut what = format!("{lead}{}", drift.summary());
        what.extend(names.map(|names| format!(": {names}")));
        let flags =
            BTreeSet::from_iter(drift.catalog().iter().filter_map(|it| it.varying.as_ref()));
        if !flags.is_empty() {
            let flags = words::first_of(flags.into_iter(), 3);
            what += &format!("; if that is meant to vary, approve it with {flags}");
        }
        self.row.drifted = true;
        self.row.add_finding(ServerStatus::Drifted, what);
        self.row.drift = Some(serde_json::to_value(drift)?);
        Ok(())
    }
}
