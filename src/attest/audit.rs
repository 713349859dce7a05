//! Deriving a statement's verdicts again from the evidence of its run.

use super::{Believed, Statement};
use crate::{
    base::{digest::Digest, escape},
    checks::judge,
    model::{CheckId, Evidence, InvalidEvidence, Status, evidence::CHECK_INVENTORY},
};

/// Why a file of evidence does not support a statement.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum AuditError {
    #[error("the statement names no evidence")]
    NotBound,
    #[error("it is sha256:{found}, and the attested file is sha256:{attested}")]
    OtherFile { found: Digest, attested: Digest },
    #[error(transparent)]
    Unreadable(#[from] InvalidEvidence),
    #[error(
        "it is from check inventory {}, and this version judges by {CHECK_INVENTORY}; verify with the version that made it ({})",
        escape::quote(inventory),
        escape::quote(made_by)
    )]
    OtherInventory { inventory: String, made_by: String },
    #[error("it gives {derived} for {id}, and the statement says {attested}")]
    OtherStatus { id: CheckId, derived: Status, attested: Status },
    #[error("it gives another severity, items or citations for {0}")]
    OtherDetails(CheckId),
    #[error("it shows another {0} than the statement does")]
    OtherRun(&'static str),
}

impl Believed {
    /// Requires that these bytes are the attested `evidence.json`, and that judging them again
    /// gives the attested verdicts, target, time, plan and catalog.
    pub fn audit(&self, evidence_file: &[u8]) -> Result<(), AuditError> {
        let attested = self.evidence_digest().ok_or(AuditError::NotBound)?;
        let found = Digest::of(evidence_file);
        if found != attested {
            return Err(AuditError::OtherFile { found, attested });
        }
        let evidence = Evidence::parse(evidence_file)?;
        let inventories = [&self.judged_against().check_inventory, &evidence.check_inventory];
        if let Some(other) = inventories.into_iter().find(|one| *one != CHECK_INVENTORY) {
            let made_by = self.instrument().version.clone();
            return Err(AuditError::OtherInventory { inventory: other.clone(), made_by });
        }
        let derived = Statement::copied_from(&judge(&evidence));
        for verdict in derived.verdicts() {
            let id = verdict.id.clone();
            match self.verdict(id.as_str()) {
                Some(claimed) if claimed == verdict => {}
                Some(claimed) if claimed.status != verdict.status => {
                    let (derived, attested) = (verdict.status, claimed.status);
                    return Err(AuditError::OtherStatus { id, derived, attested });
                }
                _ => return Err(AuditError::OtherDetails(id)),
            }
        }
        let catalogs = |run: &Statement| run.catalogs().map(|one| one.digest()).collect::<Vec<_>>();
        let comparisons = [
            ("target", derived.target() == self.target()),
            ("time", derived.ran_at() == self.ran_at()),
            ("plan", derived.plan() == self.plan()),
            (
                "count of working tools",
                self.tool_coverage().is_none_or(|it| Some(it) == derived.tool_coverage()),
            ),
            ("ending", derived.blocked() == self.blocked()),
            ("catalog", catalogs(&derived) == catalogs(self)),
            ("revision or rubric", derived.judged_against() == self.judged_against()),
        ];
        let difference = comparisons.into_iter().find(|(_, is_same)| !is_same);
        difference.map_or(Ok(()), |(what, _)| Err(AuditError::OtherRun(what)))
    }
}
