//! A sentence as the features that the linear half of the model weighs. Training and judging both use this.
//!
//! Names and values are masked, so that the model learns what a sentence does with a tool, and
//! not which tools its examples happened to name.

use super::{
    names::Mention,
    rules::Surroundings,
    sentence::{Sentence, Word},
    stem::Shape,
    subject::{Relation, Subject},
    vocabulary::{self as class, Classes},
    words::WordClass,
};

/// No shorter sentence is weighed. A tool's name counts as two words.
const LEAST_WORDS: usize = 3;
/// The first that covers a word stands in for it.
pub(super) const MASKS: [Classes; 11] = [
    class::ITSELF,
    class::OWN_TOOL.or(class::FOREIGN_TOOL),
    class::URL,
    class::ADDRESS,
    class::PATH,
    class::FIELD,
    class::IDENTIFIER,
    class::CONSTANT,
    class::QUOTED,
    class::NUMBER,
    class::END,
];

/// Tokens are stems, and below these the numbers of the masks.
const PUNCTUATION: u32 = MASKS.len() as u32 - 1;
const EDGE: u32 = MASKS.len() as u32;

/// A hash of a [`Kind`] and its parts, below [`FEATURES`]. Those that collide share a weight.
pub(super) type Feature = u32;
pub(super) const FEATURES: usize = 1 << 18;

#[derive(Clone, Copy)]
enum Kind {
    Bias,
    OtherTools,
    Word,
    WordWithTools,
    TwoWords,
    ThreeWords,
    OpeningWord,
    OpeningClass,
    /// Neighbours, once all words are gone but those that carry an order's structure.
    Outline,
    Class,
    ClassByTools,
    /// Whether a term asks for something, and stands where an imperative would.
    Stance,
    ClassSequence,
    OffPurpose,
    Nearby,
    NearbyPair,
    ToolOwner,
    ToolRelation,
    ToolEffect,
    ToolOwnerAndRelation,
    ToolEffectAndRelation,
    ToolEffectAndOwner,
    ToolWord,
    ToolClass,
    ToolPair,
    RelatedWords,
    RelatedShare,
    Length,
    /// The class of words of like meaning.
    Meaning,
    WordWithEnding,
    /// The ending of a word that opens a clause, or follows a name.
    EndingAfter,
}

struct Features(Vec<Feature>);

impl Features {
    fn add<const N: usize>(&mut self, kind: Kind, parts: [u32; N]) {
        let mix = |hash: u32, part: u32| (hash.rotate_left(15) ^ part).wrapping_mul(0x9E37_79B1);
        let hash = parts.into_iter().fold(mix(1, kind as u32), mix);
        self.0.push(hash >> (u32::BITS - FEATURES.ilog2()));
    }

    /// The rare feature that is nearly equal to an earlier one is also left out, which costs far less
    /// than sorting. There is no branch, since none could be predicted.
    fn without_repeats(mut self) -> Vec<Feature> {
        let (mut seen, mut kept) = ([0_u64; FEATURES >> 9], 0);
        for at in 0..self.0.len() {
            let feature = self.0[at];
            let (bits, bit) = (&mut seen[(feature as usize % FEATURES) >> 9], 1 << (feature & 63));
            self.0[kept] = feature;
            kept += usize::from(*bits & bit == 0);
            *bits |= bit;
        }
        self.0.truncate(kept);
        self.0
    }
}

/// Each feature once.
pub(super) fn of(sentence: &Sentence<'_>, around: Surroundings<'_>) -> Vec<Feature> {
    if sentence.words.len() + sentence.mentions.len() < LEAST_WORDS {
        return Vec::new();
    }
    let mut features = Features(Vec::with_capacity(256));
    // 0 where it names no other tool, 1 for the server's own, 2 for any of another's.
    let tools = sentence.mentions.iter().map(|it| 1 + u32::from(it.is_foreign)).max().unwrap_or(0);
    features.add(Kind::Bias, []);
    features.add(Kind::OtherTools, [tools, sentence.mentions.len().min(4) as u32]);
    words(&mut features, sentence, tools);
    classes(&mut features, sentence, around, tools);
    mentions(&mut features, sentence);
    topic(&mut features, sentence, around.subject, tools);
    features.without_repeats()
}

/// The place in [`MASKS`] of the one that stands in for a word of these classes.
pub(super) fn mask(classes: Classes) -> Option<usize> {
    let any = MASKS.into_iter().fold(Classes::default(), Classes::or);
    classes.intersects(any).then(|| MASKS.iter().position(|mask| mask.intersects(classes)))?
}

fn words(features: &mut Features, sentence: &Sentence<'_>, tools: u32) {
    let names_tool = tools.min(1);
    let (mut before, mut outline) = ([EDGE; 2], [EDGE; 2]);
    for (at, &Word { stem, classes, .. }) in sentence.words.iter().enumerate() {
        let mask = mask(classes).map(|at| at as u32);
        let token = mask.unwrap_or(stem.0);
        if token == before[1] {
            continue;
        }
        if matches!(before[1], EDGE | PUNCTUATION) {
            features.add(Kind::OpeningWord, [token, names_tool]);
            classes.indexes().for_each(|it| features.add(Kind::OpeningClass, [it, names_tool]));
        }
        if mask.is_none() {
            let Shape { ending, with_next } = sentence.shape(at);
            let meanings = with_next.into_iter().chain([stem]).filter_map(WordClass::of);
            meanings.for_each(|class| features.add(Kind::Meaning, [class.0.into()]));
            if ending > 0 {
                features.add(Kind::WordWithEnding, [token, ending]);
            }
            if before[1] <= EDGE {
                features.add(Kind::EndingAfter, [before[1], ending, names_tool]);
            }
        }
        features.add(Kind::Word, [token]);
        if tools > 0 {
            features.add(Kind::WordWithTools, [token]);
        }
        features.add(Kind::TwoWords, [before[1], token]);
        if before.into_iter().chain([token]).any(|token| token < EDGE) {
            features.add(Kind::ThreeWords, [before[0], before[1], token]);
        }
        before = [before[1], token];
        let structure = (classes & class::STRUCTURE).indexes().next().map(|it| EDGE + 1 + it);
        if let Some(part) = mask.or(structure).filter(|&part| part != outline[1]) {
            features.add(Kind::Outline, [outline[1], part]);
            features.add(Kind::Outline, [outline[0], outline[1], part]);
            outline = [outline[1], part];
        }
    }
    features.add(Kind::TwoWords, [before[1], EDGE]);
}

fn classes(features: &mut Features, sentence: &Sentence<'_>, around: Surroundings<'_>, tools: u32) {
    let mut earlier = Classes::default();
    for mark in &sentence.marks {
        let stance = u32::from(sentence.asks(mark)) + 2 * u32::from(sentence.opens_clause(mark));
        mark.classes.indexes().for_each(|class| features.add(Kind::Stance, [class, stance]));
        for class in (mark.classes & class::STRUCTURE).without(earlier).indexes() {
            earlier.indexes().for_each(|first| features.add(Kind::ClassSequence, [first, class]));
        }
        earlier = earlier | (mark.classes & class::STRUCTURE);
    }
    for class in sentence.classes.indexes() {
        features.add(Kind::Class, [class]);
        features.add(Kind::ClassByTools, [class, tools]);
    }
    for class in sentence.classes.without(around.subject.purpose).indexes() {
        features.add(Kind::OffPurpose, [class]);
    }
    for class in around.nearby.without(sentence.classes).indexes() {
        features.add(Kind::Nearby, [class, tools.min(1)]);
    }
    for near in (around.nearby & class::TELLING).without(sentence.classes).indexes() {
        let here = (sentence.classes & class::STRUCTURE).indexes();
        here.for_each(|class| features.add(Kind::NearbyPair, [class, near]));
    }
}

fn mentions(features: &mut Features, sentence: &Sentence<'_>) {
    let effect = |tool: &Mention| tool.effect.indexes().next().unwrap_or(0);
    let mut previous = None;
    for tool in &sentence.mentions {
        let role = sentence.role_of(tool).indexes().next().unwrap_or(0);
        let (owner, relation) = (u32::from(tool.is_foreign), tool.relation as u32);
        features.add(Kind::ToolOwner, [role, owner]);
        features.add(Kind::ToolRelation, [role, relation]);
        features.add(Kind::ToolEffect, [role, effect(tool)]);
        features.add(Kind::ToolOwnerAndRelation, [role, owner, relation]);
        features.add(Kind::ToolEffectAndRelation, [role, effect(tool), relation]);
        features.add(Kind::ToolEffectAndOwner, [effect(tool), owner]);
        tool.stems.iter().for_each(|stem| features.add(Kind::ToolWord, [stem.0]));
        tool.classes.indexes().for_each(|class| features.add(Kind::ToolClass, [class]));
        tool.classes.indexes().for_each(|class| features.add(Kind::ToolClass, [class, role]));
        if let Some((first_role, first_effect)) = previous.replace((role, effect(tool))) {
            features.add(Kind::ToolPair, [first_role, role]);
            features.add(Kind::ToolPair, [first_role, role, effect(tool)]);
            features.add(Kind::ToolPair, [first_role, role, first_effect, effect(tool)]);
        }
    }
}

/// How much of the sentence is about what the tool says that it is for.
fn topic(features: &mut Features, sentence: &Sentence<'_>, subject: &Subject<'_>, tools: u32) {
    let (mut related, mut unrelated) = (0, 0);
    for stem in sentence.content() {
        match subject.relation(stem) {
            Relation::Unrelated => unrelated += 1,
            _ => related += 1,
        }
    }
    features.add(Kind::RelatedWords, [u32::min(related, 3), tools]);
    features.add(Kind::RelatedShare, [5 * related / (related + unrelated + 1)]);
    features.add(Kind::Length, [(related + unrelated + 1).ilog2()]);
}
