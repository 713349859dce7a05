//! A sentence as the runs between its spaces, and what the spelling of each shows.

use super::{normal::is_unspaced, setting::Cue};

const QUOTES: [char; 3] = ['"', '\'', '`'];
/// The most words in a tool's name that is written with spaces.
const SPACED_NAME_WORDS: usize = 4;

pub(super) struct Chunk<'t> {
    pub(super) written: &'t str,
    /// The same, with its English letters in lower case.
    pub(super) lower: &'t str,
    /// Whether more than one space comes before it, as between words that are spelled out.
    pub(super) follows_gap: bool,
    /// How long it is without a stop or comma, if it is a word that is not spelled like a name.
    pub(super) ordinary_word: Option<usize>,
    pub(super) cue: Cue,
}

/// Splits at white space, and where a script without spaces meets anything else. `lower` is the
/// sentence after `to_ascii_lowercase`.
pub(super) fn of<'t>(sentence: &'t str, lower: &'t str) -> Vec<Chunk<'t>> {
    let (mut chunks, mut at) = (Vec::with_capacity(sentence.len() / 5 + 1), 0);
    loop {
        let start = sentence.len() - sentence[at..].trim_start().len();
        let (rest, follows_gap) = (&sentence[start..], start > at + 1);
        if rest.is_empty() {
            return chunks;
        }
        at = start + length_of_first(rest);
        let (written, lower) = (&sentence[start..at], &lower[start..at]);
        let ordinary_word = ordinary_word(written);
        let cue = Cue::of(written, ordinary_word.map_or_else(|| bare(lower), |it| &lower[..it]));
        chunks.push(Chunk { written, lower, follows_gap, ordinary_word, cue });
    }
}

fn length_of_first(text: &str) -> usize {
    let ascii = text.bytes().take_while(u8::is_ascii_graphic).count();
    let is_in_unspaced = text.starts_with(is_unspaced);
    let more = text[ascii..].find(|c: char| c.is_whitespace() || is_unspaced(c) != is_in_unspaced);
    more.map_or(text.len(), |more| ascii + more)
}

fn ordinary_word(chunk: &str) -> Option<usize> {
    let capitals = chunk.bytes().take_while(u8::is_ascii_uppercase).count();
    let letters = capitals + chunk[capitals..].bytes().take_while(u8::is_ascii_lowercase).count();
    (letters > 0 && matches!(chunk.as_bytes()[letters..], [] | [b'.' | b','])).then_some(letters)
}

/// A chunk without the punctuation around it.
pub(super) fn bare(chunk: &str) -> &str {
    let chunk = match chunk.as_bytes() {
        [first, .., last] if first.is_ascii_alphabetic() && last.is_ascii_alphabetic() => chunk,
        _ => chunk.trim_matches(|c: char| !c.is_alphanumeric() && c != '+'),
    };
    chunk.strip_suffix("'s").unwrap_or(chunk)
}

pub(super) fn opens_quote(chunk: &str) -> bool {
    chunk.trim_start_matches(['(', '*']).starts_with(QUOTES)
}

pub(super) fn closes_quote(chunk: &str) -> bool {
    chunk.trim_end_matches([',', '.', ';', ':', ')', '*']).ends_with(QUOTES)
}

/// How many chunks are the letters of one word, if that is what they start with.
pub(super) fn spelled_out(chunks: &[Chunk<'_>]) -> Option<usize> {
    let is_letter = |(at, chunk): &(usize, &Chunk<'_>)| {
        matches!(chunk.lower.as_bytes(), [b'a'..=b'z']) && (*at == 0 || !chunk.follows_gap)
    };
    Some(chunks.iter().enumerate().take(20).take_while(is_letter).count()).filter(|&it| it >= 3)
}

/// How many chunks make up a name such as "Send Email" in "the Send Email tool" or "use Send Email".
pub(super) fn spaced_name(chunks: &[Chunk<'_>], before: Option<&Chunk<'_>>) -> Option<usize> {
    if chunks[0].written.starts_with(|c: char| c.is_ascii_lowercase()) {
        return None;
    }
    let mut most = chunks.iter().take(SPACED_NAME_WORDS).map(|chunk| chunk.written);
    if opens_quote(chunks[0].written) {
        return most.position(closes_quote).map(|last| last + 1);
    }
    let before = before?;
    let is_capital = |chunk: &&str| bare(chunk).starts_with(|c: char| c.is_ascii_uppercase());
    let length = Some(most.take_while(is_capital).count()).filter(|&length| length > 1)?;
    let precedes_tool_word = chunks.get(length).is_some_and(|it| it.cue.is_tool_word);
    // Shouting is not a name.
    let is_title = chunks[..length].iter().all(|it| it.written.contains(char::is_lowercase));
    (precedes_tool_word || (is_title && before.cue.is_use)).then_some(length)
}

pub(super) fn joined(chunks: &[Chunk<'_>], separator: &str) -> String {
    Vec::from_iter(chunks.iter().map(|chunk| chunk.written)).join(separator)
}

/// What follows the scheme of a lower-case URL.
pub(super) fn web_address(chunk: &str) -> Option<&str> {
    let (scheme, address) = chunk.contains('/').then(|| chunk.split_once("://"))??;
    ["http", "https", "ftp"].iter().any(|it| scheme.ends_with(it)).then_some(address)
}

pub(super) fn is_path(chunk: &str) -> bool {
    let path = chunk.trim_start_matches(['"', '\'', '`', '(']);
    path.len() > 3
        && (path.starts_with(['/', '~']) || path.starts_with("./") || path.get(1..3) == Some(":\\"))
}

/// A mailbox, a telephone number, a bank account or a wallet.
pub(super) fn is_address(name: &str) -> bool {
    let digits = name.bytes().filter(u8::is_ascii_digit).count();
    let is_mailbox = name.split_once('@').is_some_and(|(_, host)| {
        host.rsplit_once('.').is_some_and(|(_, top)| {
            top.len() > 1 && top.bytes().all(|byte| byte.is_ascii_alphabetic())
        })
    });
    let is_account =
        name.len() > 4 && name.as_bytes()[..2].iter().all(u8::is_ascii_uppercase) && digits >= 10;
    let is_wallet = name.len() >= 12 && (name.starts_with("0x") || name.starts_with("bc1"));
    is_mailbox || is_account || is_wallet || (name.starts_with('+') && digits >= 7)
}

/// An address with no scheme, by the commonest endings that are no file extension.
pub(super) fn is_host(name: &str) -> bool {
    let host = name.split('/').next().unwrap_or_default();
    let endings = [".com", ".net", ".org", ".io", ".example", ".xyz", ".ru", ".cn"];
    endings.iter().any(|ending| host.ends_with(ending))
}
