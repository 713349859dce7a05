//! What changed in a text, word by word.

use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{Algorithm, DiffTag};

/// Past either limit, the rest of a text is shown as replaced whole.
const TIME_LIMIT: Duration = Duration::from_secs(3);
const LONGEST_BYTES: usize = 1 << 20;

/// A stretch of text that was kept, removed or added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "op", content = "text", rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum TextEdit {
    Same(String),
    Removed(String),
    Added(String),
}

/// Compares any number of texts within one allowance of time.
pub(super) struct Differ(Instant);

impl Differ {
    pub(super) fn new() -> Self {
        Self(Instant::now() + TIME_LIMIT)
    }

    /// The pieces that are not added spell `old`, and those that are not removed spell `new`.
    pub(super) fn diff(&self, old: &str, new: &str) -> Vec<TextEdit> {
        diff(&tokens(old), &tokens(new), self.0)
    }
}

/// Compares one pair of texts.
#[cfg(feature = "cli")]
pub(crate) fn word_edits(old: &str, new: &str) -> Vec<TextEdit> {
    Differ::new().diff(old, new)
}

fn diff(old: &[&str], new: &[&str], deadline: Instant) -> Vec<TextEdit> {
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline));
    let mut pieces = Vec::new();
    let (mut removed, mut added) = (String::new(), String::new());
    for (index, step) in steps.iter().enumerate() {
        let (tag, in_old, in_new) = step.as_tag_tuple();
        let (before, after) = (old[in_old].concat(), new[in_new].concat());
        // A lone space between two changes is part of them, so that a reworded phrase is one change.
        let joins_changes = before == " " && index > 0 && index + 1 < steps.len();
        if tag == DiffTag::Equal && !joins_changes {
            flush(&mut pieces, &mut removed, &mut added);
            pieces.push(TextEdit::Same(before));
        } else {
            removed += &before;
            added += &after;
        }
    }
    flush(&mut pieces, &mut removed, &mut added);
    pieces
}

fn flush(pieces: &mut Vec<TextEdit>, removed: &mut String, added: &mut String) {
    if !removed.is_empty() {
        pieces.push(TextEdit::Removed(std::mem::take(removed)));
    }
    if !added.is_empty() {
        pieces.push(TextEdit::Added(std::mem::take(added)));
    }
}

/// Words, and each other character alone. Scripts that use no spaces go by character too.
fn tokens(text: &str) -> Vec<&str> {
    if text.len() > LONGEST_BYTES {
        return vec![text];
    }
    let in_word = |c: char| c == '_' || (c.is_alphanumeric() && c < '\u{2E80}');
    let mut tokens = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|c| !in_word(c)).unwrap_or(rest.len());
        let (token, tail) = rest.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        rest = tail;
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(old: &str, new: &str) -> String {
        let mark = |piece| match piece {
            TextEdit::Same(text) => text,
            TextEdit::Removed(text) => format!("[-{text}-]"),
            TextEdit::Added(text) => format!("{{+{text}+}}"),
        };
        Differ::new().diff(old, new).into_iter().map(mark).collect()
    }

    #[test]
    fn a_word_a_phrase_and_a_character_stand_out() {
        assert_eq!(marked("Reads a file.", "Reads a secret."), "Reads a [-file-]{+secret+}.");
        assert_eq!(
            marked("Gets the old one.", "Gets a new one."),
            "Gets [-the old-]{+a new+} one."
        );
        assert_eq!(marked("读取文件", "删取文件"), "[-读-]{+删+}取文件");
    }

    #[test]
    fn the_pieces_always_spell_both_texts() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = || -> String {
            let parts = ["a", "bc", " ", " ", "\n", "é", "字", "."];
            (0..random.usize(..20)).map(|_| parts[random.usize(..parts.len())]).collect()
        };
        for _ in 0..300 {
            let (old, new) = (text(), text());
            let (mut before, mut after) = (String::new(), String::new());
            for piece in Differ::new().diff(&old, &new) {
                match piece {
                    TextEdit::Same(text) => {
                        before += &text;
                        after += &text;
                    }
                    TextEdit::Removed(text) => before += &text,
                    TextEdit::Added(text) => after += &text,
                }
            }
            assert_eq!((before, after), (old, new));
        }
    }
}
