//! pnpm-lock.yaml, versions 5 to 9.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;

use super::{
    Folder, from_yaml,
    node::{self, Manifest, Need, Ranges},
};
use crate::sbom::{BadInput, Ecosystem, Graph, Package, ROOT, Source};

/// Each is a reference, or a table with the reference in `version`.
type References = BTreeMap<String, Value>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Lockfile {
    lockfile_version: String,
    importers: BTreeMap<String, Importer>,
    packages: BTreeMap<String, Entry>,
    snapshots: BTreeMap<String, Entry>,
    // A lone project before version 9 has no `importers`.
    dependencies: References,
    optional_dependencies: References,
    dev_dependencies: References,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Importer {
    dependencies: References,
    optional_dependencies: References,
    dev_dependencies: References,
    config_dependencies: References,
    package_manager_dependencies: References,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    name: Option<String>,
    version: Option<String>,
    resolution: Option<Resolution>,
    dependencies: Ranges,
    optional_dependencies: Ranges,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resolution {
    #[serde(rename = "type")]
    kind: String,
    integrity: String,
    tarball: String,
    repo: String,
    commit: String,
}

pub(super) fn read(text: &str, folder: Folder<'_>) -> Result<Graph, BadInput> {
    let mut graph = Manifest::graph(Manifest::beside(folder)?.as_ref());
    // A first document, where there are two, locks pnpm itself and its plugins.
    let documents: Vec<Lockfile> = from_yaml(text)?;
    let is_only_tools = |last: &Lockfile| {
        let mut importers = last.importers.values();
        text.starts_with("---")
            && documents.len() == 1
            && importers.all(|it| it.dependencies.is_empty() && it.dev_dependencies.is_empty())
    };
    if is_only_tools(documents.last().ok_or(BadInput::damaged("it is empty"))?) {
        graph.gaps.push("locks only pnpm's own tools, and none of the project's packages".into());
    }
    documents.into_iter().try_for_each(|document| add_document(&mut graph, document, folder))?;
    graph.infer_dev();
    Ok(graph)
}

fn add_document(
    graph: &mut Graph,
    mut lockfile: Lockfile,
    folder: Folder<'_>,
) -> Result<(), BadInput> {
    let version = &lockfile.lockfile_version;
    let major: u32 = match version.split('.').next().unwrap_or_default() {
        "" => return Err(BadInput::damaged("it has no lockfileVersion")),
        major if let Ok(major @ 5..=9) = major.parse() => major,
        _ => return Err(BadInput::unknown_version(version, "5 to 9")),
    };
    if major == 9 && lockfile.importers.is_empty() {
        return Err(BadInput::damaged("it has no importers"));
    }
    lockfile.importers.entry(".".to_owned()).or_insert(Importer {
        dependencies: lockfile.dependencies,
        optional_dependencies: lockfile.optional_dependencies,
        dev_dependencies: lockfile.dev_dependencies,
        ..Importer::default()
    });

    let mut listed = HashMap::new();
    for (key, entry) in &lockfile.packages {
        listed.insert(key.as_str(), graph.add(package(major, key, entry)?));
    }
    // From version 7, edges lead to snapshots: a package with the peers that it was given.
    let nodes = if major >= 7 { &lockfile.snapshots } else { &lockfile.packages };
    let mut indices = HashMap::new();
    for key in nodes.keys() {
        let index = listed.get(key.as_str()).or_else(|| listed.get(without_peers(key)));
        indices.insert(key.as_str(), *index.ok_or_else(|| BadInput::missing("a snapshot", key))?);
    }

    // Otherwise every importer's dependencies are the project's.
    let mut members = HashMap::new();
    if folder.by_member && lockfile.importers.len() > 1 {
        for path in lockfile.importers.keys() {
            let index = if path == "." {
                ROOT
            } else {
                graph.add(member(&lockfile.importers, path, folder)?)
            };
            graph.members.push((index, path.clone()));
            members.insert(path.as_str(), index);
        }
    }

    let mut link = |from: usize, at: &str, name: &str, reference: &str, need: Need| {
        let key = match major {
            5 => format!("/{name}/{reference}"),
            6 => format!("/{name}@{reference}"),
            _ => format!("{name}@{reference}"),
        };
        let to = match indices.get(key.as_str()).or_else(|| indices.get(reference)) {
            Some(&to) => to,
            None if let Some(&to) = linked(at, reference).and_then(|it| members.get(&*it)) => to,
            None => {
                let needer = &graph.packages[from].name;
                let missing = || BadInput::missing(needer, key.trim_start_matches('/'));
                let target = reference.strip_prefix("link:").ok_or_else(missing)?;
                // The dependencies of a workspace member are the project's; any other's are unknown.
                let member = target.trim_start_matches("../");
                let is_member = |path: &String| {
                    matches!(member, "" | "." | "..")
                        || path == member
                        || path.ends_with(&format!("/{member}"))
                };
                let is_member = lockfile.importers.contains_key(member)
                    || lockfile.importers.keys().any(is_member);
                // A link into a member's build folder hides what that member needs.
                let inside = linked(at, reference).and_then(|to| {
                    let mut above = to.rmatch_indices('/').map(|(end, _)| &to[..end]);
                    above.find_map(|folder| members.get(folder).copied())
                });
                if let Some(to) = inside.filter(|&to| graph.packages[to].name == name) {
                    need.link(graph, from, to);
                    return Ok(());
                }
                let source = if is_member { Source::Workspace } else { Source::Path };
                graph.add(Package::new(Ecosystem::Npm, name, "", source))
            }
        };
        need.link(graph, from, to);
        Ok(())
    };
    for (key, entry) in nodes {
        let groups =
            [(&entry.dependencies, Need::Required), (&entry.optional_dependencies, Need::Optional)];
        for (references, need) in groups {
            for (name, reference) in references {
                link(indices[key.as_str()], ".", name, reference, need)?;
            }
        }
    }
    for (path, importer) in &lockfile.importers {
        let from = members.get(path.as_str()).copied().unwrap_or(ROOT);
        let groups = [
            (&importer.dependencies, Need::Required),
            (&importer.optional_dependencies, Need::Optional),
            (&importer.dev_dependencies, Need::Dev),
            (&importer.config_dependencies, Need::Dev),
            (&importer.package_manager_dependencies, Need::Dev),
        ];
        for (references, need) in groups {
            for (name, reference) in references {
                link(from, path, name, resolved(reference), need)?;
            }
        }
    }
    Ok(())
}

fn resolved(reference: &Value) -> &str {
    reference.as_str().or(reference["version"].as_str()).unwrap_or_default()
}

/// The folder that a `link:` in the folder `at` leads to, as `importers` spells it.
fn linked(at: &str, reference: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in at.split('/').chain(reference.strip_prefix("link:")?.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    Some(if parts.is_empty() { ".".to_owned() } else { parts.join("/") })
}

/// The lockfile has a member's name only where another links to it.
fn member(
    importers: &BTreeMap<String, Importer>,
    path: &str,
    folder: Folder<'_>,
) -> Result<Package, BadInput> {
    let own = Manifest::of_member(folder, path)?.unwrap_or_default();
    let linked_as = || {
        importers.iter().find_map(|(at, importer)| {
            let mut needs = importer.dependencies.iter().chain(&importer.dev_dependencies);
            let found = needs.find(|(_, it)| linked(at, resolved(it)).is_some_and(|to| to == path));
            found.map(|(name, _)| name.as_str())
        })
    };
    let name = if own.name.is_empty() { linked_as().unwrap_or(path) } else { &own.name };
    Ok(Package::new(Ecosystem::Npm, name, &own.version, Source::Workspace))
}

fn without_peers(key: &str) -> &str {
    key.split('(').next().unwrap_or(key)
}

/// The name and version in a key: `/name/1.0.0_peers` in version 5, `/name@1.0.0(peers)` in 6,
/// and `name@1.0.0` later. Before 7, a registry other than the default one comes first.
fn split_key(major: u32, key: &str) -> Option<(&str, &str)> {
    let key = if major < 7 { key.split_once('/')?.1 } else { key };
    if major > 5 {
        return node::split_name(without_peers(key));
    }
    let slashes = usize::from(key.starts_with('@'));
    let (at, _) = key.match_indices('/').nth(slashes)?;
    Some((&key[..at], key[at + 1..].split(['_', '(']).next()?))
}

fn package(major: u32, key: &str, entry: &Entry) -> Result<Package, BadInput> {
    let lacks = |what: &str| BadInput::damaged(format!("{key} has no {what}"));
    let resolution = entry.resolution.as_ref().ok_or_else(|| lacks("resolution"))?;
    let keyed = split_key(major, key);
    let name =
        entry.name.as_deref().or(keyed.map(|(name, _)| name)).ok_or_else(|| lacks("name"))?;
    let keyed_version =
        keyed.filter(|&(keyed_name, _)| keyed_name == name).map(|(_, version)| version);
    let version = (entry.version.as_deref())
        .or_else(|| node::plain_version(keyed_version?.trim_start_matches("runtime:")))
        .unwrap_or_default();
    let source = match resolution.kind.as_str() {
        "directory" => Source::Path,
        "git" => Source::git(&resolution.repo, &resolution.commit),
        // A key with a plain version is a registry's, wherever its archive is kept.
        "" if keyed_version == Some(version) => Source::Registry,
        "" => node::source(name, version, &resolution.tarball),
        _ => Source::Other,
    };
    let mut package = Package::new(Ecosystem::Npm, name, version, source);
    package.add_integrity(&resolution.integrity)?;
    package.is_otherwise_pinned = resolution.kind == "variations";
    Ok(package)
}
