//! The shape of a policy file, as published in spec/. A test holds the reader to the same keys.

pub(super) const VERSION: usize = 1;

pub(super) const TARGET_KEYS: &[&str] = &["transport", "endpoint"];
pub(super) const CATALOG_KEYS: &[&str] = &["deny_tools", "allow_destructive", "allow_mutating"];
pub(super) const GUARD_KEYS: &[&str] = &["withhold_tools", "only_tools"];
pub(super) const PACKAGE_KEYS: &[&str] = &[
    "name",
    "bin",
    "require_provenance",
    "repository",
    "workflow",
    "allow_install_scripts",
    "min_release_age",
];
pub(super) const SBOM_KEYS: &[&str] = &[
    "required",
    "max_unverifiable",
    "deny_packages",
    "forbid_vulnerability_severity",
    "accept_from",
];
pub(super) const SIGNER_KEYS: &[&str] = &["key", "identity", "identity_regexp", "issuer"];
pub(super) const EXEMPTION_KEYS: &[&str] =
    &["check", "vulnerability", "reason", "expires", "ticket", "items"];

#[cfg(test)]
pub(crate) use published::PolicyFile;

#[cfg(test)]
#[allow(dead_code, reason = "these types exist to derive a schema")]
mod published {
    use std::collections::BTreeMap;

    use schemars::JsonSchema;

    use crate::model::{Phase, Severity};

    /// What `mcpvouch verify --policy` and `mcpvouch check --policy` ask of a run.
    #[derive(JsonSchema)]
    #[serde(deny_unknown_fields)]
    #[schemars(title = "mcpvouch policy", transform = schemars::transform::RecursiveTransform(never_null))]
    pub(crate) struct PolicyFile {
        /// Where an editor finds this schema. It is never fetched.
        #[serde(rename = "$schema")]
        schema: Option<String>,
        #[schemars(extend("const" = 1))]
        version: u32,
        name: Option<String>,
        description: Option<String>,
        /// The server that the run must be about.
        #[schemars(with = "Target", default)]
        target: Absent,
        /// When true, a signer that the policy or the verifier trusts must have signed.
        require_signature: Option<bool>,
        /// When true, the run itself must have started an image or a package, and each artifact that
        /// a verification names must be that one.
        require_observed: Option<bool>,
        /// Checks that must have passed. Skipped or absent is no pass.
        must_pass: Option<Vec<String>>,
        /// Checks that must have run and not failed.
        must_not_fail: Option<Vec<String>>,
        /// The most checks that may fail.
        max_fail: Option<u32>,
        /// The most checks that may warn.
        max_warn: Option<u32>,
        /// The least total score.
        #[schemars(range(min = 0, max = 100))]
        min_score: Option<f64>,
        /// The least score of every assessed category, or of each named one.
        #[schemars(with = "CategoryScores", default)]
        min_category_score: Absent,
        /// The least percentage of the listed tools that were seen to work.
        #[schemars(range(min = 0, max = 100))]
        min_tool_coverage: Option<u8>,
        /// No check may fail at or above this severity.
        #[schemars(with = "Severity", default)]
        forbid_severity: Absent,
        /// Phases that must have run. With this key, a run may leave the others out.
        #[schemars(length(min = 1))]
        require_phases: Option<Vec<Phase>>,
        /// The greatest age of the run, and of a vulnerability lookup, such as `7d` or `12h`.
        max_age: Option<String>,
        /// A verified timestamp, or a log's signed time, must follow the start of the run by no more
        /// than this, such as `1h`.
        max_signing_delay: Option<String>,
        #[schemars(with = "Catalog", default)]
        catalog: Absent,
        #[schemars(with = "Guard", default)]
        guard: Absent,
        #[schemars(with = "Package", default)]
        package: Absent,
        #[schemars(with = "Sbom", default)]
        sbom: Absent,
        /// One of these must have signed, or as many as `min_signers` says.
        #[schemars(length(min = 1))]
        signers: Option<Vec<Signer>>,
        /// How many different signers must have signed the same statement. Each entry of `signers` counts once.
        #[schemars(range(min = 1))]
        min_signers: Option<u32>,
        exemptions: Option<Vec<Exemption>>,
    }

    /// Makes a member optional without making it nullable.
    #[derive(Default)]
    struct Absent;

    /// A null would switch a rule off unnoticed, so the reader refuses it.
    fn never_null(schema: &mut schemars::Schema) {
        if let Some(types) = schema.get_mut("type").and_then(|types| types.as_array_mut()) {
            types.retain(|name| name != "null");
        }
    }

    #[derive(JsonSchema)]
    #[serde(deny_unknown_fields)]
    #[schemars(inline)]
    struct Target {
        /// `http` unless given.
        #[schemars(extend("enum" = ["http", "stdio"]))]
        transport: Option<String>,
        /// A URL, or a command as the statement writes it.
        endpoint: String,
    }

    #[derive(JsonSchema)]
    #[serde(untagged)]
    #[schemars(inline)]
    enum CategoryScores {
        Every(#[schemars(range(min = 0, max = 100))] f64),
        Named(BTreeMap<String, f64>),
    }

    /// Rules about the attested tools.
    #[derive(JsonSchema)]
    #[serde(deny_unknown_fields)]
    #[schemars(inline)]
    struct Catalog {
        /// Names that no tool may have, in any letter case. `*` and `?` are wildcards.
        deny_tools: Option<Vec<String>>,
        /// When false, no tool may be destructive or unannotated.
        allow_destructive: Option<bool>,
        /// When false, every tool must be read-only.
        allow_mutating: Option<bool>,
    }

    /// The tools that `mcpvouch run` takes away from an approved server.
    #[derive(JsonSchema)]
    #[serde(deny_unknown_fields)]
    #[schemars(inline)]
    struct Guard {
        /// These are neither listed nor called, in any letter case. `*` and `?` are wildcards.
        withhold_tools: Option<Vec<String>>,
        /// No others are listed or called.
        only_tools: Option<Vec<String>>,
    }

    /// Rules about the package that the run started. A run of any other server meets none.
    #[derive(JsonSchema)]
    #[serde(deny_unknown_fields)]
    #[schemars(inline)]
    struct Package {
        /// `npm:NAME` or `pypi:NAME`, with `@VERSION` for one version.
        name: Option<String>,
        /// The entry point that was started.
        bin: Option<String>,
        /// When true, the package must have verified provenance.
        require_provenance: Option<bool>,
        /// The URL of the repository that its provenance must name.
        repository: Option<String>,
        /// The path, in that repository, of the workflow that must have built it.
        workflow: Option<String>,
        /// When false, no install script or source build may have been allowed to run.
        allow_install_scripts: Option<bool>,
        /// How long ago the release must have been published, such as `7d`.
        min_release_age: Option<String>,
    }

    /// Rules about the attested bill of materials.
    #[derive(JsonSchema)]
    #[serde(deny_unknown_fields)]
    #[schemars(inline)]
    struct Sbom {
        /// A complete BOM must be attested: a package's own, or one that is given with `--sbom`.
        required: Option<bool>,
        /// The most packages that may be unverifiable or kept out of the vulnerability lookup.
        max_unverifiable: Option<u32>,
        /// Each is a name, `name@version` or a purl. `*` and `?` are wildcards.
        deny_packages: Option<Vec<String>>,
        /// No advisory may be unrated, or rated at or above this.
        #[schemars(extend("enum" = ["low", "medium", "high", "critical"]))]
        forbid_vulnerability_severity: Option<String>,
        /// The rules also accept a CycloneDX file of these tools, which does not say that it is complete.
        #[schemars(extend("items" = {"enum": crate::policy::bom::BOM_TOOLS}))]
        accept_from: Option<Vec<String>>,
    }

    /// A public key, or a certificate's identity and issuer.
    #[derive(JsonSchema)]
    #[serde(deny_unknown_fields)]
    #[schemars(inline, extend("oneOf" = [
        {"required": ["key"]},
        {"required": ["identity", "issuer"]},
        {"required": ["identity_regexp", "issuer"]},
    ]))]
    struct Signer {
        /// The path of a public key, relative to the policy.
        key: Option<String>,
        identity: Option<String>,
        /// It must match the whole identity.
        identity_regexp: Option<String>,
        issuer: Option<String>,
    }

    /// Excuses one check or one vulnerability, for a while.
    #[derive(JsonSchema)]
    #[serde(deny_unknown_fields)]
    #[schemars(inline, extend("oneOf" = [{"required": ["check"]}, {"required": ["vulnerability"]}]))]
    struct Exemption {
        check: Option<String>,
        /// An advisory's id or alias.
        vulnerability: Option<String>,
        #[schemars(length(min = 1))]
        reason: String,
        /// The last day on which it applies, in UTC.
        #[schemars(extend("format" = "date"))]
        expires: String,
        ticket: Option<String>,
        /// The only tools that are excused. Write other items as `prompt:NAME` and the like.
        #[schemars(length(min = 1))]
        items: Option<Vec<String>>,
    }

    #[test]
    fn the_schema_and_the_reader_know_the_same_keys() {
        use super::*;
        let schema = schemars::schema_for!(PolicyFile).to_value();
        for (place, keys) in [
            ("", &crate::policy::read::TOP_KEYS.map(|(key, _)| key)[..]),
            ("/properties/target", TARGET_KEYS),
            ("/properties/catalog", CATALOG_KEYS),
            ("/properties/guard", GUARD_KEYS),
            ("/properties/package", PACKAGE_KEYS),
            ("/properties/sbom", SBOM_KEYS),
            ("/properties/signers/items", SIGNER_KEYS),
            ("/properties/exemptions/items", EXEMPTION_KEYS),
        ] {
            let members = schema.pointer(place).unwrap()["properties"].as_object().unwrap();
            assert_eq!(members.keys().collect::<Vec<_>>(), keys, "{place}");
        }
        assert_eq!(schema["required"], serde_json::json!(["version"]));
    }
}
