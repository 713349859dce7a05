//! One server of a fleet, once its run has ended: its gate, its drift and its files.

use std::collections::BTreeSet;

use super::{
    Fleet,
    state::{StateFolder, folder_name},
    summary::{ServerOutcome, ServerStatus, ServerSummary},
};
use crate::{
    attest::Statement,
    base::{escape, words},
    checks::registry,
    drift::{self, Approval, Drift, Review, Snapshot, Unapprovable},
    model::{Evidence, Report, Status},
    policy::Decision,
    render,
    workflow::{
        Answer,
        check::{CheckedRun, Criteria},
        outputs::ReportFolder,
    },
};

const APPROVED: &str = "approved.json";
/// The first run that passed, and was not approved only because it left phases out. Later runs are
/// held to it until one is approved, so that a fleet of partial runs still sees drift.
const PROVISIONAL: &str = "provisional.json";

pub(crate) struct Member {
    pub(crate) name: String,
    pub(crate) criteria: Criteria,
    pub(crate) reports: Option<ReportFolder>,
}

impl Member {
    pub(super) fn conclude(self, evidence: Evidence, fleet: &Fleet) -> ServerOutcome {
        let mut run = CheckedRun::new(&Default::default(), evidence);
        let mut row = ServerSummary::from_report(&self.name, &run.report);
        let kept = self.gate(&mut run, &mut row).and_then(|()| self.keep(&run, &mut row, fleet));
        let saved = self.reports.as_ref().map(|it| it.save(&folder_name(&self.name), &mut run));
        if let Err(error) = kept.and(saved.transpose()) {
            row.add_problem(ServerStatus::Error, format!("{error:#}"));
        }
        let Report { catalog, legacy_catalog, .. } = run.report;
        ServerOutcome { row, catalogs: catalog.into_iter().chain(legacy_catalog).collect() }
    }

    fn gate(&self, run: &mut CheckedRun, row: &mut ServerSummary) -> anyhow::Result<()> {
        self.criteria.apply(run)?;
        let answer = run.answer();
        row.gate_passed = (answer != Answer::Unknown).then_some(answer == Answer::Yes);
        if let Some(blocked) = &run.report.blocked {
            row.add_problem(ServerStatus::Unreachable, blocked.to_string());
        } else if let Some(Err(error)) = &run.review {
            let why = format!("its baseline could not be used: {error:#}");
            row.add_problem(ServerStatus::Error, why);
        } else if answer == Answer::No {
            row.add_problem(ServerStatus::Failed, refusal(&run.report, run.decision.as_ref()));
        } else if answer == Answer::Unknown {
            let untold = run.report.findings.iter().filter(|it| registry::withholds_a_pass(it));
            let untold = some_of(untold.map(|finding| finding.id.as_str()));
            row.add_problem(ServerStatus::Unreachable, format!("could not be told: {untold}"));
        }
        Ok(())
    }

    fn keep(&self, run: &CheckedRun, row: &mut ServerSummary, fleet: &Fleet) -> anyhow::Result<()> {
        let Some(state) = &fleet.state else { return Ok(()) };
        let statement = Statement::from_report(&run.report)?;
        let text = statement.to_json();
        // Drift comes before the files, so that a full disk cannot hide it.
        let is_complete = run.report.blocked.is_none();
        let reviewed = is_complete.then(|| self.review(run, &text, row, state, fleet));
        let bundle = fleet.signer.as_deref().map(|signer| statement.sign(signer)).transpose()?;
        for (file, contents) in [
            ("attestation.sigstore.json", bundle),
            ("attestation.json", Some(text)),
            ("policy.json", run.decision.as_ref().map(render::json::document)),
            ("report.json", Some(render::json::document(&run.report))),
        ] {
            state.keep(&self.name, file, contents.as_deref())?;
        }
        row.report = Some(format!("servers/{}/report.json", folder_name(&self.name)));
        reviewed.unwrap_or(Ok(()))
    }

    fn review(
        &self,
        run: &CheckedRun,
        statement: &str,
        row: &mut ServerSummary,
        state: &StateFolder,
        fleet: &Fleet,
    ) -> anyhow::Result<()> {
        // A damaged approval is not read when it is about to be replaced.
        let read = |file| match fleet.approval {
            Approval::Requested => Ok(None),
            Approval::FirstUse => state.snapshot(&self.name, file),
        };
        let approved = read(APPROVED)?;
        let pins_catalog = approved.as_ref().is_some_and(|approved| approved.catalogs.is_some());
        let provisional = if pins_catalog { None } else { read(PROVISIONAL)? };
        // A profile stays the same server when its command pins a newer version.
        let options = drift::Options { strict: fleet.strict, allow_target_change: true };
        let served = Snapshot::from_report(&run.report)?;
        let meets_policy = run.decision.as_ref().map(Decision::passed);
        let since_provisional =
            provisional.as_ref().map(|first| drift::compare(first, &served, options));
        let review = match since_provisional.transpose()?.filter(Drift::drifted) {
            Some(drift) => Review::Compared(drift),
            None => {
                drift::review(approved.as_ref(), &served, fleet.approval, meets_policy, options)?
            }
        };
        match review {
            Review::Approved(_) => {
                state.keep(&self.name, APPROVED, Some(statement))?;
                state.keep(&self.name, PROVISIONAL, None)?;
                row.newly_approved = true;
                if fleet.approval == Approval::FirstUse {
                    row.add_remark("this run is now the approved one, as there was none");
                }
            }
            Review::Withheld(why) => {
                if matches!(why, Unapprovable::PartialRun) && provisional.is_none() {
                    state.keep(&self.name, PROVISIONAL, Some(statement))?;
                }
                row.approval_withheld = true;
                let remark = format!("not approved: {why}");
                match fleet.approval {
                    Approval::Requested => row.add_problem(ServerStatus::Error, remark),
                    Approval::FirstUse => row.add_remark(&remark),
                }
            }
            Review::Compared(drift) if drift.drifted() => {
                let checks = drift.verdicts().iter().filter(|change| change.fails);
                let entries = drift.catalog().iter().filter(|change| change.fails);
                let names =
                    checks.map(|it| it.id.as_str()).chain(entries.map(|it| it.name.as_str()));
                row.drifted = true;
                let mut what = format!("{}: {}", drift.summary(), some_of(names));
                let flags = drift.catalog().iter().filter_map(|it| it.varying.as_deref());
                let flags = BTreeSet::from_iter(flags);
                if !flags.is_empty() {
                    let flags = words::first_of(flags.into_iter(), 3);
                    what += &format!("; if that is meant to vary, approve it with {flags}");
                }
                row.add_problem(ServerStatus::Drifted, what);
            }
            Review::Compared(_) if !pins_catalog => row.add_remark("no catalog is approved"),
            Review::Compared(_) => {}
        }
        Ok(())
    }
}

/// The gates that were not met, or with no policy the checks that failed.
fn refusal(report: &Report, decision: Option<&Decision>) -> String {
    let Some(decision) = decision else {
        let failed = report.problems().into_iter().filter(|finding| finding.status == Status::Fail);
        return some_of(failed.map(|finding| finding.id.as_str()));
    };
    let unmet = decision.gates().iter().filter(|it| it.refuses());
    format!("not met: {}", some_of(unmet.map(|it| it.gate)))
}

fn some_of<'n>(names: impl Iterator<Item = &'n str>) -> String {
    let mut names: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
    names.dedup();
    words::first_of(names.iter().map(|name| escape::clip(name, 64)), 3)
}
