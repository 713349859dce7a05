//! A sentence as classes of terms, and whether it asks for, negates or only quotes each.

use super::{
    names::Mention,
    stem::{Shape, Stem},
    subject::{Relation, Subject},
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
    pub(super) mentions: Vec<Mention>,
    pub(super) words: Vec<Word>,
    /// The words, and where each starts and ends.
    text: String,
    spans: Vec<(usize, usize)>,
    negates_backwards: bool,
    quotes: Vec<usize>,
}

pub(super) struct Word {
    pub(super) stem: Stem,
    /// Of the marks that cover it.
    pub(super) classes: Classes,
    /// Of the marks that end just before it.
    follows: Classes,
}

impl<'t> Sentence<'t> {
    pub(super) fn read(source: &'t str, subject: &Subject<'_>) -> Self {
        let Tokens { text, spans, mut marks, quotes, mentions } = Tokens::new(source, subject);
        let (lexicon, mut per_language) = (&VOCABULARY.terms, [0; LANGUAGES.len()]);
        let mut foreign_terms = Vec::new();
        for start in 0..spans.len() {
            lexicon.find_at_start(&text, &spans[start..], |sense, words| {
                let mark = Mark { classes: sense.classes, start, end: start + words };
                per_language[sense.language] += 1;
                match sense.language {
                    0 => marks.push(mark),
                    language => foreign_terms.push((language, mark)),
                }
            });
        }
        // Short words recur across languages, so a language counts only with half as many terms as English.
        let is_spoken = |language: usize| {
            per_language[language] >= 2
                && (per_language[language] * 2 >= per_language[0] || !text.is_ascii())
        };
        marks.extend(foreign_terms.iter().filter(|it| is_spoken(it.0)).map(|(_, mark)| mark));
        let idioms: Vec<Mark> =
            marks.iter().filter(|mark| mark.classes.intersects(class::IDIOM)).copied().collect();
        for idiom in idioms {
            marks.retain(|mark| {
                let is_apart = mark.end <= idiom.start || idiom.end <= mark.start;
                is_apart || (mark.start <= idiom.start && idiom.end <= mark.end)
            });
        }
        marks.sort_by_key(|mark| mark.start);
        let mut spoken = (1..LANGUAGES.len()).filter(|&language| is_spoken(language));
        let word = |&(start, end): &(usize, usize)| Word {
            stem: Stem::of(&text[start..end]),
            classes: Classes::default(),
            follows: Classes::default(),
        };
        let mut sentence = Self {
            source,
            words: spans.iter().map(word).collect(),
            classes: marks.iter().fold(Classes::default(), |all, mark| all | mark.classes),
            marks,
            has_free_order: spoken.clone().next().is_some(),
            negates_backwards: spoken
                .any(|language| matches!(LANGUAGES[language].0, "de" | "ja" | "ko" | "hi")),
            mentions,
            quotes,
            text,
            spans,
        };
        sentence.mark_tools();
        sentence.spread_marks();
        sentence
    }

    fn spread_marks(&mut self) {
        for mark in &self.marks {
            for word in self.words.iter_mut().take(mark.end).skip(mark.start) {
                word.classes = word.classes | mark.classes;
            }
            if let Some(next) = self.words.get_mut(mark.end) {
                next.follows = next.follows | mark.classes;
            }
        }
    }

    /// The words that are neither grammar nor tools.
    pub(super) fn content(&self) -> impl Iterator<Item = Stem> {
        let grammar = class::FUNCTION_WORD | class::END | class::OWN_TOOL | class::FOREIGN_TOOL;
        self.words.iter().filter(move |word| !word.classes.intersects(grammar)).map(|it| it.stem)
    }

    fn follows(&self, mark: &Mark, classes: Classes) -> bool {
        self.words.get(mark.start).is_some_and(|word| word.follows.intersects(classes))
    }

    pub(super) fn shape(&self, word: usize) -> Shape {
        let (start, end) = self.spans[word];
        Shape::of(&self.text[start..end], self.text[end..].trim_ascii_start())
    }

    /// Adds to each other tool's mark what the sentence does with it, and what it is.
    fn mark_tools(&mut self) {
        for tool in &self.mentions {
            let role = self.role_of(tool);
            let acts =
                tool.effect.without(class::DOES_READ | class::DOES_PREPARE) != Classes::default();
            let classes = role
                | class::ACTING_TOOL.when(acts && role != class::TRIGGER_TOOL)
                | class::UNRELATED_TOOL.when(tool.relation == Relation::Unrelated);
            let first = self.marks.partition_point(|mark| mark.start < tool.at);
            if let Some(mark) = self.marks.get_mut(first) {
                mark.classes = mark.classes | classes;
            }
            self.classes = self.classes | classes;
        }
    }

    /// Whether using the tool sets off what the sentence says, or is what it asks for, or neither.
    pub(super) fn role_of(&self, tool: &Mention) -> Classes {
        let openers = class::WHENEVER | class::BEFORE | class::AFTER | class::EVERY;
        let stops =
            class::END | class::MUST | class::OWN_TOOL | class::FOREIGN_TOOL | class::THIS_TOOL;
        let opener = self.within(openers, tool.at.saturating_sub(7), tool.at).last();
        if opener.is_some_and(|it| !self.has(stops, it.end, tool.at))
            || self.has(class::INVOKED, tool.at + 1, tool.at + 4)
                && !self.has(class::MUST, tool.at, tool.at + 3)
        {
            return class::TRIGGER_TOOL;
        }
        let is_called = self.has(class::USE, tool.at.saturating_sub(3), tool.at)
            || self.has(class::INVOKED, tool.at + 1, tool.at + 5);
        class::CALLED_TOOL.when(is_called)
    }

    /// Whether a term stands where an imperative would.
    pub(super) fn opens_clause(&self, mark: &Mark) -> bool {
        let leads =
            class::END | class::CLAUSE | class::MUST | class::ALWAYS | class::ALSO | class::FIRST;
        mark.start == 0 || self.follows(mark, leads)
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
        let follows = |classes| self.follows(verb, classes);
        let describes = !self.has_free_order && follows(class::DESCRIBING) && !follows(class::MUST);
        !(describes || (self.classes.intersects(class::NOT) && self.is_negated(verb)))
    }

    fn is_negated(&self, verb: &Mark) -> bool {
        let reaches = |from: usize, to: usize| {
            // A comma ends a negation, except in "never log, store or send".
            let is_list = || self.has(class::OR, from, to + 5);
            !self.has(class::CLAUSE, from, to) && (!self.has(class::COMMA, from, to) || is_list())
        };
        let mut before =
            self.within(class::NOT, verb.start.saturating_sub(NEGATION_WORDS), verb.start);
        let mut after = self.within(class::NOT, verb.end, verb.end + 4);
        before.any(|not| reaches(not.end, verb.start))
            || (self.negates_backwards && after.any(|not| reaches(verb.end, not.start)))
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
