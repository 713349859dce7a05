//! The bill of materials of a server that is a registry's package, from its lock.

use super::{BadInput, Bom, Ecosystem, Graph, Package, ROOT, Scope, Source, bom::Entry, purl};
use crate::package::{Archive, Lock, Locked};

impl Bom {
    /// The server's own package, and all that it needs on any platform.
    pub fn from_lock(lock: &Lock) -> Self {
        let mut graph = Graph::default();
        graph.knows_dev = true;
        graph.gaps.extend(lock.validate().err().map(|why| format!("the lock is not valid: {why}")));
        for locked in std::iter::once(lock.root()).chain(lock.packages.iter().skip(1)) {
            let mut package = package(lock, locked);
            if let Err(BadInput(why)) = add_hashes(&mut package, &locked.archives) {
                graph.gaps.push(format!("the lock is not valid: {why}"));
            }
            graph.add(package);
        }
        for (from, locked) in lock.packages.iter().enumerate() {
            for &to in locked.needs.iter().filter(|&&to| to < lock.packages.len()) {
                graph.link(from, to, false);
            }
        }
        let package = graph.packages[ROOT].clone();
        let mut bom = Self::merge(vec![graph], Self::OF_PACKAGE, Scope::All);
        bom.entries[ROOT] =
            Entry { purl: lock.purl(), unverifiable: package.unverifiable(), package };
        bom
    }
}

impl Lock {
    /// The purl of the server's own package.
    pub(crate) fn purl(&self) -> String {
        let (ecosystem, Locked { name, version, .. }) = (self.registry.ecosystem(), self.root());
        purl::write(ecosystem.purl_type(), &ecosystem.normal_name(name), version, None)
    }
}

fn package(lock: &Lock, locked: &Locked) -> Package {
    let is_bundled = locked.archives.is_empty();
    Package {
        license: locked.license.clone().filter(|stated| !stated.trim().is_empty()),
        is_optional: locked.optional,
        is_bundled,
        is_otherwise_pinned: is_bundled,
        // The registry may not know of a script, so the permission alone counts.
        is_built_by_script: lock.allow_scripts.contains(&locked.name),
        ..Package::new(lock.registry.ecosystem(), &locked.name, &locked.version, Source::Registry)
    }
}

/// As for a lockfile, the one artifact is a lone file or else the source distribution.
fn add_hashes(package: &mut Package, archives: &[Archive]) -> Result<(), BadInput> {
    let is_sdist = |it: &&Archive| it.file.as_ref().is_some_and(|file| !file.ends_with(".whl"));
    let main = if let [lone] = archives { Some(lone) } else { archives.iter().find(is_sdist) };
    for (algorithm, digest) in main.into_iter().flat_map(digests) {
        package.add_hex(algorithm, &digest)?;
    }
    if package.ecosystem == Ecosystem::PyPi || archives.len() > 1 {
        for (algorithm, digest) in archives.iter().flat_map(digests) {
            package.add_artifact(algorithm, &digest)?;
        }
    }
    Ok(())
}

fn digests(archive: &Archive) -> impl Iterator<Item = (&'static str, String)> {
    let sha256 = archive.sha256.as_ref().map(|digest| ("sha256", digest.to_string()));
    sha256.into_iter().chain(archive.sha512.clone().map(|digest| ("sha512", digest)))
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use serde_json::{Value, json};

    use super::*;
    use crate::{Digest, sbom::SavedBom};

    fn lock(registry: &str, allowed: &[&str], mut packages: Value) -> Lock {
        for package in packages.as_array_mut().unwrap() {
            let name = package["name"].as_str().unwrap();
            let around = if name == "inside" { "node_modules/addon/" } else { "" };
            package[registry] = match registry {
                "npm" => json!({"path": format!("{around}node_modules/{name}")}),
                _ => json!({"requiresPython": ">=3.10"}),
            };
        }
        let lock = json!({"lockVersion": 1, "registry": registry, "bin": "server",
            "allowScripts": allowed, "packages": packages});
        serde_json::from_value(lock).unwrap()
    }

    fn npm() -> Lock {
        let archives = json!([{"sha256": Digest::of("a"), "sha512": "ab".repeat(64)}]);
        let packages = json!([
            {"name": "@s/server", "version": "1.0.0", "archives": archives, "needs": [1, 3], "hasInstallScript": true},
            {"name": "addon", "version": "2.0.0", "archives": archives, "needs": [2], "license": "MIT"},
            {"name": "inside", "version": "3.0.0", "archives": []},
            {"name": "watcher", "version": "4.0.0", "archives": archives, "optional": true, "hasInstallScript": true},
        ]);
        lock("npm", &["@s/server", "addon"], packages)
    }

    #[test]
    fn a_lock_gives_its_packages_edges_scopes_and_what_scripts_build() {
        let bom = Bom::from_lock(&npm());
        assert_eq!(bom.needs, [vec![1, 3], vec![2], vec![], vec![]]);
        assert_eq!(bom.unverifiable_count(), 2);
        let text = bom.to_cyclonedx(UNIX_EPOCH);
        let document: Value = serde_json::from_str(&text).unwrap();
        let root = &document["metadata"]["component"];
        assert_eq!(root["purl"], "pkg:npm/%40s/server@1.0.0");
        assert_eq!(root["hashes"][1]["content"], "ab".repeat(64));
        let scopes = [0, 1, 2].map(|at| &document["components"][at]["scope"]);
        assert_eq!(scopes, ["required", "required", "optional"]);
        let saved = SavedBom::parse(text.as_bytes()).unwrap();
        let built = Some("built by its install script");
        let reasons: Vec<_> = saved.packages().map(|it| it.unverifiable.as_deref()).collect();
        assert_eq!((reasons, &saved.incomplete), (vec![built, built, None, None], &None));
    }

    #[test]
    fn the_servers_own_package_is_looked_up_or_shown_to_be_kept_out() {
        let archives = json!([{"file": "a-1-py3-none-any.whl", "sha256": Digest::of("wheel")},
            {"file": "a-1.tar.gz", "sha256": Digest::of("source")}]);
        let lock = lock("pypi", &[], json!([{"name": "a", "version": "1", "archives": archives}]));
        let looked_up = |exclude: &[String]| {
            let mut bom = Bom::from_lock(&lock);
            let selection = bom.select_for_lookup(exclude);
            let advisory = |at| (serde_json::from_value(json!({"id": "A-1"})).unwrap(), vec![at]);
            let found = (0..selection.queries.len()).map(advisory).collect();
            bom.add_lookup("stand-in".into(), Default::default(), selection, found);
            SavedBom::parse(bom.to_cyclonedx(UNIX_EPOCH).as_bytes()).unwrap()
        };
        let saved = looked_up(&[]);
        assert_eq!(saved.incomplete, None);
        assert_eq!(saved.vulnerabilities[0].affects, ["pkg:pypi/a@1"]);
        let root = saved.project.unwrap();
        assert_eq!(root.hashes[0].content, Digest::of("source").to_string());
        assert_eq!(root.artifact_hashes.len(), 2);
        assert!(looked_up(&["a".into()]).packages().any(|it| it.kept_out_of_lookup.is_some()));
    }

    #[test]
    fn a_lock_that_is_not_valid_is_incomplete() {
        let mut dangling = npm();
        dangling.packages[1].needs.push(9);
        assert!(!Bom::from_lock(&dangling).is_complete());
        assert!(!Bom::from_lock(&lock("npm", &[], json!([]))).is_complete());
    }
}
