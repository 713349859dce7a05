//! A sentence as the rows of the network's table. Training and judging both use this.

use super::{
    features::{self, MASKS},
    rules::Surroundings,
    sentence::{Sentence, Word},
    stem::Stem,
    subject::Subject,
    vocabulary::{self as class, Classes},
    words::{self, WordClass},
};

/// How many words of a name or a value count.
const NAME_WORDS: usize = 4;

/// The first row is for an unknown word, and the next for the classes of words. Each of these kinds
/// then has a range of rows.
#[derive(Clone, Copy)]
enum Kind {
    Ending,
    Relation,
    Likeness,
    Stance,
    ToolRelation,
    ToolLikeness,
    Subject,
    Term,
    Nearby = Self::Term as isize + RANGES_OF_TERMS,
    Purpose = Self::Nearby as isize + RANGES_OF_TERMS,
}

const RANGE: usize = 8;
const RANGES_OF_TERMS: isize = 256 / RANGE as isize;
const FIRST_RANGE: usize = 1 + words::CLASSES as usize;
pub(super) const ROWS: usize =
    FIRST_RANGE + (Kind::Purpose as usize + RANGES_OF_TERMS as usize) * RANGE;

impl Kind {
    fn row(self, number: u32) -> u16 {
        (FIRST_RANGE + self as usize * RANGE) as u16 + number as u16
    }

    fn rows(self, classes: Classes) -> impl Iterator<Item = u16> {
        classes.indexes().map(move |class| self.row(class))
    }
}

/// Whether these rows are those of a word that is neither grammar, nor a tool, nor an address.
#[cfg(test)]
pub(super) fn is_content(rows: &[u16]) -> bool {
    rows.iter().any(|row| (Kind::Relation.row(0)..Kind::Likeness.row(0)).contains(row))
}

pub(super) struct Inputs {
    /// The rows of each word. A name, a value or an address is one word.
    pub(super) words: Vec<Vec<u16>>,
    /// What the sentences nearby hold, and what the entry is for.
    pub(super) context: Vec<u16>,
}

impl Inputs {
    pub(super) fn of(sentence: &Sentence<'_>, around: Surroundings<'_>) -> Self {
        let subject = around.subject;
        let nearby = Kind::Nearby.rows(around.nearby.without(sentence.classes));
        let purpose = Kind::Purpose.rows(subject.purpose & sentence.classes);
        let kind = Kind::Subject.row(u32::from(subject.is_nameless()));
        Self {
            words: words(sentence, subject),
            context: nearby.chain(purpose).chain([kind]).collect(),
        }
    }
}

fn words(sentence: &Sentence<'_>, subject: &Subject<'_>) -> Vec<Vec<u16>> {
    let mut words: Vec<Vec<u16>> = Vec::new();
    let topic = Vec::from_iter(subject.keywords.iter().filter_map(|&stem| WordClass::of(stem)));
    let mut tools = sentence.mentions.iter().peekable();
    let (mut last_mask, mut masked) = (None, 0);
    for (at, &Word { stem, classes, .. }) in sentence.words.iter().enumerate() {
        let mut rows = Vec::from_iter(Kind::Term.rows(classes));
        let mask = features::mask(classes).map(|at| MASKS[at]);
        let opaque = class::OWN_TOOL | class::URL | class::ADDRESS | class::PATH | class::NUMBER;
        if let Some(tool) = tools.next_if(|tool| tool.at <= at) {
            rows.extend(tool.stems.iter().take(NAME_WORDS).map(|&stem| meaning(stem)));
            rows.extend(Kind::Term.rows(tool.effect));
            rows.push(Kind::ToolRelation.row(tool.relation as u32));
            let objects = tool.stems.iter().skip(usize::from(tool.stems.len() > 1));
            let likeness = objects.take(NAME_WORDS).map(|&it| likeness(it, &topic)).max();
            rows.extend(likeness.map(|it| Kind::ToolLikeness.row(it)));
        } else if !classes.intersects(opaque | class::END) {
            let shape = sentence.shape(at);
            let pair = shape.with_next.and_then(WordClass::of);
            rows.extend(pair.map(|class| class.0).into_iter().chain([meaning(stem)]));
            rows.push(Kind::Ending.row(shape.ending));
            if !classes.intersects(class::FUNCTION_WORD) {
                rows.push(Kind::Relation.row(subject.relation(stem) as u32));
                rows.push(Kind::Likeness.row(likeness(stem, &topic)));
            }
            if let Some(mark) = sentence.within(classes, at, at + 1).next() {
                let (asks, opens) = (sentence.asks(mark), sentence.opens_clause(mark));
                rows.push(Kind::Stance.row(u32::from(asks) + 2 * u32::from(opens)));
            }
        }
        let continues = mask.is_some()
            && mask == last_mask
            && !classes.intersects(class::OWN_TOOL | class::FOREIGN_TOOL);
        (last_mask, masked) = (mask, if continues { masked + 1 } else { 0 });
        match words.last_mut().filter(|_| continues) {
            Some(name) if masked < NAME_WORDS || mask == Some(class::PATH) => name.extend(rows),
            Some(_) => {}
            None => words.push(rows),
        }
    }
    for rows in &mut words {
        rows.sort_unstable();
        rows.dedup();
    }
    words
}

fn meaning(stem: Stem) -> u16 {
    WordClass::of(stem).map_or(0, |class| class.0)
}

/// How near a word is in meaning to what the entry is about, from 0 to 4.
fn likeness(stem: Stem, topic: &[WordClass]) -> u32 {
    let nearest = |class: WordClass| topic.iter().map(|it| it.likeness(class)).max();
    let nearest = WordClass::of(stem).and_then(nearest).unwrap_or(0);
    [30, 45, 60, 90].into_iter().map(|step| u32::from(nearest >= step)).sum()
}
