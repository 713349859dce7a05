//! Untrusted text, escaped so that it cannot act on a terminal or hide from a reader.

use std::{borrow::Cow, fmt::Write};

/// How many characters of a server's text a message quotes.
const QUOTE_CHARS: usize = 200;

/// One line with every control, invisible or direction-changing character written as an escape.
pub(crate) fn line(text: &str) -> Cow<'_, str> {
    escaped(text, is_hidden)
}

/// Like [`line`], but line feeds and tabs stay.
pub(crate) fn lines(text: &str) -> Cow<'_, str> {
    escaped(text, |c| is_hidden(c) && !matches!(c, '\n' | '\t'))
}

/// At most `chars` characters, with an ellipsis where some were cut.
pub(crate) fn clip(text: &str, chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// One escaped line, made of at most `chars` characters of the text.
pub(crate) fn excerpt(text: &str, chars: usize) -> String {
    line(&clip(text, chars)).into_owned()
}

/// A short, escaped, double-quoted excerpt for a message.
pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", excerpt(text, QUOTE_CHARS))
}

fn escaped(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.chars().any(&needs_escape) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        match c {
            _ if !needs_escape(c) => shown.push(c),
            '\n' | '\r' | '\t' => shown.extend(c.escape_default()),
            _ => _ = write!(shown, "<U+{:04X}>", u32::from(c)),
        }
    }
    shown.into()
}

/// Controls, separators, noncharacters and Unicode's default-ignorable code points, less the two
/// selectors that choose between text and emoji.
pub(crate) fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}'..='\u{1160}' | '\u{17B4}'..='\u{17B5}'
            | '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}' | '\u{3164}' | '\u{FE00}'..='\u{FE0D}' | '\u{FEFF}'
            | '\u{FFA0}' | '\u{FFF0}'..='\u{FFFB}' | '\u{FFFE}'..='\u{FFFF}'
            | '\u{1BCA0}'..='\u{1BCA3}' | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_hidden_characters_become_visible() {
        assert_eq!(line("a\x1b[2J\n\u{202E}é"), "a<U+001B>[2J\\n<U+202E>é");
        assert_eq!(lines("a\n\tb\r"), "a\n\tb\\r");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("日本語", 2), "日本…");
        assert_eq!(clip("日本", 2), "日本");
    }
}
