//! An installed `node_modules`: nested, hoisted, or linked into a store as pnpm does it.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{by_release, children, file_name};
use crate::{
    base::escape,
    sbom::{
        BadInput, Ecosystem, Graph, Package, ROOT, Source,
        lockfile::{self, node},
        manifest,
    },
};

pub(in crate::sbom) const MODULES: &str = "node_modules";
/// Where pnpm, Bun, Deno and Yarn keep the folders that they link to.
pub(in crate::sbom) const STORES: [&str; 4] = [".pnpm", ".bun", ".deno", ".store"];
/// Where npm and pnpm note what they installed from, and the format of each note.
pub(in crate::sbom) const RECORDS: [(&str, &str); 2] =
    [(".package-lock.json", "package-lock.json"), (".pnpm/lock.yaml", "pnpm-lock.yaml")];

struct Walk {
    graph: Graph,
    project: PathBuf,
    modules: PathBuf,
    /// Each package's real folder and its package.json, in the order of the graph.
    found: Vec<(PathBuf, Value)>,
    /// What lies at a path that was looked at.
    seen: HashMap<PathBuf, Option<usize>>,
}

pub(super) fn read(project: &Path) -> Result<Graph, BadInput> {
    let mut graph = read_manifests(project)?;
    let mut records = Vec::new();
    for (name, format) in RECORDS {
        match lockfile::read_as(format, &project.join(MODULES).join(name)) {
            Some(Ok(record)) => records.push(record),
            Some(Err(_)) => graph.gaps.push(format!("{MODULES}/{name} cannot be read")),
            None => {}
        }
    }
    for name in apply_records(&mut graph.packages, &records) {
        let name = escape::quote(&name);
        graph
            .gaps
            .push(format!("{name} was installed, and no package has that name; install again"));
    }
    Ok(graph)
}

/// Adds the sources and hashes that an installer noted, and returns the names that it noted and no
/// package has.
pub(in crate::sbom) fn apply_records(packages: &mut [Package], records: &[Graph]) -> Vec<String> {
    // A package's own file may give another name than the one that the registry served it by.
    let names: HashSet<&str> = packages.iter().map(|it| it.name.as_str()).collect();
    let recorded = records.iter().flat_map(|record| &record.packages[1..]);
    let expected =
        recorded.filter(|it| it.source == Source::Registry && !it.is_optional && !it.is_dev);
    let missing =
        expected.map(|it| it.name.clone()).filter(|it| !names.contains(it.as_str())).collect();
    let releases = by_release(records);
    for package in packages.iter_mut().filter(|it| it.source == Source::Registry) {
        let recorded = releases.get(&(package.name.as_str(), package.version.as_str()));
        let Some(copies @ [first, ..]) = recorded.map(Vec::as_slice) else { continue };
        // A fork may have the name and version of a release, and then neither is known.
        if copies.iter().all(|it| it.source == first.source) {
            let vouched = copies.iter().all(|it| it.unverifiable().is_none());
            let hashes = copies.iter().filter(|_| vouched).flat_map(|it| it.hashes.clone());
            let (source, hashes) = (first.source.clone(), hashes.collect());
            let is_bundled = copies.iter().any(|it| it.is_bundled);
            (package.source, package.hashes) = (source, hashes);
            (package.is_bundled, package.is_otherwise_pinned) = (is_bundled, is_bundled && vouched);
        }
    }
    missing
}

/// The packages as their own package.json files give them.
pub(super) fn read_manifests(project: &Path) -> Result<Graph, BadInput> {
    let real = |path: &Path| path.canonicalize().map_err(|error| BadInput(error.to_string()));
    let (project, modules) = (real(project)?, real(&project.join(MODULES))?);
    let own = lockfile::Folder::at(&project).parse("package.json", manifest::json)?;
    // The members of a pnpm workspace are not linked, and may ship what the root develops with.
    let knows_dev = own.as_ref().is_some_and(|own| own["workspaces"].is_null())
        && !project.join("pnpm-workspace.yaml").exists();
    let own = own.unwrap_or_default();
    let mut graph = Graph::new(Ecosystem::Npm, text(&own, "name"), text(&own, "version"));
    manifest::describe_npm(&mut graph.packages[ROOT], &own);
    let seen = HashMap::from([(project.clone(), Some(ROOT))]);
    let mut walk = Walk { graph, found: vec![(project.clone(), own)], seen, project, modules };
    for store in STORES.map(|name| walk.modules.join(name)).iter().filter(|it| it.is_dir()) {
        children(store)?.iter().try_for_each(|entry| walk.list(&entry.join(MODULES)))?;
    }
    let mut next = ROOT;
    while let Some((folder, manifest)) = walk.found.get_mut(next).map(std::mem::take) {
        walk.list(&folder.join(MODULES))?;
        walk.link(next, &folder, &manifest);
        next += 1;
    }
    if knows_dev {
        walk.graph.infer_dev();
    }
    Ok(walk.graph)
}

impl Walk {
    fn list(&mut self, modules: &Path) -> Result<(), BadInput> {
        if !modules.is_dir() {
            return Ok(());
        }
        for path in children(modules)? {
            match file_name(&path).chars().next() {
                Some('.') => {}
                Some('@') if path.is_dir() => {
                    // npm moves a package that it replaces aside, under a name with a dot.
                    let shown = children(&path)?.into_iter();
                    for scoped in shown.filter(|it| !file_name(it).starts_with('.')) {
                        self.visit(&scoped);
                    }
                }
                _ => _ = self.visit(&path),
            }
        }
        Ok(())
    }

    /// The package at a path, through any links.
    fn visit(&mut self, path: &Path) -> Option<usize> {
        if let Some(&known) = self.seen.get(path) {
            return known;
        }
        let index = path.canonicalize().ok().and_then(|real| {
            let index = self.seen.get(&real).copied().unwrap_or_else(|| self.add(path, &real));
            self.seen.insert(real, index);
            index
        });
        self.seen.insert(path.to_owned(), index);
        index
    }

    fn add(&mut self, path: &Path, real: &Path) -> Option<usize> {
        let installed_as = match path.parent().map(file_name) {
            Some(scope) if scope.starts_with('@') => format!("{scope}/{}", file_name(path)),
            _ => file_name(path),
        };
        let read = lockfile::text(&real.join("package.json")).and_then(|it| manifest::json(&it));
        let Some(manifest) = read.ok().filter(Value::is_object) else {
            let is_code = |end: &str| installed_as.ends_with(end);
            let may_load = [".js", ".cjs", ".mjs", ".node"].into_iter().any(is_code)
                || (real.is_dir() && !children(real).is_ok_and(|files| files.is_empty()));
            if may_load {
                let name = escape::quote(&installed_as);
                self.graph.gaps.push(format!("{name} has no package.json that can be read"));
            }
            return None;
        };
        let name = Some(text(&manifest, "name")).filter(|it| !it.is_empty());
        let (name, version) = (name.unwrap_or(&installed_as), text(&manifest, "version"));
        let is_installed = real.starts_with(&self.modules)
            || real.ancestors().skip(1).take(2).any(|above| above.ends_with(MODULES));
        let source = match real.starts_with(&self.project) {
            // npm 6 and earlier note the origin in the package's own file.
            _ if is_installed => node::source(name, version, text(&manifest, "_resolved")),
            true => Source::Workspace,
            false => Source::Path,
        };
        let mut package = Package::new(Ecosystem::Npm, name, version, source);
        manifest::describe_npm(&mut package, &manifest);
        self.found.push((real.to_owned(), manifest));
        Some(self.graph.add(package))
    }

    fn link(&mut self, from: usize, folder: &Path, manifest: &Value) {
        let is_local = from == ROOT || self.graph.packages[from].source == Source::Workspace;
        for (group, name, is_required) in declared_needs(manifest, is_local) {
            match self.resolve(folder, name) {
                Some(to) => self.graph.link(from, to, group == "devDependencies"),
                None if is_required => {
                    let name = escape::quote(name);
                    self.graph.gaps.push(format!("{name} is required, and is not installed"));
                }
                None => {}
            }
        }
    }

    /// As Node does: in the nearest `node_modules` at or above the real folder.
    fn resolve(&mut self, folder: &Path, name: &str) -> Option<usize> {
        if name.split(['/', '\\']).any(|part| part.is_empty() || part.starts_with('.')) {
            return None;
        }
        let mut holders = folder.ancestors().filter(|above| !above.ends_with(MODULES));
        holders.find_map(|above| self.visit(&above.join(MODULES).join(name)))
    }
}

/// Each dependency's group and name, and whether every install must have it.
pub(in crate::sbom) fn declared_needs(
    manifest: &Value,
    with_dev: bool,
) -> impl Iterator<Item = (&'static str, &String, bool)> {
    let groups = ["dependencies", "optionalDependencies", "peerDependencies"];
    groups.into_iter().chain(with_dev.then_some("devDependencies")).flat_map(move |group| {
        manifest[group].as_object().into_iter().flat_map(|it| it.keys()).map(move |name| {
            (
                group,
                name,
                group == "dependencies" && manifest["optionalDependencies"][name].is_null(),
            )
        })
    })
}

pub(in crate::sbom) fn text<'m>(manifest: &'m Value, key: &str) -> &'m str {
    manifest[key].as_str().unwrap_or_default()
}
