//! `doctor --check`: from each entry, and the line with which a guarded one starts `run`, to a run.

use anyhow::{anyhow, bail, ensure};
use clap::Parser;
use tokio_util::sync::CancellationToken;

use super::{
    flags::{Ambient, ConnectionFlags, PlanFlags},
    hints, run, runtime,
    settings::Combine,
};
use crate::{
    base::{escape, words},
    client::{Credentials, Server},
    probe::Run,
    profiles::{
        editors::{FoundServers, SettingsFolders},
        resolved::Resolved,
        wrapping,
    },
    verify::{Attestation, approvals::Approval},
    workflow::editors::vet::{Examination, Health, Vetting},
};

#[derive(Parser)]
struct GuardLine {
    #[command(flatten)]
    run: run::Args,
}

pub(super) struct Checking<'c> {
    pub(super) folders: &'c SettingsFolders,
    pub(super) connection: &'c ConnectionFlags,
    pub(super) plan: &'c PlanFlags,
    pub(super) trusts_project: bool,
}

/// A status that needs no run, and the reason for it.
type Settled = (Health, String);

fn as_status<E: Into<anyhow::Error>>(status: Health) -> impl Fn(E) -> Settled {
    move |error| (status, hints::describe(&error.into()))
}

impl Checking<'_> {
    pub(super) fn run(&self, survey: FoundServers) -> anyhow::Result<Vetting> {
        ensure!(
            self.connection.credentials == Default::default(),
            "--check gives each server the credentials of its own entry; leave out the credential flags"
        );
        self.plan.apply(&mut Default::default())?;
        let mut examinations = Vec::from_iter(survey.servers.into_iter().map(Examination::new));
        for examination in examinations.iter_mut().filter(|it| it.server().enabled) {
            match self.prepare(examination) {
                Ok(run) => examination.await_run(run),
                Err((status, why)) => examination.settle(status, why),
            }
        }
        let stop = CancellationToken::new();
        runtime::interruptible(&stop, Vetting::of(examinations, survey.problems, &stop))
    }

    fn prepare(&self, examination: &mut Examination) -> Result<Run, Settled> {
        let server = examination.server();
        // Such a file can name any command, send any variable to any host, and bring its own key.
        if server.came_with_project && !self.trusts_project {
            let why =
                "its file came with this folder; read it, and add --project to start what it names";
            return Err((Health::Unchecked, why.to_owned()));
        }
        let entry = server.resolve(self.folders).map_err(|why| (Health::Unchecked, why))?;
        // In a stranger's folder, even `npx NAME` runs the stranger's code.
        let is_of_project =
            self.trusts_project || server.scope == "project" || self.folders.is_at_home();
        let bundle =
            server.guarded.then(|| GuardLine::of(&entry).ok()).flatten().map(|it| it.run.bundle);
        if !is_of_project && (entry.uses_project || bundle.is_some_and(|it| it.is_relative())) {
            let why = "it reads from this folder; if you trust what is here, add --project";
            return Err((Health::Unchecked, why.to_owned()));
        }
        let home = self.folders.home.clone().filter(|_| !is_of_project);
        let mut run = match server.guarded {
            true => self.guarded(&entry, examination)?,
            false => require_filled(&entry)
                .and_then(|()| self.unguarded(&entry))
                .map_err(as_status(Health::Unchecked))?,
        };
        if run.server.url().is_none() {
            // A sandbox hides the home folder.
            let usual = home.filter(|_| !run.plan.containment.sandbox);
            run.server.folder = run.server.folder.take().or(entry.folder).or(usual);
        }
        Ok(run)
    }

    fn unguarded(&self, entry: &Resolved) -> anyhow::Result<Run> {
        let mut server = match &entry.url {
            Some(url) => Server::http(url)?,
            None => Server::stdio(entry.words.clone()),
        };
        for (name, value) in &entry.variables {
            server =
                value.iter().fold(server, |server, value| server.variable(name, value.as_str()));
        }
        let mut run = self.connection_to(&server).run_with_ambient(server, Ambient::Ignore)?;
        let mut credentials = std::mem::take(&mut run.server.credentials);
        if entry.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
            credentials = Credentials::default();
        }
        for (name, value) in &entry.headers {
            credentials = credentials.header(name, value.as_str())?;
        }
        run.server.credentials = credentials;
        self.plan.apply(&mut run.plan).map(|()| run)
    }

    fn guarded(&self, entry: &Resolved, examination: &mut Examination) -> Result<Run, Settled> {
        let mut line = GuardLine::of(entry).map_err(as_status(Health::Refused))?.run;
        let (approval, words) = approval(&mut line).map_err(as_status(Health::Refused))?;
        let verified =
            &examination.hold_to(approval, entry).map_err(|why| (Health::Refused, why))?.verified;
        require_filled(entry).map_err(as_status(Health::Unchecked))?;
        line.open_audit_log().map_err(as_status(Health::Refused))?;
        let mut server = line.server(verified, words).map_err(as_status(Health::NoAnswer))?;
        if let Some(search_path) = entry.variable("PATH").filter(|_| server.url().is_none()) {
            server = server.variable("PATH", search_path);
        }
        let connection = line.connection.combine(self.connection_to(&server));
        let run = connection
            .run_with_ambient(server, Ambient::Ignore)
            .map_err(as_status(Health::Refused))?;
        verified.approves(&run.server).map_err(as_status(Health::Refused)).map(|()| run)
    }

    fn connection_to(&self, server: &Server) -> ConnectionFlags {
        let mut connection = self.connection.clone();
        connection.keep_transport(server.url().is_none());
        connection
    }
}

fn require_filled(entry: &Resolved) -> anyhow::Result<()> {
    let unfilled = words::first_of(entry.unfilled.iter().map(|it| escape::clip(it, 60)), 3);
    ensure!(unfilled.is_empty(), "it was not started, since {unfilled} has no value here");
    Ok(())
}

impl GuardLine {
    /// A flag that names a variable is given the entry's value. These words go to no process.
    fn of(entry: &Resolved) -> anyhow::Result<Self> {
        // As in `run`. What `wrap` named comes from the entry, and never from this shell.
        let is_wrapped = entry.variable(wrapping::VARIABLE).is_some();
        let is_left_out = |name: &str| is_wrapped && entry.variable(name).is_none();
        let value = |name: &str| {
            let value = entry.variable(name).map(str::to_owned).or(std::env::var(name).ok());
            let name = escape::clip(name, 60);
            value.ok_or_else(|| {
                anyhow!("it passes on {name}, which is not set; set it, or run `wrap` again")
            })
        };
        let (mut rest, mut words) = (entry.words.iter().skip(1), Vec::new());
        while let Some(word) = rest.next() {
            let mut next = || rest.next().map_or("", String::as_str);
            words.push(match word.as_str() {
                "--stdio-env" => {
                    let name = next();
                    if is_left_out(name) {
                        continue;
                    }
                    format!("--stdio-set={name}={}", value(name)?)
                }
                "--header-env" => {
                    let Some((header, name)) = next().split_once('=') else {
                        bail!("its --header-env names no variable")
                    };
                    if is_left_out(name) {
                        continue;
                    }
                    format!("--header={header}: {}", value(name)?)
                }
                "--token-env" => format!("--token={}", value(next())?),
                "--client-secret-env" => format!("--client-secret={}", value(next())?),
                _ => word.clone(),
            });
            if word == "--" {
                words.extend(rest.by_ref().cloned());
            }
        }
        // clap's own message repeats the word, which may be a secret.
        Self::try_parse_from(words)
            .map_err(|error| anyhow!("`run` does not take its arguments: {}", error.kind()))
    }
}

/// With the words after `--`.
fn approval(line: &mut run::Args) -> anyhow::Result<(Approval, Vec<String>)> {
    let (verification, words) = line.verification()?;
    let attestation = Attestation::read(&line.bundle)?;
    Ok((Approval::new(line.bundle.clone(), &attestation, &verification)?, words))
}
