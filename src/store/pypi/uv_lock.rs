//! uv's own lock, as ours: with no URL, and each package's whole marker.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Deserialize;
use url::Url;

use super::StoreError;
use crate::{
    base::escape,
    package::{Archive, Locked, Pypi},
};

/// The project that depends on the server's package, so that there is something to lock.
pub(super) const PROJECT: &str = "mcpvouch-resolution";

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct UvLock {
    requires_python: String,
    package: Vec<Package>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Package {
    name: String,
    #[serde(default)]
    version: String,
    source: Source,
    #[serde(default)]
    dependencies: Vec<Dependency>,
    /// Only the extras that something asks for.
    #[serde(default)]
    optional_dependencies: BTreeMap<String, Vec<Dependency>>,
    sdist: Option<File>,
    #[serde(default)]
    wheels: Vec<File>,
}

#[derive(Deserialize)]
struct Source {
    registry: Option<String>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    /// Given where the lock holds several.
    version: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File {
    #[serde(alias = "path")]
    url: Option<String>,
    hash: Option<String>,
    upload_time: Option<Timestamp>,
}

pub(super) struct Resolution {
    pub(super) packages: Vec<Locked>,
    pub(super) published_at: Option<Timestamp>,
    pub(super) index: Option<Url>,
}

/// `exported` is the same lock as requirements, where uv has worked out each package's marker.
pub(super) fn read(text: &str, exported: &str, root: &str) -> Result<Resolution, StoreError> {
    let unknown = |why: &str| StoreError::Installer {
        program: "uv",
        said: format!("its lock cannot be read ({why}); upgrade uv and mcpvouch"),
    };
    let UvLock { requires_python, package: mut found } =
        toml::from_str(text).map_err(|error| unknown(error.message()))?;
    let markers: BTreeMap<_, _> = pins(exported).collect();
    if let Some(package) =
        found.iter().find(|it| it.name != PROJECT && it.source.registry.is_none())
    {
        return Err(not_from_an_index(&package.name));
    }
    // What is not exported is needed on no platform.
    found.retain(|it| markers.contains_key(&(it.name.as_str(), it.version.as_str())));
    found.sort_by_cached_key(|it| (it.name != root, it.name.clone(), it.version.clone()));
    let own = found.first().filter(|it| it.name == root).ok_or_else(|| unknown("it is empty"))?;

    let mut packages = Vec::new();
    for (place, package) in found.iter().enumerate() {
        let marker = markers[&(package.name.as_str(), package.version.as_str())].map(str::to_owned);
        let requires_python = (place == 0).then(|| requires_python.clone());
        packages.push(Locked {
            name: package.name.clone(),
            version: package.version.clone(),
            archives: package.archives()?,
            needs: package.needs(&found).into_iter().filter(|it| *it != place).collect(),
            optional: marker.is_some(),
            has_install_script: package.wheels.is_empty(),
            pypi: Some(Pypi { marker, requires_python }).filter(|it| *it != Pypi::default()),
            ..Locked::default()
        });
    }
    // A file can be added to an old release, which is then only as old as that file.
    let uploads: Option<Vec<_>> = own.files().map(|file| file.upload_time).collect();
    Ok(Resolution {
        packages,
        published_at: uploads.and_then(|times| times.into_iter().max()),
        index: own.source.registry.as_ref().and_then(|url| url.parse().ok()),
    })
}

/// The name and version, and the marker, of each line `NAME==VERSION [; MARKER]`.
pub(super) fn pins(lines: &str) -> impl Iterator<Item = ((&str, &str), Option<&str>)> {
    lines.lines().filter_map(|line| {
        let (pin, marker) = line.split_once(';').map_or((line, None), |(a, b)| (a, Some(b.trim())));
        Some((pin.trim().split_once("==")?, marker))
    })
}

pub(super) fn not_from_an_index(name: &str) -> StoreError {
    StoreError::InvalidLock(format!(
        "{} comes from a URL, a repository or a folder, and only an index's files can be pinned; \
         choose a release that does not need it",
        escape::quote(name)
    ))
}

impl Package {
    fn files(&self) -> impl Iterator<Item = &File> {
        self.wheels.iter().chain(&self.sdist)
    }

    fn archives(&self) -> Result<Vec<Archive>, StoreError> {
        let archives: Option<Vec<_>> = self.files().map(File::archive).collect();
        let mut archives = archives.ok_or_else(|| {
            StoreError::InvalidLock(format!(
                "the index gives no SHA-256 for a file of {}; use an index that does",
                escape::quote(&self.name)
            ))
        })?;
        archives.sort_by(|a, b| a.file.cmp(&b.file));
        archives.dedup();
        Ok(archives)
    }

    fn needs(&self, all: &[Self]) -> BTreeSet<usize> {
        let needed = self.dependencies.iter().chain(self.optional_dependencies.values().flatten());
        let place = |needed: &Dependency| {
            all.iter().position(|it| {
                it.name == needed.name && needed.version.as_ref().is_none_or(|v| *v == it.version)
            })
        };
        needed.filter_map(place).collect()
    }
}

impl File {
    fn archive(&self) -> Option<Archive> {
        let name = self.url.as_ref()?.split(['?', '#']).next()?.rsplit('/').next()?;
        Some(Archive {
            file: Some(percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned()),
            sha256: Some(self.hash.as_ref()?.strip_prefix("sha256:")?.parse().ok()?),
            sha512: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXPORTED: &str = "a==1 ; os_name == 'nt'\na==2 ; os_name != 'nt'\nz==1+x\n";

    fn uv_lock() -> String {
        let package = |name: &str, version: &str, more: &str| {
            format!(
                "[[package]]\nname = '{name}'\nversion = '{version}'\n{more}\n\
                 source = {{ registry = 'https://mirror.example/simple' }}\n\
                 wheels = [{{ url = 'https://mirror.example/{name}-{}-py3-none-any.whl?key=1', \
                 hash = 'sha256:{}', upload-time = '2026-01-02T03:04:05Z' }}]\n",
                version.replace('+', "%2B"),
                "a".repeat(64)
            )
        };
        let needs = "optional-dependencies = { x = [{ name = 'a', version = '2' }] }";
        let packages = [package("a", "2", ""), package("a", "1", ""), package("z", "1+x", needs)];
        format!("requires-python = '>=3.10'\n{}", packages.concat())
    }

    #[test]
    fn the_server_comes_first_and_no_mirror_is_named() {
        let Resolution { packages, published_at, index } = read(&uv_lock(), EXPORTED, "z").unwrap();
        assert_eq!(packages[0].archives[0].file.as_deref(), Some("z-1+x-py3-none-any.whl"));
        assert_eq!((&packages[0].needs, packages[0].requires_python()), (&vec![2], Some(">=3.10")));
        assert_eq!((packages[1].optional, packages[1].marker()), (true, Some("os_name == 'nt'")));
        assert!(!serde_json::to_string(&packages).unwrap().contains("example"));
        assert_eq!(published_at.unwrap().to_string(), "2026-01-02T03:04:05Z");
        assert_eq!(index.unwrap().as_str(), "https://mirror.example/simple");
    }

    #[test]
    fn what_no_hash_pins_is_refused() {
        for (from, to, why) in
            [("sha256:", "md5:", "no SHA-256"), ("registry", "git", "from a URL")]
        {
            let error = read(&uv_lock().replace(from, to), EXPORTED, "z").err().unwrap();
            assert!(error.to_string().contains(why), "{error}");
        }
    }
}
