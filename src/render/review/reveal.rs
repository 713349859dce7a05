//! What a model reads and an eye would miss, written out. The text itself stays readable: a
//! sentence that was turned into code points would be hidden from the reviewer, and not from a model.

use std::fmt::Write;

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};
use unicode_security::skeleton;

use crate::base::{escape, words::count};

/// More blank space than this could push what follows out of sight.
const MOST_BLANKS: usize = 24;
const MOST_LINE_BREAKS: usize = 2;
/// Scripts stack this many marks on a letter. More would paint over other lines.
const MOST_MARKS: usize = 3;

/// Any of a server's text. Line feeds and tabs stay.
pub(super) fn text(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for run in runs(text, is_blank) {
        if !run.starts_with(is_blank) {
            word(run, &mut shown);
        } else if run.chars().count() > MOST_BLANKS || run.matches('\n').count() > MOST_LINE_BREAKS
        {
            _ = write!(shown, " <{}> ", count(run.chars().count(), "blank character"));
        } else {
            shown += &escape::lines(run);
        }
    }
    shown
}

/// Text that was added or removed, which must show even where it is all blank.
pub(super) fn edit(edit: &str) -> String {
    if !edit.chars().all(is_blank) || edit.chars().count() > MOST_BLANKS {
        return text(edit);
    }
    let shown = |c| match c {
        ' ' => "␣".to_owned(),
        '\n' | '\r' | '\t' => c.escape_default().to_string(),
        _ => format!("<{}>", code_point(c)),
    };
    edit.chars().map(shown).collect()
}

/// Text that replaces other text, which it may only seem to repeat.
pub(super) fn replacement(old: &str, new: &str) -> String {
    let look = |text: &str| skeleton(&text.nfkc().collect::<String>()).collect::<String>();
    let shown = edit(new);
    if look(old) != look(new) || new.chars().all(is_blank) || shown.contains("<look-alike") {
        return shown;
    }
    shown + &look_alike_note(new.chars().filter(|c| !c.is_ascii()))
}

/// A name. Any but a plain one is quoted, so that it cannot pass for a list or for our own words.
pub(super) fn name(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:@$*+~".contains(c);
    if !name.is_empty() && name.chars().all(is_plain) {
        return name.to_owned();
    }
    let mut shown = format!("\"{}\"", escape::line(&text(&name.replace('"', "\\\""))));
    let mut alike = name.chars().filter(|c| resembled(*c).is_some()).peekable();
    if alike.peek().is_some() && !shown.contains("<look-alike") {
        shown += &look_alike_note(alike);
    }
    shown
}

pub(super) fn path(keys: &[String]) -> String {
    let key = |key: &String| match name(key) {
        plain if plain == *key && key.contains('.') => format!("\"{plain}\""),
        shown => shown,
    };
    keys.iter().map(key).collect::<Vec<_>>().join(".")
}

/// The ASCII character that another one looks like.
pub(super) fn resembled(c: char) -> Option<char> {
    if c.is_ascii() {
        return None;
    }
    let folded: String = std::iter::once(c).nfkc().collect();
    let look: String = if folded.is_ascii() { folded } else { skeleton(&folded).collect() };
    look.chars().next().filter(|_| look.is_ascii())
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{2800}'
}

/// The stretches in which `test` gives the same answer.
fn runs(mut text: &str, test: fn(char) -> bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = test(text.chars().next()?);
        let run;
        (run, text) = text.split_at(text.find(|c| test(c) != first).unwrap_or(text.len()));
        Some(run)
    })
}

fn word(word: &str, shown: &mut String) {
    if word.bytes().all(|byte| byte.is_ascii_graphic()) {
        return shown.push_str(word);
    }
    for run in runs(word, |c| untagged(c).is_some()) {
        match run.chars().map(untagged).collect::<Option<String>>() {
            Some(spelled) => _ = write!(shown, "<invisible: {spelled}>"),
            None => characters(run, shown),
        }
    }
    // Letters of Latin alphabets, such as the Turkish dotless i, are at home among ASCII ones.
    let is_disguised = |c: char| c >= '\u{180}' && resembled(c).is_some();
    let passes_for_ascii = |run: &&str| {
        run.starts_with(char::is_alphabetic) && run.chars().all(|c| c.is_ascii() || is_disguised(c))
    };
    let disguised = runs(word, char::is_alphabetic).filter(passes_for_ascii).flat_map(str::chars);
    let mut disguised = disguised.filter(|c| !c.is_ascii()).peekable();
    if word.contains(|c: char| c.is_ascii_alphabetic()) && disguised.peek().is_some() {
        *shown += &look_alike_note(disguised);
    }
}

fn characters(run: &str, shown: &mut String) {
    let (mut base, mut marks) = (None::<char>, 0);
    for c in run.chars() {
        let is_unseen = if is_combining_mark(c) {
            marks += 1;
            let selects_nothing = matches!(c, '\u{FE0E}' | '\u{FE0F}')
                && (marks > 1 || base.is_some_and(|it| it.is_ascii() || it.is_alphabetic()));
            // An overlay strikes a letter through, as if it had been removed.
            let strikes = matches!(c, '\u{334}'..='\u{338}');
            base.is_none() || marks > MOST_MARKS || selects_nothing || strikes
        } else {
            (base, marks) = (Some(c), 0);
            matches!(c, '\u{E000}'..='\u{F8FF}' | '\u{F0000}'..)
        };
        match is_unseen || escape::is_hidden(c) {
            true => _ = write!(shown, "<{}>", code_point(c)),
            false => shown.push(c),
        }
    }
}

/// The printable ASCII character that a tag character stands for.
fn untagged(c: char) -> Option<char> {
    char::from_u32(u32::from(c).checked_sub(0xE0000)?).filter(|c| matches!(c, ' '..='~'))
}

fn look_alike_note(characters: impl Iterator<Item = char>) -> String {
    let points: String = characters.take(3).map(|c| format!(" {}", code_point(c))).collect();
    format!("<look-alike{points}>")
}

fn code_point(c: char) -> String {
    format!("U+{:04X}", u32::from(c))
}
