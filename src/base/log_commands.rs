//! Text that a CI runner would obey if it appeared in a job's log.
//!
//! GitHub obeys `::name::` at the start of a line and `##[name]` anywhere in one. Azure Pipelines
//! has `##vso[name]`, and others put their own name in that place.

use std::borrow::Cow;

use memchr::memmem;

/// For JSON, or a TOML string: each command is broken by a `\u` escape, which changes no value.
pub(crate) fn escape(quoted: &str) -> Cow<'_, str> {
    replace_second_hash(quoted, "\\u0023")
}

/// For text, Markdown or markup: each command is broken by a space.
#[cfg(feature = "cli")]
pub(crate) fn defuse(text: &str) -> Cow<'_, str> {
    let text = replace_second_hash(text, " #");
    let is_command = |line: &str| {
        let Some(rest) = line.trim_start().strip_prefix("::") else { return false };
        let after = rest.trim_start_matches(|c: char| c.is_alphanumeric() || "-_".contains(c));
        after.starts_with("::") || (after.starts_with(' ') && after.contains("::"))
    };
    if memmem::find(text.as_bytes(), b"::").is_none() || !text.lines().any(is_command) {
        return text;
    }
    let lines = text.split_inclusive('\n');
    lines.map(|line| line.replacen("::", ": :", is_command(line).into())).collect()
}

fn replace_second_hash<'t>(text: &'t str, replacement: &str) -> Cow<'t, str> {
    if memmem::find(text.as_bytes(), b"##").is_none() {
        return text.into();
    }
    let opens_command = |at: &usize| {
        let after_name = text[at + 1..].trim_start_matches(|c: char| c.is_ascii_alphabetic());
        text[..*at].ends_with('#') && after_name.starts_with('[')
    };
    let (mut replaced, mut kept) = (String::new(), 0);
    for at in text.match_indices('#').map(|(at, _)| at).filter(opens_command) {
        replaced.extend([&text[kept..at], replacement]);
        kept = at + 1;
    }
    if kept == 0 { text.into() } else { (replaced + &text[kept..]).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_broken_and_other_text_stays() {
        assert_eq!(
            defuse("a ###[error]b ##vso[task.complete]\n \u{a0}::error line=1::c\n::add-mask::d"),
            "a ## #[error]b # #vso[task.complete]\n \u{a0}: :error line=1::c\n: :add-mask::d"
        );
        let harmless =
            "## Heading [1]\n::1 is loopback\nuse std::io::Read;\n::before, ::after {}\n#[test]";
        assert_eq!(defuse(harmless), harmless);
    }

    #[test]
    fn json_keeps_its_value() {
        let value = serde_json::json!({"##[a]": r"\##vso[b] ####[c]"});
        let escaped = escape(&value.to_string()).into_owned();
        assert_eq!(defuse(&escaped), escaped);
        assert_eq!(serde_json::from_str::<serde_json::Value>(&escaped).unwrap(), value);
    }
}
