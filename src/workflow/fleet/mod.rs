//! Checking many servers, each under its own credentials and policy, and keeping what was approved.

mod approvals;
mod comparison;
mod member;
pub(crate) mod overview;
mod private;
mod schedule;
mod shard;
pub(crate) mod site;
mod state;
mod summary;

use std::{collections::HashSet, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
pub(crate) use member::Member;
pub(crate) use shard::Shard;
pub(crate) use state::StateFolder;
use summary::ServerOutcome;
pub(crate) use summary::Summary;
use tokio_util::sync::CancellationToken;

use crate::{probe::Run, sign::Signer};

/// What all of a fleet's servers share.
pub(crate) struct Fleet {
    pub(crate) jobs: usize,
    /// Without it nothing is kept, so no drift is seen.
    pub(crate) state: Option<StateFolder>,
    /// The shard whose record this run replaces. A run of chosen profiles replaces none.
    pub(crate) shard: Option<Shard>,
    pub(crate) signer: Option<Box<dyn Signer>>,
    /// Whether only a signed approval counts, so that none is made on first use.
    pub(crate) requires_signature: bool,
    pub(crate) approve: Approve,
    pub(crate) strict: bool,
}

/// Which run becomes each server's approved one.
pub(crate) enum Approve {
    /// This one, where there is none yet.
    FirstUse,
    ThisRun,
    /// The last one, provided that it has this review id where one is given.
    Reviewed(Option<String>),
}

/// A profile by its name: ready to run, or why it cannot be.
pub(crate) type Prepared<'n> = (&'n str, anyhow::Result<(Member, Run)>);

impl Fleet {
    /// Deletes the shard's last record, so that a run that dies counts as missing.
    pub(crate) fn begin(&self) -> anyhow::Result<()> {
        self.state.iter().zip(self.shard).try_for_each(|(state, shard)| state.forget(shard))
    }

    pub(crate) async fn check(
        self,
        profiles: Vec<Prepared<'_>>,
        stop: CancellationToken,
    ) -> anyhow::Result<Summary> {
        let (fleet, mut members, mut outcomes) = (Arc::new(self), Vec::new(), Vec::new());
        for (name, prepared) in profiles {
            match prepared {
                Ok(member) => members.push(member),
                Err(error) => outcomes.push(ServerOutcome::unchecked(name, format!("{error:#}"))),
            }
        }
        // Any other run's overview writes these pages.
        if let Some(state) = fleet.state.as_ref().filter(|_| fleet.shard.is_none()) {
            outcomes.iter().try_for_each(|it| site::keep_unchecked(state, &it.row))?;
        }
        outcomes.extend(schedule::run_all(members, &fleet, &stop).await);
        ensure!(
            !stop.is_cancelled(),
            "interrupted; the servers that had finished are kept, but there is no summary"
        );
        if let Some((state, shard)) = fleet.state.as_ref().zip(fleet.shard) {
            outcomes = state.finish(shard, outcomes)?;
        }
        Ok(Summary::new(outcomes, Vec::new()))
    }
}

/// One summary from what the shards left. A profile of `expected` that none reported has no answer.
pub(crate) fn merge_shards<'n>(
    state: &StateFolder,
    max_age: Option<Duration>,
    expected: impl Iterator<Item = &'n String>,
) -> anyhow::Result<Summary> {
    let mut records = state.shard_records()?;
    // Records of an earlier way of splitting the fleet are not mixed in.
    let newest = records.iter().max_by_key(|record| record.finished_at);
    let count = newest.context("no shard has finished in this state folder")?.shard.count;
    let now = jiff::Timestamp::now();
    let age = |record: &state::ShardRecord| now.duration_since(record.finished_at).unsigned_abs();
    records.retain(|it| it.shard.count == count && max_age.is_none_or(|most| age(it) <= most));
    records.sort_by_key(|record| record.shard.index);
    records.dedup_by_key(|record| record.shard.index);
    let is_missing =
        |index: &u32| records.binary_search_by_key(index, |it| it.shard.index).is_err();
    let missing = (0..count).filter(is_missing).map(|index| Shard { index, count }).collect();
    let mut outcomes: Vec<_> = records.into_iter().flat_map(|record| record.servers).collect();
    let reported: HashSet<_> = outcomes.iter().map(|outcome| outcome.row.name.clone()).collect();
    for name in expected.filter(|name| !reported.contains(*name)) {
        outcomes.push(ServerOutcome::unchecked(name, "no shard reported it".to_owned()));
    }
    Ok(Summary::new(outcomes, missing))
}
