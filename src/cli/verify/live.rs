//! `--live` and `--reproduce`, the only gates that contact a server.
//!
//! A stranger may have written the statement. The server, credentials, variables and permissions
//! all come from the command line, and the recorded plan can only narrow what that allows.

use anyhow::{Context, bail, ensure};

use super::{against, gates::GateFlags, replan};
use crate::{
    attest::Believed,
    checks::judge,
    cli::{
        flags::{self, connection::ConnectionFlags, credentials::Ambient, plan::PermissionFlags},
        running,
    },
    client::{Credentials, Server},
    drift::{self, Snapshot},
    model::{Evidence, Phase, Plan, Status, TargetId, Transport, baseline::Baseline},
    policy::Row,
    probe::Run,
};

const REPRODUCING: &str = "With --reproduce";

#[derive(clap::Args)]
#[command(next_help_heading = REPRODUCING)]
pub(super) struct ContactFlags {
    /// An argument whose recorded value is masked, because it is a secret
    #[arg(long, value_name = "TOOL.FIELD=VALUE", requires = "reproduce")]
    arg: Vec<String>,
    /// The most times that a tool is timed, whatever was recorded
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    samples: u16,
    /// The most requests in flight, whatever was recorded
    #[arg(long, value_name = "N", default_value_t = 4)]
    #[arg(value_parser = clap::value_parser!(u16).range(..=256))]
    concurrency: u16,
    #[command(flatten)]
    permissions: PermissionFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
}

/// The server that this command line names.
pub(super) struct Named<'a> {
    flags: &'a ContactFlags,
    gates: &'a GateFlags,
}

impl ContactFlags {
    pub(super) fn server<'a>(
        &'a self,
        gates: &'a GateFlags,
        is_wanted: bool,
    ) -> anyhow::Result<Option<Named<'a>>> {
        let named = Named { flags: self, gates };
        is_wanted.then(|| named.server().map(|_| named)).transpose()
    }
}

impl Named<'_> {
    fn server(&self) -> anyhow::Result<Server> {
        match (&self.gates.endpoint, self.gates.transport, &self.gates.command[..]) {
            (Some(url), None | Some(Transport::Http), []) => Ok(Server::http(url)?),
            (None, _, command @ [_, ..]) => Ok(Server::stdio(command.to_vec())),
            _ => bail!(
                "--live and --reproduce contact only a server named on this command line; give --endpoint URL, or the command after --"
            ),
        }
    }

    /// Why contacting the server could not meet a gate.
    fn obstacle(&self, attested: &Believed) -> anyhow::Result<Option<&'static str>> {
        Ok(if attested.blocked().is_some() {
            Some("an incomplete run")
        } else if TargetId::from(&self.server()?.target()) != attested.target_id() {
            Some("the statement is about another target, so nothing was contacted")
        } else {
            None
        })
    }

    fn prepare(&self, recorded: &Plan) -> anyhow::Result<Run> {
        let (server, connection) = (self.server()?, &self.flags.connection);
        let mut run = if recorded.credentials.sends_nothing() {
            // The canonical form of a URL has lost any password or secret parameter.
            let bare = server.url().map(|_| Server::http(&server.target().endpoint)).transpose()?;
            let mut run = connection.run_with(bare.unwrap_or(server), Ambient::Ignore)?;
            if !run.server.credentials.plan().sends_nothing() {
                tracing::warn!("the attested run sent no credentials, so none are sent now");
            }
            run.server.credentials = Credentials::default();
            run
        } else {
            connection.run(server)?
        };
        let is_given = |name: &String| run.server.variables.iter().any(|(given, _)| given == name);
        for name in recorded.environment.iter().filter(|name| !is_given(name)).take(10) {
            let name = crate::base::escape::quote(name);
            tracing::warn!("the attested run was given the variable {name}; see --stdio-env");
        }
        replan::connect_as_recorded(&mut run.plan, recorded)?;
        Ok(run)
    }

    pub(super) fn serves_the_catalog(&self, attested: &Believed) -> anyhow::Result<Row> {
        let row = |found| Row::new("live", "the server serves the attested catalog now", found);
        if let Some(obstacle) = self.obstacle(attested)? {
            return Ok(row(Err(obstacle.to_owned())));
        }
        let then = Snapshot::from(attested.clone());
        let (Some(recorded), Some(approved)) = (attested.plan(), &then.catalogs) else {
            return Ok(row(Err("no catalog is attested".to_owned())));
        };
        let evidence = observe(self.prepare(recorded)?.phases(&[Phase::Catalog]), "--live")?;
        let listings = evidence.listings();
        let is_cut_short = evidence.catalog_gap(&listings).is_some();
        let served = Baseline::from_listings(&listings).context("nothing was listed")?;
        let digests = |eras: &Baseline| {
            (eras.catalog.digest(), eras.legacy_catalog.as_ref().map(|legacy| legacy.digest()))
        };
        if digests(&served) == digests(approved) {
            return Ok(row(match is_cut_short {
                true => Err("a list could not be read to its end".to_owned()),
                false => Ok(format!("the same catalog, sha256:{}", served.catalog.digest())),
            }));
        }
        let now = Snapshot::from_catalogs(TargetId::from(&evidence.target), served);
        let drift =
            drift::compare(&then, &now, drift::Options { strict: true, ..Default::default() })?;
        let refusal = row(Err(format!("another catalog: {}", drift.summary())));
        Ok(Row { drift: Some(drift), ..refusal })
    }

    pub(super) fn reproduces(
        &self,
        attested: &Believed,
        options: drift::Options,
    ) -> anyhow::Result<Row> {
        let asked = "the recorded plan, run again, is no worse".to_owned();
        let recorded =
            attested.plan().context("the statement records no plan, so it cannot be reproduced")?;
        if let Some(obstacle) = self.obstacle(attested)? {
            return Ok(Row::new("reproduce", asked, Err(obstacle.to_owned())));
        }
        let mut run = self.prepare(recorded)?;
        let plan = &mut run.plan;
        self.flags.permissions.apply(plan);
        plan.pacing.samples = self.flags.samples.into();
        plan.pacing.concurrency = self.flags.concurrency.into();
        for text in &self.flags.arg {
            let (name, value) = flags::argument(text)?;
            ensure!(
                recorded.tools.arguments.contains_key(&name),
                "the attested run was given no --arg {name}; leave it out"
            );
            plan.tools.arguments.insert(name, value);
        }
        replan::probe_as_recorded(plan, recorded).context("cannot reproduce the run")?;

        let then = Snapshot::from(attested.clone());
        // Its own catalog stands in for the baseline that it had, so that the check is made again.
        let had_baseline = attested
            .verdict("catalog.baseline")
            .is_some_and(|verdict| verdict.status != Status::Skip);
        run.baseline = then.catalogs.clone().filter(|_| had_baseline);
        let now = Snapshot::from_report(&judge(&observe(run, "--reproduce")?))?;
        against::no_worse("reproduce", asked, &then, &now, options)
    }
}

/// A server that cannot be reached has not refused anything, so that is an error.
fn observe(run: Run, flag: &str) -> anyhow::Result<Evidence> {
    let evidence = running::observe(run)?;
    match &evidence.blocked {
        Some(blocked) => bail!("{flag} got no answer. {}", blocked.in_full()),
        None => Ok(evidence),
    }
}
