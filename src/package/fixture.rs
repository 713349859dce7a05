//! Packages for tests.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::{AttestedPackage, Lock, Provenance};
use crate::{
    attest::{Believed, SignedBy, fixture::report},
    base::digest::Digest,
    model::{Report, Target},
};

/// A release of npm whose hashes follow from its name and version.
pub(crate) fn locked(name: &str, version: &str) -> Value {
    let hash = Digest::of(format!("{name}@{version}")).to_string();
    json!({
        "name": name, "version": version,
        "archives": [{"sha256": hash, "sha512": hash.repeat(2)}],
        "npm": {"path": format!("node_modules/{name}")},
    })
}

/// `notes` 1.0.0, which needs `pad` 1.0.0, after a change to the JSON of its lock.
pub(crate) fn package(change: impl FnOnce(&mut Value)) -> AttestedPackage {
    let packages = [locked("notes", "1.0.0"), locked("pad", "1.0.0")];
    let mut lock =
        json!({"lockVersion": 1, "registry": "npm", "bin": "notes", "packages": packages});
    lock["packages"][0]["needs"] = json!([1]);
    change(&mut lock);
    let lock: Lock = serde_json::from_value(lock).unwrap();
    AttestedPackage::new(lock, SystemTime::UNIX_EPOCH)
}

/// Provenance that no bundle bears out.
pub(crate) fn claimed(repository: &str, workflow: &str, commit: &str) -> Provenance {
    let [repository, workflow, commit] = [repository, workflow, commit].map(str::to_owned);
    Provenance::Attested { repository, workflow, commit, bundles: Vec::new() }
}

pub(crate) fn run_of(package: AttestedPackage) -> Report {
    report(|run| (run.target, run.package) = (Target::package(&package.lock.spec()), Some(package)))
}

/// A good run of this package, whose provenance is taken as verified.
pub(crate) fn believed(package: AttestedPackage) -> Believed {
    Believed::assumed(&run_of(package), SignedBy::Unsigned)
}
