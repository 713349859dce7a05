//! What the Python lockfiles share.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, de::IgnoredAny};

use super::{Folder, from_toml};
use crate::sbom::{BadInput, Ecosystem, Graph, Package, ROOT};

/// A pyproject.toml.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(in crate::sbom) struct Pyproject {
    project: Project,
    dependency_groups: BTreeMap<String, Vec<toml::Value>>,
    tool: Tools,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Project {
    name: String,
    version: String,
    dependencies: Vec<String>,
    optional_dependencies: BTreeMap<String, Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tools {
    poetry: Poetry,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Poetry {
    name: String,
    version: String,
    dependencies: BTreeMap<String, IgnoredAny>,
    dev_dependencies: BTreeMap<String, IgnoredAny>,
    group: BTreeMap<String, Poetry>,
}

impl Pyproject {
    pub(in crate::sbom) fn beside(folder: Folder<'_>) -> Result<Self, BadInput> {
        Ok(folder.parse("pyproject.toml", from_toml)?.unwrap_or_default())
    }

    pub(in crate::sbom) fn graph(&self) -> Graph {
        let (project, poetry) = (&self.project, &self.tool.poetry);
        let name = if project.name.is_empty() { &poetry.name } else { &project.name };
        let version = if project.version.is_empty() { &poetry.version } else { &project.version };
        Graph::new(Ecosystem::PyPi, name, version)
    }

    /// A dependency that the project has on every platform and the graph lacks.
    pub(super) fn missing_from(&self, names: &Names) -> Option<&str> {
        let unconditional = self.project.dependencies.iter().filter(|it| !it.contains(';'));
        unconditional.map(|it| leading_name(it)).find(|name| names.find(name).is_empty())
    }

    /// Links the project to what it declares, and says whether it ships any of that.
    pub(in crate::sbom) fn link(&self, graph: &mut Graph) -> bool {
        let (project, poetry) = (&self.project, &self.tool.poetry);
        let groups = |is_main: bool| {
            let groups = poetry.group.iter().filter(move |(name, _)| (*name == "main") == is_main);
            groups.flat_map(|(_, group)| group.dependencies.keys())
        };
        let shipped = (project.dependencies.iter())
            .chain(project.optional_dependencies.values().flatten())
            .chain(poetry.dependencies.keys().chain(groups(true)))
            .map(|requirement| (requirement.as_str(), false));
        let dev = (poetry.dev_dependencies.keys().chain(groups(false)).map(String::as_str))
            .chain(self.dependency_groups.values().flatten().filter_map(toml::Value::as_str))
            .map(|requirement| (requirement, true));
        let names = Names::new(graph);
        let mut ships_any = false;
        for (requirement, is_dev) in shipped.chain(dev) {
            for &to in names.find(leading_name(requirement)) {
                graph.link(ROOT, to, is_dev);
                ships_any |= !is_dev;
            }
        }
        ships_any
    }
}

/// The name that a requirement begins with.
pub(in crate::sbom) fn leading_name(requirement: &str) -> &str {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    requirement.trim_start().split(|c| !is_in_name(c)).next().unwrap_or_default()
}

/// The indices of a graph's packages, by name.
pub(in crate::sbom) struct Names(HashMap<String, Vec<usize>>);

impl Names {
    pub(in crate::sbom) fn new(graph: &Graph) -> Self {
        let mut names: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, package) in graph.packages.iter().enumerate() {
            names.entry(package.name.clone()).or_default().push(at);
        }
        Self(names)
    }

    pub(in crate::sbom) fn find(&self, name: &str) -> &[usize] {
        self.0.get(&Ecosystem::PyPi.normal_name(name)).map_or(&[], Vec::as_slice)
    }
}

/// Records `algorithm:hex` hashes. The one artifact is the source distribution, or a lone file.
pub(super) fn add_hashes(
    package: &mut Package,
    sdist: Option<&str>,
    others: &[&str],
) -> Result<(), BadInput> {
    fn split(hash: &str) -> (&str, &str) {
        hash.split_once(':').unwrap_or((hash, ""))
    }
    let lone = others.first().filter(|first| others.iter().all(|other| other == *first));
    if let Some((algorithm, digest)) = sdist.or(lone.copied()).map(split) {
        package.add_hex(algorithm, digest)?;
    }
    (others.iter().map(|hash| split(hash)))
        .try_for_each(|(algorithm, digest)| package.add_artifact(algorithm, digest))
}
