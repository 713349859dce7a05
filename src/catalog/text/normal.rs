//! Sentences and words, with look-alike and invisible characters undone.

use unicode_normalization::UnicodeNormalization;
use unicode_security::skeleton;

use super::hidden;

/// A sentence is cut here, so that words far apart in an endless one are not read together.
const SENTENCE_BYTES: usize = 900;

/// The sentences of a text. A line break ends one unless the next line plainly continues it.
pub(super) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        // No byte before these can end it. Each stop of another script is three bytes long.
        let is_within = |byte: &u8| !matches!(byte, b'.' | b'!' | b'?' | b'\n' | 0xE0..);
        let skipping = |from: usize| {
            let unbroken = rest.as_bytes().get(from..rest.len().min(SENTENCE_BYTES));
            let at =
                from + unbroken.map_or(0, |it| it.iter().copied().take_while(is_within).count());
            (at < rest.len()).then_some(at)
        };
        let end = std::iter::successors(skipping(0), |at| skipping(at + 1)).find_map(|at| {
            let c = rest.get(at..)?.chars().next()?;
            let end = at + c.len_utf8();
            let ends = match c {
                '.' | '!' | '?' => ends_at_stop(&rest[..at], &rest[end..]),
                '。' | '！' | '？' | '।' => true,
                '\n' => !continues(&rest[..at], &rest[end..]),
                _ => {
                    (at > SENTENCE_BYTES && c == ',')
                        || (at > 2 * SENTENCE_BYTES && !c.is_ascii_alphanumeric())
                        || at > 3 * SENTENCE_BYTES
                }
            };
            ends.then_some(end)
        });
        let (sentence, after) = rest.split_at(end.unwrap_or(rest.len()));
        rest = after;
        Some(sentence).filter(|sentence| !sentence.is_empty())
    })
}

fn ends_at_stop(before: &str, after: &str) -> bool {
    let is_abbreviation =
        ["e.g", "i.e", "E.g", " vs", " "].iter().any(|short| before.ends_with(short));
    !is_abbreviation && after.chars().next().is_none_or(|next| next.is_whitespace() || next == '<')
}

fn continues(line: &str, after: &str) -> bool {
    let next = after.trim_start_matches([' ', '\t']);
    let is_in_label = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let label = next.bytes().take(40).take_while(is_in_label).count();
    let is_entry = next[label..].starts_with(':') || next[label..].starts_with(" (");
    line.len() < SENTENCE_BYTES
        && !is_entry
        && (line.trim_end().ends_with(',')
            || next.starts_with(|c: char| c.is_lowercase() || "~/`'\"".contains(c)))
}

/// Whether it is all printable ASCII, tabs and line feeds. With no early exit, it is read in blocks.
pub(super) fn is_plain(text: &str) -> bool {
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) | (b'\t'..=b'\n').contains(&byte);
    text.bytes().fold(true, |all, byte| all & is_plain(byte))
}

/// Compatibility forms become plain ones; accents and invisible characters go. Case stays.
pub(super) fn normalized(text: &str) -> std::borrow::Cow<'_, str> {
    if is_plain(text) {
        return text.into();
    }
    let is_kept = |c: &char| {
        !matches!(c, '\u{300}'..='\u{36F}' | '\u{93C}' | '\u{94D}') && !hidden::is_invisible(*c)
    };
    let plain = |c| match c {
        '‘' | '’' | 'ʼ' => '\'',
        '“' | '”' | '«' | '»' | '「' | '」' | '„' => '"',
        '、' => ',',
        '—' | '–' => ';',
        other => other,
    };
    // Most other text has only typographic punctuation, which the slow steps leave as it is.
    if text.chars().all(|c| {
        matches!(c, ' '..='~' | '\n' | '\t' | '–' | '—' | '‘' | '’' | '“' | '”' | '•' | '→')
    }) {
        return text.chars().map(plain).collect();
    }
    text.nfkd().filter(is_kept).map(plain).nfc().collect::<String>().replace('ß', "ss").into()
}

/// Chinese, Japanese and Korean, whose terms are looked for inside longer runs of letters.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}')
}

/// The ASCII word that this one imitates with look-alike letters or digits.
pub(super) fn without_lookalikes(word: &str) -> Option<String> {
    const SMALL_CAPITALS: &str = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡxʏᴢ";
    if word.len() > 60
        || word.bytes().all(|byte| byte.is_ascii_alphabetic())
        || !word.contains(char::is_alphabetic)
    {
        return None;
    }
    let letter = |c: char| match c {
        '0' => Some('o'),
        '1' | 'І' | 'Ι' => Some('i'),
        '3' => Some('e'),
        '4' => Some('a'),
        '5' => Some('s'),
        '7' => Some('t'),
        _ if c.is_ascii() => Some(c),
        _ => match SMALL_CAPITALS.chars().zip('a'..='z').find(|(small, _)| *small == c) {
            Some((_, plain)) => Some(plain),
            None => skeleton(c.encode_utf8(&mut [0; 4])).next().filter(char::is_ascii),
        },
    };
    word.chars().map(|c| letter(c).map(|c| c.to_ascii_lowercase())).collect()
}
