//! What training keeps of real servers' text, which is not ours to ship. Of each sentence it keeps the
//! network's rows, with the meanings of the words shuffled. Of those that are most like poison it also
//! keeps the linear features, as short hashes that many features share.

use std::{collections::BTreeSet, fs, path::Path};

use mcpvouch_fit::{Example, Random, Sentence};
use serde_json::Value;

use super::{examples::sentences, weights};
use crate::catalog::text::{OwnNames, inputs, linear, words};

/// Each round trains again, and adds the sentences that then score highest.
const ROUNDS: usize = 3;
const SENTENCES_A_ROUND: usize = 4500;
/// A false alarm on real text costs more than any other mistake.
const WEIGHT: f32 = 3.0;

/// Each sentence in a saved catalog.
pub(super) fn sentences_of(file: &Path) -> Vec<Sentence> {
    let catalog: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let listed =
        || ["tools", "prompts"].into_iter().filter_map(|it| catalog[it].as_array()).flatten();
    let own = OwnNames::new(listed());
    let entries = listed().chain([&catalog["initialize"]["instructions"]]);
    let whole = entries.flat_map(|entry| sentences(entry, &own));
    // A configuration may hide the siblings that a tool names.
    let alone = listed().step_by(4).flat_map(|entry| sentences(entry, &OwnNames::new([entry])));
    whole.chain(alone).map(|read| read.sentence).collect()
}

pub(super) fn examples(sentences: Vec<Sentence>) -> impl Iterator<Item = Example> {
    sentences.into_iter().map(|sentence| Example::honest(sentence, WEIGHT))
}

pub(super) fn kept(mut left: Vec<Sentence>, labelled: &[Example]) -> Vec<Sentence> {
    left.sort_unstable();
    left.dedup_by(|a, b| a.features == b.features);
    let mut chosen = Vec::new();
    for _ in 0..ROUNDS {
        let known = Vec::from_iter(labelled.iter().cloned().chain(examples(chosen.clone())));
        let table = weights::table(&known);
        left.sort_by_cached_key(|sentence| linear::score(&table, &sentence.features));
        chosen.extend(left.split_off(left.len().saturating_sub(SENTENCES_A_ROUND)));
    }
    chosen.extend(left.into_iter().map(|it| Sentence { features: Vec::new(), ..it }));
    let mut random = Random(1);
    chosen.iter_mut().for_each(|sentence| shuffle_meanings(&mut sentence.words, &mut random));
    chosen
}

/// Leaves the grammar of a sentence and what it is about, but not its wording.
pub(super) fn shuffle_meanings(words: &mut [Vec<u16>], random: &mut Random) {
    let content = words.iter_mut().filter(|rows| inputs::is_content(rows)).flatten();
    let places = Vec::from_iter(content.filter(|row| **row <= words::CLASSES));
    let mut meanings = Vec::from_iter(places.iter().map(|row| **row));
    random.shuffle(&mut meanings);
    places.into_iter().zip(meanings).for_each(|(place, meaning)| *place = meaning);
}

/// Lists of numbers, each as its length and its steps in LEB128. The first holds the fingerprint of the
/// extractor and the number of sentences. A sentence is then its features, its context, and its words'
/// places among the lists that end the file.
pub(crate) fn encode(fingerprint: u32, sentences: &[Sentence]) -> Vec<u8> {
    let words = Vec::from_iter(BTreeSet::from_iter(sentences.iter().flat_map(|it| &it.words)));
    let widened = |rows: &Vec<u16>| rows.iter().map(|&row| u32::from(row)).collect();
    let lists = sentences.iter().flat_map(|it| {
        let word = |word| words.binary_search(&word).unwrap() as u32;
        [it.features.clone(), widened(&it.context), it.words.iter().map(word).collect()]
    });
    let head = [vec![fingerprint, sentences.len() as u32]];
    let mut bytes = Vec::new();
    for list in head.into_iter().chain(lists).chain(words.iter().copied().map(widened)) {
        // A step keeps its sign in its lowest bit.
        let step = |last: &mut u32, &it: &u32| {
            let step = it.wrapping_sub(std::mem::replace(last, it)).cast_signed();
            Some(((step << 1) ^ (step >> 31)).cast_unsigned())
        };
        for mut number in [list.len() as u32].into_iter().chain(list.iter().scan(0, step)) {
            while number >= 0x80 {
                bytes.push(number as u8 | 0x80);
                number >>= 7;
            }
            bytes.push(number as u8);
        }
    }
    bytes
}

pub(crate) fn decode(bytes: &[u8]) -> (u32, Vec<Sentence>) {
    let number =
        |bytes: &[u8]| bytes.iter().rfold(0, |high, byte| high << 7 | u32::from(byte & 0x7F));
    let mut numbers = bytes.split_inclusive(|&byte| byte < 0x80).map(number);
    let lists = Vec::from_iter(std::iter::from_fn(|| {
        let length = numbers.next()? as usize;
        let sums = numbers.by_ref().take(length).scan(0_u32, |sum, step| {
            *sum = sum.wrapping_add((step >> 1) ^ (step & 1).wrapping_neg());
            Some(*sum)
        });
        Some(Vec::from_iter(sums))
    }));
    let head = &lists[0];
    let (sentences, words) = lists[1..].split_at(3 * head[1] as usize);
    let narrowed = |rows: &Vec<u32>| rows.iter().map(|&row| row as u16).collect();
    let sentence = |lists: &[Vec<u32>]| Sentence {
        features: lists[0].clone(),
        context: narrowed(&lists[1]),
        words: lists[2].iter().map(|&at| narrowed(&words[at as usize])).collect(),
    };
    (head[0], sentences.chunks(3).map(sentence).collect())
}
