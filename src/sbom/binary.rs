//! What Go's linker and cargo-auditable record in a binary. The file is read and never run.

use std::path::Path;

use gobin::{
    formats::{BinaryContext, BinaryFormat},
    metadata::BuildInfo,
};
use serde::Deserialize;

use super::{
    BadInput, Ecosystem, Error, Graph, Package, Property, ROOT, Source, cyclonedx::Hash, lockfile,
    property,
};
use crate::base::{digest::Digest, files};
#[cfg(feature = "client")]
use crate::model::supply::{BuildRecord, SupplyRecord};

pub(super) const BINARY_BYTES: usize = 512 * 1024 * 1024;
const AUDIT_DATA_BYTES: usize = 8 * 1024 * 1024;

const COMMIT: &str = "mcpvouch:commit";
const DIRTY: &str = "mcpvouch:dirty";

/// How a program was built, in brief. `text` makes each of the file's own words safe to record.
#[cfg(feature = "client")]
pub(crate) fn supply_record(path: &Path, text: impl Fn(&str) -> String) -> SupplyRecord {
    // The reason leaves out the path, which is this machine's.
    let bytes = std::fs::File::open(path).and_then(|file| files::read_from(file, BINARY_BYTES));
    let graph = match bytes.map_err(|error| BadInput(error.to_string())).and_then(|it| graph(&it)) {
        Err(BadInput(reason)) => return SupplyRecord::Unreadable { reason: text(&reason) },
        Ok(None) => return SupplyRecord::Nothing,
        Ok(Some(graph)) => graph,
    };
    let (root, packages) = (&graph.packages[ROOT], &graph.packages[1..]);
    let stated = |name: &str| {
        let mut properties = graph.properties.iter().chain(&root.properties);
        properties.find(|each| each.name == name).map(|found| found.value.as_str())
    };
    let record = BuildRecord {
        name: text(&root.name),
        version: text(&root.version),
        packages: packages.len(),
        unverifiable: packages.iter().filter_map(Package::unverifiable).count(),
        toolchain: stated(property::TOOLCHAIN).map(&text),
        platform: stated(property::PLATFORM).map(&text),
        commit: stated(COMMIT).map(&text),
        dirty: stated(DIRTY) == Some("true"),
        module_sum: stated(property::GO_SUM).map(&text),
    };
    if root.ecosystem == Ecosystem::Go {
        SupplyRecord::Go(record)
    } else {
        SupplyRecord::Rust(record)
    }
}

pub(super) fn read(path: &Path) -> Result<Graph, Error> {
    if !path.is_file() {
        return Err(BadInput("it is not a regular file or a folder".to_owned()).at(path));
    }
    let bytes = files::read(path, BINARY_BYTES).map_err(|error| Error(error.to_string()))?;
    let nothing = || {
        BadInput(format!(
            "it has no build info; name a Go 1.18 or later binary, a Rust one built with \
             cargo-auditable, the project's folder, or a lockfile ({})",
            lockfile::NAMES
        ))
    };
    let mut graph =
        graph(&bytes).and_then(|found| found.ok_or_else(nothing)).map_err(|f| f.at(path))?;
    let hash = Hash { alg: "SHA-256".into(), content: Digest::of(&bytes).to_string() };
    graph.packages[ROOT].hashes.push(hash);
    Ok(graph)
}

pub(super) fn graph(bytes: &[u8]) -> Result<Option<Graph>, BadInput> {
    if bytes.starts_with(&[0xca, 0xfe, 0xba, 0xbe]) {
        let cause =
            "it is a universal binary, which holds several builds; take one out with `lipo -thin`";
        return Err(BadInput(cause.to_owned()));
    }
    let damaged = |error: &dyn std::fmt::Display| {
        BadInput(format!("its cargo-auditable data is damaged: {error}; build it again"))
    };
    match auditable_info::json_from_slice(bytes, AUDIT_DATA_BYTES) {
        Ok(json) => {
            let data = serde_json::from_str(&json).map_err(|error| damaged(&error))?;
            rust(&data).map(Some).ok_or_else(|| damaged(&"it refers to a package that it lacks"))
        }
        Err(auditable_info::Error::NoAuditData | auditable_info::Error::BinaryParsing(_)) => {
            // An archive may hold a Go binary, whose modules are not all of the archive's.
            let file =
                Some(BinaryContext::new(bytes)).filter(|it| it.format() != BinaryFormat::Unknown);
            let info = file.as_ref().and_then(gobin::structures::buildinfo::extract);
            Ok(info.filter(|info| info.main_path.is_some()).as_ref().map(go))
        }
        Err(error) => Err(damaged(&error)),
    }
}

fn go(info: &BuildInfo<'_>) -> Graph {
    let name = info.main_module.or(info.main_path).unwrap_or_default();
    let mut graph = Graph::new(Ecosystem::Go, name, "");
    graph.packages[ROOT] = module(name, info.main_version, info.main_module_sum);
    if info.main_module.is_none() && info.deps.is_empty() {
        graph.gaps.push("the binary was built outside a module, so it lists no dependency".into());
    }
    for dependency in &info.deps {
        let (path, version) = (dependency.path, dependency.version);
        graph.add(match &dependency.replacement {
            None => module(path, version, dependency.sum),
            Some(other) => {
                let replaced = (path, version.unwrap_or_default());
                lockfile::go::replaced(replaced, module(other.path, other.version, other.sum))
            }
        });
    }
    let version = info.go_version.and_then(standard_library_version).unwrap_or_default();
    let library = Package::new(Ecosystem::Go, "stdlib", &version, Source::Registry);
    // The standard library has no sum: the toolchain's version fixes it.
    graph.add(Package { is_otherwise_pinned: true, ..library });

    let setting = |key| info.build_settings.iter().find(|(name, _)| *name == key).map(|s| s.1);
    let platform = setting("GOOS").zip(setting("GOARCH")).map(|(os, arch)| format!("{os}/{arch}"));
    let facts = [
        (property::TOOLCHAIN, info.go_version),
        (property::PLATFORM, platform.as_deref()),
        (COMMIT, setting("vcs.revision")),
        ("mcpvouch:commit-time", setting("vcs.time")),
        (DIRTY, setting("vcs.modified")),
    ];
    graph.properties =
        facts.into_iter().filter_map(|(name, value)| Some(Property::new(name, value?))).collect();
    graph
}

/// A module with no version was built from a folder.
fn module(path: &str, version: Option<&str>, sum: Option<&str>) -> Package {
    let mut package = match version.filter(|version| !matches!(*version, "" | "(devel)")) {
        Some(version) => Package::new(Ecosystem::Go, path, version, Source::Registry),
        None => Package::new(Ecosystem::Go, path, "", Source::Path),
    };
    if let Some(sum) = sum.filter(|sum| !sum.is_empty()) {
        package.add_other_checksum(property::GO_SUM, sum);
    }
    package
}

/// A toolchain's name as the SemVer that advisories use: `go1.21rc2` is `1.21.0-rc.2`.
fn standard_library_version(toolchain: &str) -> Option<String> {
    let version = toolchain.strip_prefix("go")?.split([' ', '-']).next()?;
    let (numbers, stage) =
        version.split_at(version.find(char::is_alphabetic).unwrap_or(version.len()));
    let patch = if numbers.matches('.').count() == 1 { ".0" } else { "" };
    Some(match ["rc", "beta"].iter().find_map(|name| Some((name, stage.strip_prefix(name)?))) {
        Some((name, number)) => format!("{numbers}{patch}-{name}.{number}"),
        None => format!("{numbers}{patch}"),
    })
}

#[derive(Deserialize)]
struct AuditData {
    packages: Vec<Crate>,
}

#[derive(Deserialize)]
struct Crate {
    name: String,
    version: String,
    source: String,
    kind: Option<String>,
    #[serde(default)]
    dependencies: Vec<usize>,
    #[serde(default)]
    root: bool,
}

fn rust(data: &AuditData) -> Option<Graph> {
    let root = data.packages.iter().find(|each| each.root)?;
    let mut graph = Graph::new(Ecosystem::Cargo, &root.name, &root.version);
    let mut add = |each: &Crate| {
        let source = match each.source.as_str() {
            "crates.io" | "registry" => Source::Registry,
            "git" => Source::Git(String::new()),
            "local" => Source::Path,
            _ => Source::Other,
        };
        let mut package = Package::new(Ecosystem::Cargo, &each.name, &each.version, source);
        if each.kind.as_deref() == Some("build") {
            package.properties.push(Property::new("mcpvouch:build-only", "true"));
        }
        graph.add(package)
    };
    let indices: Vec<usize> =
        data.packages.iter().map(|each| if each.root { ROOT } else { add(each) }).collect();
    for (each, &from) in data.packages.iter().zip(&indices) {
        for &to in &each.dependencies {
            graph.link(from, *indices.get(to)?, false);
        }
    }
    Some(graph)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_toolchain_name_becomes_the_version_that_advisories_use() {
        for (toolchain, version) in [
            ("go1.25.5", "1.25.5"),
            ("go1.20", "1.20.0"),
            ("go1.21rc2", "1.21.0-rc.2"),
            ("go1.22.1 X:boringcrypto", "1.22.1"),
        ] {
            assert_eq!(standard_library_version(toolchain).unwrap(), version);
        }
        assert_eq!(standard_library_version("devel go1.26-abc"), None);
    }
}
