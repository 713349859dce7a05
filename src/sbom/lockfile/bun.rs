//! bun.lock, versions 0 to 3.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;

use super::{
    Folder,
    node::{self, Manifest},
};
use crate::sbom::{BadInput, Ecosystem, Graph, Package, ROOT, Source};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Lockfile {
    lockfile_version: u32,
    #[serde(default)]
    workspaces: BTreeMap<String, Manifest>,
    /// By install path. After `name@location` come a registry, a manifest and an integrity string,
    /// or fewer, by the kind of source.
    #[serde(default)]
    packages: BTreeMap<String, Vec<Value>>,
}

pub(super) fn read(text: &str, _: Folder<'_>) -> Result<Graph, BadInput> {
    let lockfile: Lockfile =
        jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(BadInput::damaged)?;
    if lockfile.lockfile_version > 3 {
        return Err(BadInput::unknown_version(lockfile.lockfile_version, "0 to 3"));
    }
    let root = lockfile.workspaces.get("").ok_or(BadInput::damaged("it has no root workspace"))?;
    let mut graph = Manifest::graph(Some(root));
    let mut indices: HashMap<&str, usize> = HashMap::from([("", ROOT)]);
    let mut manifests = Vec::new();
    let mut members = vec![("", root)];
    for (path, fields) in &lockfile.packages {
        let (name, location) = (fields.first().and_then(Value::as_str).and_then(node::split_name))
            .ok_or_else(|| BadInput::damaged(format!("{path} has no name and version")))?;
        let member = location.strip_prefix("workspace:").and_then(|at| lockfile.workspaces.get(at));
        let mut package = match node::plain_version(location) {
            Some(version) => Package::new(Ecosystem::Npm, name, version, Source::Registry),
            None => {
                let version = member.map_or("", |member| &member.version);
                Package::new(Ecosystem::Npm, name, version, node::source(name, "", location))
            }
        };
        let integrity = fields.iter().skip(2).filter_map(Value::as_str).next_back();
        if matches!(package.source, Source::Registry | Source::Url(_)) {
            package.add_integrity(integrity.unwrap_or_default())?;
        }
        if let Some(details) = fields.iter().find(|field| field.is_object()) {
            package.is_bundled = details["bundled"] == true;
            manifests
                .push((path.as_str(), Manifest::deserialize(details).map_err(BadInput::damaged)?));
        }
        members.extend(member.map(|member| (path.as_str(), member)));
        let index = graph.add(package);
        let folder = location.strip_prefix("workspace:").filter(|_| member.is_some());
        graph.members.extend(folder.map(|folder| (index, folder.to_owned())));
        indices.insert(path, index);
    }
    if !graph.members.is_empty() {
        graph.members.push((ROOT, ".".to_owned()));
    }
    for (path, manifest) in manifests.iter().map(|(path, it)| (*path, it)).chain(members) {
        for (name, _, need) in manifest.needs() {
            if let Some(to) = resolve(&indices, path, name) {
                need.link(&mut graph, indices[path], to);
            }
        }
    }
    graph.infer_dev();
    Ok(graph)
}

/// The nearest package of that name at or above `path`, which is names joined by slashes.
fn resolve(indices: &HashMap<&str, usize>, mut path: &str, name: &str) -> Option<usize> {
    while !path.is_empty() {
        let (above, last) = path.rsplit_once('/').unwrap_or(("", path));
        // Under a bare scope, the name would be another package's.
        if !last.starts_with('@')
            && let Some(&found) = indices.get(format!("{path}/{name}").as_str())
        {
            return Some(found);
        }
        path = above;
    }
    indices.get(name).copied()
}
