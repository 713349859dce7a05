//! Entries of `deny_tools`.

use wildmatch::WildMatch;

use super::{never, wildcards, write};
use crate::{attest::Statement, base::escape, policy::bom};

/// The longest name that the specification advises.
const NAME_CHARS: usize = 128;

pub(in crate::policy) fn tool(pattern: &str) -> Option<String> {
    match pattern.strip_prefix("tool:") {
        Some(name) => Some(never(pattern, "an entry is a bare name", &write(&[name]))),
        None => wildcards::fault(pattern),
    }
}

/// `delete.*` is sound, and denies `delete.all`. But its writer may well have meant a regular
/// expression, so a tool such as `delete_all`, on which the two readings differ, is not let through.
pub(super) fn ambiguity(patterns: &[String], run: &Statement) -> Option<String> {
    let denied = bom::patterns(patterns);
    let tools = || run.catalogs().flat_map(|catalog| catalog.tools()).map(|tool| tool.name());
    let is_in_doubt = |written: &str| written.replace("*.*", "").contains(".*");
    let mut in_doubt = patterns.iter().zip(&denied).filter(|(written, _)| is_in_doubt(written));
    in_doubt.find_map(|(written, pattern)| {
        let name = tools().find(|name| {
            !denied.iter().any(|one| one.matches(name)) && matches_with_a_dot(pattern, name)
        })?;
        let [name, wide, narrow] = [name, &written.replace(".*", "*"), &written.replace(".*", ".?*")]
            .map(escape::quote);
        Some(format!(
            "the dot in {} is a real dot, so it does not match {name}; write {wide} to deny that tool, or {narrow} to allow it",
            escape::quote(written)
        ))
    })
}

/// Whether the name would match with a dot at the end of one of its words.
fn matches_with_a_dot(pattern: &WildMatch, name: &str) -> bool {
    let pairs = name.chars().zip(name.char_indices().skip(1)).take(NAME_CHARS);
    let word_ends = pairs.filter_map(|(before, (at, next))| {
        (!next.is_alphanumeric() || (before.is_lowercase() && next.is_uppercase())).then_some(at)
    });
    word_ends.chain([name.len()]).any(|at| pattern.matches(&[&name[..at], &name[at..]].join(".")))
}
