//! Entries of `deny_tools`.

use wildmatch::WildMatch;

use super::{never, wildcards, write};
use crate::{attest::Statement, base::escape, policy::bom};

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
    patterns.iter().filter(|written| is_in_doubt(written)).find_map(|written| {
        let wide = written.replace(".*", "*");
        let meant = WildMatch::new_case_insensitive(&wide);
        let name = tools()
            .find(|name| meant.matches(name) && !denied.iter().any(|one| one.matches(name)))?;
        let [name, wide, narrow] = [name, &wide, &written.replace(".*", ".?*")].map(escape::quote);
        Some(format!(
            "the dot in {} is a real dot, so it does not match {name}; write {wide} to deny that tool, or {narrow} to allow it",
            escape::quote(written)
        ))
    })
}
