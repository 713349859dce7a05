//! The lock: every archive that the package may be installed from, on any platform.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{PackageSpec, Pypi, Registry, pypi, spec::is_version};
use crate::base::{digest::Digest, escape, json};

pub(crate) const LOCK_VERSION: u32 = 1;

/// What fixes a package's code. It holds no URL, so it installs through any mirror.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Lock {
    pub(crate) lock_version: u32,
    pub(crate) registry: Registry,
    /// The name of the entry point that is started.
    pub(crate) bin: String,
    /// A runner would start another entry point, or none, unless it were told this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) bin_is_named: bool,
    /// The packages whose install script or source build may run. What they build is not pinned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) allow_scripts: Vec<String>,
    /// The server's own package, then all that it needs, in an order that depends on them alone.
    pub(crate) packages: Vec<Locked>,
}

/// One package at one version. npm may hold the same one at several places.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Locked {
    /// Its name in the registry, in the normal form.
    pub(crate) name: String,
    pub(crate) version: String,
    /// npm's one tarball, or each of PyPI's files. None where it is bundled in another's archive.
    pub(crate) archives: Vec<Archive>,
    /// The places in `packages` of those that it needs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) needs: Vec<usize>,
    /// As its metadata states it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) license: Option<String>,
    /// Only some platforms install it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) optional: bool,
    /// It has an install script, or no wheel and so must be built from source.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_install_script: bool,
    /// Where it goes in `node_modules`. Every package of npm has it, and no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) npm: Option<super::npm::Placement>,
    /// What only PyPI's packages have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pypi: Option<Pypi>,
}

/// A file of a registry, by its hashes in lower-case hex. It has at least one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Archive {
    /// The name of a wheel or a source distribution.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) file: Option<String>,
    /// Always present for the server's own package, and for PyPI.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sha256: Option<Digest>,
    /// npm's `integrity`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sha512: Option<String>,
}

impl Lock {
    /// The server's own package, with its version.
    pub fn spec(&self) -> PackageSpec {
        let Locked { name, version, .. } = self.root();
        PackageSpec { registry: self.registry, name: name.clone(), version: Some(version.clone()) }
    }

    /// The SHA-256 of its RFC 8785 form.
    pub fn digest(&self) -> Digest {
        Digest::of(json::canonical(self))
    }

    /// Whether both install the same files. Registries and mirrors differ in the licences that they state.
    pub(crate) fn installs_as(&self, other: &Self) -> bool {
        let bare = |lock: &Self| {
            let mut lock = lock.clone();
            lock.packages.iter_mut().for_each(|package| package.license = None);
            lock
        };
        bare(self) == bare(other)
    }

    pub(crate) fn root(&self) -> &Locked {
        static NONE: std::sync::LazyLock<Locked> = std::sync::LazyLock::new(Locked::default);
        self.packages.first().unwrap_or(&NONE)
    }

    /// A stranger may have written it, and its words reach an installer and the file system.
    pub(crate) fn validate(&self) -> Result<(), String> {
        if self.lock_version != LOCK_VERSION {
            return Err(format!("its lockVersion is {}; upgrade mcpvouch", self.lock_version));
        }
        let root = self.root();
        if root.archives.is_empty() || root.archives.iter().any(|it| it.sha256.is_none()) {
            return Err("the server's own package has no SHA-256".to_owned());
        }
        let names: HashSet<&str> = self.packages.iter().map(|it| it.name.as_str()).collect();
        if let Some(name) = self.allow_scripts.iter().find(|name| !names.contains(name.as_str())) {
            return Err(format!(
                "it allows the script of {}, which it does not hold",
                escape::quote(name)
            ));
        }
        super::npm::validate(self)?;
        pypi::validate(self)?;
        let mut faults = self.packages.iter().filter_map(|it| Some((it, self.fault(it)?)));
        faults
            .next()
            .map_or(Ok(()), |(it, fault)| Err(format!("{} {fault}", escape::quote(&it.name))))
    }

    fn fault(&self, package: &Locked) -> Option<&'static str> {
        let is_sha512 = |hex: &String| {
            hex.len() == 128 && hex.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
        };
        let is_hashed = |it: &Archive| it.sha512.as_ref().map_or(it.sha256.is_some(), is_sha512);
        [
            (self.registry.allows_name(&package.name), "is no package's name"),
            (is_version(&package.version), "has no version"),
            (package.archives.iter().all(is_hashed), "has an archive with no hash"),
            (
                package.needs.iter().all(|at| *at < self.packages.len()),
                "needs a package that is not there",
            ),
        ]
        .into_iter()
        .find_map(|(holds, fault)| (!holds).then_some(fault))
    }
}
