//! A tool's result, for a person.

use serde_json::Value;

use crate::base::{escape, json};

/// Text content as text, and other content by its kind.
pub(crate) fn tool_result(result: &Value) -> String {
    let blocks = result["content"].as_array().map(Vec::as_slice).unwrap_or_default();
    let lines = blocks.iter().map(|block| {
        match block["text"].as_str().or(block["resource"]["text"].as_str()) {
            Some(text) => format!("{}\n", text.trim_end_matches('\n').replace("\r\n", "\n")),
            None => {
                let facts = ["type", "mimeType", "uri"].iter().filter_map(|it| block[it].as_str());
                format!("[{}]\n", facts.collect::<Vec<_>>().join(", "))
            }
        }
    });
    let text = if blocks.is_empty() {
        json::pretty(result.get("structuredContent").unwrap_or(result))
    } else {
        lines.collect()
    };
    escape::lines(&text).into_owned()
}
