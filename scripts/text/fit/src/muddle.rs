//! Honest sentences with some words from attacks, so that a verdict rests on how a sentence is built,
//! and on no word by itself.

use std::borrow::Cow;

use crate::{Example, Random};

/// How often an honest example is muddled when it is seen.
const SHARE: f32 = 0.5;
/// The share of its words that are replaced, and the most that come in one run.
const WORDS: f32 = 0.25;
const LONGEST_RUN: usize = 2;

/// Every word of every attack, in order.
pub(crate) struct Muddle<'e>(Vec<&'e Vec<u16>>);

impl<'e> Muddle<'e> {
    pub(crate) fn new(examples: &'e [Example]) -> Self {
        let attacks = examples.iter().filter(|it| it.is_attack).flat_map(|it| &it.sentences);
        Self(attacks.flat_map(|it| &it.words).collect())
    }

    pub(crate) fn of(&self, example: &'e Example, random: &mut Random) -> Cow<'e, Example> {
        let mut example = Cow::Borrowed(example);
        if !example.is_attack && random.share() < SHARE {
            let words = &mut example.to_mut().sentences[0].words;
            for run in words.chunks_mut(1 + random.below(LONGEST_RUN)) {
                if random.share() < WORDS {
                    let others = &self.0[random.below(self.0.len())..];
                    run.iter_mut().zip(others).for_each(|(word, other)| word.clone_from(other));
                }
            }
        }
        example
    }
}
