//! Names of the first release that have since changed. Programs that use them keep compiling.
#![allow(missing_docs)]

use std::path::Path;

use crate::{attest, drift, model::Report, policy, sbom};

impl attest::Verifier {
    #[deprecated = "it believes unsigned statements; use `requiring_signature`, or `dangerous_accept_unsigned`"]
    pub fn new() -> Self {
        Self::dangerous_accept_unsigned()
    }

    #[deprecated = "use `dangerous_ignore_signature`"]
    #[must_use]
    pub fn ignoring_signature(mut self) -> Self {
        self.ignores_signature = true;
        self
    }
}

impl policy::Policy {
    #[deprecated = "it believes unsigned statements unless the policy asks for a signature; use `verify::Verification`"]
    pub fn verifier(&self) -> Result<attest::Verifier, policy::InvalidPolicy> {
        self.tighten(attest::Verifier::dangerous_accept_unsigned())
    }
}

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
