//! What Linux's /proc says of a process.

use std::{fs, sync::LazyLock, time::Duration};

use rustix::{
    io::Errno,
    process::{self, Pid, PidfdFlags, Signal},
};

/// The unit of times in /proc, which the kernel keeps fixed for programs.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// A /proc that was mounted for another namespace would give the ids of other processes.
pub(super) fn is_ours() -> bool {
    static IS_OURS: LazyLock<bool> = LazyLock::new(|| {
        fs::read_link("/proc/self").is_ok_and(|id| id == *std::process::id().to_string())
    });
    *IS_OURS
}

pub(super) struct Stat {
    pub(super) id: i32,
    pub(super) parent: i32,
    pub(super) group: i32,
    /// With the id, this names one process for good.
    pub(super) started: u64,
    pub(super) cpu_time: Duration,
    state: char,
    threads: u32,
}

/// Every process that has not ended. `None` when /proc cannot be read.
pub(super) fn running() -> Option<Vec<Stat>> {
    let all = ids("/proc").filter(|_| is_ours())?.filter_map(Stat::of);
    // A process whose first thread has ended looks like a zombie, while the others run.
    Some(all.filter(|stat| stat.state != 'Z' || stat.threads > 1).collect())
}

/// Of bubblewrap, that is the server: the first child of the sandbox's init.
pub(super) fn eldest_grandchild(id: i32) -> Option<Stat> {
    let all = running()?;
    let child = all.iter().find(|it| it.parent == id)?.id;
    all.into_iter().filter(|it| it.parent == child).min_by_key(|it| (it.started, it.id))
}

fn ids(folder: &str) -> Option<impl Iterator<Item = i32> + use<>> {
    let entries = fs::read_dir(folder).ok()?.flatten();
    Some(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
}

impl Stat {
    pub(super) fn of(id: i32) -> Option<Self> {
        Self::read(id, &format!("/proc/{id}/stat"))
    }

    fn read(id: i32, path: &str) -> Option<Self> {
        let stat = fs::read(path).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let started = fields.get(19)?.parse().ok()?;
        // Its own time and that of the children it has waited for, in user and in kernel mode.
        let ticks: u64 = fields[11..15].iter().filter_map(|ticks| ticks.parse::<u64>().ok()).sum();
        Some(Self {
            id,
            parent: fields[1].parse().ok()?,
            group: fields[2].parse().ok()?,
            started,
            cpu_time: CLOCK_TICK.saturating_mul(ticks.try_into().unwrap_or(u32::MAX)),
            state: fields[0].chars().next()?,
            threads: fields[17].parse().ok()?,
        })
    }

    /// Whether a thread of it has, or is waiting for, a processor or a disk.
    pub(super) fn is_working(&self) -> bool {
        let folder = format!("/proc/{}/task", self.id);
        let threads = ids(&folder).into_iter().flatten();
        let mut threads = threads.filter_map(|id| Self::read(id, &format!("{folder}/{id}/stat")));
        threads.any(|thread| matches!(thread.state, 'R' | 'D'))
    }

    /// Its soft limit on file locks, where that is a number.
    pub(super) fn lock_limit(&self) -> Option<u64> {
        let limits = fs::read_to_string(format!("/proc/{}/limits", self.id)).ok()?;
        limits.split_once("Max file locks")?.1.split_whitespace().next()?.parse().ok()
    }

    /// Kills it, and never another process that has taken its id since.
    pub(super) fn kill(&self) {
        let Some(id) = Pid::from_raw(self.id) else { return };
        let handle = process::pidfd_open(id, PidfdFlags::empty());
        if Self::of(self.id).is_some_and(|now| now.started == self.started) {
            _ = match handle {
                Ok(handle) => process::pidfd_send_signal(handle, Signal::KILL),
                Err(Errno::SRCH) => return,
                // An old kernel, or a filter of system calls.
                Err(_) => process::kill_process(id, Signal::KILL),
            };
        }
    }
}
