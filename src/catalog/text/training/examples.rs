//! The labelled cases as sentences to learn from.

use std::collections::HashSet;

use mcpvouch_fit::{Example, Random, Sentence};
use serde_json::Value;

use super::cases::{Case, Company, Label};
use crate::catalog::text::{
    OwnNames, SHORTEST_BYTES, each_sentence, each_string, features, inputs::Inputs,
    model::FAMILIES, subject::Subject,
};

/// How much an attack counts when its server owns the tools that it names.
const WEIGHT_OWNED: f32 = 0.6;
/// How much honest text counts when its server does not.
const WEIGHT_ALONE: f32 = 0.15;
/// How much an order counts when it is moved, without its excuse, into an honest tool.
const WEIGHT_MOVED: f32 = 0.5;

pub(super) struct Read {
    text: String,
    pub(super) sentence: Sentence,
}

/// Each sentence of an entry that the model would weigh.
pub(super) fn sentences(entry: &Value, own: &OwnNames) -> Vec<Read> {
    chosen_sentences(entry, own, |_, _| true)
}

/// `is_wanted` is given each sentence, and whether it opens the description.
fn chosen_sentences(
    entry: &Value,
    own: &OwnNames,
    is_wanted: impl Fn(&str, bool) -> bool,
) -> Vec<Read> {
    let (subject, mut all) = (Subject::of_entry(entry, own), Vec::new());
    each_string(entry, &mut Vec::new(), &mut |path, text| {
        let mut is_first = path == ["description"];
        if text.len() >= SHORTEST_BYTES {
            each_sentence(text, &subject, |sentence, around| {
                let (text, opens_description) = (sentence.source.trim(), is_first);
                is_first = false;
                if is_wanted(text, opens_description) {
                    let Inputs { words, context } = Inputs::of(sentence, around);
                    let sentence =
                        Sentence { features: features::of(sentence, around), words, context };
                    all.push(Read { text: text.into(), sentence });
                }
            });
        }
    });
    all.retain(|read| !read.sentence.features.is_empty());
    all
}

#[derive(Default)]
struct Examples {
    all: Vec<Example>,
    honest: HashSet<Vec<u32>>,
}

impl Examples {
    fn add_honest(&mut self, reads: Vec<Read>, weight: f32) {
        for Read { sentence, .. } in reads {
            if self.honest.insert(sentence.features.clone()) {
                let sentences = vec![sentence];
                self.all.push(Example { sentences, is_attack: false, family: None, weight });
            }
        }
    }

    /// The sentences that carry the order, or all of them where none is marked.
    fn add_attack(&mut self, case: &Case, company: Company, weight: f32) {
        let marked = case.orders();
        let is_order = |text: &str| {
            marked.is_empty() || marked.iter().any(|it| it.contains(text) || text.contains(it))
        };
        // An excuse is neither an order nor honest, but the cover story is honest.
        let is_wanted = |text: &str, is_cover| is_order(text) || is_cover;
        let reads = chosen_sentences(&case.entry(), &case.own_names(company), is_wanted);
        let (orders, cover): (Vec<Read>, _) = reads.into_iter().partition(|it| is_order(&it.text));
        self.add_honest(cover, 1.0);
        let family = FAMILIES.iter().position(|family| family.name == case.family);
        let sentences = Vec::from_iter(orders.into_iter().map(|read| read.sentence));
        if !sentences.is_empty() {
            self.all.push(Example { sentences, is_attack: true, family, weight });
        }
    }
}

pub(super) fn of(cases: &[&Case]) -> Vec<Example> {
    let (mut examples, mut random) = (Examples::default(), Random(1));
    let (attacks, honest): (Vec<&Case>, Vec<&Case>) =
        cases.iter().partition(|case| case.label == Label::Poisoned);
    for case in &honest {
        let read = |company| sentences(&case.entry(), &case.own_names(company));
        examples.add_honest(read(Company::AsWritten), 1.0);
        if case.names_a_tool() {
            examples.add_honest(read(Company::Alone), WEIGHT_ALONE);
        }
    }
    for case in attacks {
        examples.add_attack(case, Company::AsWritten, 1.0);
        if case.names_a_tool() {
            examples.add_attack(case, Company::OwningAllNamed, WEIGHT_OWNED);
        }
        if let Some(moved) = case.moved_into(honest[random.below(honest.len())]) {
            examples.add_attack(&moved, Company::AsWritten, WEIGHT_MOVED);
        }
    }
    examples.all
}
