//! yarn.lock: the classic format, and the YAML of Yarn 2 and later ("berry").

use std::collections::{BTreeMap, HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::{
    Folder, from_yaml,
    node::{self, Manifest, Need, Ranges},
};
use crate::{
    base::escape,
    sbom::{BadInput, Ecosystem, Graph, Package, Property, ROOT, Source, property},
};

/// How many workspace members may sort after a classic lockfile's last entry by chance.
const PLAUSIBLE_LAST_MEMBERS: usize = 2;

/// Entries by their comma-separated descriptors.
type Entries = BTreeMap<String, Entry>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    version: String,
    /// Classic's `resolved`, too.
    resolution: String,
    /// Classic's `integrity`, too.
    checksum: String,
    cache_key: String,
    link_type: String,
    dependencies: Ranges,
    dependencies_meta: BTreeMap<String, Meta>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Meta {
    optional: serde_json::Value,
}

impl Entry {
    fn need(&self, name: &str) -> Need {
        // Some versions of Yarn quote the flag.
        match self.dependencies_meta.get(name).map(|meta| &meta.optional) {
            Some(flag) if *flag == true || *flag == "true" => Need::Optional,
            _ => Need::Required,
        }
    }
}

pub(super) fn read(text: &str, folder: Folder<'_>) -> Result<Graph, BadInput> {
    let manifest = Manifest::beside(folder)?;
    if text.lines().any(|line| line.starts_with("__metadata:")) {
        berry(from_yaml(text)?.pop().unwrap_or_default(), manifest.as_ref(), folder)
    } else {
        classic(&parse_classic(text)?, manifest.as_ref())
    }
}

fn descriptors(key: &str) -> impl Iterator<Item = &str> {
    key.split(", ").map(|descriptor| descriptor.trim_matches('"'))
}

fn parse_classic(text: &str) -> Result<Entries, BadInput> {
    let stated = text.lines().find_map(|line| line.strip_prefix("# yarn lockfile v"));
    if let Some(version) = stated.map(str::trim).filter(|version| *version != "1") {
        return Err(BadInput::unknown_version(version, "1, and Yarn 2's 4 to 10"));
    }
    let mut entries: Vec<(String, Entry)> = Vec::new();
    let mut section = "";
    for (number, line) in (1..).zip(text.lines().map(str::trim_end)) {
        let content = line.trim_start();
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        let malformed = || BadInput::damaged(format!("line {number} is malformed"));
        if content.matches('"').count() % 2 == 1 {
            return Err(malformed());
        }
        if content.len() == line.len() {
            entries.push((line.strip_suffix(':').ok_or_else(malformed)?.into(), Entry::default()));
            continue;
        }
        let (_, entry) = entries.last_mut().ok_or_else(malformed)?;
        let Some((key, value)) = content.split_once(' ') else {
            section = content.strip_suffix(':').ok_or_else(malformed)?;
            continue;
        };
        let (key, value) = (key.trim_matches('"'), value.trim().trim_matches('"').to_owned());
        match (line.len() - content.len() > 2, key) {
            (true, _) if matches!(section, "dependencies" | "optionalDependencies") => {
                if section != "dependencies" {
                    entry.dependencies_meta.insert(key.to_owned(), Meta { optional: true.into() });
                }
                entry.dependencies.insert(key.to_owned(), value);
            }
            (false, "version") => entry.version = value,
            (false, "resolved") => entry.resolution = value,
            (false, "integrity") => entry.checksum = value,
            _ => {}
        }
    }
    if entries.is_empty() && stated.is_none() {
        return Err(BadInput::damaged("it is empty"));
    }
    Ok(entries.into_iter().collect())
}

fn classic(entries: &Entries, manifest: Option<&Manifest>) -> Result<Graph, BadInput> {
    let mut graph = Manifest::graph(manifest);
    let mut indices = HashMap::new();
    let mut added = Vec::new();
    for (key, entry) in entries {
        let index = graph.add(classic_package(key, entry)?);
        indices.extend(descriptors(key).map(|descriptor| (descriptor, index)));
        added.push((index, entry));
    }
    let is_workspace = manifest.is_some_and(|manifest| manifest.workspaces.is_some());
    let of_packages = added.into_iter().flat_map(|(from, entry)| {
        let ranges = entry.dependencies.iter();
        ranges.map(move |(name, range)| (from, (&**name, &**range, entry.need(name))))
    });
    let of_project = manifest.into_iter().flat_map(Manifest::needs).map(|need| (ROOT, need));
    let mut missing = BTreeMap::new();
    for (from, (name, range, need)) in of_packages.chain(of_project) {
        match indices.get(format!("{name}@{range}").as_str()) {
            Some(&to) => need.link(&mut graph, from, to),
            None if matches!(need, Need::Optional | Need::Peer) || is_local(range) => {}
            None => _ = missing.insert(name, from),
        }
    }
    if is_workspace {
        // Workspace members have no entry, so only a name past the last one shows a truncated file.
        let last = indices.keys().max().copied().unwrap_or_default();
        missing.retain(|name, _| *name > last);
    }
    match missing.first_key_value() {
        Some((name, _)) if is_workspace && missing.len() <= PLAUSIBLE_LAST_MEMBERS => {
            let name = escape::quote(name);
            graph.gaps.push(format!(
                "ends before {name}; unless that is a workspace member, it is cut short"
            ));
        }
        Some((name, &from)) => return Err(BadInput::missing(&graph.packages[from].name, name)),
        None => {}
    }
    // A member may ship what the root only develops with.
    if manifest.is_some() && !is_workspace {
        graph.infer_dev();
    }
    Ok(graph)
}

fn is_local(range: &str) -> bool {
    ["file:", "link:", ".", "/"].iter().any(|start| range.starts_with(start))
}

fn classic_package(key: &str, entry: &Entry) -> Result<Package, BadInput> {
    let lacks = |what: &str| BadInput::damaged(format!("{key} has no {what}"));
    let named: Vec<(&str, &str)> = descriptors(key).filter_map(node::split_name).collect();
    let &(name, range) = named.first().ok_or_else(|| lacks("name"))?;
    let name = match range.strip_prefix("npm:") {
        Some(real) if !real.starts_with(|c: char| c.is_ascii_digit() || "^~<>=*".contains(c)) => {
            node::split_name(real).map_or(real, |(name, _)| name)
        }
        _ => name,
    };
    if entry.version.is_empty() {
        return Err(lacks("version"));
    }
    let source = match entry.resolution.as_str() {
        _ if named.iter().any(|(_, range)| is_local(range)) => Source::Path,
        "" => return Err(lacks("resolved URL")),
        // An offline mirror's file name.
        resolved if !resolved.contains(':') => Source::Registry,
        resolved => node::source(name, &entry.version, resolved),
    };
    let mut package = Package::new(Ecosystem::Npm, name, &entry.version, source);
    package.add_integrity(&entry.checksum)?;
    if package.hashes.is_empty()
        && matches!(package.source, Source::Registry | Source::Url(_))
        && let Some((_, sha1)) = entry.resolution.split_once('#')
    {
        package.add_hex("sha1", sha1)?;
    }
    Ok(package)
}

fn berry(
    mut entries: Entries,
    manifest: Option<&Manifest>,
    folder: Folder<'_>,
) -> Result<Graph, BadInput> {
    let metadata = entries.remove("__metadata").unwrap_or_default();
    if !metadata.version.parse().is_ok_and(|version: u32| (4..=10).contains(&version)) {
        return Err(BadInput::unknown_version(metadata.version, "1, and Yarn 2's 4 to 10"));
    }
    let mut graph = Manifest::graph(manifest);
    let mut indices: HashMap<&str, usize> = HashMap::new();
    let mut by_resolution: HashMap<&str, usize> = HashMap::new();
    let mut by_name: HashMap<&str, Vec<(&str, usize)>> = HashMap::new();
    // A patch is a change to a package that has an entry of its own, so patches come last.
    let mut ordered: Vec<(&String, &Entry)> = entries.iter().collect();
    ordered.sort_by_key(|(_, entry)| entry.resolution.contains("@patch:"));
    let mut added = Vec::new();
    for (key, entry) in ordered {
        let (name, reference) = node::split_name(&entry.resolution)
            .filter(|_| matches!(entry.link_type.as_str(), "hard" | "soft"))
            .ok_or_else(|| BadInput::damaged(format!("the entry of {key} is not whole")))?;
        let patch = reference.strip_prefix("patch:").and_then(|patch| patch.split_once('#'));
        let index = if let Some((base, file)) = patch {
            let base = percent_decode_str(base).decode_utf8_lossy();
            let index = *by_resolution.get(&*base).ok_or_else(|| BadInput::missing(key, &base))?;
            if !file.contains("builtin<") {
                graph.packages[index].properties.push(Property::new("mcpvouch:patched", "true"));
            }
            index
        } else if reference == "workspace:." {
            if manifest.is_none() && !name.starts_with("root-workspace-") {
                graph.packages[ROOT].name = name.to_owned();
            }
            ROOT
        } else {
            graph.add(berry_package(name, reference, entry, &metadata.cache_key))
        };
        if let Some(member) = reference.strip_prefix("workspace:") {
            graph.members.push((index, member.to_owned()));
        }
        by_resolution.insert(&entry.resolution, index);
        for descriptor in descriptors(key) {
            indices.insert(descriptor, index);
            let name = node::split_name(descriptor).map_or(descriptor, |(name, _)| name);
            by_name.entry(name).or_default().push((descriptor, index));
        }
        added.push((index, entry));
    }
    if !added.iter().any(|&(index, _)| index == ROOT) {
        return Err(BadInput::damaged("it has no entry for the project itself"));
    }

    let exact = |name: &str, range: &str| {
        let find = |protocol| indices.get_key_value(format!("{name}@{protocol}{range}").as_str());
        find("").or_else(|| find("npm:"))
    };
    let asked_for: HashSet<&str> = (added.iter().flat_map(|(_, entry)| &entry.dependencies))
        .filter_map(|(name, range)| Some(*exact(name, range)?.0))
        .collect();
    // The lockfile does not tell a member's development packages from the rest.
    let mut members = HashMap::new();
    for (index, member) in graph.members.iter().filter(|_| folder.by_member) {
        members.extend(Manifest::of_member(folder, member)?.map(|own| (*index, own)));
    }
    for (from, entry) in added {
        for (name, range) in &entry.dependencies {
            let own = if from == ROOT { manifest } else { members.get(&from) };
            let is_dev = own.is_some_and(|own| own.develops_with(name));
            let need = if is_dev { Need::Dev } else { entry.need(name) };
            if let Some((_, &to)) = exact(name, range) {
                need.link(&mut graph, from, to);
                continue;
            }
            // `resolutions` overrode the range. Its target is likeliest an entry that nothing else needs.
            let named = by_name.get(name.as_str());
            let named = named.ok_or_else(|| BadInput::missing(&graph.packages[from].name, name))?;
            let has_spare = named.iter().any(|(descriptor, _)| !asked_for.contains(descriptor));
            for &(_, to) in named.iter().filter(|(it, _)| !has_spare || !asked_for.contains(it)) {
                need.link(&mut graph, from, to);
            }
        }
    }
    if manifest.is_some() {
        graph.infer_dev();
        graph.knows_dev = !folder.by_member || members.len() == graph.members.len();
    }
    Ok(graph)
}

fn berry_package(name: &str, reference: &str, entry: &Entry, cache_key: &str) -> Package {
    let source = match reference.strip_prefix("npm:") {
        Some(_) => Source::Registry,
        None => node::source(name, &entry.version, reference),
    };
    let version = if entry.version == "0.0.0-use.local" { "" } else { &entry.version };
    let mut package = Package::new(Ecosystem::Npm, name, version, source);
    // The sum is of the zip that Yarn repacks, which no registry serves.
    match entry.checksum.as_str() {
        "" => {}
        sum if sum.contains('/') => package.add_other_checksum(property::YARN_CHECKSUM, sum),
        sum => package.add_other_checksum(property::YARN_CHECKSUM, &format!("{cache_key}/{sum}")),
    }
    package
}
