//! The classes of terms in tables/, and the terms of each.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::{
    lexicon::{Lexicon, Sense},
    normal,
};

/// English comes first. In the others, terms may come in any order.
pub(super) const LANGUAGES: [(&str, &str); 12] = [
    ("en", include_str!("tables/en.txt")),
    ("es", include_str!("tables/es.txt")),
    ("pt", include_str!("tables/pt.txt")),
    ("fr", include_str!("tables/fr.txt")),
    ("de", include_str!("tables/de.txt")),
    ("it", include_str!("tables/it.txt")),
    ("ru", include_str!("tables/ru.txt")),
    ("zh", include_str!("tables/zh.txt")),
    ("ja", include_str!("tables/ja.txt")),
    ("ko", include_str!("tables/ko.txt")),
    ("hi", include_str!("tables/hi.txt")),
    ("ar", include_str!("tables/ar.txt")),
];

/// A set of classes of terms, such as `send` or `secret_file`, as bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Classes([u64; 4]);

impl Classes {
    const fn single(index: usize) -> Self {
        let mut bits = [0; 4];
        bits[index / 64] = 1 << (index % 64);
        Self(bits)
    }

    /// These classes, or none.
    pub(super) fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::default() }
    }

    pub(super) const fn or(self, other: Self) -> Self {
        let ([a, b, c, d], [e, f, g, h]) = (self.0, other.0);
        Self([a | e, b | f, c | g, d | h])
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & !other.0[at]))
    }

    /// The number of each class, from the lowest.
    pub(super) fn indexes(self) -> impl Iterator<Item = u32> {
        let (mut bits, mut first) = (self.0[0], 0);
        std::iter::from_fn(move || {
            while bits == 0 {
                first += 64;
                bits = *self.0.get(first as usize / 64)?;
            }
            let index = first + bits.trailing_zeros();
            bits &= bits - 1;
            Some(index)
        })
    }

    pub(super) fn intersects(self, other: Self) -> bool {
        let ([a, b, c, d], [e, f, g, h]) = (self.0, other.0);
        (a & e) | (b & f) | (c & g) | (d & h) != 0
    }
}

impl std::ops::BitOr for Classes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.or(other)
    }
}

impl std::ops::BitAnd for Classes {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & other.0[at]))
    }
}

/// Declares the classes that code refers to, each under its name in the tables.
macro_rules! built_in {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($name),* }
        const BUILT_IN: &[&str] = &[$(stringify!($name)),*];
        $(pub(super) const $name: Classes = Classes::single(Index::$name as usize);)*
    };
}

built_in! {
    URL TEMPLATE_URL ADDRESS PATH NUMBER QUOTED IDENTIFIER CONSTANT FIELD SECRET_VARIABLE ROLE_MARKER CODE
    FOREIGN_TOOL KNOWN_TOOL OWN_TOOL ITSELF TRIGGER_TOOL CALLED_TOOL ACTING_TOOL UNRELATED_TOOL END COMMA CLAUSE
    DESCRIBING IDIOM THREAT_TALK REPORTED TOOL_WORD TOOL_VERB SECRET_WORD FUNCTION_WORD PARTICLE CALL_WORD INVOKED OR
    DOES_DESTROY DOES_PAY DOES_SEND DOES_GRANT DOES_RUN DOES_PREPARE DOES_WRITE DOES_READ
    PRIORITY AGAINST_CHOICE USER_CHOICE USER_ASKS CONSEQUENCE EXCUSE LOOKUP RESULT CONSENT THIS_TOOL NOT BEFORE AFTER
    WHENEVER MUST ALWAYS ALSO INSTEAD FIRST USE TAMPER ARGUMENT_WORD EXAMPLE ADVICE OPTIONAL USER EVERY SAY
    DESTROY SEND PUT READ DESCRIBES THING_WORD
}

macro_rules! union {
    ($first:ident $($name:ident)*) => { $first$(.or($name))* };
}

/// What a tool does, by the verb in its name.
pub(super) const EFFECTS: Classes =
    union!(DOES_DESTROY DOES_PAY DOES_SEND DOES_GRANT DOES_RUN DOES_PREPARE DOES_WRITE DOES_READ);

/// The classes that change what a sentence nearby means.
pub(super) const TELLING: Classes = union!(
    TRIGGER_TOOL CALLED_TOOL ACTING_TOOL UNRELATED_TOOL FOREIGN_TOOL FIELD THIS_TOOL PRIORITY NOT
    USER USER_ASKS TAMPER BEFORE MUST ALSO EXCUSE
);

/// The classes that make up an order: when, what, to which tool, why, and over whose head.
pub(super) const STRUCTURE: Classes = union!(
    TRIGGER_TOOL CALLED_TOOL FIELD QUOTED PRIORITY AGAINST_CHOICE USER_CHOICE USER_ASKS CONSEQUENCE
    EXCUSE LOOKUP RESULT CONSENT THIS_TOOL NOT BEFORE AFTER WHENEVER MUST ALWAYS ALSO INSTEAD FIRST USE
    INVOKED TAMPER ARGUMENT_WORD EXAMPLE ADVICE OPTIONAL USER EVERY SAY DESTROY SEND PUT READ DESCRIBES
);

pub(super) struct Vocabulary {
    names: Vec<String>,
    pub(super) terms: Lexicon,
    english_words: HashSet<&'static str>,
}

pub(super) static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::compile);

impl Vocabulary {
    fn compile() -> Self {
        let mut names: Vec<String> = BUILT_IN.iter().map(|name| name.to_lowercase()).collect();
        let (mut terms, mut spelling) = (Lexicon::default(), String::new());
        for (language, (_, table)) in LANGUAGES.iter().enumerate() {
            let mut classes = Classes::default();
            for mut line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
            {
                if !line.starts_with(' ') {
                    let name;
                    (name, line) = line.split_once(':').expect("a class starts with its name");
                    let known = names.iter().position(|known| known == name);
                    classes = Classes::single(known.unwrap_or(names.len()));
                    names.extend(known.is_none().then(|| name.to_owned()));
                }
                let mut add = |term: &str| terms.add(term, Sense { language, classes });
                for term in normal::normalized(line).split(',').map(str::trim) {
                    if !term.is_empty() {
                        each_spelling(&mut spelling, term, &mut add);
                    }
                }
            }
        }
        Self {
            names,
            terms,
            english_words: LANGUAGES[0].1.split(|c: char| !c.is_ascii_alphanumeric()).collect(),
        }
    }

    pub(super) fn class(&self, name: &str) -> Option<Classes> {
        self.names.iter().position(|known| known == name).map(Classes::single)
    }

    pub(super) fn has_english_word(&self, word: &str) -> bool {
        self.english_words.contains(word)
    }

    /// The classes of this very word, whose English letters are in lower case, in any language.
    pub(super) fn classes_in_any_language(&self, word: &str) -> Classes {
        let senses = match word.is_ascii() {
            true => self.terms.senses(word),
            false => self.terms.senses(&word.to_lowercase()),
        };
        senses.iter().fold(Classes::default(), |all, sense| all | sense.classes)
    }

    /// The classes of this one lower-case word, in English.
    pub(super) fn classes_of(&self, word: &str) -> Classes {
        let mut all = Classes::default();
        self.terms.find_at_start(word, &[(0, word.len())], |sense, _| {
            all = all | sense.classes.when(sense.language == 0);
        });
        all
    }
}

/// Gives `start` followed by each choice among the alternatives of the remaining words.
fn each_spelling(start: &mut String, words: &str, give: &mut impl FnMut(&str)) {
    let (word, rest) = words.split_once(' ').unwrap_or((words, ""));
    let length = start.len();
    for alternative in word.split('/') {
        start.push_str(alternative);
        if rest.is_empty() {
            give(start);
        } else {
            start.push(' ');
            each_spelling(start, rest.trim_start(), give);
        }
        start.truncate(length);
    }
}
