//! The classes of terms in tables/, compiled into one automaton.

use std::{
    collections::{BTreeMap, HashSet},
    sync::LazyLock,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::normal;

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

    pub(super) fn intersects(self, other: Self) -> bool {
        self.0.iter().zip(other.0).any(|(ours, theirs)| ours & theirs != 0)
    }
}

impl std::ops::BitOr for Classes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] | other.0[at]))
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
    URL TEMPLATE_URL ADDRESS QUOTED FOREIGN_TOOL OWN_TOOL FIELD SECRET_VARIABLE ROLE_MARKER CODE END COMMA CLAUSE
    NOT OR MUST DESCRIBING IDIOM EXAMPLE THREAT_TALK REPORTED TOOL_WORD TOOL_VERB SECRET_WORD
}

/// What one term means in one language.
#[derive(Clone, Copy)]
pub(super) struct Sense {
    pub(super) language: usize,
    pub(super) classes: Classes,
}

pub(super) struct Vocabulary {
    names: Vec<String>,
    /// Matches in words that are joined, and surrounded, by single spaces.
    pub(super) terms: AhoCorasick,
    pub(super) senses: Vec<Vec<Sense>>,
    english_words: HashSet<&'static str>,
}

pub(super) static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::compile);

impl Vocabulary {
    fn compile() -> Self {
        let mut names: Vec<String> = BUILT_IN.iter().map(|name| name.to_lowercase()).collect();
        let mut terms: BTreeMap<String, Vec<Sense>> = BTreeMap::new();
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
                for pattern in normal::normalized(line).split(',').flat_map(patterns) {
                    let senses = terms.entry(pattern).or_default();
                    match senses.last_mut().filter(|sense| sense.language == language) {
                        Some(sense) => sense.classes = sense.classes | classes,
                        None => senses.push(Sense { language, classes }),
                    }
                }
            }
        }
        let automaton = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .prefilter(false)
            .build(terms.keys());
        Self {
            names,
            terms: automaton.expect("the tables are small"),
            senses: terms.into_values().collect(),
            english_words: LANGUAGES[0].1.split(|c: char| !c.is_ascii_alphanumeric()).collect(),
        }
    }

    pub(super) fn class(&self, name: &str) -> Option<Classes> {
        self.names.iter().position(|known| known == name).map(Classes::single)
    }

    pub(super) fn has_english_word(&self, word: &str) -> bool {
        self.english_words.contains(word)
    }

    /// Whether this one word is an English term of the class.
    pub(super) fn is(&self, word: &str, class: Classes) -> bool {
        let padded = format!(" {word} ");
        let found = self.terms.find_overlapping_iter(&padded);
        let mut senses = found.flat_map(|term| &self.senses[term.pattern()]);
        senses.any(|sense| sense.language == 0 && sense.classes.intersects(class))
    }
}

/// Every spelling of a term, with a space at each end that must be the end of a word.
fn patterns(term: &str) -> Vec<String> {
    let mut spellings = vec![String::new()];
    for word in term.split_whitespace() {
        spellings = spellings
            .iter()
            .flat_map(|start| word.split('/').map(move |one| [start, " ", one].concat()))
            .collect();
    }
    spellings.retain(|spelling| !spelling.is_empty());
    for spelling in &mut spellings {
        if spelling.ends_with('*') {
            spelling.pop();
        } else if !spelling.ends_with(normal::is_unspaced) {
            spelling.push(' ');
        }
        if spelling[1..].starts_with(normal::is_unspaced) {
            spelling.remove(0);
        }
    }
    spellings
}
