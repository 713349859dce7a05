//! uv.lock.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;

use super::{Folder, from_toml, python};
use crate::sbom::{BadInput, Ecosystem, Graph, Package, ROOT, Source};

#[derive(Deserialize)]
struct Lockfile {
    version: u32,
    #[serde(default)]
    manifest: Manifest,
    #[serde(default, alias = "distribution")]
    package: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    members: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Entry {
    name: String,
    #[serde(default)]
    version: String,
    /// The kind of source, with its location.
    source: BTreeMap<String, String>,
    sdist: Option<File>,
    #[serde(default)]
    wheels: Vec<File>,
    #[serde(default)]
    dependencies: Vec<Dependency>,
    #[serde(default)]
    optional_dependencies: BTreeMap<String, Vec<Dependency>>,
    #[serde(default)]
    dev_dependencies: BTreeMap<String, Vec<Dependency>>,
}

#[derive(Deserialize)]
struct File {
    hash: Option<String>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    version: Option<String>,
    marker: Option<String>,
    #[serde(default)]
    extra: Vec<String>,
}

pub(super) fn read(text: &str, folder: Folder<'_>) -> Result<Graph, BadInput> {
    let lockfile: Lockfile = from_toml(text)?;
    if lockfile.version != 1 {
        return Err(BadInput::unknown_version(lockfile.version, "1"));
    }
    let mut graph = python::Pyproject::beside(folder)?.graph();
    let mut indices = Vec::new();
    for entry in &lockfile.package {
        let package = package(entry, &lockfile.manifest)?;
        let is_here = |kind: &str| entry.source.get(kind).is_some_and(|at| at == ".");
        if is_here("editable") || is_here("virtual") {
            graph.packages[ROOT] = Package { source: Source::Workspace, ..package };
            indices.push(ROOT);
        } else {
            indices.push(graph.add(package));
        }
        if lockfile.manifest.members.contains(&entry.name) {
            let folder = entry.source.values().next().cloned().unwrap_or_default();
            graph.members.extend(indices.last().map(|&index| (index, folder)));
        }
    }
    let names = python::Names::new(&graph);
    if let Some(member) = lockfile.manifest.members.iter().find(|it| names.find(it).is_empty()) {
        return Err(BadInput::missing("", member));
    }
    if !indices.contains(&ROOT) && lockfile.manifest.members.is_empty() {
        return Err(BadInput::damaged("it has no entry for the project itself"));
    }
    let asked_for: HashSet<(&String, &String)> = (lockfile.package.iter())
        .flat_map(|entry| &entry.dependencies)
        .flat_map(|need| need.extra.iter().map(|extra| (&need.name, extra)))
        .collect();
    for (entry, &from) in lockfile.package.iter().zip(&indices) {
        let extras = entry.optional_dependencies.iter().flat_map(|(extra, needs)| {
            let is_optional = !asked_for.contains(&(&entry.name, extra));
            needs.iter().map(move |it| (it, false, is_optional))
        });
        let shipped = entry.dependencies.iter().map(|it| (it, false, false)).chain(extras);
        let dev = entry.dev_dependencies.values().flatten().map(|it| (it, true, false));
        for (need, is_dev, is_optional) in shipped.chain(dev) {
            let mut targets = names.find(&need.name).to_vec();
            let version = need.version.as_ref();
            targets.retain(|&to| version.is_none_or(|it| *it == graph.packages[to].version));
            if targets.is_empty() {
                return Err(BadInput::missing(&entry.name, &need.name));
            }
            for to in targets {
                if !is_dev && (is_optional || need.marker.is_some()) {
                    graph.link_optional(from, to);
                } else {
                    graph.link(from, to, is_dev);
                }
            }
        }
    }
    graph.infer_dev();
    Ok(graph)
}

fn package(entry: &Entry, manifest: &Manifest) -> Result<Package, BadInput> {
    let source = match (entry.source.get("git"), entry.source.get("url")) {
        _ if entry.source.contains_key("registry") => Source::Registry,
        (Some(url), _) => Source::git(url, ""),
        (_, Some(url)) => Source::url(url),
        _ if manifest.members.contains(&entry.name) => Source::Workspace,
        _ => Source::Path,
    };
    let mut package = Package::new(Ecosystem::PyPi, &entry.name, &entry.version, source);
    let wheels: Vec<&str> = entry.wheels.iter().filter_map(|it| it.hash.as_deref()).collect();
    let sdist = entry.sdist.as_ref().and_then(|it| it.hash.as_deref());
    python::add_hashes(&mut package, sdist, &wheels)?;
    Ok(package)
}
