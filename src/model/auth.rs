//! What was seen and done while signing in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the run signed in. It holds names, never values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct CredentialPlan {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AuthRecord {}

/// What stands where the value of a known credential turned up again. It differs from the plain
/// mask so that a check can tell that a server's text was altered.
pub(crate) const REFLECTED: &str = "REDACTED-BY-VALUE";
