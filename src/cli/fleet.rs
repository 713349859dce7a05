//! `fleet`: every profile, each under its own credentials and policy.

use std::{
    collections::HashMap,
    path::{self, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use tokio_util::sync::CancellationToken;

use super::{
    Answer,
    flags::{
        self, Ambient, ConnectionFlags, OutputFlags, PlanFlags, TargetFlags, TextOrJson, criteria,
    },
    hints, keys, runtime,
    settings::{Combine, Configured, Settings, combine},
};
use crate::{
    base::escape,
    probe::Run,
    terminal,
    workflow::{
        fleet::{self, Approve, Fleet, Member, Shard, StateFolder, Summary, overview},
        outputs::ReportFolder,
    },
};

const ABOUT_APPROVAL: &str = "To accept a run once you have read its changes and its report, run `mcpvouch fleet` with the same
settings and:";

/// Check every profile, gate each, and compare each with its approved run
#[derive(clap::Args)]
#[command(
    after_help = "It exits 2 if any server failed its gate or drifted, else 1 if any gave no answer, else 0.
The flags of a run apply to every profile; credentials belong in the profiles.

Examples:
  mcpvouch fleet --config mcpvouch.toml --state fleet --key ci.key
  mcpvouch fleet --state fleet --approve-reviewed --profile docs
  mcpvouch fleet --state fleet --shard 0/4
  mcpvouch fleet --state fleet --summarize --max-age 2h"
)]
pub(super) struct Args {
    #[command(flatten)]
    fleet: FleetFlags,
    /// Approve each server's last run, and exit 2 if the server has changed since; with the ID that
    /// a review printed, only if the last run is still that one
    #[arg(long, value_name = "ID", num_args = 0..=1, require_equals = true, value_parser = review_id, conflicts_with_all = ["summarize", "approve"])]
    approve_reviewed: Option<Option<String>>,
    /// Make this run the approved one of each server that answers, and show what that accepts
    #[arg(long, conflicts_with = "summarize")]
    approve: bool,
    /// Count every catalog change, higher severity and lost measurement as drift
    #[arg(long)]
    strict: bool,
    /// Check only this profile; the folder's summary is left as it is
    #[arg(long = "profile", value_name = "NAME", conflicts_with_all = ["shard", "summarize"])]
    profiles: Vec<String>,
    /// The format [default: text]
    #[arg(long, value_name = "FORMAT")]
    output: Option<TextOrJson>,
    /// Gate every server by this policy file, in place of its own
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    varying: criteria::VaryingFlags,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
}

#[derive(Clone, Default, clap::Args)]
pub(super) struct FleetFlags {
    /// How many servers are checked at a time [default: 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Keep reports, attestations and approved runs here; without it drift is not seen
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Sign each attestation and approval with this private key, which may be in Vault or behind a plug-in
    #[arg(long, value_name = "FILE|env://VAR|URI")]
    key: Option<PathBuf>,
    /// Hold a server only to an approval that --key signed, and approve none unasked
    #[arg(long)]
    require_signature: bool,
    /// Check only the Ith of N parts, counted from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Check nothing: merge what the shards left in --state
    #[arg(long, conflicts_with = "shard")]
    summarize: bool,
    /// With --summarize, count a shard that finished longer ago as missing
    #[arg(long, value_name = "TIME", value_parser = flags::duration)]
    max_age: Option<Duration>,
}
combine!(FleetFlags; jobs, state, key, require_signature, shard, summarize, max_age);

pub(super) fn run(args: Args, configured: Configured) -> anyhow::Result<Answer> {
    let (config, chosen) = (&configured.config, &args.profiles);
    let approve = match args.approve_reviewed {
        Some(id) => {
            ensure!(
                id.is_none() || chosen.len() == 1,
                "a review's ID is of one server; name it with --profile"
            );
            Approve::Reviewed(id)
        }
        None if args.approve => Approve::ThisRun,
        None => Approve::FirstUse,
    };
    let is_approving = !matches!(approve, Approve::FirstUse);
    let mut from_file = configured.merge(FleetFlags::default(), |file| &file.fleet);
    from_file.summarize &= args.fleet.shard.is_none() && chosen.is_empty() && !is_approving;
    from_file.shard.take_if(|_| args.fleet.summarize || !chosen.is_empty());
    let flags = args.fleet.combine(from_file);
    let (state, shard) =
        (flags.state.as_deref().map(StateFolder::new), flags.shard.unwrap_or(Shard::WHOLE));
    let summary = if flags.summarize {
        let expected = config.profiles.keys().filter(|_| config.is_named);
        let state = state.as_ref().context("--summarize needs --state")?;
        fleet::merge_shards(state, flags.max_age, expected)?
    } else {
        ensure!(
            state.is_some() || !(is_approving || flags.key.is_some()),
            "--approve, --approve-reviewed and --key need --state"
        );
        ensure!(flags.key.is_some() || !flags.require_signature, "--require-signature needs --key");
        let mut fleet = Fleet {
            jobs: flags.jobs.unwrap_or(8).into(),
            state: state.clone(),
            shard: chosen.is_empty().then_some(shard),
            signer: None,
            requires_signature: flags.require_signature,
            approve,
            strict: configured.merge(args.strict, |file| &file.strict),
        };
        fleet.begin()?;
        chosen.iter().try_for_each(|name| config.profile(name).map(drop))?;
        if let Some(key) = &flags.key {
            keys::try_signing(&**fleet.signer.insert(keys::load_key(key)?))?;
        }
        let mut typed =
            Settings { plan: args.plan, connection: args.connection, ..Default::default() };
        (typed.criteria.policy, typed.criteria.varying) = (args.policy, args.varying);
        let is_chosen = |name: &str| {
            shard.holds(name) && (chosen.is_empty() || chosen.iter().any(|it| it == name))
        };
        let profiles: Vec<_> = configured.each_profile(typed)?.collect();
        let usable = profiles.iter().filter_map(|(_, profile)| profile.as_ref().ok());
        let folders = ReportFolders::of(usable.map(|(_, settings)| &settings.output));
        let profiles = profiles.into_iter().filter(|(name, _)| is_chosen(name));
        let profiles = profiles.map(|(name, profile)| {
            let prepared = profile.and_then(|(target, own)| prepare(name, &target, &own, &folders));
            (name, prepared.map_err(|error| anyhow!(hints::describe(&error))))
        });
        let stop = CancellationToken::new();
        runtime::interruptible(&stop, fleet.check(profiles.collect(), stop.clone()))?
    };
    let output = args.output.unwrap_or(configured.output().text_or_json());
    output.print(
        || reviews(&summary) + &overview::text(&summary) + &next_steps(&summary),
        &summary,
    )?;
    if let Some(state) = state.filter(|_| chosen.is_empty() && shard == Shard::WHOLE) {
        fleet::site::publish(&state, &summary)?;
    }
    Ok(summary.answer())
}

fn review_id(typed: &str) -> Result<String, &'static str> {
    let is_whole = typed.len() == 32 && typed.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_whole.then(|| typed.to_owned()).ok_or("an ID has 32 hex digits; copy it from the review")
}

fn reviews(summary: &Summary) -> String {
    let reviews =
        summary.servers.iter().flat_map(|row| row.reviews.iter().map(move |it| (row, it)));
    reviews
        .map(|(row, it)| it.clone().of_server(&row.name).text(terminal::width()) + "\n")
        .collect()
}

fn next_steps(summary: &Summary) -> String {
    let flags = summary.servers.iter().filter_map(|row| row.approval_flags());
    let steps: String = flags.map(|flags| format!("  {}\n", escape::line(&flags))).collect();
    if steps.is_empty() {
        return steps;
    }
    format!("\n{ABOUT_APPROVAL}\n{steps}")
}

fn prepare(
    name: &str,
    target: &TargetFlags,
    settings: &Settings,
    folders: &ReportFolders,
) -> anyhow::Result<(Member, Run)> {
    // A fleet's --approve is about its own state, never a profile's baseline file.
    let criteria = settings.criteria.read(false)?;
    let server = target.admitted_server(&|package| Ok(criteria.admit(package)?))?;
    let mut run = settings.connection.run_with_ambient(server, Ambient::Ignore)?;
    settings.plan.apply(&mut run.plan)?;
    run.baseline = criteria.approved_catalog();
    run.plan.varying = criteria.varying.clone();
    let reports = folders.for_profile(&settings.output);
    Ok((Member { name: name.to_owned(), criteria, reports }, run))
}

/// How many profiles name each `report-dir`. All are counted, so that a server's reports are in the
/// same place whichever profiles are run.
struct ReportFolders(HashMap<Option<PathBuf>, usize>);

impl ReportFolders {
    /// Warns of the settings that will have no effect.
    fn of<'f>(profiles: impl Iterator<Item = &'f OutputFlags> + Clone) -> Self {
        if profiles.clone().any(|flags| flags.save_evidence && flags.report_dir.is_none()) {
            tracing::warn!("save-evidence writes into a folder; set report-dir beside it");
        }
        if profiles.clone().any(|flags| flags.otlp_endpoint.is_some()) {
            tracing::warn!("a fleet exports no spans; otlp-endpoint is for `check --profile NAME`");
        }
        let mut counts = HashMap::new();
        profiles.for_each(|flags| *counts.entry(Self::key(flags)).or_default() += 1);
        Self(counts)
    }

    fn key(flags: &OutputFlags) -> Option<PathBuf> {
        path::absolute(flags.report_dir.as_ref()?).ok()
    }

    fn for_profile(&self, flags: &OutputFlags) -> Option<ReportFolder> {
        let is_shared = self.0.get(&Self::key(flags)) > Some(&1);
        Some(ReportFolder { path: flags.report_dir.clone()?, is_shared, outputs: flags.outputs() })
    }
}
