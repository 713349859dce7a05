//! Small phrases that many messages share.

/// `1 tool`, `2 tools`. The noun must take a plain `s`.
pub(crate) fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// A number of bytes, in the largest unit that keeps it above one.
pub(crate) fn size(bytes: usize) -> String {
    match bytes {
        ..1024 => count(bytes, "byte"),
        1024..1_048_576 => format!("{} KiB", bytes / 1024),
        _ => format!("{} MiB", bytes / 1_048_576),
    }
}

/// A duration in milliseconds, at the precision that a reader wants.
pub(crate) fn millis(ms: f64) -> String {
    match ms {
        ..10.0 => format!("{ms:.1} ms"),
        10.0..1000.0 => format!("{ms:.0} ms"),
        _ => format!("{:.1} s", ms / 1000.0),
    }
}

/// A length of time, in the largest unit of which it has two.
pub(crate) fn span(length: std::time::Duration) -> String {
    match length.as_secs() as usize {
        seconds @ ..120 => count(seconds, "second"),
        seconds @ 120..7200 => count(seconds / 60, "minute"),
        seconds @ 7200..172_800 => count(seconds / 3600, "hour"),
        seconds => count(seconds / 86_400, "day"),
    }
}

/// The first few of a list, and how many more there are.
pub(crate) fn first_of(list: impl ExactSizeIterator<Item: ToString>, most: usize) -> String {
    let more = list.len().saturating_sub(most);
    let shown = list.take(most).map(|entry| entry.to_string()).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// The candidate that `typed` is most likely a typo of.
pub(crate) fn nearest<'c>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'c str>,
) -> Option<&'c str> {
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&typed, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// A variant's name in JSON, as words: `hash_changed` is "hash changed".
pub(crate) fn variant(variant: &impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().replace('_', " ")
}
