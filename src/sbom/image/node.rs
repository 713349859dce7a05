//! npm packages, wherever in an image a package.json describes one.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use serde_json::Value;

use super::{
    findings::{Findings, Owner},
    layer::Content,
    tree::{Entry, Tree},
};
use crate::{
    base::{json, limits},
    sbom::{
        Ecosystem, Graph, Package, Source,
        installed::node::{MODULES, RECORDS, STORES, apply_records, declared_needs, text},
        lockfile::{self, node::source},
        manifest,
    },
};

const MANIFEST: &str = "package.json";

/// A folder with a package.json.
struct Found<'t> {
    folder: Entry<'t>,
    /// Its place among the packages, unless it is a project with no name or version.
    index: Option<usize>,
    /// Each dependency's name, and whether it must be there.
    needs: Vec<(String, bool)>,
}

struct Walk<'t, 'f> {
    findings: &'f mut Findings,
    working_folder: Option<usize>,
    graph: Graph,
    found: Vec<Found<'t>>,
    /// The names that a manifest gives to something other than the registry's package.
    aliases: HashSet<String>,
    /// The installed packages that state another name than their folder's.
    renamed: Vec<(String, Entry<'t>)>,
    /// What stands in a package's place, and is no folder.
    links: Vec<Entry<'t>>,
    /// For a folder with a `node_modules`, the packages that are in it or below.
    projects: Vec<(Entry<'t>, Range<usize>)>,
}

pub(super) fn read(tree: &Tree, working_folder: &str, findings: &mut Findings) {
    let mut walk = Walk {
        findings,
        working_folder: tree.top().get(working_folder).map(|it| it.at),
        graph: Graph::new(Ecosystem::Npm, "", ""),
        found: Vec::new(),
        aliases: HashSet::new(),
        renamed: Vec::new(),
        links: Vec::new(),
        projects: Vec::new(),
    };
    let linked = tree.top().walk().filter(|it| it.name() == MODULES).filter_map(Entry::followed);
    let modules: HashSet<usize> = linked.map(|it| it.at).collect();
    walk.visit(tree.top(), Place::Outside, &modules);
    walk.add_linked();
    walk.apply_records();
    walk.link();
    for (_, folder) in walk.renamed.iter().filter(|(name, _)| !walk.aliases.contains(name)) {
        walk.findings
            .gap("a package is installed under another name than it states", &folder.path());
    }
    walk.findings.graphs.push(walk.graph);
}

/// What an entry is, by the folders above it. A package's tests may have a `node_modules` of
/// their own, which no installer made: its packages are listed, and its faults are not `strict`.
#[derive(Clone, Copy)]
enum Place {
    Outside,
    Modules {
        strict: bool,
    },
    Scope {
        strict: bool,
    },
    Installed {
        strict: bool,
    },
    /// Below an installed package, or in a tool's folder such as `.cache`.
    Inside,
    /// A folder of pnpm's, whose children each hold a `node_modules`.
    Store,
}

impl Place {
    fn below(self, name: &str, is_modules: bool) -> Self {
        match self {
            Self::Modules { strict } | Self::Installed { strict } if is_modules => {
                Self::Modules { strict }
            }
            _ if is_modules => Self::Modules { strict: !matches!(self, Self::Inside) },
            Self::Modules { .. } if STORES.contains(&name) => Self::Store,
            Self::Modules { .. } | Self::Scope { .. } if name.starts_with('.') => Self::Inside,
            Self::Modules { strict } if name.starts_with('@') => Self::Scope { strict },
            Self::Modules { strict } | Self::Scope { strict } => Self::Installed { strict },
            Self::Outside | Self::Store => Self::Outside,
            Self::Installed { .. } | Self::Inside => Self::Inside,
        }
    }
}

impl<'t> Walk<'t, '_> {
    fn visit(&mut self, entry: Entry<'t>, place: Place, modules: &HashSet<usize>) {
        let first = self.graph.packages.len();
        let is_described = entry.is_folder() && self.add(entry, place);
        if matches!(place, Place::Installed { strict: true }) && !is_described && may_load(entry) {
            self.findings.gap("an npm package has no package.json that can be read", &entry.path());
        }
        if matches!(place, Place::Installed { .. }) && !entry.is_folder() {
            self.links.push(entry);
        }
        if matches!(place, Place::Inside) && matches!(entry.content(), Some(Content::Program(_))) {
            self.findings.own(entry, Owner::Language);
        }
        for child in entry.children() {
            self.visit(child, place.below(child.name(), modules.contains(&child.at)), modules);
        }
        if matches!(place, Place::Outside) && entry.is_folder() && entry.get(MODULES).is_some() {
            self.projects.push((entry, first..self.graph.packages.len()));
        }
    }

    /// Whether the folder has a manifest that can be read.
    fn add(&mut self, folder: Entry<'t>, place: Place) -> bool {
        let Some((file, manifest)) = manifest_in(folder) else { return false };
        let (stated, version) = (text(&manifest, "name"), text(&manifest, "version"));
        let (package, must_be_whole) = match place {
            Place::Installed { strict } if strict || !(stated.is_empty() || version.is_empty()) => {
                let installed_as = installed_as(folder);
                let name = if stated.is_empty() { &installed_as } else { stated };
                let origin = source(name, version, text(&manifest, "_resolved"));
                let package = Package::new(Ecosystem::Npm, name, version, origin);
                if strict && package.name != installed_as && !self.findings.is_from_system(file) {
                    self.renamed.push((installed_as, folder));
                }
                (Some(package), strict)
            }
            _ => {
                let is_named = !stated.is_empty() && !version.is_empty();
                let is_app =
                    self.working_folder == Some(folder.at) || folder.get(MODULES).is_some();
                let package =
                    is_named.then(|| Package::new(Ecosystem::Npm, stated, version, Source::Path));
                (package, is_app && matches!(place, Place::Outside))
            }
        };
        let index = package.map(|mut package| {
            manifest::describe_npm(&mut package, &manifest);
            self.findings.place(&mut package, folder, file);
            self.graph.add(package)
        });
        let must_be_whole = must_be_whole && !self.findings.is_from_system(file);
        let mut needs = Vec::new();
        for (group, name, is_required) in declared_needs(&manifest, true) {
            let wanted = text(&manifest[group], name);
            if wanted.contains([':', '/']) {
                self.aliases.insert(name.clone());
            }
            if group != "devDependencies" {
                needs.push((name.clone(), is_required && must_be_whole));
            }
        }
        // An override may put another package in a dependency's place.
        for table in [&manifest["overrides"], &manifest["resolutions"]] {
            let replaced = table.as_object().into_iter().flatten();
            self.aliases.extend(replaced.filter(|it| it.1.is_string()).map(|it| it.0.clone()));
        }
        self.found.push(Found { folder, index, needs });
        true
    }

    /// Lists what is linked into a `node_modules` and states no version, as a workspace's member may.
    fn add_linked(&mut self) {
        let places: HashMap<usize, usize> =
            self.found.iter().enumerate().map(|(at, it)| (it.folder.at, at)).collect();
        for &link in &self.links {
            let Some(&at) = link.followed().and_then(|real| places.get(&real.at)) else { continue };
            let (name, found) = (installed_as(link), &mut self.found[at]);
            match found.index {
                Some(index) if self.graph.packages[index].name == name => {}
                Some(_) => self.renamed.push((name, link)),
                None => {
                    let mut package = Package::new(Ecosystem::Npm, &name, "", Source::Path);
                    self.findings.place(&mut package, found.folder, found.folder);
                    found.index = Some(self.graph.add(package));
                }
            }
        }
    }

    fn apply_records(&mut self) {
        for (project, packages) in &self.projects {
            let mut records = Vec::new();
            for (name, format) in RECORDS {
                let Some(file) = project.get(&format!("{MODULES}/{name}")) else { continue };
                match file.bytes().map(|bytes| lockfile::parse_as(format, bytes)) {
                    Some(Ok(record)) => records.push(record),
                    _ => self.findings.gap("an installer's record cannot be read", &file.path()),
                }
            }
            if records.is_empty() {
                continue;
            }
            let packages = &mut self.graph.packages[packages.clone()];
            for name in apply_records(packages, &records) {
                self.findings
                    .gap("npm or pnpm installed a package that is not there by that name", &name);
            }
            packages.iter_mut().for_each(|it| it.is_otherwise_pinned = true);
        }
    }

    fn link(&mut self) {
        let indices: HashMap<usize, usize> =
            self.found.iter().filter_map(|it| Some((it.folder.at, it.index?))).collect();
        // A cache holds each package apart from what it needs.
        let names = self.graph.packages.iter().map(|it| it.name.clone());
        let names: HashSet<String> =
            names.chain(self.renamed.iter().map(|it| it.0.clone())).collect();
        for Found { folder, index, needs } in &self.found {
            for (name, is_required) in needs {
                let path = format!("{MODULES}/{name}");
                let to = folder.ancestors().find_map(|above| indices.get(&above.get(&path)?.at));
                match index.zip(to) {
                    Some((from, &to)) => self.graph.link(from, to, false),
                    None if *is_required && to.is_none() && !names.contains(name) => {
                        self.findings.gap(
                            "a required npm package is not in the image, and may be bundled",
                            name,
                        );
                    }
                    None => {}
                }
            }
        }
    }
}

fn manifest_in(folder: Entry<'_>) -> Option<(Entry<'_>, Value)> {
    let file = folder.get(MANIFEST)?;
    let text = file.text()?;
    json::fits(&text, limits::MESSAGE_VALUES).ok()?;
    Some((file, manifest::json(&text).ok().filter(Value::is_object)?))
}

fn installed_as(folder: Entry<'_>) -> String {
    match folder.parent().name() {
        scope if scope.starts_with('@') => format!("{scope}/{}", folder.name()),
        _ => folder.name().to_owned(),
    }
}

/// Whether Node could find code there, which no manifest describes.
fn may_load(entry: Entry<'_>) -> bool {
    let Some(real) = entry.followed() else { return false };
    if !real.is_folder() {
        return [".js", ".cjs", ".mjs", ".node"].iter().any(|end| entry.name().ends_with(end));
    }
    // What a link leads to is listed where it lies.
    real.children().any(|it| it.name() != MODULES) && manifest_in(real).is_none()
}
