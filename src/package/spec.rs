//! A package as a user names it.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{base::escape, sbom::Ecosystem};

/// The kind of registry that a package comes from. Which mirror serves it is no part of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Registry {
    Npm,
    Pypi,
}

impl Registry {
    pub(crate) fn ecosystem(self) -> Ecosystem {
        match self {
            Self::Npm => Ecosystem::Npm,
            Self::Pypi => Ecosystem::PyPi,
        }
    }

    /// Whether a registry could serve this name. No such name reads as a flag, a path or a URL.
    pub(crate) fn allows_name(self, name: &str) -> bool {
        let is_word = |word: &str| {
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
            !word.is_empty() && !word.starts_with(['.', '-']) && word.bytes().all(is_plain)
        };
        name.len() <= 214
            && match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
                Some((scope, name)) => self == Self::Npm && is_word(scope) && is_word(name),
                None => is_word(name),
            }
    }
}

impl fmt::Display for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Whether it could be one version, or one of npm's tags. A range, a path or a URL could not.
pub(crate) fn is_version(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".+-_!".contains(&byte);
    text.len() <= 128
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(is_plain)
}

/// `npm:NAME[@VERSION]` or `pypi:NAME[@VERSION]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackageSpec {
    pub(crate) registry: Registry,
    /// In the registry's normal form.
    pub(crate) name: String,
    /// `None` is the latest.
    pub(crate) version: Option<String>,
}

/// Text that names no package.
#[derive(Debug, thiserror::Error)]
#[error("{0}; write npm:NAME or pypi:NAME, with @VERSION for one version")]
pub struct InvalidPackageSpec(String);

impl FromStr for PackageSpec {
    type Err = InvalidPackageSpec;

    fn from_str(text: &str) -> Result<Self, InvalidPackageSpec> {
        let refuse =
            |part: &str, why: &str| InvalidPackageSpec(format!("{} {why}", escape::quote(part)));
        let (prefix, rest) =
            text.trim().split_once(':').ok_or_else(|| refuse(text, "names no registry"))?;
        let registry = match prefix.to_ascii_lowercase().as_str() {
            "npm" => Registry::Npm,
            "pypi" => Registry::Pypi,
            _ => return Err(refuse(prefix, "is no registry that mcpvouch knows")),
        };
        // The `@` of a scope comes first, and Python's users write `==`.
        let at_version = rest.rsplit_once('@').filter(|(name, _)| !name.is_empty());
        let (name, version) = match at_version.or(rest.split_once("==")) {
            Some((name, version)) => (name, Some(version).filter(|it| *it != "latest")),
            None => (rest, None),
        };
        if !registry.allows_name(name) {
            return Err(refuse(name, "is no package's name"));
        }
        if let Some(version) = version.filter(|version| !is_version(version)) {
            return Err(refuse(version, "is not one version"));
        }
        let name = registry.ecosystem().normal_name(name);
        Ok(Self { registry, name, version: version.map(str::to_owned) })
    }
}

impl fmt::Display for PackageSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.registry, self.name)?;
        self.version.iter().try_for_each(|version| write!(f, "@{version}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spec_is_read_as_people_type_it() {
        for (typed, read) in [
            ("npm:@scope/server@1.2.3", "npm:@scope/server@1.2.3"),
            ("npm:@scope/server", "npm:@scope/server"),
            (" NPM:server@latest ", "npm:server"),
            ("PyPI:MCP_Server.Time==1.0", "pypi:mcp-server-time@1.0"),
        ] {
            assert_eq!(typed.parse::<PackageSpec>().unwrap().to_string(), read);
        }
    }

    #[test]
    fn nothing_that_an_installer_would_read_as_a_flag_a_path_or_a_url_is_a_spec() {
        for typed in [
            "server",
            "cargo:server",
            "npm:",
            "npm:--global",
            "npm:../server",
            "npm:user/repo",
            "npm:server@^1",
            "npm:server@",
            "npm:server@file:x",
            "pypi:@scope/server",
            "pypi:server[extra]",
            "npm:https://registry.example/a.tgz",
            "pypi:a b",
        ] {
            assert!(typed.parse::<PackageSpec>().is_err(), "{typed}");
        }
    }
}
