//! The digests of an installed tree.

use std::{collections::BTreeMap, fs, io, path::Path};

use serde::{Deserialize, Serialize};

use super::StoreError;
use crate::base::digest::Digest;

/// By path, each file's digest, or that of a link's target.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest(BTreeMap<String, Digest>);

impl Manifest {
    pub(super) fn of(tree: &Path) -> io::Result<Self> {
        let (mut manifest, mut folders) = (Self::default(), vec![tree.to_owned()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder)? {
                let (path, kind) = entry.and_then(|it| Ok((it.path(), it.file_type()?)))?;
                let digest = if kind.is_dir() {
                    folders.push(path);
                    continue;
                } else if kind.is_file() {
                    Digest::from_reader(fs::File::open(&path)?)?
                } else {
                    Digest::of(format!("link to {}", fs::read_link(&path)?.display()))
                };
                let name = path.strip_prefix(tree).unwrap_or(&path).to_string_lossy().into_owned();
                manifest.0.insert(name, digest);
            }
        }
        Ok(manifest)
    }

    pub(super) fn verify(&self, tree: &Path) -> Result<(), StoreError> {
        let found = Self::of(tree)?;
        let mut names = self.0.keys().chain(found.0.keys());
        names
            .find(|name| self.0.get(*name) != found.0.get(*name))
            .map_or(Ok(()), |name| Err(StoreError::Altered(name.clone())))
    }
}
