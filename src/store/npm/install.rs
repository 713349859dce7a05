//! Laying a lock out as `node_modules`.

use std::{collections::BTreeSet, fs, io, path::Path};

use serde_json::{Value, json};

use super::{
    Layout, StoreError, carrier, entry_point,
    node::Platform,
    path_of,
    program::Program,
    release, selection,
    tarball::{self, Downloads},
};
use crate::{
    base::{escape, files, words},
    package::{Lock, Locked},
};

const MANIFEST_LIMIT: usize = 16 << 20;

/// npm would also run the scripts of what a package bundles, which are named here one by one.
const REBUILD: [&str; 3] = ["rebuild", "--bin-links", "--no-rebuild-bundle"];

pub(super) fn install(
    lock: &Lock,
    platform: &Platform,
    tree: &Path,
    scratch: &Path,
) -> Result<Layout, StoreError> {
    let (npm, root) = (Program::on_path()?, lock.root());
    let selected = selection::select(&lock.packages, platform)?;
    let archived: Vec<_> = selected.iter().copied().filter(|it| !it.archives.is_empty()).collect();
    tracing::info!("Downloading {}", words::count(archived.len(), "package"));
    let downloads = Downloads::fetch(&npm, &archived, scratch)?;
    for package in archived {
        let folder = tree.join(path_of(package));
        // The tarball of the package around it may have put files there.
        if folder.is_dir() {
            fs::remove_dir_all(&folder)?;
        }
        let unpacked = downloads.verified(package)?.unpack(&folder);
        unpacked.map_err(|error| unusable(package, format!("cannot be unpacked: {error}")))?;
    }
    // It also keeps Node from taking its module type from a project around the store.
    let project = json!({"private": true, "dependencies": {&root.name: root.version}});
    fs::write(tree.join("package.json"), project.to_string())?;
    fs::write(tree.join(entry_point::FENCE), include_str!("fence.cjs"))?;

    let (mut allowed, mut withheld) = (Vec::new(), BTreeSet::new());
    for package in selected {
        let manifest = manifest(tree, package)?;
        if package.archives.is_empty() && !is_release(&manifest, package) {
            return Err(unusable(package, "is not the one that is bundled".to_owned()));
        }
        if has_script(&manifest, &tree.join(path_of(package))) {
            let name = &carrier(&lock.packages, package).name;
            if lock.allow_scripts.contains(name) {
                tracing::info!("Running the install script of {}", release(package));
                // By folder, since npm matches a name against aliases too.
                allowed.push(format!("./{}", path_of(package)));
            } else {
                withheld.insert(name.clone());
            }
        }
    }
    let entry_point = entry_file(lock, tree)?;
    // With scripts off, this only links each package's programs and makes them executable.
    npm.run(tree, &REBUILD, &[])?;
    if !allowed.is_empty() {
        // npm 12 has an allow list of its own, and skips the rest with only a warning.
        let flags =
            ["--no-ignore-scripts", "--no-foreground-scripts", "--dangerously-allow-all-scripts"];
        npm.run(tree, &[&REBUILD[..], &flags].concat(), &allowed)?;
    }
    if !tree.join(&entry_point).is_file() {
        return Err(match withheld.take(&root.name) {
            Some(name) => StoreError::NeedsScript(name),
            None => unusable(root, format!("lacks {}", escape::quote(&entry_point))),
        });
    }
    Ok(Layout { entry_point, withheld_scripts: withheld.into_iter().collect() })
}

fn unusable(package: &Locked, why: String) -> StoreError {
    StoreError::BadArchive { package: release(package), why }
}

fn manifest(tree: &Path, package: &Locked) -> Result<Value, StoreError> {
    files::read(&tree.join(path_of(package)).join("package.json"), MANIFEST_LIMIT)
        .and_then(|bytes| {
            serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes))
                .map_err(io::Error::from)
        })
        .map_err(|error| unusable(package, format!("has no package.json to read: {error}")))
}

fn is_release(manifest: &Value, package: &Locked) -> bool {
    let version = manifest["version"].as_str().unwrap_or_default().trim_start_matches(['v', '=']);
    let [found, locked] = [version, &package.version].map(|it| it.split('+').next());
    found == locked && manifest["name"].as_str().is_none_or(|name| name == package.name)
}

/// The archive is asked, since a registry's summary of it may be wrong.
fn has_script(manifest: &Value, folder: &Path) -> bool {
    let has = |event: &str| manifest["scripts"][event].as_str().is_some_and(|it| !it.is_empty());
    ["preinstall", "install", "postinstall"].into_iter().any(has)
        || (manifest["gypfile"] != false && folder.join("binding.gyp").is_file())
}

/// The lock only names the entry point. Its file is what the verified archive says.
fn entry_file(lock: &Lock, tree: &Path) -> Result<String, StoreError> {
    let (root, manifest) = (lock.root(), manifest(tree, lock.root())?);
    let mut bins = entry_point::bins(&root.name, &manifest["bin"]);
    if let Some(folder) = manifest["directories"]["bin"].as_str().filter(|_| bins.is_empty()) {
        bins = entry_point::bins(&root.name, &json!([format!("{folder}/{}", lock.bin)]));
    }
    match bins.get(&lock.bin) {
        Some(file) if tarball::is_inside(Path::new(file)) => {
            Ok(format!("{}/{file}", path_of(root)))
        }
        Some(_) => Err(unusable(root, "has its entry point outside its folder".to_owned())),
        None => Err(StoreError::WhichEntryPoint(bins.into_keys().collect())),
    }
}
