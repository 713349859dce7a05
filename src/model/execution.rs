//! Which tools were called, and how fast they answered.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ExecutionRecord {}

/// How long one tool took, in milliseconds of the server's time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ToolLatency {
    pub(crate) tool: String,
    pub(crate) samples: usize,
    /// The first call.
    pub(crate) cold_ms: f64,
    pub(crate) p50_ms: f64,
    pub(crate) p95_ms: f64,
    pub(crate) max_ms: f64,
}
