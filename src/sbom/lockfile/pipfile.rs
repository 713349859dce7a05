//! Pipenv's Pipfile.lock.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Folder, python};
use crate::sbom::{BadInput, Ecosystem, Graph, Package, Source};

#[derive(Deserialize)]
struct Lockfile {
    #[serde(rename = "_meta")]
    meta: Meta,
    /// `default`, `develop`, and any that the project names.
    #[serde(flatten)]
    categories: BTreeMap<String, BTreeMap<String, Entry>>,
}

#[derive(Deserialize)]
struct Meta {
    #[serde(rename = "pipfile-spec")]
    version: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    version: String,
    hashes: Vec<String>,
    markers: Option<String>,
    #[serde(alias = "hg", alias = "svn", alias = "bzr")]
    git: Option<String>,
    #[serde(rename = "ref")]
    revision: String,
    file: Option<String>,
    path: Option<String>,
}

pub(super) fn read(text: &str, folder: Folder<'_>) -> Result<Graph, BadInput> {
    let lockfile: Lockfile = serde_json::from_str(text).map_err(BadInput::damaged)?;
    if lockfile.meta.version != 6 {
        return Err(BadInput::unknown_version(lockfile.meta.version, "6"));
    }
    if !lockfile.categories.contains_key("default") {
        return Err(BadInput::damaged("it has no default category"));
    }
    let mut graph = python::Pyproject::beside(folder)?.graph();
    graph.knows_dev = true;
    for (category, entries) in &lockfile.categories {
        for (name, entry) in entries {
            if !matches!(entry.path.as_deref().or(entry.file.as_deref()), Some("." | "./")) {
                graph.add(Package { is_dev: category == "develop", ..package(name, entry)? });
            }
        }
    }
    if graph.packages.iter().any(|it| it.source == Source::Registry && it.version.is_empty()) {
        graph.gaps.push("has packages with no == pin, so what they bring in is unknown".into());
    }
    Ok(graph)
}

fn package(name: &str, entry: &Entry) -> Result<Package, BadInput> {
    let source = match (&entry.git, &entry.file) {
        (Some(url), _) => Source::git(url, &entry.revision),
        (_, Some(url)) if url.contains("://") => Source::url(url),
        _ if entry.file.is_some() || entry.path.is_some() => Source::Path,
        _ => Source::Registry,
    };
    let pin = entry.version.trim().strip_prefix("==").filter(|it| !it.contains(['*', ',']));
    let version = pin.unwrap_or_default().trim_start_matches(['=', ' ']);
    let mut package = Package::new(Ecosystem::PyPi, name, version, source);
    // Pipenv also copies each package's own bound on Python's version into its markers.
    let by_platform = ["sys_platform", "platform_", "os_name", "implementation_name"];
    package.is_optional =
        entry.markers.as_ref().is_some_and(|it| by_platform.iter().any(|key| it.contains(key)));
    let hashes: Vec<&str> = entry.hashes.iter().map(String::as_str).collect();
    python::add_hashes(&mut package, None, &hashes)?;
    Ok(package)
}
