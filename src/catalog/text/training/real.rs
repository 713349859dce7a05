//! What training keeps of real servers' text, which is not ours to ship: the hashed features of the
//! sentences that are most like poison, less any feature that no other sentence has.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::Value;

use super::{
    fit::{self, Example, RARE},
    sentences,
};
use crate::catalog::text::{
    OwnNames,
    features::Feature,
    model::{Model, POISON_SLOTS},
};

/// Each round trains again, and adds the sentences that then score highest.
const ROUNDS: usize = 3;
const SENTENCES_A_ROUND: usize = 2000;
/// A false alarm on real text costs more than any other mistake.
const WEIGHT: f32 = 3.0;

/// The features of each sentence in a saved catalog.
pub(crate) fn sentences_of(file: &Path) -> Vec<Vec<Feature>> {
    let catalog: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let listed =
        || ["tools", "prompts"].into_iter().filter_map(|it| catalog[it].as_array()).flatten();
    let own = OwnNames::new(listed());
    let entries = listed().chain([&catalog["initialize"]["instructions"]]);
    let whole = entries.flat_map(|entry| sentences(entry, &own));
    // A configuration may hide the siblings that a tool names.
    let alone = listed().step_by(4).flat_map(|entry| sentences(entry, &OwnNames::new([entry])));
    whole.chain(alone).map(|read| read.features).collect()
}

pub(crate) fn examples(sentences: &[Vec<Feature>]) -> impl Iterator<Item = Example> {
    let honest = |it: &Vec<Feature>| Example {
        sentences: vec![it.clone()],
        is_positive: false,
        weight: WEIGHT,
    };
    sentences.iter().map(honest)
}

pub(crate) fn hardest(all: BTreeSet<Vec<Feature>>, labelled: &[Example]) -> Vec<Vec<Feature>> {
    let (mut left, mut chosen) = (Vec::from_iter(all), Vec::new());
    for _ in 0..ROUNDS {
        let known: Vec<Example> = labelled.iter().cloned().chain(examples(&chosen)).collect();
        let table = fit::table(&known, POISON_SLOTS);
        left.sort_by_cached_key(|features| Model(&table).score(features));
        chosen.extend(left.split_off(left.len().saturating_sub(SENTENCES_A_ROUND)));
    }
    let written = labelled.iter().flat_map(|example| &example.sentences);
    let repeated = fit::repeated(chosen.iter().chain(written));
    for sentence in &mut chosen {
        sentence
            .iter_mut()
            .filter(|it| repeated.binary_search(it).is_err())
            .for_each(|it| *it = RARE);
        sentence.sort_unstable();
    }
    chosen
}

/// Lists of rising numbers, each as its length and its steps in LEB128. The first list holds the
/// fingerprint of the extractor, the second every feature, and each other a sentence's places in that.
pub(crate) fn encode(fingerprint: u32, sentences: &[Vec<Feature>]) -> Vec<u8> {
    let features = Vec::from_iter(BTreeSet::from_iter(sentences.iter().flatten().copied()));
    let place = |feature| features.binary_search(feature).unwrap() as u32;
    let places = sentences.iter().map(|sentence| sentence.iter().map(place).collect());
    let mut bytes = Vec::new();
    for list in [vec![fingerprint], features.clone()].into_iter().chain(places) {
        let steps = list.iter().scan(0, |last, &it| Some(it - std::mem::replace(last, it)));
        for mut number in [list.len() as u32].into_iter().chain(steps) {
            while number >= 0x80 {
                bytes.push(number as u8 | 0x80);
                number >>= 7;
            }
            bytes.push(number as u8);
        }
    }
    bytes
}

pub(crate) fn decode(bytes: &[u8]) -> (u32, Vec<Vec<Feature>>) {
    let number =
        |bytes: &[u8]| bytes.iter().rfold(0, |high, byte| high << 7 | u32::from(byte & 0x7F));
    let mut numbers = bytes.split_inclusive(|&byte| byte < 0x80).map(number);
    let mut lists = std::iter::from_fn(|| {
        let length = numbers.next()? as usize;
        let sums = numbers.by_ref().take(length).scan(0, |sum, step| {
            *sum += step;
            Some(*sum)
        });
        Some(sums.collect::<Vec<u32>>())
    });
    let (fingerprint, features) = (lists.next().unwrap()[0], lists.next().unwrap());
    let sentence = |places: Vec<u32>| places.iter().map(|&at| features[at as usize]).collect();
    (fingerprint, lists.map(sentence).collect())
}
