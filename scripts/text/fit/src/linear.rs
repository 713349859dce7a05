//! Logistic regression by AdaGrad.

use crate::{Example, Random, Sentence, exp, ln};

const EPOCHS: usize = 8;
const RATE: f32 = 0.045;
/// The share of features hidden at each step, so that no verdict rests on one.
const DROPOUT: f32 = 0.4;
/// Stands for a feature that counts towards a sentence's length and is never weighed.
pub const RARE: u32 = 0;

/// A sentence, with each feature as its place in the vocabulary.
struct Row {
    features: Vec<usize>,
    scale: f32,
}

/// The features that occur more than once, in order.
pub fn repeated(sentences: &[&Sentence]) -> Vec<u32> {
    let all = sentences.iter().flat_map(|sentence| &sentence.features);
    let mut all: Vec<u32> = all.copied().filter(|&it| it != RARE).collect();
    all.sort_unstable();
    all.chunk_by(u32::eq).filter(|run| run.len() > 1).map(|run| run[0]).collect()
}

/// Each feature's weight. The sum for a sentence is multiplied by the `scale` of its number of features.
pub fn fit(examples: &[Example], scale: fn(usize) -> f32) -> Vec<(u32, f32)> {
    let vocabulary = repeated(&Vec::from_iter(examples.iter().flat_map(|it| &it.sentences)));
    let row = |Sentence { features, .. }: &Sentence| Row {
        features: features.iter().filter_map(|it| vocabulary.binary_search(it).ok()).collect(),
        scale: scale(features.len()),
    };
    let mut rows: Vec<(&Example, Vec<Row>)> =
        examples.iter().map(|it| (it, it.sentences.iter().map(row).collect())).collect();
    let salience = salience(&rows, vocabulary.len());
    let (mut weights, mut travelled) = (vec![0.0; vocabulary.len()], vec![0.5; vocabulary.len()]);
    let mut random = Random(1);
    for _ in 0..EPOCHS {
        random.shuffle(&mut rows);
        for (example, sentences) in &rows {
            let sum = |features: &[usize]| features.iter().map(|&it| weights[it]).sum::<f32>();
            let score = |row: &Row| sum(&row.features) * row.scale;
            let row = sentences.iter().max_by(|a, b| score(a).total_cmp(&score(b))).unwrap();
            let mut shown = row.features.clone();
            shown.retain(|_| random.share() >= DROPOUT);
            let sign = if example.is_attack { 1.0 } else { -1.0 };
            let margin = sign * sum(&shown) * row.scale / (1.0 - DROPOUT);
            let step = sign * example.weight * row.scale / (1.0 + exp(margin));
            for feature in shown {
                travelled[feature] += step * step;
                weights[feature] += RATE * salience[feature] * step / f32::sqrt(travelled[feature]);
            }
        }
    }
    vocabulary.into_iter().zip(weights).collect()
}

/// A feature learns the faster, the more it belongs to one label (Wang and Manning, 2012).
fn salience(rows: &[(&Example, Vec<Row>)], features: usize) -> Vec<f32> {
    let (mut counts, mut totals) = (vec![[0_u32; 2]; features], [0_u32; 2]);
    for (example, sentences) in rows {
        for &feature in sentences.iter().flat_map(|row| &row.features) {
            counts[feature][usize::from(example.is_attack)] += 1;
            totals[usize::from(example.is_attack)] += 1;
        }
    }
    let smoothing = 4.0 / (totals[0] + totals[1]) as f32;
    let rate =
        |count: &[u32; 2], label: usize| count[label] as f32 / totals[label] as f32 + smoothing;
    counts.iter().map(|count| 0.3 + 0.7 * ln(rate(count, 1) / rate(count, 0)).abs()).collect()
}
