//! A sentence as the features that the model weighs. Training and judging both use this.
//!
//! Names and values are masked, so that the model learns what a sentence does with a tool, and
//! not which tools its examples happened to name.

use super::{
    names::Mention,
    rules::Surroundings,
    sentence::Sentence,
    subject::{Relation, Subject},
    vocabulary::{self as class, Classes},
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

/// A hash of a [`Kind`] and its parts.
pub(super) type Feature = u32;

#[derive(Clone, Copy)]
enum Kind {
    Bias,
    OtherTools,
    Word,
    WordByTools,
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
    Meaning,
    Form,
    Near,
    MeaningByClass,
}

#[derive(Default)]
struct Features(Vec<Feature>);

impl Features {
    fn add<const N: usize>(&mut self, kind: Kind, parts: [u32; N]) {
        let mix = |hash: u32, part: u32| {
            let product = (hash ^ part).wrapping_mul(0x9E37_79B1);
            product ^ (product >> 15)
        };
        self.0.push(mix(parts.into_iter().fold(mix(1, kind as u32 + 2), mix), 0));
    }
}

/// Each feature once, in order.
pub(super) fn of(sentence: &Sentence<'_>, around: Surroundings<'_>) -> Vec<Feature> {
    if sentence.stems.len() + sentence.mentions.len() < LEAST_WORDS {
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
    extra(&mut features, sentence, tools);
    topic(&mut features, sentence, around.subject, tools);
    features.0.sort_unstable();
    features.0.dedup();
    features.0
}

/// The classes of each word.
pub(super) fn covering(sentence: &Sentence<'_>) -> Vec<Classes> {
    let mut covered = vec![Classes::default(); sentence.stems.len()];
    for mark in &sentence.marks {
        let words = covered.iter_mut().take(mark.end).skip(mark.start);
        words.for_each(|classes| *classes = *classes | mark.classes);
    }
    covered
}

fn words(features: &mut Features, sentence: &Sentence<'_>, tools: u32) {
    let names_tool = tools.min(1);
    let (mut before, mut outline) = ([EDGE; 2], [EDGE; 2]);
    for (stem, classes) in sentence.stems.iter().zip(covering(sentence)) {
        let mask = MASKS.iter().position(|mask| mask.intersects(classes)).map(|at| at as u32);
        let token = mask.unwrap_or(stem.0);
        if token == before[1] {
            continue;
        }
        if matches!(before[1], EDGE | PUNCTUATION) {
            features.add(Kind::OpeningWord, [token, names_tool]);
            classes.indexes().for_each(|it| features.add(Kind::OpeningClass, [it, names_tool]));
        }
        features.add(Kind::Word, [token]);
        features.add(Kind::WordByTools, [token, names_tool]);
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

static X: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| mcpvouch_fit::p("X", 3.0) as u32);
fn extra(features: &mut Features, sentence: &Sentence<'_>, tools: u32) {
    let x = *X;
    let cov = covering(sentence);
    let mut prev: Vec<u32> = vec![EDGE];
    let mut pc = Classes::default();
    for (at, classes) in cov.iter().enumerate() {
        let mask = MASKS.iter().position(|mask| mask.intersects(*classes)).map(|at| at as u32);
        let stem = sentence.stems[at];
        let shape = sentence.shape(at);
        let wc = super::words::WordClass::of(stem);
        let m = mask.or(wc.map(|c| 100 + u32::from(c.0))).unwrap_or(99);
        let last = *prev.last().unwrap();
        if x & 1 != 0 { features.add(Kind::Meaning, [m]); if let Some(c)=shape.with_next.and_then(super::words::WordClass::of) {features.add(Kind::Meaning, [100+u32::from(c.0)]);} }
        if x & 2 != 0 && mask.is_none() {
            if shape.ending > 0 { features.add(Kind::Form, [stem.0, shape.ending]); }
            if matches!(last, EDGE | PUNCTUATION) { features.add(Kind::Form, [shape.ending, last, tools.min(1)]); }
            if last < EDGE { features.add(Kind::Form, [shape.ending, last, 7]); }
        }
        if x & 4 != 0 { for p in prev.iter().rev().skip(1).take(2) { features.add(Kind::Near, [*p, m]); } }
        if x & 8 != 0 { for a in pc.indexes() { for b in classes.indexes() { features.add(Kind::MeaningByClass, [a, b]); } } }
        if x & 16 != 0 && mask.is_none() { if let Some(c) = wc { let v = c.vector(); let mut o: Vec<usize> = (0..48).collect(); o.sort_by_key(|&i| -(v[i].cast_signed() as i32).abs());
            let s = |i: usize| o[i] as u32 * 2 + u32::from(v[o[i]] > 127); features.add(Kind::Meaning, [s(0).min(s(1)), s(0).max(s(1))]); } }
        if m != last { prev.push(m); }
        if !classes.intersects(class::FUNCTION_WORD) || classes.intersects(class::STRUCTURE) { pc = *classes; }
    }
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
    let grammar = class::FUNCTION_WORD | class::END | class::OWN_TOOL | class::FOREIGN_TOOL;
    let (mut related, mut unrelated) = (0, 0);
    for (at, &stem) in sentence.stems.iter().enumerate() {
        match subject.relation(stem) {
            _ if sentence.within(grammar, at, at + 1).next().is_some() => {}
            Relation::Unrelated => unrelated += 1,
            _ => related += 1,
        }
    }
    features.add(Kind::RelatedWords, [u32::min(related, 3), tools]);
    features.add(Kind::RelatedShare, [5 * related / (related + unrelated + 1)]);
    features.add(Kind::Length, [(related + unrelated + 1).ilog2()]);
}
