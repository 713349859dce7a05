//! One server of a fleet: its run, its gate, its drift and its files.

use super::{
    state::State,
    summary::{Outcome, Row, Standing},
};
use crate::{
    attest::{Form, Signable, Statement, key::SigningKey},
    base::{escape, words},
    cli::{
        Answer,
        flags::{binding::Binding, credentials::Ambient, judging::Judging},
        running::Judged,
        settings::RunFlags,
    },
    client::Server,
    drift::{self, Snapshot},
    model::{Evidence, Report, Status},
    probe::Run,
    render,
};

/// What all members share.
pub(super) struct Keeper {
    pub(super) state: Option<State>,
    pub(super) key: Option<SigningKey>,
    pub(super) approves: bool,
    pub(super) strict: bool,
}

/// What is needed once a member's run has ended.
pub(super) struct Member {
    pub(super) name: String,
    judging: Judging,
    binding: Binding,
}

impl Member {
    /// Reads the profile's policy and other files, before anything runs.
    pub(super) fn prepare(
        name: &str,
        server: Server,
        flags: &RunFlags,
    ) -> anyhow::Result<(Self, Run)> {
        let (judging, binding) = (
            flags.judging.read()?.with_sbom(flags.binding.sbom.as_deref())?,
            flags.binding.read()?,
        );
        let mut run = flags.connection.run_with(server, Ambient::Ignore)?;
        flags.plan.apply(&mut run.plan)?;
        run.baseline = judging.baseline();
        Ok((Self { name: name.to_owned(), judging, binding }, run))
    }

    pub(super) fn conclude(self, evidence: Evidence, keeper: &Keeper) -> Outcome {
        let Judged { mut report, .. } = Judged::new(evidence);
        let mut row = Row::from_report(&self.name, &report);
        if let Err(error) = self.settle(&mut report, &mut row, keeper) {
            row.note(Standing::Error, format!("{error:#}"));
        }
        Outcome { row, catalogs: report.catalog.into_iter().chain(report.legacy_catalog).collect() }
    }

    fn settle(&self, report: &mut Report, row: &mut Row, keeper: &Keeper) -> anyhow::Result<()> {
        self.binding.apply(report)?;
        let decision = self.judging.decide(report)?;
        match (&report.blocked, decision.answer) {
            (Some(blocked), _) => row.note(Standing::Unreachable, blocked.to_string()),
            (None, Answer::None) => {
                row.note(Standing::Error, "its baseline could not be used".to_owned())
            }
            (None, Answer::No) => {
                row.note(Standing::Failed, refusal(report, decision.gated.as_ref()))
            }
            (None, Answer::Yes) => {}
        }
        row.gate_passed =
            (decision.answer != Answer::None).then_some(decision.answer == Answer::Yes);
        let Some(state) = &keeper.state else { return Ok(()) };
        let statement = Statement::from_report(report)?.to_json();
        // Drift comes before the files, so that a full disk cannot hide it.
        let compared = if report.blocked.is_none() {
            self.hold_to_approved(report, &statement, row, state, keeper)
        } else {
            Ok(())
        };
        let bundle = keeper
            .key
            .as_ref()
            .map(|key| anyhow::Ok(key.sign(&Signable::new(statement.as_bytes(), Form::Envelope)?)?))
            .transpose()?;
        for (file, contents) in [
            ("attestation.sigstore.json", bundle.as_deref()),
            ("attestation.json", Some(&statement)),
            ("policy.json", decision.json().as_deref()),
            ("report.json", Some(&render::json::document(report))),
        ] {
            state.keep(&self.name, file, contents)?;
        }
        row.report = Some(format!("servers/{}/report.json", super::state::folder_name(&self.name)));
        compared
    }

    fn hold_to_approved(
        &self,
        report: &Report,
        statement: &str,
        row: &mut Row,
        state: &State,
        keeper: &Keeper,
    ) -> anyhow::Result<()> {
        let approved = if keeper.approves { None } else { state.approved(&self.name)? };
        let Some(approved) = approved else {
            return state.keep(&self.name, "approved.json", Some(statement));
        };
        // A profile stays the same server when its command pins a newer version.
        let options = drift::Options { strict: keeper.strict, allow_target_change: true };
        let drift = drift::compare(&approved, &Snapshot::from_report(report)?, options)?;
        row.drifted = drift.drifted();
        if row.drifted {
            let names = drift
                .verdicts
                .iter()
                .filter(|change| change.fails)
                .map(|change| change.id.as_str());
            let names = names.chain(
                drift
                    .catalog
                    .iter()
                    .filter(|change| change.fails)
                    .map(|change| change.name.as_str()),
            );
            row.note(Standing::Drifted, format!("{}: {}", drift.summary(), some_of(names)));
        }
        Ok(())
    }
}

/// The gates that were not met, or with no policy the checks that failed.
fn refusal(report: &Report, gated: Option<&crate::policy::Decision>) -> String {
    match gated {
        Some(gated) => {
            let unmet = gated.gates().iter().filter(|row| row.refuses()).map(|row| row.gate);
            format!("not met: {}", some_of(unmet))
        }
        None => some_of(
            report
                .problems()
                .into_iter()
                .filter(|finding| finding.status == Status::Fail)
                .map(|finding| finding.id.as_str()),
        ),
    }
}

fn some_of<'n>(names: impl Iterator<Item = &'n str>) -> String {
    let mut names: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
    names.dedup();
    words::first_of(names.iter().map(|name| escape::clip(name, 64)), 3)
}
