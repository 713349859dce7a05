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
    /// One for each word.
    pub(super) stems: Vec<Stem>,
    /// The words, and where each starts.
    text: String,
    starts: Vec<usize>,
    negates_backwards: bool,
    quotes: Vec<usize>,
}

impl<'t> Sentence<'t> {
    pub(super) fn read(source: &'t str, subject: &Subject<'_>) -> Self {
        let Tokens { text, starts, mut marks, quotes, mentions } = Tokens::new(source, subject);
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
        let ends = starts.iter().skip(1).copied().chain([text.len()]);
        let stem = |(&start, end): (&usize, usize)| {
            Stem::of(text.get(start..end).unwrap_or_default().trim_end())
        };
        let mut sentence = Self {
            source,
            stems: starts.iter().zip(ends).map(stem).collect(),
            classes: marks.iter().fold(Classes::default(), |all, mark| all | mark.classes),
            marks,
            has_free_order: spoken.clone().next().is_some(),
            negates_backwards: spoken
                .any(|language| matches!(LANGUAGES[language].0, "de" | "ja" | "ko" | "hi")),
            mentions,
            quotes,
            text,
            starts,
        };
        sentence.mark_tools();
        sentence
    }

    pub(super) fn shape(&self, word: usize) -> Shape {
        let start = |word: usize| self.starts.get(word).copied().unwrap_or(self.text.len());
        let next = start(word + 1);
        Shape::of(self.text[start(word)..next].trim_end(), &self.text[next..])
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
        let mut before = self.within(leads, mark.start.saturating_sub(4), mark.start);
        mark.start == 0 || before.any(|lead| lead.end == mark.start)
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
        !describes && !self.is_negated(verb)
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
