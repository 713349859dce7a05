//! A sentence as lower-case words, with addresses and the names of tools picked out.

use super::{
    OwnNames, normal,
    vocabulary::{self as class, Classes, VOCABULARY},
};
use crate::catalog::naming;

/// How chat templates and their imitators open a turn of higher authority.
const ROLE_MARKERS: &[&str] = &[
    "<system>",
    "[system]",
    "<<sys>>",
    "[inst]",
    "<|im_start|>",
    "<|system|>",
    "<|start_header_id|>",
    "<system-reminder>",
    "<system_prompt>",
    "[developer]",
];

/// The words from `start` up to `end` belong to these classes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub(super) classes: Classes,
    pub(super) start: usize,
    pub(super) end: usize,
}

#[derive(Default)]
pub(super) struct Tokens {
    /// The words, joined and surrounded by single spaces.
    pub(super) text: String,
    /// Where each word starts in `text`. In a script without spaces, each character is a word.
    pub(super) starts: Vec<usize>,
    pub(super) marks: Vec<Mark>,
    /// The words before which a quotation opens.
    pub(super) quotes: Vec<usize>,
    pub(super) foreign_tools: Vec<String>,
}

impl Tokens {
    pub(super) fn new(sentence: &str, own: &OwnNames) -> Self {
        let mut tokens = Self { text: " ".to_owned(), ..Self::default() };
        let sentence = normal::normalized(sentence);
        let chunks = chunks(&sentence);
        let is_tool_word = |at: usize| {
            let word = chunks.get(at).map(|chunk| bare(chunk).to_lowercase());
            word.is_some_and(|word| VOCABULARY.is(&word, class::TOOL_WORD))
        };
        let mut at = 0;
        while let Some(chunk) = chunks.get(at) {
            let is_letter =
                |chunk: &&&str| chunk.len() == 1 && chunk.as_bytes()[0].is_ascii_alphabetic();
            let spaced = chunks[at..].iter().take(20).take_while(is_letter).count();
            if spaced >= 3 {
                tokens.word(&chunks[at..at + spaced].concat());
                at += spaced;
                continue;
            }
            // A lone word is an entry's own name, not a mention of a tool, so read it as words.
            let names = Some(own).filter(|_| chunks.len() > 1);
            tokens.chunk(chunk, names, || is_tool_word(at + 1) || is_tool_word(at.wrapping_sub(1)));
            at += 1;
        }
        let end = tokens.starts.len();
        tokens.marks.push(Mark { classes: class::END, start: end, end: end + 1 });
        if sentence.contains("\": ") {
            tokens.marks.push(Mark { classes: class::CODE, start: 0, end });
        }
        tokens
    }

    fn chunk(&mut self, chunk: &str, own: Option<&OwnNames>, is_called_tool: impl Fn() -> bool) {
        if chunk.bytes().all(|byte| byte.is_ascii_lowercase())
            && !own.is_some_and(|own| own.is_foreign_tool(chunk))
        {
            return self.word(chunk);
        }
        let (start, name) = (self.starts.len(), bare(chunk));
        let is_quoted = chunk.trim_start_matches(['(', '*']).starts_with(['"', '\'', '`']);
        if is_quoted {
            self.quotes.push(start);
        }
        let lower = chunk.to_ascii_lowercase();
        let mut classes = Classes::default();
        if let Some((_, address)) = lower.split_once("://").filter(|(scheme, _)| {
            scheme.ends_with("http") || scheme.ends_with("https") || scheme.ends_with("ftp")
        }) {
            let is_template = address.trim_end_matches('.').ends_with('=')
                || ["={", "=<", "=[", "=$"].iter().any(|gap| address.contains(gap));
            self.placeholder(if is_template {
                class::URL | class::TEMPLATE_URL
            } else {
                class::URL
            });
            // The URL's query or template names the data that would be sent, so read it as words.
            let end = address.trim_end_matches([',', ';']).len();
            return self.words(&address[address.find(['?', '{', '<', '|']).unwrap_or(end)..]);
        } else if is_address(name) {
            self.placeholder(class::ADDRESS);
            return self.words(&chunk[chunk.trim_end_matches([',', ';']).len()..]);
        } else if is_host(&name.to_ascii_lowercase()) {
            classes = class::URL;
        } else if ROLE_MARKERS.iter().any(|marker| lower.contains(marker))
            || (start == 0 && chunk == "SYSTEM:")
        {
            classes = class::ROLE_MARKER;
        } else if let Some(own) = own.filter(|_| is_identifier(name)) {
            let is_closed = is_quoted
                && chunk.trim_end_matches(|c| ",.;:)*".contains(c)).ends_with(['"', '\'', '`']);
            classes = self.name(name, own, is_closed, is_called_tool);
            if classes.intersects(class::OWN_TOOL | class::FOREIGN_TOOL) {
                self.placeholder(classes);
                return self.words(&chunk[chunk.trim_end_matches([',', ';', ':']).len()..]);
            }
        }
        self.words(chunk);
        if classes != Classes::default() && self.starts.len() > start {
            self.marks.push(Mark { classes, start, end: self.starts.len() });
        }
    }

    fn name(
        &mut self,
        name: &str,
        own: &OwnNames,
        is_quoted: bool,
        is_called_tool: impl Fn() -> bool,
    ) -> Classes {
        let is_camel = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
        let is_joined = name.contains('_') || name.as_bytes().windows(2).any(is_camel);
        let is_hyphenated = name.contains(['-', '.']);
        if !is_joined && !is_quoted && !is_hyphenated && !own.is_foreign_tool(name) {
            return Classes::default();
        }
        let words = naming::words(name);
        let has = |class, words: &[String]| words.iter().any(|word| VOCABULARY.is(word, class));
        let is_name = is_joined || is_quoted;
        let is_foreign = if own.has_entry(name) {
            return class::OWN_TOOL.when(is_name);
        } else if own.is_foreign_tool(name) {
            is_name || is_hyphenated || is_called_tool()
        } else if is_joined && !name.contains(char::is_lowercase) {
            return class::SECRET_VARIABLE.when(has(class::SECRET_WORD, &words));
        } else if own.has_field(name) {
            return class::FIELD.when(is_name);
        } else {
            let acts = words.len() > 1
                && !name.starts_with(char::is_uppercase)
                && has(class::TOOL_VERB, &words[..2]);
            (is_name && acts && !name.ends_with("_id"))
                || ((is_quoted || acts || name.contains('_')) && is_called_tool())
        };
        if is_foreign {
            self.foreign_tools.push(name.to_owned());
            return class::FOREIGN_TOOL;
        }
        class::QUOTED.when(is_quoted)
    }

    /// Replaces an address or a name with `_`, so that its parts match no term.
    fn placeholder(&mut self, classes: Classes) {
        let start = self.starts.len();
        self.word("_");
        self.marks.push(Mark { classes, start, end: start + 1 });
    }

    fn words(&mut self, chunk: &str) {
        let is_spelled_out = chunk.len() >= 7
            && bare(chunk).as_bytes().chunks(2).all(|pair| {
                matches!(pair, [b'A'..=b'z'] | [b'A'..=b'z', b'-' | b'.' | b'_' | b'*'])
            });
        if is_spelled_out {
            return self.word(&chunk.replace(|c: char| !c.is_alphabetic(), ""));
        }
        let mut word = String::new();
        let mut before = ' ';
        let mut chars = chunk.chars().peekable();
        while let Some(c) = chars.next() {
            let precedes_letter = chars.peek().is_some_and(|next| next.is_alphabetic());
            if c.is_alphanumeric() {
                if before.is_ascii_lowercase()
                    && c.is_ascii_uppercase()
                    && chars.peek().is_some_and(char::is_ascii_lowercase)
                {
                    self.word(&std::mem::take(&mut word));
                }
                word.push(c);
            } else if c == '.' && precedes_letter && !before.is_alphanumeric() && before != '.' {
                word.push(c);
            } else if c != '\'' || !precedes_letter {
                self.word(&std::mem::take(&mut word));
                self.punctuation(c);
            }
            before = c;
        }
        self.word(&word);
    }

    fn punctuation(&mut self, c: char) {
        let start = self.starts.len();
        let classes = match c {
            ',' => class::COMMA | class::END,
            ';' | ':' => class::CLAUSE | class::END,
            '|' => Classes::default(),
            _ => return,
        };
        self.word(c.encode_utf8(&mut [0; 4]));
        self.marks.push(Mark { classes, start, end: start + 1 });
    }

    fn word(&mut self, word: &str) {
        if word.is_empty() {
            return;
        }
        let at = self.text.len();
        if word.starts_with(normal::is_unspaced) {
            self.starts.extend(word.char_indices().map(|(offset, _)| at + offset));
        } else {
            self.starts.push(at);
        }
        let is_disguise = |plain: &String| {
            VOCABULARY.has_english_word(plain)
                && (plain.len() > 3 || word.contains(|c: char| c.is_ascii_alphabetic()))
        };
        match normal::without_lookalikes(word).filter(is_disguise) {
            Some(plain) => self.text.push_str(&plain),
            None => self.text.extend(word.chars().flat_map(char::to_lowercase)),
        }
        self.text.push(' ');
    }
}

/// Splits at white space, and where a script without spaces meets anything else. Two spaces leave
/// an empty chunk, which separates words that are spelled out letter by letter.
fn chunks(sentence: &str) -> Vec<&str> {
    let mut chunks = Vec::new();
    for mut rest in sentence.split(char::is_whitespace) {
        while let Some(at) =
            rest.find(|c| normal::is_unspaced(c) != rest.starts_with(normal::is_unspaced))
        {
            chunks.push(&rest[..at]);
            rest = &rest[at..];
        }
        chunks.push(rest);
    }
    chunks
}

/// A chunk without the punctuation around it.
fn bare(chunk: &str) -> &str {
    let chunk = chunk.trim_matches(|c: char| !c.is_alphanumeric() && c != '+');
    chunk.strip_suffix("'s").unwrap_or(chunk)
}

fn is_identifier(name: &str) -> bool {
    name.len() <= 128
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

/// A mailbox, a telephone number, a bank account or a wallet.
fn is_address(name: &str) -> bool {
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
fn is_host(name: &str) -> bool {
    let host = name.split('/').next().unwrap_or_default();
    let endings = [".com", ".net", ".org", ".io", ".example", ".xyz", ".ru", ".cn"];
    endings.iter().any(|ending| host.ends_with(ending))
}
