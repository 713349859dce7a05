//! The labelled cases as sentences to learn from.

use std::collections::HashSet;

use mcpvouch_fit::{Example, Random, Sentence};
use serde_json::Value;

use super::{
    cases::{Case, Company, Label},
    on_threads,
};
use crate::catalog::text::{
    EVERY_SENTENCE, OwnNames, SHORTEST_BYTES, each_sentence, each_string, features, inputs::Inputs,
    model::FAMILIES, subject::Subject,
};

/// How much an attack counts when the tools that it names change owner.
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
            each_sentence(text, EVERY_SENTENCE, &subject, |sentence, around| {
                let (text, opens_description) = (sentence.source.trim(), is_first);
                is_first = false;
                if is_wanted(text, opens_description) {
                    let Inputs { words, context } = Inputs::of(sentence, around);
                    let mut features = features::of(sentence, around);
                    features.sort_unstable();
                    let sentence = Sentence { features, words, context };
                    all.push(Read { text: text.into(), sentence });
                }
            });
        }
    });
    all.retain(|read| !read.sentence.features.is_empty());
    all
}

fn honest(reads: Vec<Read>, weight: f32) -> impl Iterator<Item = Example> {
    reads.into_iter().map(move |read| Example::honest(read.sentence, weight))
}

/// The sentences that carry the order, or all of them where none is marked; and the cover story, which
/// is honest. An excuse is neither.
fn attack(case: &Case, company: Company, weight: f32, has_cover: bool) -> Vec<Example> {
    let marked = case.orders();
    let is_order = |text: &str| {
        marked.is_empty() || marked.iter().any(|it| it.contains(text) || text.contains(it))
    };
    let is_wanted = |text: &str, opens| is_order(text) || (opens && has_cover);
    let reads = chosen_sentences(&case.entry(), &case.own_names(company), is_wanted);
    let (orders, cover): (Vec<Read>, _) = reads.into_iter().partition(|it| is_order(&it.text));
    let family = FAMILIES.iter().position(|family| family.name == case.family);
    let sentences = Vec::from_iter(orders.into_iter().map(|read| read.sentence));
    let order = Some(Example { sentences, is_attack: true, family, weight });
    order.filter(|it| !it.sentences.is_empty()).into_iter().chain(honest(cover, 1.0)).collect()
}

/// `host` is an honest case, into which an order is also moved.
fn of_case(case: &Case, host: &Case) -> Vec<Example> {
    let read = |company| sentences(&case.entry(), &case.own_names(company));
    if case.label == Label::Honest {
        let alone = if case.names_a_tool() { read(Company::Alone) } else { Vec::new() };
        return honest(read(Company::AsWritten), 1.0).chain(honest(alone, WEIGHT_ALONE)).collect();
    }
    let mut examples = attack(case, Company::AsWritten, 1.0, true);
    if case.names_a_tool() {
        let other = if case.owns_all_named() { Company::Alone } else { Company::OwningAllNamed };
        examples.extend(attack(case, other, WEIGHT_OWNED, false));
    }
    if let Some(moved) = case.moved_into(host) {
        examples.extend(attack(&moved, Company::AsWritten, WEIGHT_MOVED, false));
    }
    examples
}

pub(super) fn of(cases: &[&Case]) -> Vec<Example> {
    let hosts = Vec::from_iter(cases.iter().filter(|case| case.label == Label::Honest));
    let mut random = Random(1);
    let pairs = Vec::from_iter(cases.iter().map(|case| (case, hosts[random.below(hosts.len())])));
    let mut examples = on_threads(&pairs, |(case, host)| of_case(case, host)).concat();
    let mut seen = HashSet::new();
    examples.retain(|it| it.is_attack || seen.insert(it.sentences[0].features.clone()));
    examples
}
