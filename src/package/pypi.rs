//! What a lock holds for PyPI alone. spec/package-pypi.md is the format.

use pep440_rs::{Version, VersionSpecifiers};
use serde::{Deserialize, Serialize};

use super::{Archive, Lock, Locked, Registry};
use crate::base::escape;

/// Where a package of PyPI is installed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Pypi {
    /// The environment marker under which it is installed. With none it always is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) marker: Option<String>,
    /// On the server's own package: the versions of Python that the lock is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) requires_python: Option<String>,
}

impl Locked {
    pub(crate) fn marker(&self) -> Option<&str> {
        self.pypi.as_ref()?.marker.as_deref()
    }

    pub(crate) fn requires_python(&self) -> Option<&str> {
        self.pypi.as_ref()?.requires_python.as_deref()
    }
}

impl Archive {
    pub(crate) fn is_wheel(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.ends_with(".whl"))
    }
}

/// Each package becomes one line of a requirements file, where a line break or `--` starts more.
pub(super) fn validate(lock: &Lock) -> Result<(), String> {
    if lock.registry != Registry::Pypi {
        return match lock.packages.iter().find(|package| package.pypi.is_some()) {
            Some(package) => Err(format!("{} is not PyPI's", escape::quote(&package.name))),
            None => Ok(()),
        };
    }
    if !is_file_name(&lock.bin) {
        return Err(format!("{} is no entry point's name", escape::quote(&lock.bin)));
    }
    if lock.root().marker().is_some() || lock.root().requires_python().is_none() {
        return Err("the server's own package needs requiresPython, and no marker".to_owned());
    }
    let mut faults = lock.packages.iter().filter_map(|it| Some((it, fault(it)?)));
    faults.next().map_or(Ok(()), |(it, fault)| Err(format!("{} {fault}", escape::quote(&it.name))))
}

fn fault(package: &Locked) -> Option<&'static str> {
    let Locked { name, version, archives, .. } = package;
    let is_whole =
        |it: &Archive| it.sha256.is_some() && it.file.as_deref().is_some_and(is_file_name);
    [
        (*name == Registry::Pypi.ecosystem().normal_name(name), "is not a name in the normal form"),
        (version.parse::<Version>().is_ok(), "has no version"),
        (!archives.is_empty() && archives.iter().all(is_whole), "lacks a file's name or SHA-256"),
        (
            package.has_install_script != archives.iter().any(Archive::is_wheel),
            "misstates whether it must be built",
        ),
        (package.marker().is_none_or(is_marker), "has a marker that is not one"),
        (package.requires_python().is_none_or(is_range), "has a requiresPython that is not one"),
    ]
    .into_iter()
    .find_map(|(holds, fault)| (!holds).then_some(fault))
}

fn is_made_of(text: &str, signs: &[u8]) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || signs.contains(&byte))
}

fn is_file_name(text: &str) -> bool {
    !text.is_empty() && !text.starts_with(['.', '-']) && is_made_of(text, b"._-+!")
}

/// uv parses it. This only keeps it from being anything more than a marker.
fn is_marker(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase() || "('".contains(c))
        && is_made_of(text, b" _.'()<>=!~*+-")
        && !text.contains("--")
        && !text.contains(" -")
}

/// uv would take a bare word for the path of an interpreter.
fn is_range(text: &str) -> bool {
    text.starts_with(['<', '>', '=', '!', '~'])
        && is_made_of(text, b" .,<>=!~*")
        && text.parse::<VersionSpecifiers>().is_ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn validate_with(pointer: &str, value: Value) -> Result<(), String> {
        let files = json!([{"file": "a-1.0-py3-none-any.whl", "sha256": "a".repeat(64)}]);
        let mut lock = json!({"lockVersion": 1, "registry": "pypi", "bin": "a", "packages": [
            {"name": "a", "version": "1.0", "archives": files, "pypi": {"requiresPython": ">=3.10"}},
            {"name": "b", "version": "1.0", "archives": files, "pypi": {"marker": "os_name == 'nt'"}},
        ]});
        *lock.pointer_mut(pointer).unwrap() = value;
        serde_json::from_value::<Lock>(lock).unwrap().validate()
    }

    #[test]
    fn nothing_in_a_lock_can_add_a_requirement_an_option_or_a_path() {
        let marker = "/packages/1/pypi/marker";
        let usual = "(python_full_version == '3.10.*' and os_name != 'nt') or os_name == 'a-b'";
        assert_eq!(validate_with(marker, usual.into()), Ok(()));
        for (pointer, value) in [
            (marker, json!("os_name == 'nt'\nother==1")),
            (marker, json!("os_name == 'nt' --hash=sha256")),
            (marker, json!("os_name == 'nt' #")),
            (marker, json!("os_name == 'nt' \\")),
            (marker, json!("os_name == '${SECRET}'")),
            (marker, json!("")),
            ("/packages/0/pypi/requiresPython", json!("./python")),
            ("/packages/0/pypi/requiresPython", json!("")),
            ("/packages/0/pypi", json!(null)),
            ("/packages/1/name", json!("b.whl")),
            ("/packages/1/version", json!("latest")),
            ("/packages/1/archives", json!([])),
            ("/packages/1/archives/0/file", json!("../b.whl")),
            ("/packages/1/archives/0/file", json!("b-1.0.tar.gz")),
            ("/bin", json!("../../sh")),
            ("/registry", json!("npm")),
        ] {
            assert!(validate_with(pointer, value.clone()).is_err(), "{pointer}: {value}");
        }
    }
}
