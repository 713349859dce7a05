//! Telling the format of a lockfile that comes with no name.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

use super::{NAMES, python};
use crate::sbom::BadInput;

/// The name that a file with this content usually has.
pub(super) fn usual_name(text: &str) -> Result<&'static str, BadInput> {
    let unknown = || BadInput(format!("it is no lockfile that mcpvouch reads; give {NAMES}"));
    if text.trim().is_empty() {
        return Err(BadInput(format!("it is empty; give {NAMES}")));
    }
    if text.trim_start().starts_with('{') {
        // Only Bun's has trailing commas, and the strict parser is much the faster.
        let keys: BTreeMap<String, IgnoredAny> = serde_json::from_str(text)
            .or_else(|_| jsonc_parser::parse_to_serde_value(text, &Default::default()))
            .map_err(BadInput::damaged)?;
        return match ["_meta", "lockfileVersion", "workspaces"].map(|key| keys.contains_key(key)) {
            [true, ..] => Ok("Pipfile.lock"),
            [_, true, true] => Ok("bun.lock"),
            [_, true, false] => Ok("package-lock.json"),
            _ => Err(unknown()),
        };
    }
    let has = |start: &str| text.lines().any(|line| line.starts_with(start));
    let has_packages = has("[[package]]") || has("[[distribution]]");
    Ok(if has("lockfileVersion:") {
        "pnpm-lock.yaml"
    } else if has("# yarn lockfile") || has("__metadata:") || has("  resolved \"") {
        "yarn.lock"
    } else if has("python-versions") || has("content-hash") {
        "poetry.lock"
    } else if has("lock-version") {
        "pylock.toml"
    } else if has_packages && has("source = {") {
        "uv.lock"
    } else if has_packages && !has("requires_python") && !has("lock_version") {
        "Cargo.lock"
    } else if has("module ") {
        "go.mod"
    } else if !has_packages && text.split(['\n', '\r']).any(is_pinned_requirement) {
        "requirements.txt"
    } else {
        return Err(unknown());
    })
}

/// Any list of words would pass for requirements with no pin.
fn is_pinned_requirement(line: &str) -> bool {
    let name = python::leading_name(line);
    let rest = line.trim_start()[name.len()..].trim_start();
    let rest = rest.strip_prefix('[').and_then(|it| it.split_once(']')).map_or(rest, |it| it.1);
    !name.is_empty() && ["==", "@ "].iter().any(|pin| rest.trim_start().starts_with(pin))
}
