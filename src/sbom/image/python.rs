//! Python distributions, wherever in an image their metadata lies.

use std::collections::HashSet;

use super::{
    findings::{Findings, Owner},
    tree::{Entry, Tree},
};
use crate::sbom::{
    Ecosystem, Graph, Package, Source,
    installed::python::{Metadata, link, source},
};

pub(super) fn read(tree: &Tree, findings: &mut Findings) {
    let mut names = HashSet::new();
    let mut missing = Vec::new();
    for site in tree.top().walk() {
        let is_site = matches!(site.name(), "site-packages" | "dist-packages");
        let mut graph = None;
        let mut requirements = Vec::new();
        let mut from_system = HashSet::new();
        for entry in site.children() {
            let Some((package, metadata, file)) = distribution(entry, is_site, findings) else {
                continue;
            };
            names.insert(package.name.clone());
            let at = graph.get_or_insert_with(|| Graph::new(Ecosystem::PyPi, "", "")).add(package);
            requirements.extend(metadata.all("Requires-Dist").map(|it| (at, it.to_owned())));
            from_system.extend(findings.is_from_system(file).then_some(at));
        }
        for folder in site.children().filter(|_| is_site) {
            if folder.get("__init__.py").is_some_and(|code| findings.owner(code).is_none()) {
                findings.gap("no metadata claims a Python package", &folder.path());
            }
        }
        let Some(mut graph) = graph else { continue };
        // A distribution, or a package that vendors others, meets requirements in its own way.
        let unmet = link(&mut graph, &requirements).into_iter();
        missing.extend(
            unmet.filter(|(from, _)| is_site && !from_system.contains(from)).map(|it| it.1),
        );
        findings.graphs.push(graph);
    }
    for name in missing.iter().filter(|it| !names.contains(&Ecosystem::PyPi.normal_name(it))) {
        findings.gap("a required Python package has no metadata in the image", name);
    }
}

/// The distribution that an entry is the metadata of, with the file that describes it.
fn distribution<'t>(
    entry: Entry<'t>,
    is_in_site: bool,
    findings: &mut Findings,
) -> Option<(Package, Metadata, Entry<'t>)> {
    let (stem, kind) = entry.name().rsplit_once('.')?;
    // Python takes the ending in any letter case.
    let kind =
        ["dist-info", "egg-info", "egg"].into_iter().find(|it| it.eq_ignore_ascii_case(kind))?;
    let folder = entry.followed()?;
    let file = match kind {
        "egg-info" if !folder.is_folder() => Some(folder),
        "egg" if is_in_site => folder.get("EGG-INFO/PKG-INFO"),
        "egg" => Some(folder.get("EGG-INFO/PKG-INFO")?),
        _ => folder.get("METADATA").or_else(|| folder.get("PKG-INFO")),
    };
    let origin = match folder.get("direct_url.json") {
        Some(note) => source(&note.text().unwrap_or_default()),
        // A project's own, which a build left beside its code.
        None if kind == "egg-info" && !is_in_site => Source::Path,
        None => Source::Registry,
    };
    own_files(entry.parent(), folder, findings);
    let metadata = file.and_then(Entry::bytes).and_then(Metadata::parse).unwrap_or_default();
    let Some((mut package, file)) = metadata.package(origin).zip(file) else {
        // An upgrade may leave an empty folder.
        if !folder.is_folder() || folder.children().next().is_some() {
            findings.gap("a Python package has no metadata that can be read", &entry.path());
        }
        return None;
    };
    // pip leaves `~` for the first letter of a package that it failed to remove.
    let normal = Ecosystem::PyPi.normal_name(stem);
    let is_renamed = !normal.starts_with(&package.name) && !stem.starts_with('~');
    if is_renamed && is_in_site && !findings.is_from_system(file) {
        findings.gap("a package is installed under another name than it states", &entry.path());
    }
    findings.place(&mut package, entry, file);
    Some((package, metadata, file))
}

/// Each line of RECORD is a path from the site, a hash and a size. An egg names only its modules.
fn own_files(site: Entry<'_>, metadata: Entry<'_>, findings: &mut Findings) {
    let record = metadata.get("RECORD").and_then(Entry::text).unwrap_or_default();
    let paths = record.lines().filter_map(|line| line.rsplitn(3, ',').last());
    let modules = metadata.get("top_level.txt").and_then(Entry::text).unwrap_or_default();
    let modules = modules.lines().chain(metadata.name().split('-').next());
    let modules = modules.filter_map(|name| site.get(name)?.get("__init__.py"));
    for file in paths.filter_map(|path| site.get(path.trim_matches('"'))).chain(modules) {
        findings.own(file, Owner::Language);
    }
}
