//! Names of the first release that have since changed. Programs that use them keep compiling.
#![allow(missing_docs)]

use std::path::Path;

use crate::{attest, drift, model::Report, sbom};

impl attest::Statement {
    #[deprecated = "renamed to `from_report`"]
    pub fn of_report(report: &Report) -> Result<Self, attest::NotAttestable> {
        Self::from_report(report)
    }
}

impl drift::Snapshot {
    #[deprecated = "renamed to `from_report`"]
    pub fn of_report(report: &Report) -> Result<Self, drift::InvalidSnapshot> {
        Self::from_report(report)
    }
}

impl sbom::Bom {
    #[deprecated = "renamed to `from_path`"]
    pub fn of_path(path: &Path, scope: sbom::Scope) -> Result<Self, sbom::Error> {
        Self::from_path(path, scope)
    }
}
