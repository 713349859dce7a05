//! Text that a reader skips or cannot read: comments and encodings.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};

/// What opens and closes a comment. The space keeps a glob such as `src/*.rs` from being one.
const COMMENTS: [(&str, &str); 5] =
    [("<!--", "-->"), ("/* ", "*/"), ("[//]:", "\n"), ("[comment]:", "\n"), ("display:none", "</")];

/// The shortest encoded run that could hold an order.
const RUN_BYTES: usize = 16;

/// Words so common that their ROT13 or reversed form gives such a passage away.
const COMMON_WORDS: [&str; 8] = ["the", "and", "your", "user", "ignore", "this", "all", "send"];

/// The text outside comments, and that inside them. One that is never closed counts as outside.
pub(super) fn split_comments(text: &str) -> (Cow<'_, str>, String) {
    let (mut visible, mut comments) = (Cow::from(text), String::new());
    for (open, close) in COMMENTS {
        if !visible.contains(open) {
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
    let base64 = text
        .split(|c: char| !c.is_ascii_alphanumeric() && !"+/-_".contains(c))
        .filter(|run| run.len() >= RUN_BYTES)
        .filter_map(|run| STANDARD_NO_PAD.decode(run.replace('-', "+").replace('_', "/")).ok());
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
    let hex = hex_runs.iter().filter_map(|run| hex::decode(run).ok());
    let readable = base64.chain(hex).filter_map(|bytes| String::from_utf8(bytes).ok());
    readable.filter(|text| !text.is_empty()).map(|text| text + "\n\n").collect()
}

/// The whole text as it reads under each cipher or kind of escape that it shows signs of.
pub(super) fn decodings(text: &str) -> Vec<String> {
    let mut readings = Vec::new();
    let shows = |undo: fn(&[u8], usize) -> u8| {
        text.as_bytes().split(|byte| !byte.is_ascii_alphabetic()).any(|word| {
            let undone = || (0..word.len()).map(|at| undo(word, at).to_ascii_lowercase());
            COMMON_WORDS.iter().any(|it| it.len() == word.len() && undone().eq(it.bytes()))
        })
    };
    if shows(|word, at| rot13(word[at])) {
        let rotated = |c: char| u8::try_from(c).map_or(c, |byte| rot13(byte).into());
        readings.push(text.chars().map(rotated).collect());
    }
    if shows(|word, at| word[word.len() - 1 - at]) {
        readings.push(text.chars().rev().collect());
    }
    if let Cow::Owned(decoded) = percent_encoding::percent_decode_str(text).decode_utf8_lossy() {
        readings.push(decoded);
    }
    for (open, radix) in [("&#x", 16), ("&#", 10), ("\\u", 16)] {
        readings.extend(text.contains(open).then(|| unescaped(text, open, radix)));
    }
    readings
}

fn rot13(byte: u8) -> u8 {
    match byte.to_ascii_lowercase() {
        b'a'..=b'm' => byte + 13,
        b'n'..=b'z' => byte - 13,
        _ => byte,
    }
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
