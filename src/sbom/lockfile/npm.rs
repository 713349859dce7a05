//! package-lock.json and npm-shrinkwrap.json, versions 1 to 3.

use std::{borrow::Cow, collections::BTreeMap};

use foldhash::HashMap;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use super::{
    Folder,
    node::{self, Need},
};
use crate::{
    base::{escape, parallel},
    sbom::{BadInput, Ecosystem, Graph, Package, ROOT, Source, manifest::license},
};

const MODULES: &str = "node_modules/";

/// A key that borrows from the file unless it holds an escape.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

type Names<'a> = BTreeMap<Key<'a>, IgnoredAny>;
/// By path. An entry is large, and a map moves its values as it grows.
type Entries<'a> = BTreeMap<Key<'a>, Box<Entry<'a>>>;
/// The index in the graph of what is at each path.
type Indices<'e> = HashMap<&'e str, usize>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Lockfile<'a> {
    lockfile_version: Option<Value>,
    #[serde(default)]
    name: String,
    #[serde(default)]
    version: String,
    #[serde(borrow)]
    packages: Option<Entries<'a>>,
    /// The whole tree in version 1; a second copy in version 2.
    dependencies: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry<'a> {
    name: Option<String>,
    version: String,
    /// A string, or `false`.
    resolved: Value,
    #[serde(borrow)]
    integrity: Cow<'a, str>,
    license: Value,
    link: bool,
    dev: bool,
    optional: bool,
    /// Development needs it, and what is shipped may do without it.
    dev_optional: bool,
    in_bundle: bool,
    dependencies: Names<'a>,
    optional_dependencies: Names<'a>,
    peer_dependencies: Names<'a>,
    dev_dependencies: Names<'a>,
    peer_dependencies_meta: Value,
}

impl<'a> Entry<'a> {
    fn requires(&self, name: &Key<'a>) -> bool {
        !self.optional
            && self.dependencies.contains_key(name)
            && !self.optional_dependencies.contains_key(name)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NestedEntry<'a> {
    version: String,
    resolved: Value,
    integrity: Option<String>,
    dev: bool,
    optional: bool,
    bundled: bool,
    #[serde(borrow)]
    requires: Names<'a>,
    dependencies: BTreeMap<Key<'a>, NestedEntry<'a>>,
}

pub(super) fn read(text: &str, folder: Folder<'_>) -> Result<Graph, BadInput> {
    let lockfile: Lockfile<'_> = serde_json::from_str(text).map_err(BadInput::damaged)?;
    let version =
        lockfile.lockfile_version.ok_or(BadInput::damaged("it has no lockfileVersion"))?;
    let entries = match version.as_u64() {
        Some(1) => {
            let tree = lockfile.dependencies.map_or("{}", RawValue::get);
            let mut entries = BTreeMap::from([(Key("".into()), Box::new(root_entry(folder)?))]);
            flatten("", serde_json::from_str(tree).map_err(BadInput::damaged)?, &mut entries);
            entries
        }
        Some(2 | 3) => lockfile.packages.ok_or(BadInput::damaged("it has no packages"))?,
        _ => return Err(BadInput::unknown_version(version, "1 to 3")),
    };
    let root = entries.get(&Key("".into()));
    let name = root.and_then(|root| root.name.as_deref()).unwrap_or(&lockfile.name);
    let mut graph = Graph::new(Ecosystem::Npm, name, &lockfile.version);
    graph.packages[ROOT].license = root.and_then(|root| license(&root.license));
    graph.knows_dev = true;

    let paths = installed(&entries).map(|(path, _)| path);
    let indices: Indices<'_> = std::iter::once("").chain(paths).zip(ROOT..).collect();
    let (added, edges) = parallel::join(
        || add_packages(&entries, &indices, &mut graph),
        || Edges::find(&entries, indices.clone()),
    );
    added?;
    for name in edges.unlisted {
        graph.add(Package::new(Ecosystem::Npm, name, "", Source::Path));
    }
    edges.found.into_iter().for_each(|(from, to, need)| need.link(&mut graph, from, to));
    // Version 1 does not tell required dependencies from optional ones.
    if let Some(name) = edges.missing.filter(|_| version != 1) {
        graph.gaps.push(format!("has no entry for {}, which is required", escape::quote(name)));
    }
    Ok(graph)
}

/// The entries that become packages, in the order in which they follow the root.
fn installed<'e>(entries: &'e Entries<'e>) -> impl Iterator<Item = (&'e str, &'e Entry<'e>)> {
    let all = entries.iter().map(|(Key(path), entry)| (&**path, &**entry));
    all.filter(|(path, entry)| !path.is_empty() && !entry.link)
}

fn add_packages(
    entries: &Entries<'_>,
    indices: &Indices<'_>,
    graph: &mut Graph,
) -> Result<(), BadInput> {
    let link_names: HashMap<&str, &str> = (entries.iter().filter(|(_, entry)| entry.link))
        .filter_map(|(path, entry)| Some((entry.resolved.as_str()?, installed_name(&path.0))))
        .collect();
    graph.packages.reserve(entries.len());
    for (path, entry) in installed(entries) {
        let installed_as = link_names.get(path).copied().unwrap_or_else(|| installed_name(path));
        let mut package = package(path, installed_as, entry)?;
        // A bundled package is in the archive of the one above it, which sorts before it.
        let holder = || indices.get(parent(path)?).map(|&at| &graph.packages[at]);
        package.is_otherwise_pinned =
            entry.in_bundle && holder().is_some_and(|holder| holder.unverifiable().is_none());
        let is_member = package.source == Source::Workspace;
        let index = graph.add(package);
        graph.members.extend(is_member.then(|| (index, path.to_owned())));
    }
    if !graph.members.is_empty() {
        graph.members.push((ROOT, ".".to_owned()));
    }
    Ok(())
}

#[derive(Default)]
struct Edges<'e> {
    /// The name of each link whose target has no entry. They follow the installed packages.
    unlisted: Vec<&'e str>,
    found: Vec<(usize, usize, Need)>,
    /// The first required name that has no entry.
    missing: Option<&'e str>,
}

impl<'e> Edges<'e> {
    fn find(entries: &'e Entries<'e>, mut indices: Indices<'e>) -> Self {
        let (mut edges, listed) = (Self::default(), indices.len());
        for (Key(path), entry) in entries.iter().filter(|(_, entry)| entry.link) {
            let target = entry.resolved.as_str().and_then(|target| indices.get(target)).copied();
            indices.insert(path, target.unwrap_or(listed + edges.unlisted.len()));
            edges.unlisted.extend(target.is_none().then(|| installed_name(path)));
        }
        for (Key(path), entry) in entries.iter().filter(|(_, entry)| !entry.link) {
            edges.add(path, entry, &indices);
        }
        edges
    }

    fn add(&mut self, path: &str, entry: &'e Entry<'e>, indices: &Indices<'_>) {
        let from = indices[path];
        let groups = [
            (&entry.dependencies, Need::Required),
            (&entry.optional_dependencies, Need::Optional),
            (&entry.peer_dependencies, Need::Peer),
            (&entry.dev_dependencies, Need::Dev),
        ];
        let needs = groups.into_iter().flat_map(|(all, need)| all.keys().map(move |it| (it, need)));
        for (name, need) in needs {
            let is_optional_peer =
                need == Need::Peer && entry.peer_dependencies_meta[&*name.0]["optional"] == true;
            match resolve(indices, path, &name.0) {
                Some(to) if is_optional_peer => self.found.push((from, to, Need::Optional)),
                Some(to) => self.found.push((from, to, need)),
                None if entry.requires(name) => self.missing = self.missing.or(Some(&*name.0)),
                None => {}
            }
        }
    }
}

fn package(path: &str, installed_as: &str, entry: &Entry<'_>) -> Result<Package, BadInput> {
    let name = entry.name.as_deref().unwrap_or(installed_as);
    let source = if path.contains(MODULES) {
        node::source(name, &entry.version, entry.resolved.as_str().unwrap_or_default())
    } else if path.starts_with("..") {
        Source::Path
    } else {
        Source::Workspace
    };
    let mut package = Package::new(Ecosystem::Npm, name, &entry.version, source);
    package.add_integrity(&entry.integrity)?;
    package.license = license(&entry.license);
    package.is_dev = entry.dev;
    package.is_optional = entry.optional || entry.dev_optional;
    package.is_bundled = entry.in_bundle;
    Ok(package)
}

fn installed_name(path: &str) -> &str {
    // Searching backwards is slow to start, and most packages are at the top.
    if let Some(name) = path.strip_prefix(MODULES).filter(|name| !name.contains(MODULES)) {
        return name;
    }
    path.rsplit_once(MODULES).or_else(|| path.rsplit_once('/')).map_or(path, |(_, name)| name)
}

fn parent(path: &str) -> Option<&str> {
    path.rsplit_once("/node_modules/").map(|(parent, _)| parent)
}

/// Finds a dependency as Node does: in the nearest `node_modules` at or above `path`.
fn resolve(indices: &Indices<'_>, mut path: &str, name: &str) -> Option<usize> {
    let mut candidate = String::with_capacity(path.len() + 1 + MODULES.len() + name.len());
    loop {
        let separator = if path.is_empty() { "" } else { "/" };
        candidate.clear();
        candidate.extend([path, separator, MODULES, name]);
        // Nothing is installed in node_modules/node_modules.
        let is_modules_folder = path == "node_modules" || path.ends_with("/node_modules");
        let found = if is_modules_folder { None } else { indices.get(candidate.as_str()) };
        if found.is_some() || path.is_empty() {
            return found.copied();
        }
        path = path.rsplit_once('/').map_or("", |(above, _)| above);
    }
}

/// Version 1 does not list the project's own dependencies.
fn root_entry(folder: Folder<'_>) -> Result<Entry<'static>, BadInput> {
    let manifest = node::Manifest::beside(folder)?.unwrap_or_default();
    let names = manifest.needs().map(|(name, ..)| (Key(name.to_owned().into()), IgnoredAny));
    Ok(Entry { dependencies: names.collect(), ..Entry::default() })
}

/// Rewrites version 1's tree as the paths of later versions.
fn flatten<'a>(above: &str, tree: BTreeMap<Key<'a>, NestedEntry<'a>>, entries: &mut Entries<'a>) {
    for (Key(name), nested) in tree {
        let path = format!("{above}{MODULES}{name}");
        flatten(&format!("{path}/"), nested.dependencies, entries);
        let alias = nested.version.strip_prefix("npm:").and_then(node::split_name);
        let (version, resolved) = match (alias, node::plain_version(&nested.version)) {
            (Some((_, version)), _) | (None, Some(version)) => (version, nested.resolved),
            (None, None) => ("", nested.version.as_str().into()),
        };
        let entry = Entry {
            name: alias.map(|(name, _)| name.to_owned()),
            version: version.to_owned(),
            resolved,
            integrity: nested.integrity.unwrap_or_default().into(),
            dev: nested.dev,
            optional: nested.optional,
            in_bundle: nested.bundled,
            dependencies: nested.requires,
            ..Entry::default()
        };
        entries.insert(Key(path.into()), Box::new(entry));
    }
}
