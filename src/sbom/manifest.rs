//! What a package says of itself: its licence, its author, and whether it is private.

use std::{fs, path::Path};

use serde_json::Value;

use super::{BadInput, Ecosystem, Graph, Package, ROOT, lockfile};
use crate::base::escape;

pub(super) fn json(text: &str) -> Result<Value, BadInput> {
    serde_json::from_str(text).map_err(BadInput::damaged)
}

/// No package depends on these files, so one that cannot be read only says nothing.
fn read(folder: &Path, name: &str) -> Option<Value> {
    let text = lockfile::text(&folder.join(name)).ok()?;
    if name.ends_with(".json") { json(&text).ok() } else { toml::from_str(&text).ok() }
}

/// Describes the root by the manifest in `folder`, and says whether there is one. `top` holds
/// the lockfile.
pub(super) fn describe_root(graph: &mut Graph, folder: &Path, top: &Path) -> bool {
    let root = &mut graph.packages[ROOT];
    let described = match root.ecosystem {
        Ecosystem::Npm => read(folder, "package.json").map(|it| describe_npm(root, &it)),
        Ecosystem::PyPi => read(folder, "pyproject.toml").map(|it| describe_python(root, &it)),
        Ecosystem::Cargo if !root.name.is_empty() => describe_crate(root, folder, top),
        _ => None,
    };
    described.is_some()
}

pub(super) fn describe_npm(package: &mut Package, manifest: &Value) {
    let stated = license(&manifest["license"]).or_else(|| license(&manifest["licenses"]));
    package.license = package.license.take().or(stated);
    package.author = author(&manifest["author"]).or_else(|| author(&manifest["maintainers"]));
    package.is_private = manifest["private"] == true || manifest["private"] == "true";
}

fn describe_python(package: &mut Package, manifest: &Value) {
    let tables = [&manifest["project"], &manifest["tool"]["poetry"]];
    let named = |stated: &Value| {
        let text = stated.as_str().or(stated["text"].as_str())?;
        (!text.is_empty() && !text.contains('\n')).then(|| text.to_owned())
    };
    package.license = tables.iter().find_map(|table| named(&table["license"]));
    package.author = tables.iter().find_map(|table| author(&table["authors"]));
    let mut classifiers = tables.iter().filter_map(|it| it["classifiers"].as_array()).flatten();
    package.is_private = classifiers
        .any(|it| it.as_str().is_some_and(|it| it.starts_with("Private ::")))
        || tables[1]["package-mode"] == false;
}

/// Cargo.lock does not say where a member lies, so each that the workspace lists is tried.
fn describe_crate(package: &mut Package, folder: &Path, top: &Path) -> Option<()> {
    let workspace = read(top, "Cargo.toml")?["workspace"].clone();
    let listed = workspace["members"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let members = listed.flat_map(|pattern| match pattern.rsplit_once('/') {
        _ if !pattern.contains('*') => vec![top.join(pattern)],
        split => {
            let entries = fs::read_dir(top.join(split.map_or("", |(above, _)| above)));
            entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect()
        }
    });
    let manifest = (std::iter::once(folder.to_owned()).chain(members))
        .filter_map(|folder| read(&folder, "Cargo.toml"))
        .find(|it| it["package"]["name"] == package.name.as_str())?;
    let field = |key: &str| match &manifest["package"][key] {
        own if own["workspace"] == true => workspace["package"][key].clone(),
        own => own.clone(),
    };
    package.license = license(&field("license"));
    package.author = author(&field("authors"));
    package.is_private = match field("publish") {
        Value::Array(registries) => !registries.iter().any(|it| it == "crates-io"),
        other => other == false,
    };
    Some(())
}

/// A string, or the object or list that older npm packages have.
pub(super) fn license(stated: &Value) -> Option<String> {
    let text = match stated {
        Value::Array(choices) => {
            choices.iter().filter_map(license).collect::<Vec<_>>().join(" OR ")
        }
        _ => stated.as_str().or(stated["type"].as_str())?.to_owned(),
    };
    (!text.is_empty()).then_some(text)
}

fn author(stated: &Value) -> Option<String> {
    match stated {
        Value::Array(people) => people.iter().find_map(author),
        _ => person(stated.as_str().or(stated["name"].as_str())?),
    }
}

/// The name in `Name <address> (site)`. A BOM is handed round, so it holds no address.
pub(super) fn person(stated: &str) -> Option<String> {
    let name = stated.split(['<', '(', '\n']).next()?.trim().trim_matches('"');
    (!name.is_empty() && !name.contains('@')).then(|| escape::clip(name, 200).into_owned())
}
