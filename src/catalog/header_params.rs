//! The rules for `x-mcp-header`, by which a tool asks clients to copy an argument into a header.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    Tool,
    schema::{Subschema, Subschemas},
};
use crate::base::{escape, json};

pub(crate) const KEYWORD: &str = "x-mcp-header";

/// Why a Streamable HTTP client must not use this tool.
pub(crate) fn first_violation(tool: Tool<'_>) -> Option<String> {
    let subschemas = Subschemas::new(&tool.definition()["inputSchema"]);
    let mut taken = HashSet::new();
    annotated(&subschemas).find_map(|sub| violation(sub, &mut taken))
}

pub(crate) fn annotated<'a>(all: &'a Subschemas<'_>) -> impl Iterator<Item = &'a Subschema<'a>> {
    all.iter().filter(|sub| json::get(sub.schema, KEYWORD).is_some())
}

/// `taken` holds the headers that the tool's earlier parameters name.
pub(crate) fn violation(sub: &Subschema<'_>, taken: &mut HashSet<String>) -> Option<String> {
    let Some(header) = sub.schema[KEYWORD].as_str() else {
        return Some("is not a string".to_owned());
    };
    let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    let is_primitive =
        |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean" | "null"));
    let has_other_type = match &sub.schema["type"] {
        Value::Null => false,
        Value::Array(kinds) => !kinds.iter().all(is_primitive),
        kind => kind == "null" || !is_primitive(kind),
    };
    if header.is_empty() || !header.chars().all(is_token) {
        Some(format!("is {}, which is no header name", escape::quote(header)))
    } else if !taken.insert(header.to_ascii_lowercase()) {
        Some(format!("repeats {}", escape::quote(header)))
    } else if sub.depth == 0 || !sub.through_properties {
        Some("is not on a parameter reached through properties alone".to_owned())
    } else {
        has_other_type
            .then(|| "is on a parameter that is not a string, integer or boolean".to_owned())
    }
}
