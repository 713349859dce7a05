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

/// What virtualenv, uv and an image's builder put in a site, with no distribution.
const SITE_HOOKS: [&str; 4] =
    ["_manylinux.py", "_virtualenv.py", "sitecustomize.py", "usercustomize.py"];
const INITS: [&str; 2] = ["__init__.py", "__init__.pyc"];

pub(super) fn read(tree: &Tree, findings: &mut Findings) {
    let mut names = HashSet::new();
    let mut missing = Vec::new();
    let mut claimed = HashSet::new();
    for site in tree.top().walk() {
        let is_site = matches!(site.name(), "site-packages" | "dist-packages");
        let mut graph = None;
        let mut requirements = Vec::new();
        let mut from_system = HashSet::new();
        for entry in site.children() {
            let Some((package, metadata, file)) =
                distribution(entry, is_site, &mut claimed, findings)
            else {
                continue;
            };
            names.insert(package.name.clone());
            let at = graph.get_or_insert_with(|| Graph::new(Ecosystem::PyPi, "", "")).add(package);
            if findings.has_room_for(metadata.all("Requires-Dist").count()) {
                requirements.extend(metadata.all("Requires-Dist").map(|it| (at, it.to_owned())));
            }
            from_system.extend(findings.is_from_system(file).then_some(at));
        }
        for entry in site.children().filter(|it| is_site && !SITE_HOOKS.contains(&it.name())) {
            note_unclaimed(entry, findings);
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

/// Notes what Python could import there, and no package ships. A folder with no `__init__` is a
/// namespace, which several may share.
fn note_unclaimed(entry: Entry<'_>, findings: &mut Findings) {
    let name = entry.name();
    let is_module = [".py", ".pyc", ".so"].iter().any(|end| name.ends_with(end));
    let init = || INITS.iter().find_map(|it| entry.get(it));
    match entry.followed().filter(|it| is_module && it.file().is_some()).or_else(init) {
        Some(code) if findings.owner(code).is_some() => {}
        Some(_) => findings.gap("no metadata claims a Python package", &entry.path()),
        // Such as `__pycache__`, or a name with a dot, which no import can spell.
        None if name == "__pycache__" || name.contains('.') => {}
        None => entry.children().for_each(|child| note_unclaimed(child, findings)),
    }
}

/// The distribution that an entry is the metadata of, with the file that describes it.
fn distribution<'t>(
    entry: Entry<'t>,
    is_in_site: bool,
    claimed: &mut HashSet<usize>,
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
    if kind != "dist-info" && is_in_site {
        // An egg lists no files, so all that is in its modules is its own.
        let modules = modules(entry.parent(), folder).into_iter().chain([folder]);
        for file in modules.filter(|it| claimed.insert(it.at)).flat_map(Entry::walk) {
            findings.own(file, Owner::Python);
        }
    }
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

/// Each line of RECORD is a path from the site, a hash and a size.
fn own_files(site: Entry<'_>, metadata: Entry<'_>, findings: &mut Findings) {
    let record = metadata.get("RECORD").and_then(Entry::text).unwrap_or_default();
    let paths = record.lines().filter_map(|line| line.rsplitn(3, ',').last());
    // An image may keep a module's bytecode in the place of its source, or beside it.
    let spellings = paths.map(|it| it.trim_matches('"')).flat_map(|path| {
        let compiled = path.ends_with(".py").then(|| site.get(&format!("{path}c")));
        site.get(path).into_iter().chain(compiled.flatten())
    });
    let modules = modules(site, metadata).into_iter();
    let starts =
        modules.flat_map(|it| INITS.iter().filter_map(move |init| it.get(init)).chain([it]));
    spellings.chain(starts).for_each(|file| findings.own(file, Owner::Python));
}

/// The folders and files that have its own name, or one that `top_level.txt` gives.
fn modules<'t>(site: Entry<'t>, metadata: Entry<'t>) -> Vec<Entry<'t>> {
    let listed = metadata.get("top_level.txt").and_then(Entry::text).unwrap_or_default();
    let names = listed.lines().map(str::trim).chain(metadata.name().split('-').next());
    let names = names.filter(|it| !it.is_empty() && !it.contains('.') && !it.starts_with('/'));
    let spellings =
        names.flat_map(|name| ["", ".py", ".pyc", ".so"].map(|end| format!("{name}{end}")));
    let mut seen = HashSet::new();
    spellings.filter_map(|path| site.get(&path)).filter(|it| seen.insert(it.at)).collect()
}
