//! A child and all that it started: a process group on Unix, with the descendants that leave it on
//! Linux, and a job object on Windows.

use std::{
    ffi::OsString,
    future::poll_fn,
    io,
    path::Path,
    process::{Command, ExitStatus, Stdio},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
#[cfg(unix)]
use rustix::process::{self, Pid, Signal};

use super::patience::Activity;
#[cfg(unix)]
use super::watchdog::Watchdog;
#[cfg(target_os = "linux")]
use super::{descendants::Descendants, mark::Mark, procfs::Stat};
use crate::base::sync::lock;

/// After this, an engine is left to finish by itself.
const REMOVAL_WAIT: Duration = Duration::from_secs(15);

/// Kills every process in it when dropped, so that no way out leaves one behind.
pub(crate) struct ProcessTree {
    pub(crate) child: Box<dyn ChildWrapper>,
    /// Whether a descendant that detaches itself is still found.
    pub(super) tracks_daemons: bool,
    /// `None` once it is killed, since its id may then be reused.
    group: Option<i32>,
    #[cfg(target_os = "linux")]
    descendants: Descendants,
    /// Windows needs none, since it ends a job when its owner ends.
    #[cfg(unix)]
    watchdog: Option<Watchdog>,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a sandbox"))]
    is_sandboxed: bool,
    is_killed: bool,
    /// The command that ends the child's container.
    removal: Option<Vec<OsString>>,
}

impl ProcessTree {
    /// Starts `program`, with the arguments and surroundings that `prepare` gives it.
    pub(super) fn spawn(
        program: &Path,
        is_sandboxed: bool,
        removal: Option<Vec<OsString>>,
        prepare: impl FnOnce(&mut Command),
    ) -> io::Result<Self> {
        // On macOS a pipe is inheritable for a moment after it is made. A server that caught another's
        // stdin would keep that one from ever seeing it close.
        static STARTING: Mutex<()> = Mutex::new(());
        let _alone = cfg!(target_os = "macos").then(|| lock(&STARTING));
        // An engine's own daemons serve other containers too, and must be left alone.
        #[cfg(target_os = "linux")]
        let mark = Mark::new().filter(|_| removal.is_none());
        let launcher = cfg_select! {
            target_os = "linux" => mark.and_then(|mark| mark.launcher(program)),
            _ => None,
        };
        let tracks_daemons = launcher.is_some() || cfg!(windows);
        #[allow(clippy::unnecessary_literal_unwrap, reason = "only Linux has a launcher")]
        let mut command = launcher.unwrap_or_else(|| Command::new(program));
        prepare(&mut command);
        #[cfg(unix)]
        let mut watchdog = Watchdog::start(
            removal.as_deref(),
            cfg_select! {
                target_os = "linux" => mark.map(|mark| mark.0),
                _ => None,
            },
        );
        let grouping = cfg_select! {
            unix => process_wrap::tokio::ProcessGroup::leader(),
            windows => process_wrap::tokio::JobObject,
        };
        let mut command = CommandWrap::from(tokio::process::Command::from(command));
        let child = command.wrap(KillOnDrop).wrap(grouping).spawn()?;
        let id = child.id().expect("it has just started") as i32;
        #[cfg(unix)]
        watchdog.iter_mut().for_each(|watchdog| watchdog.watch(Some(id)));
        #[cfg(target_os = "linux")]
        if let Some((mark, id)) = mark.zip(Pid::from_raw(id)).filter(|_| !tracks_daemons) {
            mark.put_on(id);
        }
        Ok(Self {
            child,
            tracks_daemons,
            group: Some(id),
            #[cfg(target_os = "linux")]
            descendants: Descendants::of(id, mark),
            #[cfg(unix)]
            watchdog,
            is_sandboxed,
            is_killed: false,
            removal,
        })
    }

    /// Waits for the child alone, where its wrapper would wait for its descendants too. The lock is
    /// held only during each poll, so the tree can be killed meanwhile.
    pub(crate) async fn child_exit(tree: &Mutex<Self>) -> io::Result<ExitStatus> {
        poll_fn(|context| lock(tree).child.inner_mut().wait().as_mut().poll(context)).await
    }

    /// Sends SIGTERM to the group, as a host would.
    pub(crate) fn terminate(&mut self) {
        self.signal(cfg_select! {
            unix => Signal::TERM.as_raw(),
            _ => 0,
        });
    }

    /// Sends a signal to the server's group. Windows has none, so there it kills.
    pub(crate) fn signal(&mut self, #[cfg_attr(windows, allow(unused))] number: i32) {
        // Bubblewrap passes none on: it would die of it, and take the server along unwarned.
        #[cfg(target_os = "linux")]
        if let Some(bubblewrap) = self.group.filter(|_| self.is_sandboxed)
            && let Some(inside) = super::procfs::eldest_grandchild(bubblewrap)
            && let Some((group, signal)) =
                Pid::from_raw(inside.group).zip(Signal::from_named_raw(number))
        {
            _ = process::kill_process_group(group, signal);
            return;
        }
        #[cfg(unix)]
        if self.group.is_some() {
            _ = self.child.signal(number);
        }
        #[cfg(windows)]
        self.kill();
    }

    /// Kills all but the daemons, which have left the group.
    pub(super) fn kill_group(&mut self) {
        if self.group.take().is_some() {
            _ = self.child.start_kill();
            #[cfg(unix)]
            self.watchdog.iter_mut().for_each(|watchdog| watchdog.watch(None));
        }
    }

    pub(crate) fn kill(&mut self) {
        if !std::mem::replace(&mut self.is_killed, true) {
            #[cfg(target_os = "linux")]
            self.descendants.kill(self.group);
            self.kill_group();
            self.remove_container();
            #[cfg(unix)]
            drop(self.watchdog.take());
        }
    }

    /// An engine that ends well has removed it already.
    fn remove_container(&mut self) {
        let Some(words) = self.removal.take() else { return };
        if matches!(self.child.inner_mut().try_wait(), Ok(Some(status)) if status.success()) {
            return;
        }
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let (Ok(mut removing), began) = (command.spawn(), Instant::now()) else { return };
        while matches!(removing.try_wait(), Ok(None)) && began.elapsed() < REMOVAL_WAIT {
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Whether any process that was not killed may still run. A failure to find out counts as yes.
    pub(super) fn is_alive(&mut self) -> bool {
        #[cfg(target_os = "linux")]
        if let Some(members) = self.members() {
            return !members.is_empty();
        }
        cfg_select! {
            unix => (self.group.and_then(Pid::from_raw)).is_some_and(|group| {
                process::test_kill_process_group(group) != Err(rustix::io::Errno::SRCH)
            }),
            // A job object has a status only once it is empty.
            windows => self.group.is_some() && !matches!(self.child.try_wait(), Ok(Some(_))),
        }
    }

    /// Only Linux tells. Elsewhere the processes count as idle.
    pub(super) fn activity(&mut self) -> Activity {
        #[cfg(target_os = "linux")]
        if let Some(members) = self.members() {
            let cpu_time = members.iter().map(|member| member.cpu_time).sum();
            return Activity { is_working: members.iter().any(Stat::is_working), cpu_time };
        }
        Activity::default()
    }

    #[cfg(target_os = "linux")]
    fn members(&mut self) -> Option<Vec<Stat>> {
        if self.is_killed { Some(Vec::new()) } else { self.descendants.running(self.group) }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.kill();
    }
}
