//! Which tools were called, and how they answered.

mod outcome;

pub(crate) use outcome::{CallOutcome, error_text};
use serde::{Deserialize, Serialize};

/// A call that takes longer is slow, and is not repeated.
pub(crate) const SLOW_MS: f64 = 2000.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ExecutionRecord {
    /// Tools that the plan allowed, whose schema we could not make valid arguments for.
    pub(crate) without_arguments: Vec<String>,
}

/// How long one tool took, in milliseconds of the server's time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ToolLatency {
    pub(crate) tool: String,
    pub(crate) samples: usize,
    /// The first call.
    pub(crate) cold_ms: f64,
    pub(crate) p50_ms: f64,
    pub(crate) p95_ms: f64,
    pub(crate) max_ms: f64,
}
