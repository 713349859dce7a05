//! Logistic regression by AdaGrad.

use crate::{Example, Random, Sentence, exp, ln};

const EPOCHS: usize = 8;
const RATE: f32 = 0.045;
/// The share of features hidden at each step, so that no verdict rests on one.
const DROPOUT: f32 = 0.4;

struct Row {
    features: Vec<usize>,
    scale: f32,
}

/// A weight for each feature below `all`. The sum for a sentence is multiplied by the `scale` of its
/// number of features. A feature that occurs only once gets no weight.
pub fn fit(examples: &[Example], all: usize, scale: fn(usize) -> f32) -> Vec<f32> {
    let mut counts = vec![0_u32; all];
    let sentences = examples.iter().flat_map(|it| &it.sentences);
    sentences.flat_map(|it| &it.features).for_each(|&it| counts[it as usize] += 1);
    let row = |Sentence { features, .. }: &Sentence| Row {
        features: features.iter().map(|&it| it as usize).filter(|&it| counts[it] > 1).collect(),
        scale: scale(features.len()),
    };
    let featured = examples.iter().filter(|it| !it.sentences[0].features.is_empty());
    let mut rows: Vec<(&Example, Vec<Row>)> =
        featured.map(|it| (it, it.sentences.iter().map(row).collect())).collect();
    let salience = salience(&rows, all);
    let (mut weights, mut travelled) = (vec![0.0; all], vec![0.5; all]);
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
    weights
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
