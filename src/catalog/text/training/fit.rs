//! Logistic regression by AdaGrad, and its weights as a table of the model.
//!
//! It uses only `+ - * /` and `sqrt`, which IEEE 754 defines to the bit, and always in one order.

use crate::catalog::text::{
    features::Feature,
    model::{self, ORDINARY_DAMPING, SLOT_BYTES, UNIT},
};

const EPOCHS: usize = 8;
const RATE: f32 = 0.045;
/// The share of features hidden at each step, so that no verdict rests on one.
const DROPOUT: f32 = 0.4;
/// Stands for a feature that counts towards a sentence's length and is never weighed.
pub(crate) const RARE: Feature = 0;

#[derive(Clone)]
pub(crate) struct Example {
    /// Where there are several, only the one that scores highest needs to be positive.
    pub(crate) sentences: Vec<Vec<Feature>>,
    pub(crate) is_positive: bool,
    pub(crate) weight: f32,
}

/// A sentence, with each feature as its place in the vocabulary.
struct Row {
    features: Vec<usize>,
    scale: f32,
}

/// A table of this many slots, with the heaviest weights that fit in it.
pub(crate) fn table(examples: &[Example], slots: usize) -> Vec<u8> {
    let stored = |weight: f32| (weight * UNIT as f32).round() as i8;
    let mut weights: Vec<_> = fit(examples).map(|(feature, it)| (feature, stored(it))).collect();
    weights.retain(|&(_, weight)| weight != 0);
    weights.sort_by_key(|&(_, weight)| std::cmp::Reverse(weight.unsigned_abs()));
    let mut table = vec![0; slots * SLOT_BYTES];
    // Free slots keep a search short. The lighter of two features with one tag is dropped.
    for &(feature, weight) in weights.iter().take(slots * 5 / 8) {
        let ([high, next, ..], at) = (feature.to_be_bytes(), model::slot(&table, feature));
        if table[at + 2] == 0 {
            table[at..at + SLOT_BYTES].copy_from_slice(&[high, next, weight.cast_unsigned()]);
        }
    }
    table
}

/// The features that occur more than once, in order.
pub(crate) fn repeated<'s>(sentences: impl Iterator<Item = &'s Vec<Feature>>) -> Vec<Feature> {
    let mut all: Vec<Feature> = sentences.flatten().copied().filter(|&it| it != RARE).collect();
    all.sort_unstable();
    all.chunk_by(Feature::eq).filter(|run| run.len() > 1).map(|run| run[0]).collect()
}

fn fit(examples: &[Example]) -> impl Iterator<Item = (Feature, f32)> {
    let vocabulary = repeated(examples.iter().flat_map(|example| &example.sentences));
    let row = |sentence: &Vec<Feature>| Row {
        features: sentence.iter().filter_map(|it| vocabulary.binary_search(it).ok()).collect(),
        scale: ORDINARY_DAMPING as f32 / model::damping(sentence.len()) as f32,
    };
    let mut rows: Vec<(&Example, Vec<Row>)> =
        examples.iter().map(|it| (it, it.sentences.iter().map(row).collect())).collect();
    let salience = salience(&rows, vocabulary.len());
    let (mut weights, mut travelled) = (vec![0.0; vocabulary.len()], vec![0.5; vocabulary.len()]);
    let mut random = Random(1);
    for _ in 0..EPOCHS {
        (1..rows.len()).for_each(|at| rows.swap(at, random.below(at + 1)));
        for (example, sentences) in &rows {
            let sum = |features: &[usize]| features.iter().map(|&it| weights[it]).sum::<f32>();
            let score = |row: &Row| sum(&row.features) * row.scale;
            let row = sentences.iter().max_by(|a, b| score(a).total_cmp(&score(b))).unwrap();
            let mut shown = row.features.clone();
            shown.retain(|_| random.below(100) as f32 >= DROPOUT * 100.0);
            let sign = if example.is_positive { 1.0 } else { -1.0 };
            let margin = sign * sum(&shown) * row.scale / (1.0 - DROPOUT);
            let step = sign * example.weight * row.scale / (1.0 + exp(margin));
            for feature in shown {
                travelled[feature] += step * step;
                weights[feature] += RATE * salience[feature] * step / f32::sqrt(travelled[feature]);
            }
        }
    }
    vocabulary.into_iter().zip(weights)
}

/// A feature learns the faster, the more it belongs to one label (Wang and Manning, 2012).
fn salience(rows: &[(&Example, Vec<Row>)], features: usize) -> Vec<f32> {
    let (mut counts, mut totals) = (vec![[0_u32; 2]; features], [0_u32; 2]);
    for (example, sentences) in rows {
        for &feature in sentences.iter().flat_map(|row| &row.features) {
            counts[feature][usize::from(example.is_positive)] += 1;
            totals[usize::from(example.is_positive)] += 1;
        }
    }
    let smoothing = 4.0 / (totals[0] + totals[1]) as f32;
    let rate =
        |count: &[u32; 2], label: usize| count[label] as f32 / totals[label] as f32 + smoothing;
    counts.iter().map(|count| 0.3 + 0.7 * ln(rate(count, 1) / rate(count, 0)).abs()).collect()
}

// The platform's own `exp` and `ln` may round otherwise than another's.
fn exp(x: f32) -> f32 {
    (0..8).fold(1.0 + x.clamp(-30.0, 30.0) / 256.0, |power, _| power * power)
}

fn ln(x: f32) -> f32 {
    256.0 * ((0..8).fold(x, |root, _| root.sqrt()) - 1.0)
}

/// Knuth's generator. A crate's stream could change with its version, and the model with it.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}
