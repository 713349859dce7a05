//! The in-toto Simple Verification Result that sums a verification up, as `sign` reads it.

use serde::Deserialize;
use serde_json::Value;

use super::{NotBelieved, Statement, Subject, statement::STATEMENT_TYPE, validation};
use crate::base::json;

pub(crate) const PREDICATE_TYPE: &str = "https://in-toto.io/attestation/svr/v0.2";
/// Its version changes with the meaning of any property.
pub(crate) const VERIFIER: &str = "urn:mcpvouch:verifier:v1";

pub(crate) fn is_summary(document: &Value) -> bool {
    document["predicateType"] == PREDICATE_TYPE
}

/// The subjects of a summary or of a statement, and the statement where it is one.
pub(crate) fn or_statement(
    document: Value,
) -> Result<(Vec<Subject>, Option<Statement>), NotBelieved> {
    if is_summary(&document) {
        return Ok((subjects(&document)?, None));
    }
    let statement = validation::read(document)?;
    Ok((statement.0.subject.clone(), Some(statement)))
}

/// The subjects of a summary that is whole, and ours.
fn subjects(document: &Value) -> Result<Vec<Subject>, NotBelieved> {
    let predicate = &document["predicate"];
    let is_whole = document["_type"] == STATEMENT_TYPE
        && predicate["verifier"]["id"] == VERIFIER
        && predicate["verifier"]["policies"].is_array()
        && jiff::Timestamp::deserialize(&predicate["timeCreated"]).is_ok()
        && json::strings(&predicate["properties"]).next().is_some();
    let subjects = Vec::<Subject>::deserialize(&document["subject"]).ok();
    subjects.filter(|subjects| is_whole && !subjects.is_empty()).ok_or_else(|| {
        NotBelieved::malformed("it is not a summary as `mcpvouch verify` writes one")
    })
}
