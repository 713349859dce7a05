use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::json;

/// A view of one listed tool. It reads what is there and repairs nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tool<'t>(&'t Value);

/// What a tool says that it does to its surroundings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolKind {
    /// `readOnlyHint: true`, and no claim to be destructive.
    ReadOnly,
    /// Not read-only, with `destructiveHint: false`.
    Mutating,
    /// Says neither, so the specification's default applies: destructive.
    Unannotated,
    /// `destructiveHint: true`, or not read-only and silent about it.
    Destructive,
}

impl<'t> Tool<'t> {
    pub(crate) fn new(definition: &'t Value) -> Self {
        Self(definition)
    }

    /// The definition as the server listed it.
    pub fn definition(self) -> &'t Value {
        self.0
    }

    /// The name, or the empty string for a malformed entry.
    pub fn name(self) -> &'t str {
        super::name_of(self.0)
    }

    /// The description, where it is a string.
    pub fn description(self) -> Option<&'t str> {
        json::member(self.0, "description").as_str()
    }

    /// The schema of the arguments.
    pub fn input_schema(self) -> Option<&'t Value> {
        json::get(self.0, "inputSchema").filter(|schema| !schema.is_null())
    }

    /// The schema of `structuredContent`.
    pub fn output_schema(self) -> Option<&'t Value> {
        json::get(self.0, "outputSchema").filter(|schema| !schema.is_null())
    }

    /// The kind, by the annotations. A tool that claims both is not trusted to be read-only.
    pub fn kind(self) -> ToolKind {
        match (self.hint("readOnlyHint"), self.hint("destructiveHint")) {
            (_, Some(true)) | (Some(false), None) => ToolKind::Destructive,
            (Some(true), _) => ToolKind::ReadOnly,
            (_, Some(false)) => ToolKind::Mutating,
            (None, None) => ToolKind::Unannotated,
        }
    }

    pub(crate) fn hint(self, name: &str) -> Option<bool> {
        json::member(json::member(self.0, "annotations"), name).as_bool()
    }
}

impl fmt::Display for ToolKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ReadOnly => "read-only",
            Self::Mutating => "mutating",
            Self::Unannotated => "unannotated",
            Self::Destructive => "destructive",
        })
    }
}
