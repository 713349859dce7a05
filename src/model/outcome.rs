//! What decided a command's exit status, where the findings alone did not.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A command's exit status. A failed check or an unmet gate is `No`, never an `Err`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Answer {
    Yes = 0,
    /// Neither: for example, the server was unreachable or a file was invalid.
    Unknown = 1,
    No = 2,
}

/// A record for people. Nobody signs it, and no gate reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct RunOutcome {
    /// Whatever `--exit-zero` then made of it.
    pub(crate) answer: Answer,
    /// The fleet's name for the server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) profile: Option<String>,
    /// The policy's file, and its name if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) policy: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) gates: Vec<GateOutcome>,
    /// A sentence for each exemption that applied or has expired.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) exemptions: Vec<String>,
    /// Whether it differs from what was approved, in a way that counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) drifted: bool,
    /// What else bears on the answer, such as a baseline that could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
    /// Each comparison as it is shown to a person. Their form may change: `diff` gives a stable one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) reviews: Vec<Value>,
}

/// One gate of the policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct GateOutcome {
    pub(crate) gate: String,
    pub(crate) asked: String,
    pub(crate) found: String,
    /// Null for a rule that does not apply.
    pub(crate) met: Option<bool>,
}
