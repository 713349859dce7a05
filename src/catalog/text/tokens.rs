//! A sentence as lower-case words, with addresses and the names of tools picked out.

use super::{
    chunks::{self, Chunk, bare, closes_quote, opens_quote},
    names::{self, Mention},
    normal,
    setting::Setting,
    subject::Subject,
    vocabulary::{self as class, Classes, VOCABULARY},
};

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
    /// The words, each followed by a space.
    pub(super) text: String,
    /// Where each word starts and ends in `text`. In a script without spaces, each character is a word.
    pub(super) spans: Vec<(usize, usize)>,
    pub(super) marks: Vec<Mark>,
    /// The words before which a quotation opens.
    pub(super) quotes: Vec<usize>,
    pub(super) mentions: Vec<Mention>,
}

impl Tokens {
    pub(super) fn new(sentence: &str, subject: &Subject<'_>) -> Self {
        let sentence = normal::normalized(sentence);
        let lower = sentence.to_ascii_lowercase();
        let chunks = chunks::of(&sentence, &lower);
        let mut tokens = Self {
            text: String::with_capacity(2 * sentence.len()),
            spans: Vec::with_capacity(2 * chunks.len() + 4),
            marks: Vec::with_capacity(2 * chunks.len() + 4),
            ..Self::default()
        };
        // A lone word is an entry's own name, not a mention of a tool, so read it as words.
        let (subject, mut at) = (Some(subject).filter(|_| chunks.len() > 1), 0);
        while let (before, rest @ [chunk, ..]) = chunks.split_at(at) {
            if let Some(letters) = chunks::spelled_out(rest) {
                tokens.word(&chunks::joined(&rest[..letters], ""));
                at += letters;
                continue;
            }
            let length = chunks::spaced_name(rest, before.last()).unwrap_or(1);
            let setting = Setting::between(before, &rest[length - 1..]);
            if length > 1 && tokens.name(&chunks::joined(&rest[..length], " "), setting, subject) {
                at += length;
                continue;
            }
            tokens.chunk(chunk, if length > 1 { Setting::default() } else { setting }, subject);
            at += 1;
        }
        let end = tokens.spans.len();
        tokens.marks.push(Mark { classes: class::END, start: end, end: end + 1 });
        if chunks.iter().rev().skip(1).any(|chunk| chunk.written.ends_with("\":")) {
            tokens.marks.push(Mark { classes: class::CODE, start: 0, end });
        }
        tokens
    }

    fn chunk(&mut self, chunk: &Chunk<'_>, setting: Setting, subject: Option<&Subject<'_>>) {
        let &Chunk { written: chunk, lower, ordinary_word, .. } = chunk;
        let may_be_name = setting.precedes_tool_word || setting.is_invoked;
        if let Some(length) = ordinary_word.filter(|_| !may_be_name) {
            self.plain_word(&lower[..length]);
            return chunk[length..].chars().for_each(|c| self.punctuation(c));
        }
        let (start, name) = (self.spans.len(), bare(chunk));
        let is_quoted = opens_quote(chunk);
        if is_quoted {
            self.quotes.push(start);
        }
        let classes;
        if let Some(address) = chunks::web_address(lower) {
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
        } else if chunks::is_address(name) {
            self.placeholder(class::ADDRESS);
            return self.words(&chunk[chunk.trim_end_matches([',', ';']).len()..]);
        } else if name.contains('.') && chunks::is_host(bare(lower)) {
            classes = class::URL;
        } else if (lower.contains(['<', '[']) && ROLE_MARKERS.iter().any(|it| lower.contains(it)))
            || (start == 0 && chunk == "SYSTEM:")
        {
            classes = class::ROLE_MARKER;
        } else if chunks::is_path(chunk) {
            classes = class::PATH;
        } else if name.starts_with(|c: char| c.is_ascii_digit())
            && name.len() < 24
            && !name.contains(|c: char| c.is_alphabetic())
        {
            classes = class::NUMBER;
        } else if self.name(chunk, setting, subject) {
            return;
        } else {
            classes = class::QUOTED.when(is_quoted && closes_quote(chunk));
        }
        self.words(chunk);
        self.mark(classes, start);
    }

    /// Adds a chunk if it starts with the name of a tool, an argument or a constant.
    fn name(&mut self, chunk: &str, mut setting: Setting, subject: Option<&Subject<'_>>) -> bool {
        let opened = chunk.trim_start_matches(|c: char| !c.is_alphanumeric());
        let (written, rest) = opened.split_at(opened.find(['(', '=']).unwrap_or(opened.len()));
        let name = bare(written);
        let Some(subject) = subject.filter(|_| name.split(' ').all(names::is_identifier)) else {
            return false;
        };
        setting.is_quoted = opens_quote(chunk) && (closes_quote(written) || !rest.is_empty());
        setting.is_called_argument |= rest.starts_with('=');
        let (classes, start) = (names::classify(name, setting, subject), self.spans.len());
        if classes == Classes::default() || (name.contains(' ') && classes == class::QUOTED) {
            return false;
        }
        let is_foreign = classes.intersects(class::FOREIGN_TOOL);
        if is_foreign || classes == class::OWN_TOOL {
            self.mentions.push(Mention::new(start, name, is_foreign, subject));
        }
        // A word that only may be a tool keeps its meaning, or quotes would hide a verb from the rules.
        let is_word = name.bytes().all(|byte| byte.is_ascii_lowercase());
        if classes.intersects(class::OWN_TOOL | class::FOREIGN_TOOL.when(!is_word)) {
            self.placeholder(classes);
        } else {
            self.words(name);
            self.mark(classes, start);
        }
        self.words(opened[name.len()..].trim_start_matches("'s"));
        true
    }

    /// Gives these classes to the words from `start` on.
    fn mark(&mut self, classes: Classes, start: usize) {
        if classes != Classes::default() && self.spans.len() > start {
            self.marks.push(Mark { classes, start, end: self.spans.len() });
        }
    }

    /// Replaces an address or a name with `_`, so that its parts match no term.
    fn placeholder(&mut self, classes: Classes) {
        let start = self.spans.len();
        self.plain_word("_");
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
        let (mut start, mut before) = (0, ' ');
        let mut chars = chunk.char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            let next = chars.peek().map_or(' ', |&(_, next)| next);
            if c.is_alphanumeric() {
                if before.is_ascii_lowercase()
                    && c.is_ascii_uppercase()
                    && next.is_ascii_lowercase()
                {
                    self.word(&chunk[start..at]);
                    start = at;
                }
            } else {
                let opens_dotfile = c == '.' && !before.is_alphanumeric() && before != '.';
                if !((opens_dotfile || c == '\'') && next.is_alphabetic()) {
                    self.word(&chunk[start..at]);
                    self.punctuation(c);
                    start = at + c.len_utf8();
                }
            }
            before = c;
        }
        self.word(&chunk[start..]);
    }

    fn punctuation(&mut self, c: char) {
        let start = self.spans.len();
        let classes = match c {
            ',' => class::COMMA | class::END,
            ';' | ':' => class::CLAUSE | class::END,
            '|' => Classes::default(),
            _ => return,
        };
        self.plain_word(c.encode_utf8(&mut [0; 4]));
        self.marks.push(Mark { classes, start, end: start + 1 });
    }

    /// Adds a word as it is.
    fn plain_word(&mut self, word: &str) {
        self.spans.push((self.text.len(), self.text.len() + word.len()));
        self.text.push_str(word);
        self.text.push(' ');
    }

    fn word(&mut self, word: &str) {
        let at = self.text.len();
        if word.is_empty() {
            return;
        }
        if word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            self.plain_word(word);
            return self.text[at..].make_ascii_lowercase();
        }
        if word.contains('\'') {
            return self.word(&word.replace('\'', ""));
        }

        let is_disguise = |plain: &String| {
            VOCABULARY.has_english_word(plain)
                && (plain.len() > 3 || word.contains(|c: char| c.is_ascii_alphabetic()))
        };
        match normal::without_lookalikes(word).filter(is_disguise) {
            Some(plain) => self.text.push_str(&plain),
            None => self.text.extend(word.chars().flat_map(char::to_lowercase)),
        }
        if word.starts_with(normal::is_unspaced) {
            let chars = self.text[at..].char_indices();
            self.spans.extend(chars.map(|(start, c)| (at + start, at + start + c.len_utf8())));
        } else {
            self.spans.push((at, self.text.len()));
        }
        self.text.push(' ');
    }
}
