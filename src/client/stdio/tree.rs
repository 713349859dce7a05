//! A child and all that it started: a process group on Unix, and a job object on Windows.

use std::{future::poll_fn, io, process::ExitStatus, sync::Mutex};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
#[cfg(unix)]
use rustix::process::{self, Pid, Signal};

use crate::base::sync::lock;

/// Kills every process in it when dropped, so that no way out leaves one behind.
pub(super) struct ProcessTree {
    pub(super) child: Box<dyn ChildWrapper>,
    #[cfg(unix)]
    group: Pid,
    /// Descendants that were seen, by id and start time: some leave the group, and ids are reused.
    #[cfg(target_os = "linux")]
    known: std::collections::HashSet<(i32, u64)>,
    is_killed: bool,
}

impl ProcessTree {
    pub(super) fn spawn(command: tokio::process::Command) -> io::Result<Self> {
        let grouping = cfg_select! {
            unix => process_wrap::tokio::ProcessGroup::leader(),
            windows => process_wrap::tokio::JobObject,
        };
        let child = CommandWrap::from(command).wrap(KillOnDrop).wrap(grouping).spawn()?;
        Ok(Self {
            #[cfg(unix)]
            group: child.id().and_then(|id| Pid::from_raw(id as i32)).expect("it has just started"),
            #[cfg(target_os = "linux")]
            known: Default::default(),
            child,
            is_killed: false,
        })
    }

    /// Waits for the child alone, where its wrapper would wait for its descendants too. The lock is
    /// held only during each poll, so the tree can be killed meanwhile.
    pub(super) async fn child_exit(tree: &Mutex<Self>) -> io::Result<ExitStatus> {
        poll_fn(|context| lock(tree).child.inner_mut().wait().as_mut().poll(context)).await
    }

    /// Sends SIGTERM. Windows has no such signal, so there it kills.
    pub(super) fn terminate(&mut self) {
        #[cfg(target_os = "linux")]
        self.signal_outside_group(Signal::TERM);
        #[cfg(unix)]
        let _ = self.child.signal(Signal::TERM.as_raw());
        #[cfg(windows)]
        self.kill();
    }

    /// Acts only once, since the group's id may be reused afterwards.
    pub(super) fn kill(&mut self) {
        if !std::mem::replace(&mut self.is_killed, true) {
            #[cfg(target_os = "linux")]
            self.signal_outside_group(Signal::KILL);
            _ = self.child.start_kill();
        }
    }

    /// Whether any process of the tree may still run. A failure to find out counts as yes.
    pub(super) fn is_alive(&mut self) -> bool {
        #[cfg(target_os = "linux")]
        if let Some(members) = self.members() {
            return !members.is_empty();
        }
        cfg_select! {
            unix => process::test_kill_process_group(self.group) != Err(rustix::io::Errno::SRCH),
            // A job object has a status only once it is empty.
            windows => !matches!(self.child.try_wait(), Ok(Some(_))),
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A descendant can leave the group with `setsid`. Linux shows its parent in /proc.
#[cfg(target_os = "linux")]
impl ProcessTree {
    fn signal_outside_group(&mut self, signal: Signal) {
        let group = self.group.as_raw_pid();
        for member in self.members().into_iter().flatten().filter(|it| it.group != group) {
            _ = Pid::from_raw(member.id).map(|id| process::kill_process(id, signal));
        }
    }

    /// Finds the processes that run, and remembers them. `None` when /proc cannot be read.
    fn members(&mut self) -> Option<Vec<ProcStat>> {
        let folders = std::fs::read_dir("/proc").ok()?.flatten();
        let ids = folders.filter_map(|folder| folder.file_name().to_str()?.parse().ok());
        let mut others: Vec<ProcStat> = ids.filter_map(running).collect();
        let mut members: Vec<ProcStat> = Vec::new();
        loop {
            let belongs = |other: &mut ProcStat| {
                other.group == self.group.as_raw_pid()
                    || self.known.contains(&(other.id, other.started))
                    || members.iter().any(|member| member.id == other.parent)
            };
            let found: Vec<ProcStat> = others.extract_if(.., belongs).collect();
            if found.is_empty() {
                self.known.extend(members.iter().map(|member| (member.id, member.started)));
                return Some(members);
            }
            members.extend(found);
        }
    }
}

#[cfg(target_os = "linux")]
struct ProcStat {
    id: i32,
    parent: i32,
    group: i32,
    started: u64,
}

/// Reads /proc/ID/stat. A zombie has ended, so it is not running.
#[cfg(target_os = "linux")]
fn running(id: i32) -> Option<ProcStat> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let started = fields.get(19).filter(|_| fields[0] != "Z")?.parse().ok()?;
    Some(ProcStat { id, parent: fields[1].parse().ok()?, group: fields[2].parse().ok()?, started })
}
