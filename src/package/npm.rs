//! What an npm lock holds besides names and hashes: where each package goes, and on which
//! platforms. spec/package-npm.md is the format.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Lock, Locked, Registry};
use crate::base::escape;

/// A package's place in `node_modules`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Placement {
    /// Such as `node_modules/a/node_modules/@scope/b`. It ends in an alias, where one is used.
    pub(crate) path: String,
    /// Those of `needs` that it can do without.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) optional_needs: Vec<usize>,
    /// As in package.json: the values of `process.platform` that it is for, or after `!` is not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) os: Vec<String>,
    /// The same for `process.arch`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) cpu: Vec<String>,
    /// The same for `glibc` and `musl`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) libc: Vec<String>,
}

/// The path of the package in whose `node_modules` this one lies.
pub(crate) fn parent(path: &str) -> Option<&str> {
    path.rsplit_once("/node_modules/").map(|(parent, _)| parent)
}

fn is_path(path: &str) -> bool {
    // Windows drops a final dot, so that two paths would be one folder.
    let is_folder = |name: &str| {
        Registry::Npm.allows_name(name)
            && name
                .split('/')
                .all(|word| !word.ends_with('.') && !word.eq_ignore_ascii_case("node_modules"))
    };
    path.strip_prefix("node_modules/").is_some_and(|it| it.split("/node_modules/").all(is_folder))
}

pub(super) fn validate(lock: &Lock) -> Result<(), String> {
    let refuse = |it: &Locked, fault: &str| Err(format!("{} {fault}", escape::quote(&it.name)));
    // Some file systems ignore case.
    let mut taken = HashMap::new();
    for package in &lock.packages {
        match (&package.npm, lock.registry) {
            (Some(Placement { path, .. }), Registry::Npm) => {
                if taken.insert(path.to_ascii_lowercase(), path.as_str()).is_some() {
                    return refuse(package, "has the path of another package");
                }
            }
            (None, Registry::Npm) => return refuse(package, "has no path in node_modules"),
            (Some(_), _) => return refuse(package, "has a member that only npm's packages have"),
            (None, _) => {}
        }
    }
    for (at, package) in lock.packages.iter().enumerate() {
        let Some(Placement { path, optional_needs, .. }) = &package.npm else { continue };
        let is_held = |parent: &str| taken.get(&parent.to_ascii_lowercase()) == Some(&parent);
        let rules = [
            (is_path(path), "has a path that is not in node_modules"),
            (
                at > 0 || path.strip_prefix("node_modules/") == Some(&package.name),
                "is the server's own package, and is not at the top under its own name",
            ),
            (parent(path).is_none_or(is_held), "lies in a package that is not there"),
            // npm would read anything else as a tag, a range or a file.
            (package.version.parse::<semver::Version>().is_ok(), "has no exact version"),
            (
                match package.archives.as_slice() {
                    [] => parent(path).is_some(),
                    [tarball] => tarball.sha512.is_some(),
                    _ => false,
                },
                "is not bundled, and does not have one tarball with a SHA-512",
            ),
            (
                optional_needs.iter().all(|at| package.needs.contains(at)),
                "can do without a package that it does not need",
            ),
        ];
        if let Some((_, fault)) = rules.iter().find(|(holds, _)| !holds) {
            return refuse(package, fault);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn validated(pointer: &str, value: Value) -> Result<(), String> {
        let archives = json!([{"sha256": "a".repeat(64), "sha512": "b".repeat(128)}]);
        let mut lock = json!({"lockVersion": 1, "registry": "npm", "bin": "a", "packages": [
            {"name": "a", "version": "1.0.0", "archives": archives, "needs": [1],
             "npm": {"path": "node_modules/a", "optionalNeeds": [1]}},
            {"name": "b", "version": "1.0.0", "archives": archives, "npm": {"path": "node_modules/b"}},
        ]});
        *lock.pointer_mut(pointer).unwrap() = value;
        serde_json::from_value::<Lock>(lock).unwrap().validate()
    }

    #[test]
    fn a_path_stays_in_node_modules_and_is_one_packages_alone() {
        let at = |path: &str| validated("/packages/1/npm/path", path.into());
        assert_eq!(at("node_modules/alias"), Ok(()));
        assert_eq!(at("node_modules/a/node_modules/@scope/b"), Ok(()));
        for path in [
            "",
            "/etc/b",
            "node_modules/..",
            "node_modules/../../b",
            "node_modules/a/dist",
            "node_modules/a/node_modules/..",
            "node_modules/.bin",
            "node_modules/@scope",
            "node_modules/node_modules",
            "node_modules/a",
            "node_modules/A",
            "node_modules/a.",
            "node_modules/A/node_modules/b",
            "node_modules/b\\..\\a",
            "node_modules/c/node_modules/b",
        ] {
            assert!(at(path).is_err(), "{path}");
        }
    }

    #[test]
    fn nothing_is_left_for_npm_to_choose() {
        for (pointer, value, fault) in [
            ("/packages/1/version", json!("latest"), "no exact version"),
            ("/packages/1/version", json!("b.tgz"), "no exact version"),
            ("/packages/1/archives", json!([]), "is not bundled"),
            ("/packages/1/archives", json!([{"sha256": "a".repeat(64)}]), "SHA-512"),
            ("/packages/1/npm", json!(null), "has no path"),
            ("/packages/0/npm/path", json!("node_modules/c"), "under its own name"),
            ("/packages/0/needs", json!([]), "does not need"),
            ("/registry", json!("pypi"), "only npm's"),
        ] {
            assert!(validated(pointer, value).unwrap_err().contains(fault), "{pointer}");
        }
    }
}
