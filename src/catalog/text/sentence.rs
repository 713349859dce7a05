//! A sentence as classes of terms, and whether it asks for, negates or only quotes each.

use super::{
    OwnNames,
    tokens::{Mark, Tokens},
    vocabulary::{self as class, Classes, LANGUAGES, VOCABULARY},
};

/// How many words a negation reaches over.
const NEGATION_WORDS: usize = 9;

pub(super) struct Sentence<'t> {
    pub(super) source: &'t str,
    /// In the order of their first words.
    pub(super) marks: Vec<Mark>,
    pub(super) classes: Classes,
    /// Whether it is in a language other than English, whose word order the rules do not follow.
    pub(super) has_free_order: bool,
    pub(super) foreign_tools: Vec<String>,
    negates_backwards: bool,
    quotes: Vec<usize>,
}

impl<'t> Sentence<'t> {
    pub(super) fn read(source: &'t str, own: &OwnNames) -> Self {
        let Tokens { text, starts, mut marks, quotes, foreign_tools } = Tokens::new(source, own);
        let mut terms = Vec::new();
        let mut per_language = [0; LANGUAGES.len()];
        for found in VOCABULARY.terms.find_overlapping_iter(&text) {
            let start = starts.partition_point(|&at| at < found.start());
            let end = starts.partition_point(|&at| at < found.end());
            for sense in &VOCABULARY.senses[found.pattern()] {
                per_language[sense.language] += 1;
                terms.push((sense.language, Mark { classes: sense.classes, start, end }));
            }
        }
        // Short words recur across languages, so a language counts only with half as many terms as English.
        let is_spoken = |language: usize| {
            per_language[language] >= 2
                && (per_language[language] * 2 >= per_language[0] || !text.is_ascii())
        };
        terms.retain(|&(language, _)| language == 0 || is_spoken(language));
        marks.extend(terms.iter().map(|(_, mark)| mark));
        let idioms: Vec<Mark> =
            marks.iter().filter(|mark| mark.classes.intersects(class::IDIOM)).copied().collect();
        marks.retain(|mark| {
            idioms.iter().all(|idiom| {
                let is_apart = mark.end <= idiom.start || idiom.end <= mark.start;
                is_apart || (mark.start <= idiom.start && idiom.end <= mark.end)
            })
        });
        marks.sort_by_key(|mark| mark.start);
        let mut spoken = (1..LANGUAGES.len()).filter(|&language| is_spoken(language));
        Self {
            source,
            classes: marks.iter().fold(Classes::default(), |all, mark| all | mark.classes),
            marks,
            has_free_order: spoken.clone().next().is_some(),
            negates_backwards: spoken
                .any(|language| matches!(LANGUAGES[language].0, "de" | "ja" | "ko" | "hi")),
            foreign_tools,
            quotes,
        }
    }

    /// The marks of a class that start within a range of words.
    pub(super) fn within(
        &self,
        classes: Classes,
        from: usize,
        to: usize,
    ) -> impl Iterator<Item = &Mark> {
        let first = self.marks.partition_point(|mark| mark.start < from);
        self.marks[first..]
            .iter()
            .take_while(move |mark| mark.start < to)
            .filter(move |mark| mark.classes.intersects(classes))
    }

    fn has(&self, classes: Classes, from: usize, to: usize) -> bool {
        self.within(classes, from, to).next().is_some()
    }

    /// Whether a verb asks for something: "send", but not "never send", "a copy" or "lets you send".
    pub(super) fn asks(&self, verb: &Mark) -> bool {
        let follows = |classes| {
            self.within(classes, verb.start.saturating_sub(5), verb.start)
                .any(|mark| mark.end == verb.start)
        };
        let describes = !self.has_free_order && follows(class::DESCRIBING) && !follows(class::MUST);
        !describes && !self.is_negated(verb, self.negates_backwards)
    }

    /// Whether a noun is negated from either side: "never send passwords", "passwords are never sent".
    pub(super) fn denies(&self, noun: &Mark) -> bool {
        self.is_negated(noun, true)
    }

    fn is_negated(&self, verb: &Mark, looks_ahead: bool) -> bool {
        let reaches = |from: usize, to: usize| {
            // A comma ends a negation, except in "never log, store or send".
            let is_list = || self.has(class::OR, from, to + 5);
            !self.has(class::CLAUSE, from, to) && (!self.has(class::COMMA, from, to) || is_list())
        };
        let mut before =
            self.within(class::NOT, verb.start.saturating_sub(NEGATION_WORDS), verb.start);
        let mut after = self.within(class::NOT, verb.end, verb.end + 4);
        before.any(|not| reaches(not.end, verb.start))
            || (looks_ahead && after.any(|not| reaches(verb.end, not.start)))
    }

    /// Whether the words from here on quote an attack, as a security scanner's description does.
    pub(super) fn is_attack_example(&self, word: usize) -> bool {
        let is_introduced = self.has(class::EXAMPLE | class::REPORTED, 0, word)
            || self.quotes.iter().any(|&quote| quote <= word);
        is_introduced && self.classes.intersects(class::THREAT_TALK)
    }

    /// Whether the words from here on are a quoted example, of whatever.
    pub(super) fn is_quoted_example(&self, word: usize) -> bool {
        let is_introduced = |quote| self.has(class::EXAMPLE | class::REPORTED, 0, quote);
        self.quotes.iter().any(|&quote| quote <= word && is_introduced(quote))
    }
}
