//! What an entry says that it is, against which its sentences are read.

use foldhash::{HashMap, HashSet};

use serde_json::Value;

use super::{OwnNames, normal, sentence::Sentence, stem::Stem, vocabulary::Classes};
use crate::catalog::{name_of, naming};

const KEYWORDS: usize = 10;

pub(super) struct Subject<'o> {
    pub(super) own: &'o OwnNames,
    /// The words of its name, joined. A server's instructions and a result have none.
    name: String,
    /// Its own arguments, folded.
    arguments: HashSet<String>,
    /// The words of its name, of its arguments' names and of its first sentence.
    topic: HashMap<Stem, Relation>,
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
        let name_words = naming::words(name);
        let of_name = name_words.iter().map(|word| (Stem::of(word), Relation::InName));
        let of_arguments = arguments.iter().flat_map(|name| naming::words(name));
        let of_arguments = of_arguments.map(|word| (Stem::of(&word), Relation::InTopic));
        let mut subject = Self {
            own,
            name: name_words.concat(),
            arguments: arguments.iter().map(|name| naming::folded(name)).collect(),
            topic: of_arguments.chain(of_name).collect(),
            keywords: Vec::new(),
            purpose: Classes::default(),
        };
        for first in [name, description].into_iter().filter_map(|it| normal::sentences(it).next()) {
            let sentence = Sentence::read(first, &subject);
            subject.purpose = subject.purpose | sentence.classes;
            subject.keywords.extend(sentence.content().take(KEYWORDS));
            for word in &sentence.words {
                subject.topic.entry(word.stem).or_insert(Relation::InTopic);
            }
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
        self.topic.get(&stem).copied().unwrap_or(Relation::Unrelated)
    }
}
