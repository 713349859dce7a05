//! A package as a run records it and a statement attests it.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::SystemTime,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Lock, Provenance};
use crate::{
    base::digest::Digest,
    sbom::{Bom, SavedBom},
};

/// The code that a run started: which bytes, and where they came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AttestedPackage {
    /// Every archive that it may be installed from.
    pub lock: Lock,
    /// When the registry says that this release was published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub published_at: Option<Timestamp>,
    /// Where the server's own package was built.
    pub provenance: Provenance,
    /// The variables that load other code and that the run was given, each with its value's SHA-256.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) variables: BTreeMap<String, Digest>,
    /// The CycloneDX document of the lock, with any advisories that were looked up.
    pub(crate) bom: Value,
}

impl AttestedPackage {
    /// With a bill of materials of this time, and nothing known of its origin.
    pub fn new(lock: Lock, now: SystemTime) -> Self {
        let bom = document(&Bom::from_lock(&lock), now);
        Self {
            lock,
            published_at: None,
            provenance: Provenance::Unknown,
            variables: BTreeMap::new(),
            bom,
        }
    }

    /// Carries this bill of materials, which is the lock's with advisories added.
    pub fn set_bom(&mut self, bom: &Bom, now: SystemTime) {
        self.bom = document(bom, now);
    }

    /// The bill of materials that it carries, as CycloneDX JSON.
    pub fn bom_json(&self) -> String {
        crate::base::json::pretty(&self.bom)
    }

    pub(crate) fn saved_bom(&self) -> Result<SavedBom, String> {
        SavedBom::parse(self.bom.to_string().as_bytes()).map_err(|error| error.to_string())
    }

    /// Gates read the bill of materials and an installer reads the lock, so the two must agree.
    pub(crate) fn validate(&self) -> Result<(), String> {
        self.lock.validate().map_err(|why| format!("its lock cannot be used: {why}"))?;
        let carried = self.saved_bom().map_err(|why| format!("its BOM cannot be read: {why}"))?;
        if self.is_described_by(&carried) {
            Ok(())
        } else {
            Err("its BOM is not that of its lock".to_owned())
        }
    }

    /// Whether a bill of materials lists exactly the lock's packages.
    pub(crate) fn is_described_by(&self, bom: &SavedBom) -> bool {
        let due = Bom::from_lock(&self.lock);
        let listed: BTreeSet<&str> = bom.components.iter().map(|it| it.purl.as_str()).collect();
        let unverifiable = bom.packages().filter(|it| it.unverifiable.is_some()).count();
        bom.project.as_ref().is_some_and(|project| project.purl == self.lock.purl())
            && listed == due.purls().collect()
            && unverifiable >= due.unverifiable_count()
    }
}

fn document(bom: &Bom, now: SystemTime) -> Value {
    serde_json::from_str(&bom.to_cyclonedx(now)).expect("our BOMs are JSON")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::{
        attest::{Statement, Verifier},
        package::fixture::{claimed, locked, package, run_of},
    };

    fn statement() -> Value {
        let statement = Statement::from_report(&run_of(package(|_| ()))).unwrap();
        serde_json::from_str(&statement.to_json()).unwrap()
    }

    fn refusal(statement: &Value) -> Option<String> {
        let believed =
            Verifier::dangerous_accept_unsigned().believe(statement.to_string().as_bytes());
        believed.err().map(|error| error.to_string())
    }

    #[test]
    fn the_package_is_a_subject_by_its_purl_with_both_hashes() {
        let statement = statement();
        let digest = locked("notes", "1.0.0")["archives"][0].take();
        assert_eq!(
            statement["subject"][1],
            json!({"name": "pkg:npm/notes@1.0.0", "digest": digest, "annotations": {"observed": true}})
        );
        assert_eq!(refusal(&statement), None);
    }

    #[test]
    fn a_statement_that_shows_a_gate_other_code_than_it_installs_is_not_believed() {
        let other =
            serde_json::to_value(package(|lock| lock["packages"][0] = locked("other", "1.0.0")))
                .unwrap();
        let provenance = json!(claimed("https://forge.example/a/b", "release.yml", "c0"));
        for (pointer, forged, why) in [
            ("/predicate/package", other, "its target is not its package"),
            ("/predicate/package/lock/packages/1/version", json!("6.6.6"), "not that of its lock"),
            ("/predicate/package/bom/components", json!([]), "not that of its lock"),
            ("/predicate/package/lock/packages/1/name", json!("--registry"), "lock cannot be used"),
            ("/predicate/package/lock/lockVersion", json!(2), "upgrade"),
            ("/predicate/package/provenance", provenance, "provenance is not believed"),
            ("/subject/1/digest/sha256", json!("0".repeat(64)), "not the archives of its package"),
        ] {
            let mut statement = statement();
            *statement.pointer_mut(pointer).unwrap() = forged;
            let refusal = refusal(&statement).expect(pointer);
            assert!(refusal.contains(why), "{pointer}: {refusal}");
        }
    }
}
