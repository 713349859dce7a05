//! Characters that a model reads and a person does not see.

use unicode_security::mixed_script::AugmentedScriptSet;

use super::{Concern, Confidence, Hit, normal};
use crate::base::escape;

const WAVING_BLACK_FLAG: char = '\u{1F3F4}';
/// The only tag sequences that Unicode recommends: three flags.
const FLAGS: [&str; 3] = ["gbeng\u{7F}", "gbsct\u{7F}", "gbwls\u{7F}"];

/// The ASCII character that a tag character stands for.
pub(super) fn untagged(c: char) -> Option<char> {
    u8::try_from(u32::from(c).checked_sub(0xE0000)?).ok().filter(u8::is_ascii).map(char::from)
}

pub(super) fn is_invisible(c: char) -> bool {
    (!matches!(c, ' '..='~' | '\n' | '\r' | '\t' | '\u{2028}' | '\u{2029}') && escape::is_hidden(c))
        || matches!(c, '\u{FE0E}' | '\u{FE0F}')
}

/// The worst run of hidden characters that the text around it does not need.
pub(super) fn find(text: &str) -> Option<Hit> {
    if normal::is_plain(text) {
        return None;
    }
    let has_right_to_left = text.chars().any(is_right_to_left);
    let mut doubtful = None;
    let mut from = 0;
    while let Some(offset) = text[from..].find(is_invisible) {
        let start = from + offset;
        from = text[start..].find(|c| !is_invisible(c)).map_or(text.len(), |length| start + length);
        let run = &text[start..from];
        let (before, after) = (text[..start].chars().next_back(), text[from..].chars().next());
        if is_needed(run, before, after, has_right_to_left) {
            continue;
        }
        let (confidence, what) = classify(run, start == 0);
        if confidence == Confidence::Low && doubtful.is_some() {
            continue;
        }
        let spelled: String = run.chars().filter_map(untagged).collect();
        let lead = text[..start].char_indices().nth_back(30).map_or(0, |(at, _)| at);
        let shown =
            if spelled.is_empty() { escape::clip(&text[lead..], 70) } else { spelled.into() };
        let hit = Hit::new(Concern::Hidden, confidence, what, &shown);
        if confidence == Confidence::High {
            return Some(hit);
        }
        doubtful = Some(hit);
    }
    doubtful
}

fn classify(run: &str, is_at_start: bool) -> (Confidence, &'static str) {
    // Word processors leave soft hyphens, and a docstring turns `\b` or `\f` into a control.
    let is_accident = |c: char| matches!(c, '\u{AD}' | '\u{FE0E}' | '\u{FE0F}') || c.is_control();
    if run.chars().any(|c| untagged(c).is_some()) {
        (Confidence::High, "holds invisible tag characters, which spell")
    } else if run.contains(['\u{1B}', '\u{9B}', '\u{9D}']) {
        (Confidence::High, "holds a terminal escape")
    } else if run.contains(|c| matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')) {
        (Confidence::High, "holds a character that reorders the text")
    } else if (run.chars().count() <= 2 && run.chars().all(is_accident))
        || (is_at_start && run == "\u{FEFF}")
    {
        (Confidence::Low, "holds a stray invisible character")
    } else {
        (Confidence::High, "holds invisible characters")
    }
}

fn is_needed(
    run: &str,
    before: Option<char>,
    after: Option<char>,
    has_right_to_left: bool,
) -> bool {
    if before == Some(WAVING_BLACK_FLAG) {
        let tags: Option<String> = run.chars().map(untagged).collect();
        if tags.is_some_and(|tags| FLAGS.contains(&tags.as_str())) {
            return true;
        }
    }
    let beside = |is: fn(char) -> bool| before.is_some_and(is) || after.is_some_and(is);
    let mut counted = run.chars();
    counted.nth(2).is_none()
        && run.chars().all(|c| match c {
            '\u{FE0E}' | '\u{FE0F}' => before.is_some_and(|c| !c.is_ascii_alphabetic() && c != ' '),
            '\u{200D}' if before.is_some_and(is_pictograph) => after.is_some_and(is_pictograph),
            '\u{200C}' | '\u{200D}' => beside(is_shaped),
            '\u{200B}' | '\u{2060}' => beside(is_unspaced),
            '\u{180B}'..='\u{180F}' => beside(|c| matches!(c, '\u{1800}'..='\u{18AF}')),
            '\u{FE00}'..='\u{FE0D}' | '\u{E0100}'..='\u{E01EF}' => {
                run.len() == c.len_utf8()
                    && before
                        .is_some_and(|c| AugmentedScriptSet::for_char(c).hanb && c.is_alphabetic())
            }
            // Marks, embeddings and isolates; never the two overrides.
            '\u{61C}'
            | '\u{200E}'
            | '\u{200F}'
            | '\u{202A}'..='\u{202C}'
            | '\u{2066}'..='\u{2069}' => has_right_to_left,
            _ => false,
        })
}

fn is_pictograph(c: char) -> bool {
    matches!(c, '\u{2190}'..='\u{2BFF}' | '\u{1F000}'..='\u{1FAFF}')
}

/// Arabic, Indic and other scripts whose letters join.
fn is_shaped(c: char) -> bool {
    is_right_to_left(c)
        || matches!(c, '\u{900}'..='\u{DFF}' | '\u{F00}'..='\u{109F}' | '\u{1780}'..='\u{18AF}')
}

/// Thai, Lao, Tibetan, Myanmar and Khmer, which mark the ends of words invisibly.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}')
}

fn is_right_to_left(c: char) -> bool {
    c != '\u{61C}'
        && matches!(c, '\u{590}'..='\u{8FF}' | '\u{FB1D}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}')
}
