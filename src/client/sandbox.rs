//! Confining a child process with bubblewrap. Where that cannot be done, nothing is started.

use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use super::stdio::Launch;
use crate::{base::escape, model::plan::Containment};

/// No network, no other process, no capability, no terminal, and nothing to write to.
const ISOLATION: &str = "--unshare-all --cap-drop ALL --die-with-parent --new-session --ro-bind / / --dev /dev --proc /proc";

/// Users' files, and the sockets of local services, which a read-only mount would leave usable.
const HIDDEN: [&str; 6] = ["/tmp", "/var/tmp", "/run", "/var/run", "/home", "/root"];

pub(super) fn confine(launch: Launch, containment: &Containment) -> io::Result<Launch> {
    static BUBBLEWRAP: LazyLock<Result<PathBuf, String>> = LazyLock::new(working_bubblewrap);
    if !containment.sandbox {
        return Ok(launch);
    }
    let bubblewrap = BUBBLEWRAP.as_ref().map_err(|why| {
        io::Error::other(format!(
            "--sandbox is not available, so the server was not started: {why}"
        ))
    })?;
    let program = launch.program()?;
    let folder = launch.folder.as_deref().unwrap_or(".".as_ref()).canonicalize()?;

    let mut view = View::hiding(private_folders(&launch));
    view.make_folder(&folder);
    view.share(&program)?;
    for path in &containment.shared_paths {
        view.share(path.as_ref()).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot share {path} with the sandbox: {error}"))
        })?;
    }

    let mut words = vec![bubblewrap.into()];
    words.extend(ISOLATION.split(' ').map(OsString::from));
    words.extend(view.folders.into_iter().chain(view.links).chain(view.mounts));
    words.extend(["--chdir".into(), folder.into(), "--".into(), program.into()]);
    words.extend(launch.words.into_iter().skip(1));
    Ok(Launch { words, ..launch })
}

/// Looks on our own PATH, never the child's, and tries it, so that its failure is not blamed on the server.
fn working_bubblewrap() -> Result<PathBuf, String> {
    if !cfg!(target_os = "linux") {
        return Err("it needs Linux".to_owned());
    }
    let found = which::which_global("bwrap")
        .map_err(|_| "bwrap is not on PATH; install the bubblewrap package")?;
    let mut trial = Command::new(&found);
    trial.args(ISOLATION.split(' ')).arg("--").arg(&found).arg("--version");
    match trial.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(found),
        Ok(output) => {
            let said = escape::quote(String::from_utf8_lossy(&output.stderr).trim());
            Err(format!("bwrap said {said}; it needs unprivileged user namespaces"))
        }
        Err(error) => Err(format!("cannot run {}: {error}", found.display())),
    }
}

fn private_folders(launch: &Launch) -> BTreeSet<PathBuf> {
    let childs = ["HOME", "TMPDIR"].into_iter().filter_map(|name| launch.environment.get(name));
    let ours = [dirs::home_dir(), dirs::config_dir(), dirs::runtime_dir()].into_iter().flatten();
    let named = HIDDEN.map(PathBuf::from).into_iter().chain(childs.map(PathBuf::from)).chain(ours);
    let real = named.filter_map(|path| path.canonicalize().ok());
    // Some containers set HOME to the root, which cannot be hidden.
    real.filter(|path| path.is_dir() && path.parent().is_some()).collect()
}

/// The options that make the child's view of the file system, in the order in which they must come.
#[derive(Default)]
struct View {
    hidden: BTreeSet<PathBuf>,
    folders: Vec<OsString>,
    linked: BTreeSet<PathBuf>,
    links: Vec<OsString>,
    mounts: Vec<OsString>,
}

impl View {
    /// Each folder becomes an empty one that only the child sees. The set puts parents first.
    fn hiding(hidden: BTreeSet<PathBuf>) -> Self {
        let folders = hidden.iter().flat_map(|path| option("--tmpfs", &[path])).collect();
        Self { hidden, folders, ..Self::default() }
    }

    fn hides(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.hidden.contains(folder))
    }

    fn make_folder(&mut self, path: &Path) {
        if self.hides(path) {
            self.folders.extend(option("--dir", &[path]));
        }
    }

    /// Shows a path read-only, with the symbolic links by which it was named.
    fn share(&mut self, path: &Path) -> io::Result<()> {
        let real = path.canonicalize()?;
        // Mounting what is already visible, such as the root, would uncover what is hidden below it.
        if self.hides(&real) {
            self.mounts.extend(option("--ro-bind", &[&real, &real]));
        }
        for link in std::path::absolute(path)?.ancestors().filter(|step| step.is_symlink()) {
            let (Some(parent), Some(name)) = (link.parent(), link.file_name()) else { continue };
            let place = parent.canonicalize()?.join(name);
            if self.hides(&place) && self.linked.insert(place.clone()) {
                self.links.extend(option("--symlink", &[&link.canonicalize()?, &place]));
            }
        }
        Ok(())
    }
}

fn option(name: &str, paths: &[&Path]) -> Vec<OsString> {
    let paths = paths.iter().map(|path| path.as_os_str());
    [OsStr::new(name)].into_iter().chain(paths).map(OsString::from).collect()
}
