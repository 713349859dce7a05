//! Regular expressions, shell patterns and lists, written where only `*` and `?` are special.

use super::{never, write};
use crate::base::escape;

const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];

/// A dot, a space, a slash, `+` and brackets are in real names, so none of them counts alone.
pub(super) fn is_other_syntax(pattern: &str) -> bool {
    // `admin.*` is every name under `admin.`, but no name has a dot after `_` or at its start.
    let repeats_any = pattern.match_indices(".*").any(|(at, _)| {
        !pattern[..at].ends_with(|c: char| c.is_alphanumeric() || matches!(c, '*' | '?'))
    });
    repeats_any
        || pattern.contains(['|', '\\', '[', '{', ',', ';'])
        || [".+", "(?", ")?"].iter().any(|sign| pattern.contains(sign))
        || pattern.starts_with(['^', '!', '%'])
        || pattern.ends_with(['$', '%'])
        || pattern.starts_with(QUOTES)
        || (pattern.starts_with('/') && pattern.ends_with('/'))
}

pub(super) fn fault(pattern: &str) -> Option<String> {
    if escape::line(pattern) != pattern {
        return Some(never(pattern, "it holds an invisible character", "type it again"));
    }
    is_other_syntax(pattern).then(|| {
        let meant = translated(pattern);
        let advice = match meant.iter().any(|one| one.is_empty() || is_other_syntax(one)) {
            true => "list each name, with * for any run of characters and ? for one".to_owned(),
            false => write(&meant),
        };
        never(pattern, "only * and ? are wildcards, and each entry is one pattern", &advice)
    })
}

/// The usual shapes, as wildcards. Anything else comes back still in the other syntax.
fn translated(pattern: &str) -> Vec<String> {
    let bare = pattern.trim_matches(QUOTES).trim_matches('/').trim_start_matches("(?i)");
    let group = bare.split_once(['(', '{']).and_then(|(before, rest)| {
        let (choices, after) = rest.split_once([')', '}'])?;
        let is_plain = !after.starts_with(['?', '*', '+']) && !after.contains(['(', '{']);
        (is_plain && !before.contains('|') && !after.contains('|')).then_some((
            before,
            choices.trim_start_matches("?:"),
            after,
        ))
    });
    let (before, choices, after) = match group {
        Some(group) => group,
        None if bare.contains(['(', '{']) => return vec![pattern.to_owned()],
        None => ("", bare, ""),
    };
    let choices = choices.split(['|', ',', ';']).map(str::trim);
    choices.take(20).map(|choice| one_translated(&format!("{before}{choice}{after}"))).collect()
}

fn one_translated(pattern: &str) -> String {
    let inner = pattern.trim_start_matches('^').trim_end_matches('$');
    // One anchor says that the other end is open.
    let open = match (pattern.starts_with('^'), pattern.ends_with('$')) {
        (true, false) => format!("{inner}*"),
        (false, true) => format!("*{inner}"),
        _ => inner.to_owned(),
    };
    let runs = [".*", ".+", r"\w*", r"\w+", "%", "**"];
    runs.iter().fold(open, |text, run| text.replace(run, "*")).replace(r"\.", ".")
}
