//! Confining a child process with bubblewrap. Where that cannot be done, nothing is started.

mod route;
mod view;
mod writable;

use std::{
    collections::BTreeSet,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use route::Route;
use view::View;
pub(crate) use writable::Protected;

use super::{connector::Connector, stdio::Launch};
use crate::base::{escape, folders};

/// No network, no other process, no capability, no terminal, and nothing to write to.
const ISOLATION: &str = "--unshare-all --cap-drop ALL --die-with-parent --new-session --ro-bind / / --dev /dev --proc /proc";

/// Users' files, and the sockets of local services, which a read-only mount would leave usable.
const HIDDEN: [&str; 6] = ["/tmp", "/var/tmp", "/run", "/var/run", "/home", "/root"];

pub(super) fn confine(mut launch: Launch, connector: &Connector) -> io::Result<Launch> {
    static BUBBLEWRAP: LazyLock<Result<PathBuf, String>> = LazyLock::new(working_bubblewrap);
    if !connector.plan.containment.sandbox {
        return Ok(launch);
    }
    let bubblewrap = BUBBLEWRAP.as_ref().map_err(|why| {
        io::Error::other(format!(
            "--sandbox is not available, so the server was not started: {why}"
        ))
    })?;
    let program = launch.program()?;
    let folder = launch.folder.as_deref().unwrap_or(".".as_ref()).canonicalize()?;

    let mut view = planned_view(&launch, connector, &writable_routes(connector, bubblewrap)?)?;
    view.make_folder(&folder);
    view.share(&program)?;
    let handover = connector.handover.get().map(|handover| handover.prepare());
    let (entrance, its_files) = handover.transpose()?.unwrap_or_default();
    its_files.iter().try_for_each(|file| view.share(file))?;

    let mut words = vec![bubblewrap.into()];
    words.extend(ISOLATION.split(' ').map(OsString::from).chain(view.options()));
    // Bubblewrap itself would obey these, and load code before there is a sandbox.
    let loads_code = |name: &String, _: &mut _| name.starts_with("LD_") || name == "GCONV_PATH";
    for (name, value) in launch.environment.extract_if(.., loads_code) {
        words.extend(["--setenv".into(), name.into(), value]);
    }
    words.extend(["--chdir".into(), folder.into(), "--".into()]);
    words.extend(entrance.into_iter().chain([program.into()]));
    words.extend(launch.words.into_iter().skip(1));
    Ok(Launch { words, is_sandboxed: true, ..launch })
}

/// The plan's folders to write in, unless one could change what is trusted, such as `confiner`.
pub(super) fn writable_routes(connector: &Connector, confiner: &Path) -> io::Result<Vec<Route>> {
    let protected = writable::protected(&connector.server, confiner);
    let vetted = |path: &String| {
        writable::vet(path.as_ref(), &protected).map_err(|error| {
            io::Error::other(format!("cannot let the sandbox write in {path}: {error}"))
        })
    };
    connector.plan.containment.writable_paths.iter().map(vetted).collect()
}

/// The view with what the plan names, and what a package needs.
fn planned_view(launch: &Launch, connector: &Connector, writable: &[Route]) -> io::Result<View> {
    let containment = &connector.plan.containment;
    let mut view = View::new(private_folders(launch), writable)?;
    let packages = connector.server.package.iter();
    let needed = packages.flat_map(|it| it.start.shared_paths.iter().chain([&it.tree])).cloned();
    for path in containment.shared_paths.iter().map(PathBuf::from).chain(needed) {
        view.share(&path).map_err(|error| {
            let message = format!("cannot share {} with the sandbox: {error}", path.display());
            io::Error::new(error.kind(), message)
        })?;
    }
    Ok(view)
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
    let tokens = folders::local_data().map(|folder| folder.join("mcpvouch"));
    let ours = [folders::home(), folders::settings(), dirs::runtime_dir(), tokens];
    let ours = ours.into_iter().flatten();
    let named = HIDDEN.map(PathBuf::from).into_iter().chain(childs.map(PathBuf::from)).chain(ours);
    let real = named.filter_map(|path| path.canonicalize().ok());
    // Some containers set HOME to the root, which cannot be hidden.
    real.filter(|path| path.is_dir() && path.parent().is_some()).collect()
}
