use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Blocked, CheckId, Finding, Plan, Status, Target,
    details::CatalogDetails,
    evidence::PhaseRecord,
    execution::{ToolCoverage, ToolLatency},
    telemetry::Extras,
};
use crate::{
    base::{digest::Digest, escape, files, json, shaped, words},
    catalog::Catalog,
    image::PinnedImage,
    package::AttestedPackage,
};

pub(crate) const SCHEMA_VERSION: u32 = 1;

/// The judged result of a run: what `check --output json` writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Report {
    pub(crate) schema_version: u32,
    /// The program that judged the run.
    pub(crate) tool: Instrument,
    /// Sent with every HTTP request as `X-MCP-Trace-ID`.
    pub trace_id: String,
    /// When the run began.
    #[cfg_attr(test, schemars(with = "String"))]
    pub started_at: Timestamp,
    /// How long it took.
    pub duration_ms: u64,
    /// What was checked.
    pub target: Target,
    /// The code that was started, where the server is a package.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) package: Option<AttestedPackage>,
    /// The image that was started, where the server is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) image: Option<PinnedImage>,
    /// What the server says that it is. Absent when no handshake succeeded.
    pub(crate) server: Option<ServerInfo>,
    /// The result in one word.
    pub verdict: Verdict,
    /// Why the run is incomplete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked: Option<Blocked>,
    /// How many findings have each status.
    pub counts: Counts,
    /// Absent when the run is incomplete or nothing was assessed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<Score>,
    /// Absent when nothing was listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tool_coverage: Option<ToolCoverage>,
    /// One for each check.
    pub findings: Vec<Finding>,
    /// What the server's newest era tells a model. Absent when nothing was listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub catalog: Option<Catalog>,
    /// What its handshake era tells a model, where that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub legacy_catalog: Option<Catalog>,
    /// All else that is pinned of each era, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) catalog_details: Vec<CatalogDetails>,
    /// How the run was made.
    pub plan: Plan,
    pub(crate) judged_against: Basis,
    pub(crate) phases: Vec<PhaseRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) latency: Vec<ToolLatency>,
    /// The `evidence.json` of this run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) evidence: Option<FileDigest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) artifacts: Vec<Artifact>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sbom: Option<FileDigest>,
    #[serde(flatten)]
    pub(crate) extras: Extras,
}

/// A file that is not a report that this version can read.
#[derive(Debug, thiserror::Error)]
#[error("not a report that this version reads: {0}")]
pub struct InvalidReport(String);

impl Report {
    /// Reads what `check --output json` wrote.
    pub fn parse(bytes: &[u8]) -> Result<Self, InvalidReport> {
        let text = files::text(bytes).map_err(|error| invalid(&error))?;
        if text.trim().is_empty() {
            return Err(invalid(&"it is empty"));
        }
        Self::from_value(json::parse_strict(&text).map_err(|error| invalid(&error))?)
    }

    pub(crate) fn from_value(document: Value) -> Result<Self, InvalidReport> {
        match document["schema_version"].as_u64() {
            Some(version) if version == u64::from(SCHEMA_VERSION) => {
                shaped::from_value(document).map_err(|error| invalid(&error))
            }
            Some(other) => {
                Err(invalid(&format!("its schema_version is {other}; upgrade mcpvouch")))
            }
            None => Err(invalid(&"it has no schema_version")),
        }
    }

    /// Records the digest of the `evidence.json` that was judged, so that it can be audited.
    pub fn bind_evidence(&mut self, evidence_file: &[u8]) {
        self.evidence = Some(FileDigest { digest: Digest::of(evidence_file) });
    }

    /// The code that was started, where the server is a package.
    pub fn package(&self) -> Option<&AttestedPackage> {
        self.package.as_ref()
    }

    /// The image that was started, where the server is one.
    pub fn image(&self) -> Option<&PinnedImage> {
        self.image.as_ref()
    }

    /// The finding of one check.
    pub fn finding(&self, id: &str) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.id == id)
    }

    /// The warnings and failures, worst first.
    pub fn problems(&self) -> Vec<&Finding> {
        let mut problems: Vec<&Finding> =
            self.findings.iter().filter(|finding| finding.status.is_problem()).collect();
        problems.sort_by_key(|finding| std::cmp::Reverse((finding.status, finding.severity)));
        problems
    }
}

fn invalid(error: &dyn fmt::Display) -> InvalidReport {
    InvalidReport(escape::excerpt(&error.to_string(), 300))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Instrument {
    pub(crate) name: String,
    pub(crate) version: String,
}

impl Instrument {
    pub(crate) fn this() -> Self {
        Self {
            name: env!("CARGO_PKG_NAME").to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
        }
    }
}

/// A server's own account of itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Server"))]
pub(crate) struct ServerInfo {
    pub(crate) name: Option<String>,
    pub(crate) version: Option<String>,
    /// The revision agreed in each era, newest first.
    pub(crate) protocol_versions: Vec<String>,
    /// The names of the capabilities that it declares.
    pub(crate) capabilities: Vec<String>,
}

/// The rules that a run was judged by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Basis {
    /// The newest revision that was agreed, or else the one that was offered.
    pub(crate) spec_revision: String,
    pub(crate) rubric: String,
    pub(crate) check_inventory: String,
}

/// The SHA-256 of a file's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct FileDigest {
    pub(crate) digest: Digest,
}

/// A file or image that the run is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Artifact {
    /// For people. Only the digest is ever compared.
    pub name: String,
    /// The SHA-256 of the file, or of the image's manifest.
    pub digest: Digest,
}

/// The result of a run in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing failed or warned.
    Ready,
    /// Nothing failed.
    ReadyWithWarnings,
    /// A check failed.
    NotReady,
    /// The run could not reach the server or sign in, or was cut short.
    Incomplete,
    /// Nothing failed, but the server's answers did not let a check that can fail be told.
    Undetermined,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&words::variant(self))
    }
}

/// How many checks ended with each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Counts {
    pub pass: usize,
    pub warn: usize,
    pub fail: usize,
    pub skip: usize,
    pub info: usize,
}

impl FromIterator<Status> for Counts {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Self {
        let mut counts = Self::default();
        for status in statuses {
            *match status {
                Status::Pass => &mut counts.pass,
                Status::Warn => &mut counts.warn,
                Status::Fail => &mut counts.fail,
                Status::Skip => &mut counts.skip,
                Status::Info => &mut counts.info,
            } += 1;
        }
        counts
    }
}

/// A run's score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Score {
    /// The weighted mean of the assessed categories, from 0 to 100, cut to one decimal place.
    pub total: f64,
    /// `A`, `B`, `C`, `D` or `F`.
    pub grade: String,
    /// How many categories hold a pass, a warning or a failure.
    pub assessed: usize,
    /// Every category, assessed or not.
    pub(crate) categories: Vec<CategoryScore>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct CategoryScore {
    pub(crate) name: String,
    pub(crate) weight: u32,
    /// Null when it was not assessed.
    pub(crate) score: Option<u32>,
    pub(crate) deductions: Vec<Deduction>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Deduction {
    pub(crate) id: CheckId,
    pub(crate) points: u32,
}
