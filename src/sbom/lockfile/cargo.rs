//! Cargo.lock, versions 1 to 4.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::{Folder, from_toml};
use crate::sbom::{BadInput, Ecosystem, Graph, Package, ROOT, Source};

#[derive(Deserialize)]
struct Lockfile {
    /// Absent before version 3.
    version: Option<u32>,
    root: Option<Entry>,
    #[serde(default)]
    package: Vec<Entry>,
    /// Where version 1 keeps the checksums.
    #[serde(default)]
    metadata: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    version: String,
    source: Option<String>,
    checksum: Option<String>,
    /// Each is `name`, `name version` or `name version (source)`.
    #[serde(default)]
    dependencies: Vec<String>,
}

#[derive(Deserialize)]
struct Manifest {
    package: Option<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

pub(super) fn read(text: &str, folder: Folder<'_>) -> Result<Graph, BadInput> {
    let lockfile: Lockfile = from_toml(text)?;
    if let Some(version) = lockfile.version.filter(|version| !(1..=4).contains(version)) {
        return Err(BadInput::unknown_version(version, "1 to 4"));
    }
    // Version 1 ends with its checksums, unless it is old enough to have a `root`.
    let ends_with_checksums = lockfile.version.is_none()
        && lockfile.root.is_none()
        && lockfile.package.iter().all(|entry| entry.checksum.is_none());
    let entries: Vec<&Entry> = lockfile.root.iter().chain(&lockfile.package).collect();
    let needs = needs(&entries)?;
    let mut is_needed = vec![false; entries.len()];
    needs.iter().flatten().for_each(|&to| is_needed[to] = true);
    let local: Vec<usize> = (0..entries.len()).filter(|&at| entries[at].source.is_none()).collect();
    if local.is_empty() {
        return Err(BadInput::damaged("it has no entry for the project itself"));
    }
    let root = match folder.parse("Cargo.toml", from_toml::<Manifest>)? {
        Some(manifest) => manifest
            .package
            .and_then(|named| local.into_iter().find(|&at| entries[at].name == named.name)),
        None => {
            let tops: Vec<usize> = local.into_iter().filter(|&at| !is_needed[at]).collect();
            tops.first().copied().filter(|_| tops.len() == 1)
        }
    };
    let (name, version) = root.map_or(("", ""), |at| (&entries[at].name, &entries[at].version));
    let mut graph = Graph::new(Ecosystem::Cargo, name, version);
    let mut indices = Vec::new();
    for (at, entry) in entries.iter().enumerate() {
        let package = package(entry, &lockfile.metadata)?;
        if ends_with_checksums && package.source == Source::Registry && package.hashes.is_empty() {
            let name = &entry.name;
            return Err(BadInput::damaged(format!("its metadata has no checksum for {name}")));
        }
        let index = if Some(at) == root { ROOT } else { graph.add(package) };
        graph.members.extend(entry.source.is_none().then(|| (index, String::new())));
        indices.push(index);
    }
    for (&from, needs) in indices.iter().zip(needs) {
        needs.into_iter().for_each(|to| graph.link(from, indices[to], false));
    }
    Ok(graph)
}

/// For each entry, the indices of those that it needs.
fn needs(entries: &[&Entry]) -> Result<Vec<Vec<usize>>, BadInput> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, entry) in entries.iter().enumerate() {
        by_name.entry(&entry.name).or_default().push(at);
    }
    let find = |dependency: &str| {
        let mut words = dependency.split(' ');
        let (name, version) = (words.next()?, words.next());
        let source = words.next().map(|source| without_commit(source.trim_matches(['(', ')'])));
        let named = by_name.get(name)?.iter().copied();
        let mut fitting = named.filter(|&at| version.is_none_or(|it| it == entries[at].version));
        let same_source = |&at: &usize| entries[at].source.as_deref().map(without_commit) == source;
        fitting.clone().find(same_source).or_else(|| fitting.next())
    };
    let of_entry = |entry: &&Entry| {
        let found = |need: &String| find(need).ok_or_else(|| BadInput::missing(&entry.name, need));
        entry.dependencies.iter().map(found).collect()
    };
    entries.iter().map(of_entry).collect()
}

fn without_commit(source: &str) -> &str {
    source.split('#').next().unwrap_or(source)
}

fn package(entry: &Entry, metadata: &BTreeMap<String, String>) -> Result<Package, BadInput> {
    let Entry { name, version, .. } = entry;
    let stated = entry.source.as_deref().unwrap_or_default();
    let source = match stated.split('+').next().unwrap_or_default() {
        "registry" | "sparse" => Source::Registry,
        "git" => Source::git(stated, ""),
        "" | "path" => Source::Path,
        _ => Source::Other,
    };
    let mut package = Package::new(Ecosystem::Cargo, name, version, source);
    let old = || metadata.get(&format!("checksum {name} {version} ({stated})"));
    match entry.checksum.as_ref().or_else(old).map(String::as_str) {
        None | Some("<none>") => {}
        Some(checksum) => package.add_hex("sha256", checksum)?,
    }
    Ok(package)
}
