//! Reads the statements of passmcp, another MCP checker. They have no plan and no catalog.

use std::collections::{BTreeMap, HashMap, hash_map::Entry};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{
    AttestedItem, AttestedScore, AttestedTarget, CheckVerdict, Statement,
    statement::{Document, JudgedAgainst, Predicate},
};
use crate::model::{CheckId, Counts, Phase, Severity, Status, report::Instrument};

pub(super) const PREDICATE_TYPE: &str = "https://satellion.com/attestation/mcp-evaluation/v1";

/// Members that only we write are not read here, since none of our rules for them would apply.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TheirPredicate {
    subject_kind: String,
    target: AttestedTarget,
    judged_against: JudgedAgainst,
    instrument: Instrument,
    ran_at: Timestamp,
    took: Option<String>,
    trace_id: Option<String>,
    verdicts: Option<Vec<TheirVerdict>>,
    counts: Counts,
    score: Option<TheirScore>,
    blocked: Option<String>,
}

#[derive(Deserialize)]
struct TheirVerdict {
    id: CheckId,
    phase: Phase,
    status: Status,
    severity: Option<String>,
    evidence: Option<Vec<String>>,
    items: Option<Vec<AttestedItem>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TheirScore {
    total: f64,
    grade: String,
    categories_assessed: usize,
    categories_total: usize,
    by_category: Option<BTreeMap<String, f64>>,
}

pub(super) fn read(document: Value) -> serde_json::Result<Statement> {
    let Document::<TheirPredicate> { statement_type, subject, predicate_type, predicate: theirs } =
        crate::base::shaped::from_value(document)?;
    let predicate = Predicate {
        subject_kind: theirs.subject_kind,
        target: theirs.target,
        judged_against: theirs.judged_against,
        instrument: theirs.instrument,
        ran_at: theirs.ran_at,
        took: theirs.took.unwrap_or_default(),
        trace_id: theirs.trace_id.unwrap_or_default(),
        verdicts: theirs.verdicts.into_iter().flatten().map(verdict).collect(),
        counts: theirs.counts,
        score: theirs.score.map(|score| AttestedScore {
            total: score.total,
            grade: score.grade,
            categories_assessed: score.categories_assessed,
            categories_total: score.categories_total,
            by_category: score.by_category.unwrap_or_default(),
        }),
        blocked: theirs.blocked.filter(|why| !why.is_empty()),
        tool_coverage: None,
        plan: None,
        package: None,
        image: None,
        catalog: None,
        legacy_catalog: None,
        catalog_details: Vec::new(),
        sbom: None,
        evidence: None,
        policy: None,
    };
    Ok(Statement(Document { statement_type, subject, predicate_type, predicate }))
}

fn verdict(theirs: TheirVerdict) -> CheckVerdict {
    let stated = theirs.severity.and_then(|name| Severity::deserialize(Value::from(name)).ok());
    CheckVerdict {
        id: theirs.id,
        phase: theirs.phase,
        status: theirs.status,
        // A failure with no severity must not slip under a rule about severities.
        severity: match theirs.status {
            Status::Fail => stated.or(Some(Severity::Major)),
            Status::Warn => stated.or(Some(Severity::Minor)),
            _ => None,
        },
        undetermined: false,
        evidence: theirs.evidence.unwrap_or_default(),
        items: theirs.items.unwrap_or_default(),
    }
}

/// Leaves one verdict for each id. The counts must have been checked first.
pub(super) fn keep_worst_of_repeats(verdicts: &mut Vec<CheckVerdict>) {
    let mut places: HashMap<CheckId, usize> = HashMap::new();
    for verdict in std::mem::take(verdicts) {
        match places.entry(verdict.id.clone()) {
            Entry::Vacant(slot) => {
                slot.insert(verdicts.len());
                verdicts.push(verdict);
            }
            Entry::Occupied(slot) => {
                let kept = &mut verdicts[*slot.get()];
                if (verdict.status, verdict.severity) > (kept.status, kept.severity) {
                    *kept = verdict;
                }
                // These items cover only one of the repeats, so an exemption must not match them.
                kept.items.clear();
            }
        }
    }
}
