//! Finding all that a child started, on Linux, wherever it has moved.

use std::collections::HashSet;

use super::{
    mark::Mark,
    procfs::{self, Stat},
};

/// Bounds the chase of processes that fork as they are killed.
const KILL_ROUNDS: usize = 100;

pub(super) struct Descendants {
    mark: Option<Mark>,
    /// When the child started. Nothing older can descend from it.
    since: u64,
    /// Those that were seen, by id and start time, since ids are reused.
    known: HashSet<(i32, u64)>,
}

impl Descendants {
    pub(super) fn of(child: i32, mark: Option<Mark>) -> Self {
        let started = Stat::of(child).map(|child| child.started);
        let known = started.map(|started| (child, started)).into_iter().collect();
        Self { mark, since: started.unwrap_or_default(), known }
    }

    /// Those that run, the child among them, which it then remembers. `None` when /proc cannot be read.
    pub(super) fn running(&mut self, group: Option<i32>) -> Option<Vec<Stat>> {
        let recent = procfs::running()?.into_iter().filter(|it| it.started >= self.since);
        let (mut members, mut others): (Vec<Stat>, Vec<Stat>) = recent.partition(|it| {
            Some(it.group) == group
                || self.known.contains(&(it.id, it.started))
                || self.mark.is_some_and(|mark| mark.is_on(it))
        });
        let mut next = 0;
        while let Some(&Stat { id, started, .. }) = members.get(next) {
            self.known.insert((id, started));
            members.extend(others.extract_if(.., |other| other.parent == id));
            next += 1;
        }
        Some(members)
    }

    pub(super) fn kill(&mut self, group: Option<i32>) {
        let mut killed = HashSet::new();
        for _ in 0..KILL_ROUNDS {
            let mut found = self.running(group).unwrap_or_default();
            found.retain(|it| killed.insert((it.id, it.started)));
            if found.is_empty() {
                return;
            }
            found.iter().for_each(Stat::kill);
        }
    }
}
