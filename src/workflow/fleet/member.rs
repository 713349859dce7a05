//! One server of a fleet, once its run has ended: its gate, its drift and its files.

use super::{
    Approve, Fleet,
    approvals::{Approvals, UNSEEN},
    comparison::Comparison,
    site,
    state::folder_name,
    summary::{ServerOutcome, ServerStatus, ServerSummary},
};
use crate::{
    attest::Statement,
    base::{escape, words},
    checks::registry,
    model::{Evidence, Report, Status},
    policy::Decision,
    render,
    workflow::{
        Answer,
        check::{CheckedRun, Criteria},
        outputs::ReportFolder,
    },
};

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
        row.add_error(kept);
        if let Some(reports) = &self.reports {
            site::record_outcome(&mut run, &row);
            row.add_error(reports.save(&folder_name(&self.name), &mut run));
        }
        row.add_error(site::keep_run(&mut run, &row, fleet));
        let Report { catalog, legacy_catalog, .. } = run.report;
        ServerOutcome::new(row, catalog.into_iter().chain(legacy_catalog).collect())
    }

    fn gate(&self, run: &mut CheckedRun, row: &mut ServerSummary) -> anyhow::Result<()> {
        self.criteria.apply(run)?;
        let answer = run.answer();
        row.gate_passed = (answer != Answer::Unknown).then_some(answer == Answer::Yes);
        if let Some(blocked) = &run.report.blocked {
            row.add_finding(ServerStatus::Unreachable, blocked.to_string());
        } else if let Some(Err(error)) = &run.review {
            let why = format!("its baseline could not be used: {error:#}");
            row.add_problem(ServerStatus::Error, why);
        } else if answer == Answer::No {
            row.add_finding(ServerStatus::Failed, refusal(&run.report, run.decision.as_ref()));
        } else if answer == Answer::Unknown {
            let untold = run.report.findings.iter().filter(|it| registry::withholds_a_pass(it));
            let untold = some_of(untold.map(|finding| finding.id.as_str()));
            row.add_finding(ServerStatus::Unreachable, format!("could not be told: {untold}"));
        }
        Ok(())
    }

    fn keep(&self, run: &CheckedRun, row: &mut ServerSummary, fleet: &Fleet) -> anyhow::Result<()> {
        let Some(state) = &fleet.state else { return Ok(()) };
        let gated = self.criteria.policy.as_ref().zip(run.decision.as_ref());
        let applied = gated.and_then(|((policy, _), decision)| policy.record(decision));
        let statement = Statement::from_report(&run.report)?.approved_under(applied);
        let text = statement.to_json();
        // Drift comes before the files, so that a full disk cannot hide it.
        let compared = Approvals::open(state, &self.name, fleet).and_then(|approvals| {
            Comparison { fleet, criteria: &self.criteria, approvals, row }.make(run, &text)
        });
        let bundle = fleet.signer.as_deref().map(|signer| statement.sign(signer)).transpose()?;
        let is_unseen =
            matches!(fleet.approve, Approve::Reviewed(_)) && (row.drifted || row.approval_withheld);
        for (file, contents) in [
            (UNSEEN, is_unseen.then(String::new)),
            ("attestation.sigstore.json", bundle),
            ("attestation.json", Some(text)),
            ("policy.json", run.decision.as_ref().map(render::json::document)),
        ] {
            state.keep(&self.name, file, contents.as_deref())?;
        }
        row.report = Some(format!("servers/{}/report.json", folder_name(&self.name)));
        compared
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

pub(super) fn some_of<'n>(names: impl Iterator<Item = &'n str>) -> String {
    let mut names: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
    names.dedup();
    words::first_of(names.iter().map(|name| escape::clip(name, 64)), 3)
}
