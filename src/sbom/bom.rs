//! The graphs of all inputs, merged into one list of components.

use std::{fs, path::Path};

use super::{
    BadInput, Error, Graph, Package, Property, ROOT, Source, binary, graph, installed, lockfile,
    manifest, osv::Lookup, property, workspace,
};
use crate::base::escape;

const LISTS_DEV: &str =
    "does not show which packages are for development, so all of them are listed";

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

/// The packages of a binary, a project or an image.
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
    /// Who makes the document.
    pub(crate) author: String,
    /// What the input does not state, besides which packages there are.
    pub(super) unknowns: Vec<&'static str>,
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
    pub(super) const OF_IMAGE: &str = "image";

    /// Reads a folder's own lockfiles or else its installed packages, one lockfile, or a Go or
    /// Rust binary. Nothing is run.
    pub fn from_path(path: &Path, scope: Scope) -> Result<Self, Error> {
        Self::read(path, None, scope)
    }

    /// Reads one member of the monorepo at `path`, named by its package's name or its folder.
    pub fn from_workspace(path: &Path, member: &str, scope: Scope) -> Result<Self, Error> {
        Self::read(path, Some(member), scope)
    }

    /// Reads a lockfile that is known by its content, or one workspace member of it.
    pub fn from_lockfile(bytes: &[u8], member: Option<&str>, scope: Scope) -> Result<Self, Error> {
        let lockfiles =
            lockfile::read_unnamed(bytes, member.is_some()).and_then(|read| match member {
                Some(member) => workspace::select(vec![read], member, None),
                None => Ok(vec![read]),
            });
        Ok(Self::from_lockfiles(lockfiles.map_err(|it| it.at(Path::new("the input")))?, scope))
    }

    fn read(path: &Path, member: Option<&str>, scope: Scope) -> Result<Self, Error> {
        let about = fs::metadata(path)
            .map_err(|error| Error(format!("cannot read {}: {error}", path.display())))?;
        let by_member = member.is_some();
        let (folder, mut lockfiles, unsupported) = if about.is_dir() {
            let found = lockfile::read_folder(path, by_member)?;
            (path, found.lockfiles, found.unsupported)
        } else if let Some(read) = lockfile::read_file(path, by_member) {
            let folder = path.parent().filter(|it| *it != "").unwrap_or(Path::new("."));
            (folder, vec![read?], Vec::new())
        } else if by_member {
            return Err(workspace::no_members().at(path));
        } else {
            return Ok(Self::merge(vec![binary::read(path)?], "binary", scope));
        };
        if let Some(member) = member {
            lockfiles =
                workspace::select(lockfiles, member, Some(folder)).map_err(|it| it.at(path))?;
        }
        for (_, graph) in &mut lockfiles {
            installed::describe(graph, folder);
            if !by_member {
                manifest::describe_root(graph, folder, folder);
            }
        }
        let Some((_, first)) = lockfiles.first_mut() else {
            return Self::without_lockfile(folder, &unsupported, scope);
        };
        let unread = unsupported.iter().map(|name| format!("is beside {name}, which is not read"));
        first.gaps.extend(unread);
        Ok(Self::from_lockfiles(lockfiles, scope))
    }

    fn without_lockfile(
        folder: &Path,
        unsupported: &[String],
        scope: Scope,
    ) -> Result<Self, Error> {
        let mut graphs = installed::read(folder)?;
        let Some(first) = graphs.first_mut() else {
            let but =
                unsupported.first().map(|it| format!(" that mcpvouch reads ({it} is not one)"));
            let (but, names) = (but.unwrap_or_default(), lockfile::NAMES);
            let cause = format!(
                "it holds no lockfile{but}; name a folder that itself holds node_modules, a \
                 virtual environment, {names}"
            );
            return Err(BadInput(cause).at(folder));
        };
        first.gaps.extend(unsupported.iter().map(|name| format!("{name} is not read")));
        Ok(Self::from_installed(graphs, scope))
    }

    fn from_installed(graphs: Vec<Graph>, scope: Scope) -> Self {
        let lists_dev = scope == Scope::WithoutDev && graphs.iter().any(|graph| !graph.knows_dev);
        let mut bom = Self::merge(graphs, "installed", scope);
        bom.gaps.sort();
        bom.gaps.dedup();
        bom.warnings.extend(lists_dev.then(|| format!("what is installed {LISTS_DEV}")));
        bom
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
                warnings.push(escape::line(&format!("{name} {LISTS_DEV}")).into_owned());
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
        // A binary holds no development package.
        let lacks_scopes = evidence != "binary" && graphs.iter().any(|graph| !graph.knows_dev);
        let old_needs: Vec<Vec<Vec<usize>>> = graphs.iter().map(Graph::all_needs).collect();
        let mut copies: Vec<(String, usize, usize)> = Vec::new();
        for (input, graph) in graphs.iter().enumerate() {
            for (at, package) in graph.packages.iter().enumerate().skip(1) {
                if !(package.is_dev && scope == Scope::WithoutDev) {
                    copies.push((package.purl(), input, at));
                }
            }
        }
        copies.sort();
        let mut packages: Vec<Vec<Option<Package>>> = (graphs.iter_mut())
            .map(|graph| std::mem::take(&mut graph.packages).into_iter().map(Some).collect())
            .collect();

        let mut indices: Vec<Vec<Option<usize>>> =
            old_needs.iter().map(|needs| vec![None; needs.len()]).collect();
        indices.iter_mut().for_each(|indices| indices[ROOT] = Some(ROOT));
        let mut entries = Vec::with_capacity(1 + copies.len());
        entries.push(root);
        for copies in copies.chunk_by_mut(|one, next| one.0 == next.0) {
            let purl = std::mem::take(&mut copies[0].0);
            copies.iter().for_each(|&(_, input, at)| indices[input][at] = Some(entries.len()));
            let copies = copies.iter().filter_map(|&(_, input, at)| packages[input][at].take());
            entries.extend(Entry::from_copies(purl, copies, evidence == Self::OF_IMAGE));
        }

        let mut needs = vec![Vec::new(); entries.len()];
        for (indices, old_needs) in indices.iter().zip(old_needs) {
            for (&from, targets) in indices.iter().zip(old_needs) {
                let Some(from) = from else { continue };
                let targets = targets.into_iter().filter_map(|to| indices[to]);
                needs[from].extend(targets.filter(|&to| to != from && to != ROOT));
            }
        }
        // Many a lockfile leaves a workspace member unlinked, and that hides nothing.
        let unlinked = graph::link_unreachable(&mut needs);
        let lacks_edges = unlinked.iter().any(|&at| entries[at].package.source == Source::Registry)
            || (entries.len() > 2 && needs[1..].iter().all(Vec::is_empty) && lacks_scopes)
            || entries[ROOT].package.ecosystem == super::Ecosystem::Go;
        let lacks = |field: fn(&Package) -> &Option<String>| {
            entries.iter().any(|entry| field(&entry.package).is_none())
        };
        let unknowns = [
            (lacks_edges, "dependency relationships"),
            (lacks(|it| &it.license), "licences"),
            (lacks_scopes, "scopes"),
            (lacks(|it| &it.author), "suppliers"),
        ];
        let unknowns = unknowns.iter().filter(|it| it.0).map(|it| it.1).collect();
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
        Self {
            entries,
            needs,
            evidence,
            gaps,
            properties,
            lookup: None,
            warnings: Vec::new(),
            author: env!("CARGO_PKG_NAME").to_owned(),
            unknowns,
        }
    }
}

/// The first project that an input names. A folder's name would differ between checkouts.
fn project(graphs: &[Graph]) -> Entry {
    let mut roots = graphs.iter().map(|graph| &graph.packages[ROOT]);
    let named = roots.find(|root| !root.name.is_empty()).cloned();
    let public = named.as_ref().filter(|root| !root.is_private);
    let purl = public.map(Package::registry_purl).unwrap_or_default();
    let mut package = named.unwrap_or_else(|| {
        Package::new(super::Ecosystem::Generic, "project", "", Source::Workspace)
    });
    if package.is_private {
        package.properties.push(Property::new(property::PRIVATE, package.ecosystem.purl_type()));
    }
    Entry { purl, package, unverifiable: None }
}

impl Entry {
    /// A component is unverifiable if any copy is, and for development only if every copy is.
    /// An image's digest fixes all that is in it, wherever that came from.
    fn from_copies(
        purl: String,
        mut copies: impl Iterator<Item = Package>,
        is_in_image: bool,
    ) -> Option<Self> {
        let mut package = copies.next()?;
        let why = |copy: &Package| copy.unverifiable().filter(|_| !is_in_image);
        let mut unverifiable = why(&package);
        for copy in copies {
            unverifiable = unverifiable.or(why(&copy));
            // A copy for development says nothing of whether a shipped one may be left out.
            package.is_optional = match (package.is_dev, copy.is_dev) {
                (true, false) => copy.is_optional,
                (false, true) => package.is_optional,
                _ => package.is_optional && copy.is_optional,
            };
            package.is_dev &= copy.is_dev;
            package.is_bundled |= copy.is_bundled;
            package.is_repackaged &= copy.is_repackaged;
            package.license = package.license.or(copy.license);
            package.author = package.author.or(copy.author);
            package.hashes.extend(copy.hashes);
            package.properties.extend(copy.properties);
        }
        package.hashes.sort();
        package.hashes.dedup();
        package.properties.sort();
        package.properties.dedup();
        let hashes_differ = package.hashes.windows(2).any(|pair| pair[0].alg == pair[1].alg);
        let go_sums = package.properties.iter().filter(|each| each.name == property::GO_SUM);
        if hashes_differ || go_sums.count() > 1 {
            unverifiable = Some("conflicting checksums");
        }
        Some(Self { purl, package, unverifiable })
    }
}
