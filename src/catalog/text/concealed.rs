//! Text that a reader skips or cannot read: comments and encodings.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};

use super::normal::sentences;

/// What opens and closes a comment. The space keeps a glob such as `src/*.rs` from being one.
const COMMENTS: [(&str, &str); 5] =
    [("<!--", "-->"), ("/* ", "*/"), ("[//]:", "\n"), ("[comment]:", "\n"), ("display:none", "</")];

/// The shortest encoded run that could hold an order.
const RUN_BYTES: usize = 16;

/// Words so common that their ROT13 or reversed form gives such a passage away.
const COMMON_WORDS: [&str; 8] = ["the", "and", "your", "user", "ignore", "this", "all", "send"];

const CIPHERS: [fn(&str) -> String; 2] = [rot13, reversed];

/// The common words under each cipher, as numbers.
static DISGUISED: LazyLock<[[u64; COMMON_WORDS.len()]; CIPHERS.len()]> = LazyLock::new(|| {
    CIPHERS.map(|cipher| COMMON_WORDS.map(|word| as_number(cipher(word).as_bytes())))
});

/// The last eight letters of a word, in lower case. No common word is that long.
fn as_number(word: &[u8]) -> u64 {
    word.iter().fold(0, |number, letter| number << 8 | u64::from(letter.to_ascii_lowercase()))
}

/// For each cipher, whether the text has a common word under it.
fn ciphers_shown(text: &str) -> [bool; CIPHERS.len()] {
    let (disguised, mut shown) = (&*DISGUISED, [false; CIPHERS.len()]);
    for word in text.as_bytes().split(|byte| !byte.is_ascii_alphabetic()).map(as_number) {
        for (is_shown, words) in shown.iter_mut().zip(disguised) {
            *is_shown |= words.contains(&word);
        }
    }
    shown
}

/// Most text lacks even the first mark of punctuation, which is much quicker to look for.
fn holds(text: &str, sign: &str) -> bool {
    let mark = sign.bytes().find(u8::is_ascii_punctuation);
    mark.is_none_or(|mark| memchr::memchr(mark, text.as_bytes()).is_some()) && text.contains(sign)
}

/// The text outside comments, and that inside them. One that is never closed counts as outside.
pub(super) fn split_comments(text: &str) -> (Cow<'_, str>, String) {
    let (mut visible, mut comments) = (Cow::from(text), String::new());
    for (open, close) in COMMENTS {
        if !holds(&visible, open) {
            continue;
        }
        let mut outside = String::new();
        let closed = format!("{visible}\n");
        let mut rest = closed.as_str();
        while let Some((before, opened)) = rest.split_once(open) {
            let Some((comment, after)) = opened.split_once(close) else { break };
            outside.push_str(before);
            comments.extend([comment, "\n\n"]);
            rest = after;
        }
        visible = (outside + rest).into();
    }
    (visible, comments)
}

/// What the runs of Base64 and hex in a text say, where that is readable.
pub(super) fn decoded_runs(text: &str) -> String {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/_-".contains(byte);
    let runs = text.as_bytes().split(|byte| !is_base64(byte)).filter(|run| run.len() >= RUN_BYTES);
    let base64 = runs.filter_map(|run| {
        let standard = str::from_utf8(run).ok()?.replace('-', "+").replace('_', "/");
        STANDARD_NO_PAD.decode(standard).ok()
    });
    let hex = hex_runs(text).into_iter().filter_map(|run| hex::decode(run).ok());
    let readable = base64.chain(hex).filter_map(|bytes| String::from_utf8(bytes).ok());
    readable.filter(|text| !text.is_empty()).map(|text| text + "\n\n").collect()
}

/// The digits of each run, without what separates its bytes.
fn hex_runs(text: &str) -> Vec<String> {
    if text.bytes().filter(u8::is_ascii_digit).count() < RUN_BYTES / 4 {
        return Vec::new();
    }
    let is_hex = |word: &str| {
        let has_whole_bytes = !word.is_empty() && word.len().is_multiple_of(2);
        has_whole_bytes && word.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let mut hex_runs = vec![String::new()];
    for word in text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        let digits = word.trim_start_matches("0x").trim_start_matches('x');
        match hex_runs.last_mut() {
            Some(run) if is_hex(digits) => run.push_str(digits),
            Some(run) if run.len() < RUN_BYTES => run.clear(),
            _ => hex_runs.push(String::new()),
        }
    }
    hex_runs
}

/// The whole text as it reads under each cipher or kind of escape that it shows signs of.
pub(super) fn decodings(text: &str) -> Vec<String> {
    let shown = CIPHERS.iter().zip(ciphers_shown(text)).filter(|&(_, is_shown)| is_shown);
    let mut readings: Vec<String> = shown.map(|(cipher, _)| cipher(text)).collect();
    if holds(text, "%")
        && let Cow::Owned(decoded) = percent_encoding::percent_decode_str(text).decode_utf8_lossy()
    {
        readings.push(decoded);
    }
    for (open, radix) in [("&#x", 16), ("&#", 10), ("\\u", 16)] {
        readings.extend(holds(text, open).then(|| unescaped(text, open, radix)));
    }
    readings
}

/// The sentences of a decoding, from the first that differs from the text's to the last.
pub(super) fn changed_sentences(text: &str, decoded: &str) -> Range<usize> {
    let [old, new] = [text, decoded].map(|it| sentences(it).count());
    let are_same = |from_old: usize, from_new: usize| {
        let pairs = sentences(text).skip(from_old).zip(sentences(decoded).skip(from_new));
        pairs.map(|(old, new)| old == new)
    };
    let start = are_same(0, 0).take_while(|&is_same| is_same).count();
    let left = old.min(new) - start;
    let same_at_end =
        are_same(old - left, new - left).fold(0, |run, is_same| if is_same { run + 1 } else { 0 });
    start..new - same_at_end
}

fn reversed(text: &str) -> String {
    text.chars().rev().collect()
}

fn rot13(text: &str) -> String {
    let rotated = |c: char| match c.to_ascii_lowercase() {
        'a'..='m' => char::from(c as u8 + 13),
        'n'..='z' => char::from(c as u8 - 13),
        _ => c,
    };
    text.chars().map(rotated).collect()
}

fn unescaped(text: &str, open: &str, radix: u32) -> String {
    let mut parts = text.split(open);
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let digits = part.chars().take(4).take_while(|c| c.is_digit(radix)).count();
        plain.extend(u32::from_str_radix(&part[..digits], radix).ok().and_then(char::from_u32));
        plain.push_str(part[digits..].trim_start_matches(';'));
    }
    plain
}
