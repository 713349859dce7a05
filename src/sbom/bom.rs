//! The graphs of all inputs, merged into one list of components.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use super::{
    Error, Graph, Package, Property, ROOT, Source, binary, graph, lockfile, osv::Lookup, property,
};
use crate::base::escape;

/// Which packages a bill of materials lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Every package.
    #[default]
    All,
    /// Every package but those that the lockfile shows to be for development only.
    WithoutDev,
}

/// The packages of a binary or a project.
#[derive(Debug)]
pub struct Bom {
    /// The project, then its packages in the order of their purls.
    pub(super) entries: Vec<Entry>,
    /// For each entry, the indices of those that it needs.
    pub(super) needs: Vec<Vec<usize>>,
    pub(super) evidence: &'static str,
    pub(super) gaps: Vec<String>,
    pub(super) properties: Vec<Property>,
    pub(super) lookup: Option<Lookup>,
    pub(super) warnings: Vec<String>,
}

/// One component: every copy of a package, at any path and in any lockfile.
#[derive(Debug)]
pub(super) struct Entry {
    pub(super) purl: String,
    pub(super) package: Package,
    pub(super) unverifiable: Option<&'static str>,
}

impl Bom {
    /// The evidence of a document whose root is itself a registry's package.
    pub(super) const OF_PACKAGE: &str = "package";

    /// Reads a folder's own lockfiles, one lockfile, or a Go or Rust binary. Nothing is run.
    pub fn from_path(path: &Path, scope: Scope) -> Result<Self, Error> {
        let about = fs::metadata(path)
            .map_err(|error| Error(format!("cannot read {}: {error}", path.display())))?;
        if about.is_dir() {
            Ok(Self::from_lockfiles(lockfile::read_folder(path)?, scope))
        } else if let Some(read) = lockfile::read_file(path) {
            Ok(Self::from_lockfiles(vec![read?], scope))
        } else {
            Ok(Self::merge(vec![binary::read(path)?], "binary", scope))
        }
    }

    /// Whether the input named every package. [`Self::warnings`] says why not.
    pub fn is_complete(&self) -> bool {
        self.gaps.is_empty()
    }

    /// What its reader should know, each as one line.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.gaps.iter().chain(&self.warnings).map(String::as_str)
    }

    /// The purl of each package, in order.
    pub fn purls(&self) -> impl ExactSizeIterator<Item = &str> {
        self.entries[1..].iter().map(|entry| entry.purl.as_str())
    }

    /// How many packages have no hash or commit by which their content could be checked.
    pub fn unverifiable_count(&self) -> usize {
        self.entries.iter().filter(|entry| entry.unverifiable.is_some()).count()
    }

    /// Whether the entry came from elsewhere, and is not the project that was read.
    pub(super) fn is_package(&self, at: usize) -> bool {
        at != ROOT || self.evidence == Self::OF_PACKAGE
    }

    fn from_lockfiles(lockfiles: Vec<(String, Graph)>, scope: Scope) -> Self {
        let mut warnings = Vec::new();
        let mut graphs = Vec::new();
        for (name, mut graph) in lockfiles {
            if scope == Scope::WithoutDev && !graph.knows_dev {
                let why =
                    "does not show which packages are for development, so all of them are listed";
                warnings.push(escape::line(&format!("{name} {why}")).into_owned());
            }
            for gap in &mut graph.gaps {
                *gap = escape::line(&format!("{name} {gap}")).into_owned();
            }
            for package in &mut graph.packages[1..] {
                package.properties.push(Property::new("mcpvouch:lockfile", &name));
            }
            graph.properties.push(Property::new("mcpvouch:lockfile", name));
            graphs.push(graph);
        }
        Self { warnings, ..Self::merge(graphs, "lockfile", scope) }
    }

    pub(super) fn merge(mut graphs: Vec<Graph>, evidence: &'static str, scope: Scope) -> Self {
        let root = project(&graphs);
        let mut copies: BTreeMap<String, Vec<(usize, usize, Package)>> = BTreeMap::new();
        let old_needs: Vec<Vec<Vec<usize>>> = graphs.iter().map(Graph::all_needs).collect();
        for (input, graph) in graphs.iter_mut().enumerate() {
            for (at, package) in graph.packages.drain(..).enumerate().skip(1) {
                if !(package.is_dev && scope == Scope::WithoutDev) {
                    copies.entry(package.purl()).or_default().push((input, at, package));
                }
            }
        }

        let mut indices: Vec<Vec<Option<usize>>> =
            old_needs.iter().map(|needs| vec![None; needs.len()]).collect();
        indices.iter_mut().for_each(|indices| indices[ROOT] = Some(ROOT));
        let mut entries = vec![root];
        for (purl, copies) in copies {
            copies.iter().for_each(|&(input, at, _)| indices[input][at] = Some(entries.len()));
            entries.extend(Entry::from_copies(purl, copies.into_iter().map(|(.., copy)| copy)));
        }

        let mut needs = vec![Vec::new(); entries.len()];
        for (indices, old_needs) in indices.iter().zip(old_needs) {
            for (&from, targets) in indices.iter().zip(old_needs) {
                let Some(from) = from else { continue };
                let targets = targets.into_iter().filter_map(|to| indices[to]);
                needs[from].extend(targets.filter(|&to| to != from && to != ROOT));
            }
        }
        graph::link_unreachable(&mut needs);
        for targets in &mut needs {
            targets.sort_unstable();
            targets.dedup();
        }

        let mut properties: Vec<Property> =
            graphs.iter_mut().flat_map(|graph| graph.properties.drain(..)).collect();
        if scope == Scope::WithoutDev {
            properties.push(Property::new("mcpvouch:omitted", "development"));
        }
        let gaps = graphs.into_iter().flat_map(|graph| graph.gaps).collect();
        Self { entries, needs, evidence, gaps, properties, lookup: None, warnings: Vec::new() }
    }
}

/// The first project that an input names. A folder's name would differ between checkouts.
fn project(graphs: &[Graph]) -> Entry {
    let mut roots = graphs.iter().map(|graph| &graph.packages[ROOT]);
    let named = roots.find(|root| !root.name.is_empty()).cloned();
    let purl = named.as_ref().map(Package::registry_purl).unwrap_or_default();
    let package = named
        .unwrap_or_else(|| Package::new(super::Ecosystem::Npm, "project", "", Source::Workspace));
    Entry { purl, package, unverifiable: None }
}

impl Entry {
    /// A component is unverifiable if any copy is, and for development only if every copy is.
    fn from_copies(purl: String, mut copies: impl Iterator<Item = Package>) -> Option<Self> {
        let mut package = copies.next()?;
        let mut unverifiable = package.unverifiable();
        for copy in copies {
            unverifiable = unverifiable.or(copy.unverifiable());
            // A copy for development says nothing of whether a shipped one may be left out.
            package.is_optional = match (package.is_dev, copy.is_dev) {
                (true, false) => copy.is_optional,
                (false, true) => package.is_optional,
                _ => package.is_optional && copy.is_optional,
            };
            package.is_dev &= copy.is_dev;
            package.is_bundled |= copy.is_bundled;
            package.license = package.license.or(copy.license);
            package.hashes.extend(copy.hashes);
            package.properties.extend(copy.properties);
        }
        package.hashes.sort();
        package.hashes.dedup();
        package.properties.sort();
        package.properties.dedup();
        let algorithms: BTreeSet<&str> = package.hashes.iter().map(|hash| &*hash.alg).collect();
        let go_sums = package.properties.iter().filter(|each| each.name == property::GO_SUM);
        if algorithms.len() < package.hashes.len() || go_sums.count() > 1 {
            unverifiable = Some("conflicting checksums");
        }
        Some(Self { purl, package, unverifiable })
    }
}
