//! The answer of a gate, with its reasons.

use serde::Serialize;

use super::{
    Line,
    decide::Found,
    exemption::{Exemption, Use},
};
use crate::{drift::Drift, model::TargetId};

/// Whether a run meets every gate. "No" is an answer like "yes", so it is never an error.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Decision {
    pub(super) schema_version: u32,
    pub(super) passed: bool,
    pub(crate) target: TargetId,
    pub(crate) policy: Option<Heading>,
    pub(super) gates: Vec<Row>,
    pub(crate) exemptions: Vec<ExemptionRow>,
    pub(crate) warnings: Vec<String>,
}

/// What a policy file says of itself.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Heading {
    pub(crate) file: String,
    pub(crate) name: Option<String>,
    pub(crate) description: Option<String>,
}

/// One gate: what was asked and what was found. Both may quote a server, so escape them to show them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// Its policy key, or else the name of its flag.
    pub gate: &'static str,
    /// What it asks, in words.
    pub asked: String,
    /// What the run has, in words.
    pub found: String,
    /// Whether it holds. `None` for a rule that does not apply, such as signers of an unsigned run.
    pub met: Option<bool>,
    /// Where a policy file states it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Line>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) drift: Option<Drift>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ExemptionRow {
    pub(crate) state: Use,
    #[serde(flatten)]
    pub(crate) exemption: Exemption,
    pub(crate) source: Line,
}

impl Row {
    pub(crate) fn new(gate: &'static str, asked: impl Into<String>, found: Found) -> Self {
        let met = Some(found.is_ok());
        let (Ok(found) | Err(found)) = found;
        Self { gate, asked: asked.into(), found, met, source: None, drift: None }
    }

    /// Whether it stands in the way.
    pub fn refuses(&self) -> bool {
        self.met == Some(false)
    }
}

impl Decision {
    /// Whether every gate is met.
    pub fn passed(&self) -> bool {
        self.passed
    }

    /// Every gate, in the order in which they were stated.
    pub fn gates(&self) -> &[Row] {
        &self.gates
    }

    /// Adds a gate, which can only take a pass away.
    pub(crate) fn add(&mut self, row: Row) {
        self.passed &= !row.refuses();
        self.gates.push(row);
    }
}
