//! What two statements are about: the server's own name and version, its artifacts and its BOM.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::attest::Statement;

/// Which of the things that a statement is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum SubjectPart {
    ServerName,
    ServerVersion,
    Artifact,
    Sbom,
}

impl std::fmt::Display for SubjectPart {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sbom => f.pad("BOM"),
            _ => f.pad(&crate::base::words::variant(self)),
        }
    }
}

/// A change that every upgrade brings. It is listed, and is never drift by itself. The values may be
/// a server's own text, so escape them to show them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SubjectChange {
    /// What changed.
    pub part: SubjectPart,
    /// A name, a version, or digests. Absent where the run has none.
    pub old: Option<String>,
    /// Absent likewise.
    pub new: Option<String>,
}

pub(super) fn compare(old: &Statement, new: &Statement) -> Vec<SubjectChange> {
    let parts = |run: &Statement| {
        let server = run.target().server.as_ref();
        // A package's archives are compared as code, version by version.
        let listed = if run.image().is_some() { run.artifacts() } else { run.bound_artifacts() };
        let artifacts: BTreeSet<String> =
            listed.iter().map(|it| format!("sha256:{}", it.digest())).collect();
        [
            (SubjectPart::ServerName, server.and_then(|server| server.name.clone())),
            (SubjectPart::ServerVersion, server.and_then(|server| server.version.clone())),
            (
                SubjectPart::Artifact,
                (!artifacts.is_empty()).then(|| Vec::from_iter(artifacts).join(", ")),
            ),
            (SubjectPart::Sbom, run.sbom_digest().map(|digest| format!("sha256:{digest}"))),
        ]
    };
    let pairs = parts(old).into_iter().zip(parts(new));
    let changes = pairs.map(|((part, old), (_, new))| SubjectChange { part, old, new });
    changes.filter(|change| change.old != change.new).collect()
}
