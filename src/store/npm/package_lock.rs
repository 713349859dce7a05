//! From npm's package-lock.json to the packages of a lock.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::Value;

use super::{StoreError, carrier, entry_point, path_of};
use crate::{
    base::escape,
    package::{
        Archive, Locked,
        npm::{self, Placement},
    },
};

#[derive(Deserialize)]
pub(super) struct PackageLock {
    packages: BTreeMap<String, Entry>,
}

/// What npm copies from a package.json may have any shape.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    name: Option<String>,
    version: String,
    resolved: String,
    integrity: String,
    link: bool,
    in_bundle: bool,
    has_install_script: bool,
    license: Value,
    bin: Value,
    os: Value,
    cpu: Value,
    libc: Value,
    dependencies: Value,
    optional_dependencies: Value,
    peer_dependencies: Value,
    peer_dependencies_meta: Value,
}

/// By path, whether each package that one needs is optional.
type Needs<'l> = BTreeMap<&'l str, bool>;

impl PackageLock {
    pub(super) fn bins(&self, name: &str) -> entry_point::Bins {
        let entry = self.packages.get(&format!("node_modules/{name}"));
        entry.map(|it| entry_point::bins(name, &it.bin)).unwrap_or_default()
    }

    /// The server's package, then by path all that it reaches, which a shrinkwrap's development
    /// dependencies are not. An archive has no SHA-512 where the registry states a weaker hash.
    pub(super) fn packages(&self, server: &str) -> Result<Vec<Locked>, StoreError> {
        let unknown = || StoreError::UnknownPackage(server.to_owned());
        let root = self.nearest("", server).ok_or_else(unknown)?;
        let (mut graph, mut pending) = (BTreeMap::new(), vec![root]);
        while let Some(path) = pending.pop() {
            if !graph.contains_key(path) {
                let needs = self.needs(path)?;
                pending.extend(needs.keys());
                graph.insert(path, needs);
            }
        }
        let (mut required, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(path) = pending.pop() {
            if required.insert(path) {
                pending.extend(graph[path].iter().filter(|(_, is)| !**is).map(|(path, _)| path));
            }
        }
        let order = || [root].into_iter().chain(graph.keys().copied().filter(|it| *it != root));
        let place: BTreeMap<&str, usize> = order().zip(0..).collect();
        let locked = |path: &str| {
            let entry = &self.packages[path];
            let places = |only_optional: bool| {
                let needs = graph[path].iter().filter(|(_, is)| **is || !only_optional);
                Vec::from_iter(needs.map(|(path, _)| place[path]).collect::<BTreeSet<_>>())
            };
            let license = entry.license.get(0).unwrap_or(&entry.license);
            Ok(Locked {
                name: self.name(path).to_owned(),
                version: entry.version.clone(),
                archives: self.archive(path)?.into_iter().collect(),
                needs: places(false),
                license: license.get("type").unwrap_or(license).as_str().map(str::to_owned),
                optional: !required.contains(path),
                has_install_script: entry.has_install_script,
                pypi: None,
                npm: Some(Placement {
                    path: path.to_owned(),
                    optional_needs: places(true),
                    os: list(&entry.os),
                    cpu: list(&entry.cpu),
                    libc: list(&entry.libc),
                }),
            })
        };
        let mut packages = order().map(locked).collect::<Result<Vec<_>, StoreError>>()?;
        let scripted = packages.iter().filter(|it| it.has_install_script);
        let carriers: Vec<_> = scripted.map(|it| place[path_of(carrier(&packages, it))]).collect();
        carriers.into_iter().for_each(|at| packages[at].has_install_script = true);
        Ok(packages)
    }

    /// Its name in the registry, which an alias's folder does not have.
    fn name<'l>(&'l self, path: &'l str) -> &'l str {
        let folder = path.rsplit("node_modules/").next().unwrap_or(path);
        self.packages[path].name.as_deref().unwrap_or(folder)
    }

    /// What Node loads for `name` from the package at `from`.
    fn nearest(&self, from: &str, name: &str) -> Option<&str> {
        std::iter::successors(Some(from), |path| npm::parent(path))
            .map(|path| format!("{path}/node_modules/{name}"))
            .chain([format!("node_modules/{name}")])
            .find_map(|path| Some(self.packages.get_key_value(&path)?.0.as_str()))
    }

    fn needs(&self, path: &str) -> Result<Needs<'_>, StoreError> {
        let entry = &self.packages[path];
        let mut needs = Needs::new();
        // Where a name is in several, the last decides, as it does for npm.
        for (declared, is_peer, is_optional) in [
            (&entry.peer_dependencies, true, false),
            (&entry.dependencies, false, false),
            (&entry.optional_dependencies, false, true),
        ] {
            for (name, range) in declared.as_object().into_iter().flatten() {
                let is_spare = is_peer && entry.peer_dependencies_meta[name]["optional"] == true;
                let found = self.nearest(path, name);
                let is_settled = found.map_or(entry.in_bundle, |it| self.packages[it].in_bundle);
                if !is_spare && !is_settled && !is_from_registry(range.as_str().unwrap_or("")) {
                    return Err(StoreError::Unpinnable {
                        package: self.name(path).to_owned(),
                        why: format!("needs {} from git, a URL or a file", escape::quote(name)),
                    });
                }
                match found {
                    Some(found) => _ = needs.insert(found, is_optional || is_spare),
                    None if is_optional && !entry.in_bundle => tracing::warn!(
                        "The registry did not serve the optional package {}, so the lock lacks it",
                        escape::quote(name)
                    ),
                    None => {}
                }
            }
        }
        Ok(needs)
    }

    fn archive(&self, path: &str) -> Result<Option<Archive>, StoreError> {
        let entry = &self.packages[path];
        let refuse = |why: &str| {
            Err(StoreError::Unpinnable { package: self.name(path).to_owned(), why: why.to_owned() })
        };
        // A shrinkwrap can send an ordinary range anywhere.
        if entry.link || !(entry.resolved.is_empty() || entry.resolved.starts_with("http")) {
            return refuse("comes from git or a file");
        }
        if entry.in_bundle {
            return Ok(None);
        }
        if entry.integrity.trim().is_empty() {
            return refuse("has no hash in the registry, or in the shrinkwrap that names it");
        }
        let sha512 = entry.integrity.split_whitespace().find_map(|it| it.strip_prefix("sha512-"));
        let Ok(sha512) = sha512.map(|it| BASE64_STANDARD.decode(it)).transpose() else {
            return refuse("has a hash that cannot be read");
        };
        Ok(Some(Archive { sha512: sha512.map(hex::encode), ..Archive::default() }))
    }
}

/// Whether it is a range, a tag or an alias of one.
pub(super) fn is_from_registry(range: &str) -> bool {
    let lower = range.to_ascii_lowercase();
    lower.starts_with("npm:")
        || !(lower.contains([':', '/', '\\'])
            || lower.starts_with('.')
            || [".tgz", ".tar.gz", ".tar"].iter().any(|end| lower.ends_with(end)))
}

fn list(value: &Value) -> Vec<String> {
    value.as_str().into_iter().chain(crate::base::json::strings(value)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(packages: Value) -> Result<Vec<Locked>, StoreError> {
        let lock: PackageLock = serde_json::from_value(json!({"packages": packages})).unwrap();
        lock.packages("server")
    }

    #[test]
    fn each_need_is_the_package_that_node_would_load() {
        let packages = read(json!({
            "node_modules/alias": {"name": "real", "integrity": "sha1-AA==", "os": "linux",
                "license": {"type": "MIT"}, "dependencies": {"inner": "2"}},
            "node_modules/inner": {"integrity": "sha512-/w=="},
            "node_modules/server": {"integrity": "sha512-AA==",
                "dependencies": {"inner": "file:inner"},
                "optionalDependencies": {"alias": "npm:real@1"},
                "peerDependencies": {"absent": "workspace:*"},
                "peerDependenciesMeta": {"absent": {"optional": true}}},
            "node_modules/server/node_modules/inner": {"inBundle": true, "hasInstallScript": true},
            "node_modules/server/node_modules/linter": {"dev": true},
        }));
        let [server, real, inner, bundled] = &packages.unwrap()[..] else { panic!("not four") };
        assert_eq!((&server.needs, &real.needs), (&vec![1, 3], &vec![2]));
        assert_eq!((real.name.as_str(), real.license.as_deref()), ("real", Some("MIT")));
        assert_eq!(real.npm.as_ref().unwrap().os, ["linux"]);
        assert_eq!(
            [server, real, inner, bundled].map(|it| it.optional),
            [false, true, true, false]
        );
        assert_eq!(inner.archives[0].sha512.as_deref(), Some("ff"));
        assert!(bundled.archives.is_empty() && server.has_install_script);
    }

    #[test]
    fn what_no_registry_hashes_is_refused() {
        let hashed = json!({"integrity": "sha512-AA=="});
        for (range, entry) in [
            ("owner/repo", hashed.clone()),
            ("git+ssh://git.example/a.git", hashed.clone()),
            ("https://files.example/a", hashed.clone()),
            ("..", hashed.clone()),
            ("a.tgz", hashed),
            ("^1", json!({})),
            ("^1", json!({"link": true})),
            ("^1", json!({"integrity": "sha512-AA==", "resolved": "git+ssh://git.example/a.git"})),
        ] {
            let server = json!({"integrity": "sha512-AA==", "dependencies": {"a": range}});
            let read = read(json!({"node_modules/server": server, "node_modules/a": entry}));
            assert!(matches!(read, Err(StoreError::Unpinnable { .. })), "{range} {entry}");
        }
    }
}
