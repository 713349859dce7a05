//! pylock.toml (PEP 751).

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Folder, from_toml, python};
use crate::sbom::{BadInput, Ecosystem, Graph, Package, ROOT, Source};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Lockfile {
    lock_version: String,
    packages: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    #[serde(default)]
    version: String,
    vcs: Option<Location>,
    directory: Option<Location>,
    archive: Option<Location>,
    sdist: Option<Location>,
    #[serde(default)]
    wheels: Vec<Location>,
    #[serde(default)]
    dependencies: Vec<Dependency>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Location {
    url: Option<String>,
    path: String,
    commit_id: String,
    hashes: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dependency {
    name: String,
    version: Option<String>,
}

impl Location {
    fn hash(&self) -> Option<String> {
        let strongest = || self.hashes.last_key_value();
        let (algorithm, digest) = self.hashes.get_key_value("sha256").or_else(strongest)?;
        Some(format!("{algorithm}:{digest}"))
    }
}

pub(super) fn read(text: &str, folder: Folder<'_>) -> Result<Graph, BadInput> {
    let lockfile: Lockfile = from_toml(text)?;
    if lockfile.lock_version.split('.').next() != Some("1") {
        return Err(BadInput::unknown_version(lockfile.lock_version, "1.x"));
    }
    let pyproject = python::Pyproject::beside(folder)?;
    let mut graph = pyproject.graph();
    let mut indices = Vec::new();
    for entry in &lockfile.packages {
        let package = package(entry)?;
        if entry.directory.as_ref().is_some_and(|it| it.path == ".") {
            graph.packages[ROOT].name = package.name;
            indices.push(ROOT);
        } else {
            indices.push(graph.add(package));
        }
    }
    let names = python::Names::new(&graph);
    for (entry, from) in lockfile.packages.iter().zip(indices) {
        for need in entry.dependencies.iter().filter(|need| !need.name.is_empty()) {
            if names.find(&need.name).is_empty() {
                return Err(BadInput::missing(&entry.name, &need.name));
            }
            for &to in names.find(&need.name) {
                if need.version.as_ref().is_none_or(|it| *it == graph.packages[to].version) {
                    graph.link(from, to, false);
                }
            }
        }
    }
    if let Some(name) = pyproject.missing_from(&names) {
        graph.gaps.push(format!("has no entry for {name}, which pyproject.toml requires"));
    }
    pyproject.link(&mut graph);
    Ok(graph)
}

fn package(entry: &Entry) -> Result<Package, BadInput> {
    let source = match (&entry.vcs, &entry.directory, &entry.archive) {
        (Some(Location { url: Some(url), commit_id, .. }), ..) => Source::git(url, commit_id),
        (_, _, Some(Location { url: Some(url), .. })) => Source::url(url),
        (None, None, None) if entry.sdist.is_none() && entry.wheels.is_empty() => {
            return Err(BadInput::damaged(format!("{} has nothing to install from", entry.name)));
        }
        (None, None, None) => Source::Registry,
        _ => Source::Path,
    };
    let mut package = Package::new(Ecosystem::PyPi, &entry.name, &entry.version, source);
    let sdist = entry.sdist.as_ref().or(entry.archive.as_ref()).and_then(Location::hash);
    let wheels: Vec<String> = entry.wheels.iter().filter_map(Location::hash).collect();
    let wheels: Vec<&str> = wheels.iter().map(String::as_str).collect();
    python::add_hashes(&mut package, sdist.as_deref(), &wheels)?;
    Ok(package)
}
