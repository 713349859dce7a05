//! Packages as they lie installed: in a `node_modules` or a Python virtual environment.

pub(super) mod node;
pub(super) mod python;

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use super::{BadInput, Ecosystem, Error, Graph, Package, Source};

/// A folder that packages are installed into, or all such in a project's own folder.
pub(super) fn read(folder: &Path) -> Result<Vec<Graph>, Error> {
    // `.` has no name of its own, and the project of a linked folder is beside the link.
    let names = [std::path::absolute(folder), folder.canonicalize()];
    let named = |name: &str| names.iter().flatten().find(|path| path.ends_with(name));
    let graphs = if let Some(project) = named(node::MODULES).and_then(|it| it.parent()) {
        node::read(project).map(|graph| vec![graph])
    } else if python::is_environment(folder) || named("site-packages").is_some() {
        python::read(folder, None).map(|graph| vec![graph])
    } else {
        read_project(folder)
    };
    graphs.map_err(|error| error.at(folder))
}

fn read_project(project: &Path) -> Result<Vec<Graph>, BadInput> {
    let modules = project.join(node::MODULES).is_dir().then(|| node::read(project));
    let environments = environments(project)?;
    let environments = environments.iter().map(|it| python::read(it, Some(project)));
    modules.into_iter().chain(environments).collect()
}

/// Adds licences and authors from what is installed beside a lockfile. The lockfile alone says
/// which packages there are, so a folder that cannot be read only adds nothing.
pub(super) fn describe(graph: &mut Graph, project: &Path) {
    let installed: Vec<Graph> = match graph.ecosystem() {
        Ecosystem::Npm if project.join(node::MODULES).is_dir() => {
            node::read_manifests(project).into_iter().collect()
        }
        Ecosystem::PyPi => (environments(project).iter().flatten())
            .filter_map(|environment| python::read(environment, None).ok())
            .collect(),
        _ => return,
    };
    let releases = by_release(&installed);
    for package in graph.packages[1..].iter_mut().filter(|it| it.source == Source::Registry) {
        let copies = releases.get(&(package.name.as_str(), package.version.as_str()));
        let copy = copies.and_then(|all| all.iter().find(|it| it.source == Source::Registry));
        if let Some((license, author)) = copy.map(|it| (it.license.clone(), it.author.clone())) {
            package.license = package.license.take().or(license);
            package.author = author;
        }
    }
}

fn by_release(graphs: &[Graph]) -> HashMap<(&str, &str), Vec<&Package>> {
    let mut releases: HashMap<_, Vec<_>> = HashMap::new();
    for package in graphs.iter().flat_map(|graph| &graph.packages[1..]) {
        releases.entry((&*package.name, &*package.version)).or_default().push(package);
    }
    releases
}

fn environments(project: &Path) -> Result<Vec<PathBuf>, BadInput> {
    Ok(children(project)?.into_iter().filter(|it| python::is_environment(it)).collect())
}

/// In order, so that no result depends on the file system's.
fn children(folder: &Path) -> Result<Vec<PathBuf>, BadInput> {
    let listed = fs::read_dir(folder).and_then(|all| all.map(|it| Ok(it?.path())).collect());
    let mut paths: Vec<PathBuf> =
        listed.map_err(|error| BadInput(format!("cannot list {}: {error}", folder.display())))?;
    paths.sort();
    Ok(paths)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
