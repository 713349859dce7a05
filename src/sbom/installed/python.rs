//! A Python virtual environment, by the metadata of each distribution in it.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{children, file_name};
use crate::{
    base::{escape, files, limits},
    sbom::{
        BadInput, Ecosystem, Graph, Package, ROOT, Source,
        lockfile::{self, Folder, python},
        manifest,
    },
};

const SETTINGS: &str = "pyvenv.cfg";
/// A site holds one version of a package, or a few after failed upgrades. Linking to any number
/// would let a few files make a vast graph.
const LINKED_VERSIONS: usize = 4;

pub(super) fn is_environment(folder: &Path) -> bool {
    folder.join(SETTINGS).is_file()
}

/// Reads an environment, or one `site-packages`.
pub(super) fn read(environment: &Path, project: Option<&Path>) -> Result<Graph, BadInput> {
    let pyproject = python::Pyproject::beside(project.map_or(Folder::NONE, Folder::at))?;
    let mut graph = pyproject.graph();
    if let Some(project) = project {
        manifest::describe_root(&mut graph, project, project);
    }
    if sees_system_packages(environment) {
        graph.gaps.push("the environment also loads the system's packages".to_owned());
    }
    let mut requirements = Vec::new();
    for site in sites(environment)? {
        for path in children(&site)? {
            let name = file_name(&path);
            let file = match name.rsplit_once('.').map(|(_, kind)| kind) {
                Some("dist-info") => path.join("METADATA"),
                Some("egg-info") if path.is_dir() => path.join("PKG-INFO"),
                Some("egg") => path.join("EGG-INFO/PKG-INFO"),
                Some("egg-info" | "egg-link") => path.clone(),
                _ => continue,
            };
            let metadata = Metadata::read(&file).unwrap_or_default();
            let Some(package) = metadata.package(source_in(&path)) else {
                let name = escape::quote(&name);
                graph.gaps.push(format!("{name} has no metadata that can be read"));
                continue;
            };
            let is_project =
                package.source == Source::Path && package.name == graph.packages[ROOT].name;
            let index = if is_project { ROOT } else { graph.add(package) };
            requirements.extend(metadata.all("Requires-Dist").map(|it| (index, it.to_owned())));
        }
    }
    for (_, name) in link(&mut graph, &requirements) {
        graph.gaps.push(format!("{} is required, and is not installed", escape::quote(&name)));
    }
    pyproject.link(&mut graph);
    Ok(graph)
}

fn sees_system_packages(environment: &Path) -> bool {
    let settings = lockfile::text(&environment.join(SETTINGS)).unwrap_or_default();
    settings.lines().filter_map(|line| line.split_once('=')).any(|(key, value)| {
        key.trim().eq_ignore_ascii_case("include-system-site-packages")
            && value.trim().eq_ignore_ascii_case("true")
    })
}

/// By their real paths, since `lib64` is often a link to `lib`.
fn sites(environment: &Path) -> Result<BTreeSet<PathBuf>, BadInput> {
    if !is_environment(environment) {
        return Ok([environment.to_owned()].into());
    }
    let mut holders = Vec::new();
    for library in ["lib", "lib64", "Lib"].map(|name| environment.join(name)) {
        if library.is_dir() {
            holders.extend(children(&library)?);
            holders.push(library);
        }
    }
    let sites: BTreeSet<PathBuf> =
        holders.iter().filter_map(|it| it.join("site-packages").canonicalize().ok()).collect();
    if sites.is_empty() {
        let name = escape::quote(&file_name(environment));
        return Err(BadInput(format!("{name} has no site-packages; make the environment again")));
    }
    Ok(sites)
}

/// Which extras were installed is not recorded, so one counts where another package asks for it.
/// Returns each name that is required and missing, after who requires it.
pub(in crate::sbom) fn link(
    graph: &mut Graph,
    requirements: &[(usize, String)],
) -> Vec<(usize, String)> {
    let mut missing = Vec::new();
    let names = python::Names::new(graph);
    let normal = |extra: &str| Ecosystem::PyPi.normal_name(extra.trim());
    let mut ready = Vec::new();
    let mut waiting: HashMap<(usize, String), Vec<usize>> = HashMap::new();
    for (at, (from, line)) in requirements.iter().enumerate().rev() {
        let marker = line.split_once(';').unwrap_or_default().1;
        ready.extend((!marker.contains("extra")).then_some(at));
        for extra in marker.split("extra").skip(1).filter_map(|it| it.split(['"', '\'']).nth(1)) {
            waiting.entry((*from, normal(extra))).or_default().push(at);
        }
    }
    let mut done = HashSet::new();
    while let Some(at) = ready.pop() {
        if !done.insert(at) {
            continue;
        }
        let (from, line) = &requirements[at];
        let (requirement, marker) = line.split_once(';').unwrap_or((line, ""));
        let name = python::leading_name(requirement);
        if names.find(name).is_empty() && marker.is_empty() {
            missing.push((*from, name.to_owned()));
        }
        let wanted = requirement.split(['[', ']']).nth(1).unwrap_or_default();
        for &to in names.find(name).iter().take(LINKED_VERSIONS) {
            graph.link(*from, to, false);
            let asked = wanted.split_terminator(',').map(|extra| (to, normal(extra)));
            ready.extend(asked.filter_map(|extra| waiting.remove(&extra)).flatten());
        }
    }
    missing
}

/// The headers of a METADATA or PKG-INFO file.
#[derive(Default)]
pub(in crate::sbom) struct Metadata(Vec<(String, String)>);

impl Metadata {
    fn read(path: &Path) -> Option<Self> {
        Self::parse(&path.is_file().then(|| files::read(path, limits::LOCKFILE_BYTES))?.ok()?)
    }

    pub(in crate::sbom) fn parse(bytes: &[u8]) -> Option<Self> {
        // Old packages have authors' names in other encodings.
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let mut headers: Vec<(String, String)> = Vec::new();
        for line in text.lines().take_while(|line| !line.is_empty()) {
            if line.starts_with([' ', '\t']) {
                headers.last_mut()?.1.extend(["\n", line.trim()]);
            } else if let Some((key, value)) = line.split_once(':') {
                headers.push((key.to_owned(), value.trim().to_owned()));
            }
        }
        Some(Self(headers))
    }

    pub(in crate::sbom) fn all(&self, key: &'static str) -> impl Iterator<Item = &str> {
        let named = self.0.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(key));
        named.map(|(_, value)| value.as_str()).filter(|it| !matches!(*it, "" | "UNKNOWN"))
    }

    pub(in crate::sbom) fn package(&self, source: Source) -> Option<Package> {
        let (name, version) = (self.all("Name").next()?, self.all("Version").next()?);
        let people = ["Author", "Author-email", "Maintainer", "Maintainer-email"];
        let package = Package {
            license: self.license(),
            author: people.into_iter().flat_map(|key| self.all(key)).find_map(manifest::person),
            ..Package::new(Ecosystem::PyPi, name, version, source)
        };
        (!package.name.is_empty()).then_some(package)
    }

    /// `License` often holds the whole text, which names nothing.
    fn license(&self) -> Option<String> {
        let short = self.all("License").filter(|it| it.len() <= 100 && !it.contains('\n'));
        let classified = || {
            let paths = self.all("Classifier").filter_map(|it| it.strip_prefix("License :: "));
            let names = paths.filter_map(|it| it.rsplit(" :: ").next());
            let names: Vec<&str> = names.filter(|it| *it != "OSI Approved").collect();
            (!names.is_empty()).then(|| names.join(", "))
        };
        self.all("License-Expression").chain(short).next().map(str::to_owned).or_else(classified)
    }
}

/// An installer leaves `direct_url.json` for whatever did not come from an index.
fn source_in(folder: &Path) -> Source {
    let stated = Folder::at(folder).parse("direct_url.json", |text| Ok(source(text)));
    stated.map_or(Source::Other, |stated| stated.unwrap_or(Source::Registry))
}

/// What a `direct_url.json` states.
pub(in crate::sbom) fn source(direct_url: &str) -> Source {
    let origin = manifest::json(direct_url).unwrap_or_default();
    let (vcs, commit) = (&origin["vcs_info"]["vcs"], &origin["vcs_info"]["commit_id"]);
    match (origin["url"].as_str(), vcs.as_str()) {
        (Some(url), Some(_)) => Source::git(url, commit.as_str().unwrap_or_default()),
        (Some(url), None) => Source::url(url),
        (None, _) => Source::Other,
    }
}
