//! The part of CycloneDX 1.6 that we write and read back.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// The names of the properties that we write.
pub(super) mod property {
    /// The version of these properties' meaning.
    pub(crate) const FORMAT: &str = "mcpvouch:format";
    pub(crate) const FORMAT_VERSION: &str = "1";
    pub(crate) const EVIDENCE: &str = "mcpvouch:evidence";
    pub(crate) const INCOMPLETE: &str = "mcpvouch:incomplete";
    /// The purl type of a project that has no purl, since it is never published.
    pub(crate) const PRIVATE: &str = "mcpvouch:private";
    pub(crate) const UNVERIFIABLE: &str = "mcpvouch:unverifiable";
    pub(crate) const TOOLCHAIN: &str = "mcpvouch:toolchain";
    pub(crate) const PLATFORM: &str = "mcpvouch:platform";
    pub(crate) const GO_SUM: &str = "mcpvouch:go-sum";
    pub(crate) const YARN_CHECKSUM: &str = "mcpvouch:yarn-checksum";
    pub(crate) const ARTIFACT_HASH: &str = "mcpvouch:artifact-hash";
    pub(crate) const OSV_SOURCE: &str = "mcpvouch:osv-source";
    pub(crate) const OSV_TIME: &str = "mcpvouch:osv-time";
    pub(crate) const OSV_SKIPPED: &str = "mcpvouch:osv-skipped";
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[serde(bound(deserialize = "Components: Deserialize<'de> + Default, Dependencies: Default"))]
pub(super) struct BomDocument<Components = Vec<Component>, Dependencies = ()> {
    pub(super) bom_format: String,
    pub(super) spec_version: String,
    pub(super) serial_number: String,
    pub(super) version: u32,
    pub(super) metadata: BomMetadata,
    pub(super) components: Components,
    #[serde(skip_deserializing)]
    pub(super) dependencies: Dependencies,
    pub(super) compositions: Vec<Composition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) vulnerabilities: Option<Vec<Vulnerability>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct BomMetadata {
    pub(super) timestamp: String,
    #[serde(skip_deserializing)]
    pub(super) tools: Tools,
    #[serde(skip_deserializing)]
    pub(super) authors: Vec<Party>,
    pub(super) component: Component,
    pub(super) properties: Vec<Property>,
}

/// A person or an organisation.
#[derive(Serialize)]
pub(super) struct Party {
    pub(super) name: String,
}

#[derive(Default, Serialize)]
pub(super) struct Tools {
    pub(super) components: Vec<Component>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Component {
    #[serde(rename = "type", skip_deserializing)]
    pub(super) kind: &'static str,
    #[serde(rename = "type", skip_serializing)]
    pub(super) stated_kind: String,
    #[serde(rename = "bom-ref", skip_serializing_if = "String::is_empty")]
    pub(super) bom_ref: String,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub(super) supplier: Option<Party>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) group: String,
    pub(super) name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) version: String,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub(super) scope: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) hashes: Vec<Hash>,
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    pub(super) licenses: Vec<LicenseChoice>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) purl: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) properties: Vec<Property>,
    /// Other tools nest components.
    #[serde(skip_serializing)]
    pub(super) components: Vec<Component>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Hash {
    pub(crate) alg: Cow<'static, str>,
    pub(crate) content: String,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LicenseChoice {
    License(License),
    Expression(String),
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum License {
    Id(String),
    Name(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Property {
    pub(super) name: Cow<'static, str>,
    #[serde(default)]
    pub(super) value: String,
}

impl Property {
    pub(super) fn new(name: &'static str, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into() }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dependency<'b> {
    #[serde(rename = "ref")]
    pub(super) bom_ref: &'b str,
    pub(super) depends_on: Vec<&'b str>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Composition {
    pub(super) aggregate: String,
    pub(super) assemblies: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Vulnerability {
    pub(super) id: String,
    pub(super) source: AdvisorySource,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) references: Vec<Reference>,
    pub(super) ratings: Vec<Rating>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) description: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) detail: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) recommendation: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) published: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) updated: String,
    pub(super) affects: Vec<Affects>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct AdvisorySource {
    pub(super) name: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reference {
    pub(super) id: String,
    pub(super) source: AdvisorySource,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Rating {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) source: Option<AdvisorySource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) score: Option<f64>,
    pub(super) severity: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) method: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) vector: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Affects {
    #[serde(rename = "ref")]
    pub(super) bom_ref: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) versions: Vec<VersionStatus>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct VersionStatus {
    pub(super) version: String,
    pub(super) status: String,
}
