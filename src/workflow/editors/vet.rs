//! `doctor --check`: a guarded server is held to its approval, and any other is checked.

use std::{collections::HashMap, path::Path};

use futures_util::{StreamExt, stream};
use serde::Serialize;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::search_path;
use crate::{
    base::{escape, words},
    checks::Judge,
    drift::CatalogChange,
    model::Status,
    policy::expiry::Expiry,
    probe::Run,
    profiles::{
        editors::{ConfiguredServer, UnreadableFile},
        resolved::Resolved,
        wrapping,
    },
    verify::approvals::{Approval, Pins},
    workflow::{Answer, check::CheckedRun},
};

const AT_ONCE: usize = 4;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Health {
    Ok,
    /// It is not guarded, and fails a check.
    Failed,
    /// The guard would not start it.
    Refused,
    /// It no longer serves what was approved.
    Drifted,
    /// It was started or contacted, and that gave no answer.
    NoAnswer,
    /// It was not started or contacted.
    Unchecked,
    Disabled,
}

#[derive(Serialize)]
pub(crate) struct Vetted {
    #[serde(flatten)]
    pub(crate) server: ConfiguredServer,
    pub(crate) status: Health,
    pub(crate) bundle: Option<String>,
    pub(crate) pins: Option<Pins>,
    pub(crate) expires: Option<Expiry>,
    pub(crate) notes: Vec<String>,
}

/// A server's row, and the run that is still to decide its status.
pub(crate) struct Examination {
    row: Vetted,
    approval: Option<Approval>,
    run: Option<Run>,
}

impl Examination {
    pub(crate) fn new(server: ConfiguredServer) -> Self {
        let status = if server.enabled { Health::Unchecked } else { Health::Disabled };
        let row =
            Vetted { server, status, bundle: None, pins: None, expires: None, notes: Vec::new() };
        Self { row, approval: None, run: None }
    }

    pub(crate) fn server(&self) -> &ConfiguredServer {
        &self.row.server
    }

    pub(crate) fn settle(&mut self, status: Health, why: String) {
        self.row.status = status;
        self.row.notes.insert(0, why);
    }

    pub(crate) fn await_run(&mut self, run: Run) {
        self.run = Some(run);
    }

    /// Takes the approval of a guarded entry. The error is why the guard would start nothing.
    pub(crate) fn hold_to(
        &mut self,
        approval: Approval,
        entry: &Resolved,
    ) -> Result<&Approval, String> {
        let row = &mut self.row;
        (row.bundle, row.pins, row.expires) =
            (Some(approval.name()), Some(approval.pins()), approval.expiry.clone());
        approval.refusal().map_or(Ok(()), Err)?;
        let program = Path::new(entry.words.first().map_or("", String::as_str));
        if program.is_absolute() && !program.is_file() {
            return Err("mcpvouch is no longer where the entry says; run `wrap` again".to_owned());
        }
        let runtime =
            approval.lock().map_or(&[][..], |lock| search_path::runtime_of(lock.registry));
        let is_sandboxed =
            entry.words.iter().take_while(|it| *it != "--").any(|it| it == "--sandbox");
        let needed = [runtime, if is_sandboxed { &["bwrap"] } else { &[] }].concat();
        if let Some(missing) =
            entry.variable("PATH").and_then(|it| search_path::first_missing(&needed, it))
        {
            return Err(format!("{missing} is not on its PATH; add it, or run `wrap` again"));
        }
        let is_passed =
            |name: &str| entry.words.windows(2).any(|it| it[0] == "--stdio-env" && it[1] == name);
        let names = entry.variables.iter().map(|(name, _)| name);
        let withheld =
            Vec::from_iter(names.filter(|it| !is_passed(it) && !wrapping::is_own_variable(it)));
        if !withheld.is_empty()
            && approval.statement().target_id().transport == crate::model::Transport::Stdio
        {
            let names = words::first_of(withheld.iter().map(|it| escape::clip(it, 60)), 5);
            row.notes.push(format!("the server does not get {names}; run `wrap` again"));
        }
        Ok(self.approval.insert(approval))
    }

    async fn finish(mut self) -> Vetted {
        let (status, note) = match (self.run.take(), self.approval.take()) {
            (None, _) => return self.row,
            (Some(run), Some(approval)) => Box::pin(compare(approval, run)).await,
            (Some(run), None) => Box::pin(check(run)).await,
        };
        self.row.status = status;
        self.row.notes.splice(..0, note);
        self.row
    }
}

async fn check(run: Run) -> (Health, Option<String>) {
    let checked = CheckedRun::new(&Judge::default(), run.observe().await);
    let ids = |is_wanted: fn(&crate::model::Finding) -> bool| {
        let findings = Vec::from_iter(checked.report.findings.iter().filter(|it| is_wanted(it)));
        words::first_of(findings.iter().map(|finding| &finding.id), 5)
    };
    match (checked.answer(), &checked.report.blocked) {
        (Answer::Yes, _) => (Health::Ok, None),
        (Answer::No, _) => {
            (Health::Failed, Some(format!("it fails {}", ids(|it| it.status == Status::Fail))))
        }
        (Answer::Unknown, Some(blocked)) => {
            (Health::NoAnswer, Some(format!("{blocked}. {}", blocked.hint)))
        }
        (Answer::Unknown, None) => {
            let untold = ids(crate::checks::registry::withholds_a_pass);
            (Health::NoAnswer, Some(format!("{untold} could not be told")))
        }
    }
}

async fn compare(approval: Approval, run: Run) -> (Health, Option<String>) {
    let verified = match approval.verified.live(run).await {
        Ok(verified) => verified,
        Err(error) => return (Health::NoAnswer, Some(format!("{:#}", anyhow::Error::from(error)))),
    };
    let Some(unmet) = verified.decision().gates().iter().find(|gate| gate.refuses()) else {
        return (Health::Ok, None);
    };
    let Some(drift) = &unmet.drift else { return (Health::NoAnswer, Some(unmet.found.clone())) };
    // The guard accepts a subset, since an honest server lists less to some users and arguments.
    let (missing, changed): (Vec<_>, Vec<_>) =
        drift.catalog().iter().filter(|it| it.fails).partition(|it| it.is_removal());
    let names = |changes: &[&CatalogChange]| {
        let name =
            |it: &&CatalogChange| format!("{} {}", it.kind.as_str(), escape::clip(&it.name, 60));
        let names = std::collections::BTreeSet::from_iter(changes.iter().map(name));
        words::first_of(names.iter().map(|it| it.trim_end()), 5)
    };
    match changed.is_empty() && !missing.is_empty() {
        true => (Health::Ok, Some(format!("it does not list the approved {}", names(&missing)))),
        false => (
            Health::Drifted,
            Some(format!("it no longer matches its approval: {}", names(&changed))),
        ),
    }
}

/// It serializes as `doctor --check` prints it.
#[derive(Serialize)]
pub(crate) struct Vetting {
    schema_version: u32,
    pub(crate) servers: Vec<Vetted>,
    pub(crate) problems: Vec<UnreadableFile>,
}

impl Vetting {
    pub(crate) async fn of(
        examinations: Vec<Examination>,
        problems: Vec<UnreadableFile>,
        stop: &CancellationToken,
    ) -> anyhow::Result<Self> {
        // Several editors often name one server, which may not be able to run twice.
        let target = |it: &Examination| it.run.as_ref().map(|run| run.server.target().endpoint);
        let turns: HashMap<_, _> =
            examinations.iter().map(|it| (target(it), Mutex::new(()))).collect();
        let finishing = examinations.into_iter().map(async |mut examination| {
            let _turn = turns[&target(&examination)].lock().await;
            examination.run.take_if(|_| stop.is_cancelled());
            examination.run.iter_mut().for_each(|run| run.interrupt = stop.clone());
            examination.finish().await
        });
        let servers = stream::iter(finishing).buffered(AT_ONCE).collect().await;
        anyhow::ensure!(!stop.is_cancelled(), "interrupted");
        Ok(Self { schema_version: 1, servers, problems })
    }

    pub(crate) fn answer(&self) -> Answer {
        let any = |among: &[Health]| self.servers.iter().any(|it| among.contains(&it.status));
        if any(&[Health::Failed, Health::Refused, Health::Drifted]) {
            Answer::No
        } else if any(&[Health::NoAnswer, Health::Unchecked]) || !self.problems.is_empty() {
            Answer::Unknown
        } else {
            Answer::Yes
        }
    }
}
