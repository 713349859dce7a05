//! npm's packages. npm resolves, downloads, links and runs scripts, with the user's settings. The
//! tarballs are hashed and unpacked here, where no setting, shrinkwrap or optional dependency can
//! make the tree differ from the lock, as each can with `npm ci`.

mod entry_point;
mod install;
mod node;
mod package_lock;
mod program;
mod project;
mod resolve;
mod selection;
mod tarball;

use std::path::Path;

use super::{Installer, Layout, Resolved, Start, StoreError, Wanted};
use crate::package::{Lock, Locked};
use node::Node;

pub(super) struct Npm;

impl Installer for Npm {
    fn resolve(&self, wanted: &Wanted, scratch: &Path) -> Result<Resolved, StoreError> {
        resolve::resolve(wanted, scratch)
    }

    fn platform(&self, lock: &Lock) -> Result<String, StoreError> {
        let Node { platform, abi, .. } = Node::on_path()?;
        // What a script builds may load in one version of Node only.
        let abi = if lock.allow_scripts.is_empty() { "" } else { abi };
        Ok(format!("{platform} {abi}"))
    }

    fn install(&self, lock: &Lock, tree: &Path, scratch: &Path) -> Result<Layout, StoreError> {
        install::install(lock, &Node::on_path()?.platform, tree, scratch)
    }

    fn start(&self, _: &Lock, tree: &Path, layout: &Layout) -> Result<Start, StoreError> {
        let node = &Node::on_path()?.program;
        Ok(Start {
            words: entry_point::words(node, tree, &layout.entry_point)?,
            variables: Vec::new(),
            programs: tree.join("node_modules").join(".bin"),
            // Node's libraries lie beside its `bin`.
            shared_paths: [node.clone()]
                .into_iter()
                .chain(node.ancestors().nth(2).map(|it| it.join("lib")).filter(|it| it.is_dir()))
                .collect(),
        })
    }
}

/// Where a package of a validated lock goes.
fn path_of(package: &Locked) -> &str {
    package.npm.as_ref().map_or("", |it| &it.path)
}

/// `NAME@VERSION`
fn release(package: &Locked) -> String {
    format!("{}@{}", package.name, package.version)
}

/// The package whose tarball holds this one, which is itself unless it is bundled. A bundled
/// package can claim any name, so its script is allowed under its carrier's name alone.
fn carrier<'l>(packages: &'l [Locked], package: &'l Locked) -> &'l Locked {
    let parent = crate::package::npm::parent(path_of(package));
    let parent = parent.filter(|_| package.archives.is_empty());
    let parent = parent.and_then(|path| packages.iter().find(|it| path_of(it) == path));
    parent.map_or(package, |parent| carrier(packages, parent))
}
