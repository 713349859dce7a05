//! Deriving a statement's verdicts again from the evidence of its run.

use super::{Believed, CheckVerdict, Statement, inventory};
use crate::{
    base::{digest::Digest, escape},
    checks::Judge,
    model::{CheckId, Evidence, InvalidEvidence, Status, evidence::CHECK_INVENTORY},
};

/// What an audit bore out: all of the statement, but for these.
#[derive(Clone, Debug, Default)]
#[must_use = "verdicts of an earlier check inventory may not have been derived again"]
#[non_exhaustive]
pub struct Audit {
    /// The checks that have another rule now than in the statement's inventory, or that today's
    /// rules cannot tell from this evidence. Their verdicts are the signer's word alone.
    pub not_derived: Vec<CheckId>,
}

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
    /// Whether an earlier inventory, which had no undetermined verdicts, may rightly have said
    /// `claimed`. An incomplete run's verdicts bear no such mark, and meet no gate.
    fn may_differ(&self, claimed: &CheckVerdict, derived: &CheckVerdict) -> bool {
        let hides_a_failure = derived.status == Status::Fail && claimed.status != Status::Fail;
        claimed != derived && !hides_a_failure && (derived.undetermined || self.blocked().is_some())
    }

    /// Requires that these bytes are the attested `evidence.json`, and that judging them again
    /// gives the attested verdicts, target, time, plan and catalog. Of an earlier check inventory,
    /// only the verdicts whose rule is unchanged can be required.
    pub fn audit(&self, evidence_file: &[u8]) -> Result<Audit, AuditError> {
        let attested = self.evidence_digest().ok_or(AuditError::NotBound)?;
        let found = Digest::of(evidence_file);
        if found != attested {
            return Err(AuditError::OtherFile { found, attested });
        }
        let evidence = Evidence::parse(evidence_file)?;
        let claimed_version = &self.judged_against().check_inventory;
        let other_inventory = |version: &String| AuditError::OtherInventory {
            inventory: version.clone(),
            made_by: self.instrument().version.clone(),
        };
        let known =
            |version: &String| inventory::find(version).ok_or_else(|| other_inventory(version));
        let (then, now) = (known(claimed_version)?, known(&CHECK_INVENTORY.to_owned())?);
        known(&evidence.check_inventory)?;
        let is_current = claimed_version == CHECK_INVENTORY;
        // Claiming an earlier inventory than the run's would put verdicts beyond the audit.
        if !is_current && *claimed_version != evidence.check_inventory {
            return Err(AuditError::OtherRun("check inventory"));
        }
        let judge = match claimed_version.as_str() {
            inventory::OF_FIRST_LISTINGS => Judge::of_first_listings(),
            _ => Judge::default(),
        };
        let derived = Statement::copied_from(&judge.report(&evidence));
        let mut audit = Audit::default();
        for verdict in derived.verdicts() {
            let id = verdict.id.clone();
            match self.verdict(id.as_str()) {
                None if !is_current => {}
                Some(_) if !is_current && !then.shares_rule(now, &id) => audit.not_derived.push(id),
                Some(claimed) if !is_current && self.may_differ(claimed, verdict) => {
                    audit.not_derived.push(id)
                }
                Some(claimed) if claimed == verdict => {}
                Some(claimed) if claimed.status != verdict.status => {
                    let (derived, attested) = (verdict.status, claimed.status);
                    return Err(AuditError::OtherStatus { id, derived, attested });
                }
                _ => return Err(AuditError::OtherDetails(id)),
            }
        }
        let catalogs = |run: &Statement| run.catalogs().map(|one| one.digest()).collect::<Vec<_>>();
        let details = |run: &'_ Statement| run.0.predicate.catalog_details.clone();
        let [basis, derived_basis] = [self.judged_against(), derived.judged_against()];
        let comparisons = [
            ("target", derived.target() == self.target()),
            ("package", derived.package() == self.package()),
            ("image", derived.image() == self.image()),
            ("time", derived.ran_at() == self.ran_at()),
            ("plan", derived.plan() == self.plan()),
            (
                "count of working tools",
                self.tool_coverage().is_none_or(|it| Some(it) == derived.tool_coverage()),
            ),
            ("ending", derived.blocked() == self.blocked()),
            ("catalog", catalogs(&derived) == catalogs(self)),
            ("catalog", details(self) == if is_current { details(&derived) } else { Vec::new() }),
            ("revision", basis.spec_revision == derived_basis.spec_revision),
            ("rubric", !is_current || basis.rubric == derived_basis.rubric),
        ];
        let difference = comparisons.into_iter().find(|(_, is_same)| !is_same);
        difference.map_or(Ok(audit), |(what, _)| Err(AuditError::OtherRun(what)))
    }
}
