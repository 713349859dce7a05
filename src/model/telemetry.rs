//! The parts of a report that only some outputs carry.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Optional members of a report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Extras {}
