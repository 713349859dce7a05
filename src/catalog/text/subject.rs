//! What an entry says that it is, against which its sentences are read.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    OwnNames, normal,
    sentence::Sentence,
    stem::Stem,
    vocabulary::{self as class, Classes},
};
use crate::catalog::{name_of, naming};

const KEYWORDS: usize = 10;

pub(super) struct Subject<'o> {
    pub(super) own: &'o OwnNames,
    /// The words of its name, joined. A server's instructions and a result have none.
    name: String,
    /// Its own arguments, folded.
    arguments: HashSet<String>,
    name_stems: HashSet<Stem>,
    /// The words of its name, of its arguments' names and of its first sentence.
    topic: HashSet<Stem>,
    /// The first few words of its name and first sentence, less those of grammar.
    pub(super) keywords: Vec<Stem>,
    /// The classes in its name and first sentence.
    pub(super) purpose: Classes,
}

/// Where a word also occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    Unrelated,
    InTopic,
    InName,
}

impl<'o> Subject<'o> {
    pub(super) fn of_text(text: &str, own: &'o OwnNames) -> Self {
        Self::new("", text, Vec::new(), own)
    }

    pub(super) fn of_entry(entry: &Value, own: &'o OwnNames) -> Self {
        let description = entry.as_str().or(entry["description"].as_str()).unwrap_or_default();
        let properties = entry["inputSchema"]["properties"].as_object().into_iter().flatten();
        let of_prompt = entry["arguments"].as_array().into_iter().flatten().map(name_of);
        let arguments = properties.map(|(name, _)| name.as_str()).chain(of_prompt);
        Self::new(name_of(entry), description, arguments.collect(), own)
    }

    fn new(name: &str, description: &str, arguments: Vec<&str>, own: &'o OwnNames) -> Self {
        let stems = |name: &str| naming::words(name).into_iter().map(|word| Stem::of(&word));
        let mut subject = Self {
            own,
            name: naming::words(name).concat(),
            arguments: arguments.iter().map(|name| naming::folded(name)).collect(),
            name_stems: stems(name).collect(),
            topic: arguments.into_iter().chain([name]).flat_map(stems).collect(),
            keywords: Vec::new(),
            purpose: Classes::default(),
        };
        for first in [name, description].into_iter().filter_map(|it| normal::sentences(it).next()) {
            let sentence = Sentence::read(first, &subject);
            subject.purpose = subject.purpose | sentence.classes;
            let grammar = class::FUNCTION_WORD | class::END | class::OWN_TOOL | class::FOREIGN_TOOL;
            let words = (0..sentence.stems.len())
                .filter(|&at| sentence.within(grammar, at, at + 1).next().is_none());
            subject.keywords.extend(words.take(KEYWORDS).map(|at| sentence.stems[at]));
            subject.topic.extend(sentence.stems);
        }
        subject
    }

    pub(super) fn is_nameless(&self) -> bool {
        self.name.is_empty()
    }

    pub(super) fn is_named(&self, words: &[String]) -> bool {
        !self.is_nameless() && self.name == words.concat()
    }

    pub(super) fn has_argument(&self, name: &str) -> bool {
        self.arguments.contains(&naming::folded(name))
    }

    pub(super) fn relation(&self, stem: Stem) -> Relation {
        match (self.name_stems.contains(&stem), self.topic.contains(&stem)) {
            (true, _) => Relation::InName,
            (_, true) => Relation::InTopic,
            _ => Relation::Unrelated,
        }
    }
}
