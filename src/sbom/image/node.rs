//! npm packages, wherever in an image a package.json describes one.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use serde_json::Value;

use super::{
    aliases::{Aliases, Target},
    findings::{Findings, Owner},
    layer::Content,
    scripts,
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
    /// No installer put it there.
    is_project: bool,
    needs: Vec<Need>,
}

struct Need {
    name: String,
    target: Target,
    is_required: bool,
    is_dev: bool,
}

/// A package that states another name than the one that it is installed under.
struct Renamed<'t> {
    place: Entry<'t>,
    installed_as: String,
    index: usize,
}

struct Walk<'t, 'f> {
    findings: &'f mut Findings,
    working_folder: Option<usize>,
    graph: Graph,
    found: Vec<Found<'t>>,
    aliases: Aliases,
    renamed: Vec<Renamed<'t>>,
    /// The JavaScript that is in no `node_modules`.
    scripts: Vec<Entry<'t>>,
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
        aliases: Aliases::default(),
        scripts: Vec::new(),
        renamed: Vec::new(),
        links: Vec::new(),
        projects: Vec::new(),
    };
    let linked = tree.top().walk().filter(|it| it.name() == MODULES).filter_map(Entry::followed);
    let modules: HashSet<usize> = linked.map(|it| it.at).collect();
    walk.visit(tree.top(), Place::Outside, false, &modules);
    walk.add_linked();
    walk.apply_records();
    walk.link();
    for Renamed { place, installed_as, index } in &walk.renamed {
        if !walk.aliases.allow(*place, installed_as, &walk.graph.packages[*index].name) {
            walk.findings
                .gap("a package is installed under another name than it states", &place.path());
        }
    }
    scripts::note(tree, &walk.scripts, walk.findings);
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
    /// `is_shipped`: it lies in a listed package, which is in a `node_modules`.
    fn visit(
        &mut self,
        entry: Entry<'t>,
        place: Place,
        is_shipped: bool,
        modules: &HashSet<usize>,
    ) {
        let first = self.graph.packages.len();
        let is_described = entry.is_folder() && self.add(entry, place);
        if matches!(place, Place::Installed { strict: true }) && !is_described && may_load(entry) {
            self.findings.gap("an npm package has no package.json that can be read", &entry.path());
        }
        if matches!(place, Place::Installed { .. }) && !entry.is_folder() {
            self.links.push(entry);
        }
        if matches!(place, Place::Outside) && scripts::is_script(entry) {
            self.scripts.push(entry);
        }
        if is_shipped && matches!(entry.content(), Some(Content::Program(_))) {
            self.findings.own(entry, Owner::Npm);
        }
        let ships = !matches!(place, Place::Outside | Place::Modules { strict: true })
            && (is_shipped || self.graph.packages.len() > first);
        for child in entry.children() {
            let below = place.below(child.name(), modules.contains(&child.at));
            self.visit(child, below, ships, modules);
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
                    let index = self.graph.packages.len();
                    self.renamed.push(Renamed { place: folder, installed_as, index });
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
        let is_project = matches!(place, Place::Outside);
        let declared = declared_needs(&manifest, is_project);
        let mut needs: Vec<Need> = declared
            .map(|(group, name, is_required)| Need {
                name: name.clone(),
                target: Target::of(text(&manifest[group], name)),
                is_required: is_required && must_be_whole,
                is_dev: group == "devDependencies",
            })
            .collect();
        let has_room = self.findings.has_room_for(needs.len()) && {
            let overrides = self.aliases.add_overrides(folder, &manifest);
            self.findings.has_room_for(overrides)
        };
        if !has_room {
            needs = Vec::new();
        }
        self.found.push(Found { folder, index, is_project, needs });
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
                // As pnpm installs an alias. The folder's own name is held to the package's.
                Some(_) if !found.is_project && is_installed(found.folder) => {}
                Some(index) => {
                    self.renamed.push(Renamed { place: link, installed_as: name, index })
                }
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
        }
    }

    fn link(&mut self) {
        let indices: HashMap<usize, usize> =
            self.found.iter().filter_map(|it| Some((it.folder.at, it.index?))).collect();
        // A cache holds each package apart from what it needs.
        let names = self.graph.packages.iter().map(|it| it.name.clone());
        let renamed = self.renamed.iter().map(|it| it.installed_as.clone());
        let names: HashSet<String> = names.chain(renamed).collect();
        for Found { folder, index, is_project, needs } in &self.found {
            for Need { name, target, is_required, is_dev } in needs {
                let path = format!("{MODULES}/{name}");
                let mut nearest = folder.ancestors().filter_map(|above| above.get(&path));
                let to = nearest.find_map(|real| Some((real, *indices.get(&real.at)?)));
                // No package vouches for its own name.
                if let Some((real, _)) =
                    to.filter(|it| !folder.ancestors().any(|up| up.at == it.0.at))
                {
                    self.aliases.add_need(real, name, target, *is_project);
                }
                match index.zip(to) {
                    _ if *is_dev => {}
                    Some((from, (_, to))) => self.graph.link(from, to, false),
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

fn is_installed(folder: Entry<'_>) -> bool {
    let above = folder.parent();
    (if above.name().starts_with('@') { above.parent() } else { above }).name() == MODULES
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
