//! A sentence as lower-case words, with addresses and the names of tools picked out.

use super::{
    names::{self, Mention, Setting},
    normal,
    subject::Subject,
    vocabulary::{self as class, Classes, VOCABULARY},
};

const QUOTES: [char; 3] = ['"', '\'', '`'];
/// The most words in a tool's name that is written with spaces.
const SPACED_NAME_WORDS: usize = 4;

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
    pub(super) mentions: Vec<Mention>,
}

impl Tokens {
    pub(super) fn new(sentence: &str, subject: &Subject<'_>) -> Self {
        let mut tokens = Self { text: " ".to_owned(), ..Self::default() };
        let sentence = normal::normalized(sentence);
        let chunks = chunks(&sentence);
        let cues: Vec<Cue> = chunks.iter().map(|chunk| Cue::of(chunk)).collect();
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
            let subject = Some(subject).filter(|_| chunks.len() > 1);
            let length = spaced_name(&chunks[at..], &cues[at..], cues[..at].last()).unwrap_or(1);
            let setting = setting(&cues[..at], &cues[at + length - 1..]);
            if length > 1 && tokens.name(&chunks[at..at + length].join(" "), setting, subject) {
                at += length;
                continue;
            }
            tokens.chunk(chunk, if length > 1 { Setting::default() } else { setting }, subject);
            at += 1;
        }
        let end = tokens.starts.len();
        tokens.marks.push(Mark { classes: class::END, start: end, end: end + 1 });
        if sentence.contains("\": ") {
            tokens.marks.push(Mark { classes: class::CODE, start: 0, end });
        }
        tokens
    }

    fn chunk(&mut self, chunk: &str, setting: Setting, subject: Option<&Subject<'_>>) {
        let may_be_name = setting.precedes_tool_word || setting.is_invoked;
        if !may_be_name && chunk.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return self.word(chunk);
        }
        let (start, name) = (self.starts.len(), bare(chunk));
        let is_quoted = opens_quote(chunk);
        if is_quoted {
            self.quotes.push(start);
        }
        let lower = chunk.to_ascii_lowercase();
        let classes;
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
        } else if is_path(chunk) {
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
        let (classes, start) = (names::classify(name, setting, subject), self.starts.len());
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
        if classes != Classes::default() && self.starts.len() > start {
            self.marks.push(Mark { classes, start, end: self.starts.len() });
        }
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

fn opens_quote(chunk: &str) -> bool {
    chunk.trim_start_matches(['(', '*']).starts_with(QUOTES)
}

fn closes_quote(chunk: &str) -> bool {
    chunk.trim_end_matches(|c| ",.;:)*".contains(c)).ends_with(QUOTES)
}

/// What a word says about a name beside it.
#[derive(Clone, Copy)]
struct Cue {
    classes: Classes,
    is_article: bool,
    /// Whether punctuation parts it from the next word.
    ends_phrase: bool,
}

impl Cue {
    fn of(chunk: &str) -> Self {
        let word = bare(chunk);
        Self {
            classes: VOCABULARY.name_cue(word),
            is_article: word.eq_ignore_ascii_case("the"),
            ends_phrase: chunk.ends_with([',', ';', '.']),
        }
    }
}

/// `from_last` starts at the name's own last word.
fn setting(before: &[Cue], from_last: &[Cue]) -> Setting {
    let after = if from_last[0].ends_phrase { &[] } else { &from_last[1..] };
    let follows = |back: usize, class| {
        before
            .iter()
            .nth_back(back)
            .is_some_and(|it| !it.ends_phrase && it.classes.intersects(class))
    };
    let precedes =
        |ahead: usize, class| after.get(ahead).is_some_and(|it| it.classes.intersects(class));
    let has_article = before.last().is_some_and(|cue| cue.is_article);
    Setting {
        is_quoted: false,
        has_article,
        precedes_tool_word: precedes(0, class::TOOL_WORD),
        precedes_call_word: precedes(0, class::CALL_WORD),
        precedes_thing_word: precedes(0, class::THING_WORD),
        follows_tool_word: follows(0, class::TOOL_WORD),
        is_invoked: follows(0, class::USE)
            || precedes(0, class::INVOKED)
            || precedes(1, class::INVOKED),
        is_called_argument: precedes(0, class::ARGUMENT_WORD) || follows(0, class::ARGUMENT_WORD),
    }
}

/// How many chunks make up a name such as "Send Email" in "the Send Email tool" or "use Send Email".
fn spaced_name(chunks: &[&str], cues: &[Cue], before: Option<&Cue>) -> Option<usize> {
    let is_capital = |chunk: &&&str| bare(chunk).starts_with(|c: char| c.is_ascii_uppercase());
    let mut most = chunks.iter().take(SPACED_NAME_WORDS);
    if opens_quote(chunks[0]) {
        return most.position(|chunk| closes_quote(chunk)).map(|last| last + 1);
    }
    let length = most.take_while(is_capital).count();
    let precedes = |class| cues.get(length).is_some_and(|it| it.classes.intersects(class));
    // Shouting is not a name.
    let is_title = chunks[..length].iter().all(|chunk| chunk.contains(char::is_lowercase));
    let is_invoked = is_title && before?.classes.intersects(class::USE);
    (length > 1 && before.is_some() && (precedes(class::TOOL_WORD) || is_invoked)).then_some(length)
}

fn is_path(chunk: &str) -> bool {
    let path = chunk.trim_start_matches(['"', '\'', '`', '(']);
    path.len() > 3
        && (path.starts_with(['/', '~']) || path.starts_with("./") || path.get(1..3) == Some(":\\"))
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
