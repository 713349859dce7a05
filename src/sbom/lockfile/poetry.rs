//! poetry.lock, versions 1 and 2.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, de::IgnoredAny};

use super::{Folder, from_toml, python};
use crate::sbom::{BadInput, Ecosystem, Graph, Package, Source};

#[derive(Deserialize)]
struct Lockfile {
    #[serde(default)]
    package: Vec<Entry>,
    /// It comes last, so a file that lacks it is cut short.
    metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Metadata {
    lock_version: Option<String>,
    #[serde(rename = "content-hash")]
    _content_hash: IgnoredAny,
    /// Where version 1 keeps the hashes.
    files: Option<BTreeMap<String, Vec<File>>>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    version: String,
    category: Option<String>,
    /// Only an extra installs it.
    #[serde(default)]
    optional: bool,
    groups: Option<Vec<String>>,
    files: Option<Vec<File>>,
    source: Option<Origin>,
    #[serde(default)]
    dependencies: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    file: String,
    hash: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Origin {
    #[serde(rename = "type")]
    kind: String,
    url: String,
    reference: String,
    resolved_reference: Option<String>,
}

pub(super) fn read(text: &str, folder: Folder<'_>) -> Result<Graph, BadInput> {
    let lockfile: Lockfile = from_toml(text)?;
    let version = lockfile.metadata.lock_version.as_deref().unwrap_or("1.0");
    if !matches!(version.split('.').next(), Some("1" | "2")) {
        return Err(BadInput::unknown_version(version, "1.x and 2.x"));
    }
    let old_files: HashMap<String, &Vec<File>> = (lockfile.metadata.files.iter().flatten())
        .map(|(name, files)| (Ecosystem::PyPi.normal_name(name), files))
        .collect();
    let pyproject = python::Pyproject::beside(folder)?;
    let mut graph = pyproject.graph();
    for entry in &lockfile.package {
        let mut package = package(entry);
        let files = entry.files.as_ref().or(old_files.get(&package.name).copied());
        if files.is_none() && version == "1.1" {
            return Err(BadInput::damaged(format!("metadata.files lacks {}", entry.name)));
        }
        // Version 1 lists the files of all locked versions under one name.
        let is_own = |file: &&File| {
            let marks = ["-", ".tar", ".zip", ".tgz"].map(|end| format!("-{}{end}", entry.version));
            marks.iter().any(|mark| file.file.contains(mark))
        };
        let mut files: Vec<&File> = files.into_iter().flatten().collect();
        if files.iter().any(is_own) {
            files.retain(is_own);
        }
        let is_sdist =
            |name: &str| [".tar.gz", ".zip", ".tar.bz2"].iter().any(|it| name.ends_with(it));
        let sdist = files.iter().find(|file| is_sdist(&file.file)).map(|file| file.hash.as_str());
        let hashes: Vec<&str> = files.iter().map(|file| file.hash.as_str()).collect();
        python::add_hashes(&mut package, sdist, &hashes)?;
        graph.add(package);
    }
    let names = python::Names::new(&graph);
    for (from, entry) in (1..).zip(&lockfile.package) {
        for &to in entry.dependencies.keys().flat_map(|name| names.find(name)) {
            graph.link(from, to, false);
        }
    }
    let declares_shipped = pyproject.link(&mut graph);
    graph.knows_dev =
        lockfile.package.iter().all(|it| it.category.is_some() || it.groups.is_some());
    if !graph.knows_dev && declares_shipped {
        graph.infer_dev();
        for (package, entry) in graph.packages[1..].iter_mut().zip(&lockfile.package) {
            package.is_optional = entry.optional;
        }
    }
    Ok(graph)
}

fn package(entry: &Entry) -> Package {
    let source = entry.source.as_ref().map_or(Source::Registry, |it| match it.kind.as_str() {
        "git" => Source::git(&it.url, it.resolved_reference.as_ref().unwrap_or(&it.reference)),
        "url" => Source::url(&it.url),
        "directory" | "file" => Source::Path,
        "legacy" | "" => Source::Registry,
        _ => Source::Other,
    });
    let is_dev = entry.category.as_deref() == Some("dev")
        || entry.groups.as_ref().is_some_and(|groups| groups.iter().all(|group| group != "main"));
    Package {
        is_dev,
        is_optional: entry.optional,
        ..Package::new(Ecosystem::PyPi, &entry.name, &entry.version, source)
    }
}
