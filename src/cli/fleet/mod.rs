//! `fleet`: every profile, each under its own credentials and policy.

mod display;
mod member;
mod schedule;
mod shard;
mod state;
mod summary;

use std::{collections::HashSet, path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use member::{Keeper, Member};
use shard::Shard;
use state::State;
use summary::{Outcome, Summary};
use tokio_util::sync::CancellationToken;

use super::{
    Answer, console,
    flags::{self, TextOrJson, connection::ConnectionFlags, plan::PlanFlags},
    running,
    settings::Settings,
};
use crate::render;

/// Check every profile, gate each, and compare each with its approved run
#[derive(clap::Args)]
#[command(
    after_help = "It exits 2 if any server failed its gate or drifted, else 1 if any gave no answer, else 0.
The flags of a run apply to every profile; credentials belong in the profiles.

Examples:
  mcpvouch fleet --config mcpvouch.toml --state fleet --key ci.key
  mcpvouch fleet --state fleet --approve --profile docs
  mcpvouch fleet --state fleet --shard 0/4
  mcpvouch fleet --state fleet --summarize --max-age 2h"
)]
pub(super) struct Args {
    /// How many servers are checked at a time
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: u16,
    /// Keep reports, attestations and approved runs here; without it drift is not seen
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Sign each attestation with this private key
    #[arg(long, value_name = "FILE|env://VAR", requires = "state")]
    key: Option<PathBuf>,
    /// Make this run the approved one of each server that answers
    #[arg(long, requires = "state")]
    approve: bool,
    /// Count every catalog change, higher severity and lost measurement as drift
    #[arg(long)]
    strict: bool,
    /// Check only this profile; the folder's summary is left as it is
    #[arg(long = "profile", value_name = "NAME", conflicts_with_all = ["shard", "summarize"])]
    profiles: Vec<String>,
    /// Check only the Ith of N parts, counted from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Check nothing: merge what the shards left in --state
    #[arg(long, requires = "state", conflicts_with_all = ["shard", "approve"])]
    summarize: bool,
    /// With --summarize, count a shard that finished longer ago as missing
    #[arg(long, value_name = "TIME", value_parser = flags::duration)]
    max_age: Option<Duration>,
    /// The format
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
    // These three reach each profile through `Settings`, above the profile's own values.
    /// Gate every server by this policy file, in place of its own
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
}

pub(super) fn run(args: Args, settings: &Settings) -> anyhow::Result<Answer> {
    let state = args.state.as_deref().map(State::new);
    let summary = match &state {
        Some(state) if args.summarize => merge_shards(state, args.max_age, settings)?,
        _ => Summary::new(check(&args, state.as_ref(), settings)?, Vec::new()),
    };
    let document = render::json::document(&summary);
    match args.output {
        TextOrJson::Text => console::print_styled(&display::text(&summary))?,
        TextOrJson::Json => console::print(&document)?,
    }
    let is_whole_fleet =
        args.profiles.is_empty() && args.shard.is_none_or(|shard| shard == Shard::WHOLE);
    if let Some(state) = state.filter(|_| is_whole_fleet) {
        state.publish(&document, &display::overview(&summary))?;
    }
    Ok(summary.answer())
}

fn check(args: &Args, state: Option<&State>, settings: &Settings) -> anyhow::Result<Vec<Outcome>> {
    let shard = args.shard.unwrap_or(Shard::WHOLE);
    let recording = state.filter(|_| args.profiles.is_empty());
    recording.iter().try_for_each(|state| state.begin(shard))?;
    args.profiles.iter().try_for_each(|name| settings.config.profile(name).map(drop))?;
    let key = args.key.as_deref().map(super::keys::load_key).transpose()?;
    let keeper = Keeper { state: state.cloned(), key, approves: args.approve, strict: args.strict };

    let (mut members, mut outcomes) = (Vec::new(), Vec::new());
    let is_chosen = |name: &String| {
        shard.holds(name) && (args.profiles.is_empty() || args.profiles.contains(name))
    };
    for (name, profile, flags) in settings.each_profile()?.filter(|(name, ..)| is_chosen(name)) {
        match flags.and_then(|flags| Member::prepare(name, profile.server()?, &flags)) {
            Ok(member) => members.push(member),
            Err(error) => outcomes.push(Outcome::unchecked(name, format!("{error:#}"))),
        }
    }
    outcomes.extend(super::block_on(async {
        let stop = CancellationToken::new();
        running::cancel_on_signal(stop.clone())?;
        let checked = schedule::run_all(members, args.jobs.into(), keeper, &stop).await;
        ensure!(
            !stop.is_cancelled(),
            "interrupted; the servers that had finished are kept, but there is no summary"
        );
        Ok(checked)
    })?);
    match recording {
        Some(state) => state.finish(shard, outcomes),
        None => Ok(outcomes),
    }
}

fn merge_shards(
    state: &State,
    max_age: Option<Duration>,
    settings: &Settings,
) -> anyhow::Result<Summary> {
    let mut records = state.shard_records()?;
    // Records of an earlier way of splitting the fleet are not mixed in.
    let newest = records.iter().max_by_key(|record| record.finished_at);
    let count = newest.context("no shard has finished in this --state folder")?.shard.count;
    let now = jiff::Timestamp::now();
    records.retain(|record| {
        record.shard.count == count
            && max_age
                .is_none_or(|age| now.duration_since(record.finished_at).unsigned_abs() <= age)
    });
    records.sort_by_key(|record| record.shard.index);
    records.dedup_by_key(|record| record.shard.index);
    let shards = (0..count).map(|index| Shard { index, count });
    let missing = shards
        .filter(|shard| {
            records.binary_search_by_key(&shard.index, |record| record.shard.index).is_err()
        })
        .collect();
    let mut outcomes: Vec<Outcome> =
        records.into_iter().flat_map(|record| record.servers).collect();
    if settings.is_named {
        let reported: HashSet<String> =
            outcomes.iter().map(|outcome| outcome.row.name.clone()).collect();
        let unreported = settings.config.profiles.keys().filter(|name| !reported.contains(*name));
        outcomes.extend(
            unreported.map(|name| Outcome::unchecked(name, "no shard reported it".to_owned())),
        );
    }
    Ok(Summary::new(outcomes, missing))
}
