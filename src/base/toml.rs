//! TOML from files that may hold secrets.

use serde_json::Value;

/// The error gives the line's number and never its text.
pub(crate) fn parse(text: &str) -> Result<Value, String> {
    toml::from_str(text).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start.min(text.len()))];
        let line = before.iter().filter(|byte| **byte == b'\n').count() + 1;
        format!("it is not valid TOML at line {line}: {}", super::escape::line(error.message()))
    })
}

/// A string in TOML's quoted form, on one line, with hidden characters escaped.
pub(crate) fn quote(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if super::escape::is_hidden(c) => format!("\\U{:08X}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("\"{}\"", super::log_commands::escape(&escaped.collect::<String>()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_reads_back_whole_and_adds_no_key() {
        let text = "a\"\ncommand = [\"x\"]\u{1b}\u{202e}\\";
        assert_eq!(
            parse(&format!("key = {}", quote(text))).unwrap(),
            serde_json::json!({"key": text})
        );
    }

    #[test]
    fn an_error_does_not_repeat_the_line() {
        let error = parse("a = 1\ntoken = hunter2").unwrap_err();
        assert!(error.contains("line 2") && !error.contains("hunter2"), "{error}");
    }
}
