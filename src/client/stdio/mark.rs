//! A mark that a child's descendants inherit, and nothing else has.
//!
//! A daemon leaves its parent, its group and its session, and may get a new environment. It keeps
//! its resource limits, and Linux stores the limit on file locks without enforcing it. So each
//! child gets a random one. Becoming a subreaper would change a program that embeds us, and would
//! not say which server an orphan came from.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use rustix::process::{self, Pid, Resource, Rlimit};

use super::procfs::{self, Stat};

#[derive(Clone, Copy)]
pub(super) struct Mark(pub(super) u64);

impl Mark {
    /// `None` where it could not be read back.
    pub(super) fn new() -> Option<Self> {
        // Far above any limit that someone would set, and below "unlimited".
        let number = getrandom::u64().ok()? >> 2 | 1 << 62;
        procfs::is_ours().then_some(Self(number))
    }

    /// A command that takes the mark and then becomes `program`, so that no fork can come first.
    pub(super) fn launcher(self, program: &Path) -> Option<Command> {
        static PRLIMIT: LazyLock<Option<PathBuf>> = LazyLock::new(working_prlimit);
        Some(self.through(PRLIMIT.as_ref().filter(|_| is_native(program))?, program))
    }

    fn through(self, prlimit: &Path, program: &Path) -> Command {
        let mut command = Command::new(prlimit);
        command.arg(format!("--locks={}:", self.0)).arg("--").arg(program);
        command
    }

    /// Marks a process that already runs. What it has started so far is missed.
    pub(super) fn put_on(self, id: Pid) {
        let limit = Rlimit { current: Some(self.0), ..process::getrlimit(Resource::Locks) };
        _ = process::prlimit(Some(id), Resource::Locks, limit);
    }

    pub(super) fn is_on(self, process: &Stat) -> bool {
        process.lock_limit() == Some(self.0)
    }
}

/// Looks where the system keeps it, never on the child's PATH, and tries it, so that its failure is
/// not blamed on the server.
fn working_prlimit() -> Option<PathBuf> {
    let usual = ["/usr/bin/prlimit", "/bin/prlimit"].map(PathBuf::from);
    let found = usual.into_iter().find(|path| path.is_file());
    let found = found.or_else(|| which::which_global("prlimit").ok())?;
    let mut trial = Mark::new()?.through(&found, &found);
    trial.arg("--version").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let is_shown = std::fs::exists("/proc/self/limits").ok()?;
    (is_shown && trial.status().ok()?.success()).then_some(found)
}

/// A script, or a program for this machine. `prlimit` would hand any other file to a shell.
fn is_native(program: &Path) -> bool {
    let header = |path: &Path| {
        let mut header = Vec::new();
        File::open(path).ok()?.take(20).read_to_end(&mut header).ok().map(|_| header)
    };
    // An ELF file's signature, word size and byte order, and then its processor.
    let kind = |elf: &[u8]| Some([elf.get(..6)?, elf.get(18..20)?].concat());
    header(program).is_some_and(|theirs| {
        theirs.starts_with(b"#!")
            || header("/proc/self/exe".as_ref()).is_some_and(|ours| kind(&ours) == kind(&theirs))
    })
}
