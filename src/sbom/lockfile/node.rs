//! What the lockfiles of npm, pnpm, Yarn and Bun share.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};

use super::Folder;
use crate::sbom::{BadInput, Ecosystem, Graph, Source};

/// Names, each with a range.
pub(super) type Ranges = BTreeMap<String, String>;

/// A package.json, or the same members in a lockfile.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Manifest {
    pub(super) name: String,
    pub(super) version: String,
    pub(super) dependencies: Ranges,
    pub(super) optional_dependencies: Ranges,
    pub(super) peer_dependencies: Ranges,
    pub(super) dev_dependencies: Ranges,
    pub(super) workspaces: Option<IgnoredAny>,
}

/// The kind of a dependency.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Required,
    Optional,
    /// A lockfile may leave it out, but where it is listed it is installed.
    Peer,
    Dev,
}

impl Need {
    pub(super) fn link(self, graph: &mut Graph, from: usize, to: usize) {
        match self {
            Self::Optional => graph.link_optional(from, to),
            _ => graph.link(from, to, self == Self::Dev),
        }
    }
}

impl Manifest {
    pub(super) fn beside(folder: Folder<'_>) -> Result<Option<Self>, BadInput> {
        folder.parse("package.json", |text| serde_json::from_str(text).map_err(BadInput::damaged))
    }

    pub(super) fn of_member(folder: Folder<'_>, member: &str) -> Result<Option<Self>, BadInput> {
        let parse = |text: &str| serde_json::from_str(text).map_err(BadInput::damaged);
        folder.parse(&format!("./{member}/package.json"), parse)
    }

    /// Whether it needs the package for development alone.
    pub(super) fn develops_with(&self, name: &str) -> bool {
        self.dev_dependencies.contains_key(name)
            && !self.dependencies.contains_key(name)
            && !self.optional_dependencies.contains_key(name)
    }

    pub(super) fn graph(manifest: Option<&Self>) -> Graph {
        let (name, version) = manifest.map_or(("", ""), |it| (&it.name, &it.version));
        Graph::new(Ecosystem::Npm, name, version)
    }

    /// Each dependency's name and range.
    pub(super) fn needs(&self) -> impl Iterator<Item = (&str, &str, Need)> {
        let groups = [
            (&self.dependencies, Need::Required),
            (&self.optional_dependencies, Need::Optional),
            (&self.peer_dependencies, Need::Peer),
            (&self.dev_dependencies, Need::Dev),
        ];
        groups.into_iter().flat_map(|(ranges, need)| {
            ranges.iter().map(move |(name, range)| (name.as_str(), range.as_str(), need))
        })
    }
}

/// `name@rest`, where the name may have a scope.
pub(in crate::sbom) fn split_name(descriptor: &str) -> Option<(&str, &str)> {
    let (at, _) = descriptor.match_indices('@').find(|&(at, _)| at > 0)?;
    Some((&descriptor[..at], &descriptor[at + 1..]))
}

/// Where a package comes from, by the location that a lockfile gives. A registry is known by the
/// layout of its paths, since any host may be a mirror.
pub(in crate::sbom) fn source(name: &str, version: &str, location: &str) -> Source {
    let Some((scheme, rest)) = location.split_once(':') else {
        return if location.is_empty() { Source::Registry } else { Source::Path };
    };
    match scheme {
        "file" | "link" | "portal" | "root" => Source::Path,
        "workspace" => Source::Workspace,
        "http" | "https" => {
            let path = ['#', '?'].iter().fold(rest, |it, &end| it.split(end).next().unwrap_or(it));
            let decoded = match path.contains('%') {
                true => percent_encoding::percent_decode_str(path).decode_utf8_lossy(),
                false => path.into(),
            };
            let is_registry_path = decoded.match_indices('/').any(|(at, _)| {
                let below =
                    decoded[at + 1..].strip_prefix(name).and_then(|rest| rest.strip_prefix('/'));
                below
                    .and_then(|below| below.split_once('/'))
                    .is_some_and(|(next, _)| matches!(next, "-" | "download") || next == version)
            });
            let is_git = path.ends_with(".git") || path.starts_with("//codeload.");
            if is_git || rest[path.len()..].contains("#commit=") {
                Source::git(location, "")
            } else if is_registry_path {
                Source::Registry
            } else {
                Source::url(location)
            }
        }
        _ if scheme.starts_with("git") || matches!(scheme, "ssh" | "bitbucket" | "gist") => {
            Source::git(location, "")
        }
        _ => Source::Other,
    }
}

/// The version, when a lockfile's `version` is one and not a location.
pub(super) fn plain_version(version: &str) -> Option<&str> {
    (!version.contains([':', '/'])).then_some(version)
}
