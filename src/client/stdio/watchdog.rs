//! Ending a child's family when we are killed outright, and so can do nothing ourselves.

use std::{
    ffi::OsString,
    io::Write,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

/// Its stdin ends when we do. It then kills the group that the last line named, and runs the command
/// after `$1`, or kills the processes that have the mark in `$1`, a few times over in case they fork.
const SCRIPT: &str = r#"
group=
while read -r line; do group=$line; done
[ -z "$group" ] || kill -s KILL -- "-$group"
[ $# -le 1 ] || { shift; exec "$@"; }
[ -n "$1" ] || exit
for round in 1 2 3 4 5 6 7 8; do
    found=$(grep -ls "^Max file locks  *$1 " /proc/[0-9]*/limits)
    [ -n "$found" ] || exit
    for file in $found; do file=${file%/limits}; kill -s KILL "${file#/proc/}"; done
done
"#;

/// A shell, since a library has no program of its own to start. Dropping it calls it off.
pub(super) struct Watchdog(Child);

impl Watchdog {
    /// `None` on a system with no shell.
    pub(super) fn start(removal: Option<&[OsString]>, mark: Option<u64>) -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        let mark = mark.map(|mark| mark.to_string()).unwrap_or_default();
        shell.args(["-c", SCRIPT, "mcpvouch-watchdog", &mark]);
        match removal {
            Some(words) => shell.args(words),
            None => shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))),
        };
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // In a group of its own, it survives a signal to all of ours.
        let started = shell.current_dir("/").process_group(0).spawn();
        started.inspect_err(|error| tracing::debug!("no watchdog: {error}")).ok().map(Self)
    }

    /// Names the child's process group, or none once its id may be reused.
    pub(super) fn watch(&mut self, group: Option<i32>) {
        let line = group.map(|id| id.to_string()).unwrap_or_default() + "\n";
        _ = self.0.stdin.as_mut().map(|stdin| stdin.write_all(line.as_bytes()));
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
