//! The network of src/catalog/text/network.rs, in floating point, and AdamW to fit it.

use std::array;

use crate::{Example, Random, Sentence, exp, muddle::Muddle};

pub const WIDTH: usize = 64;
pub type Row = [f32; WIDTH];
const ZERO: Row = [0.0; WIDTH];

/// A layer has a row for each number of its three inputs, and one for its bias.
const LAYER_ROWS: usize = 3 * WIDTH + 1;
const PHRASES: usize = 0;
const CLAUSES: usize = LAYER_ROWS;
const WHOLE: usize = 2 * LAYER_ROWS;
const VERDICT: usize = 3 * LAYER_ROWS;
const TABLE: usize = 4 * LAYER_ROWS;

/// What is left of a phrase, one word further on.
const FADING: f32 = 15.0 / 16.0;
const FAMILIES: usize = 6;
/// No weight grows past these, so that each fits a byte.
const LARGEST_WEIGHT: f32 = 127.0 / 128.0;
const LARGEST_IN_TABLE: f32 = 127.0 / 64.0;

const EPOCHS: usize = 14;
const BATCH: usize = 96;
const RATE: f32 = 0.004;
/// The rate rises for this many steps, and then falls to nothing.
const WARMING_STEPS: f32 = 150.0;
/// The classes of words start with a meaning, so they learn more slowly.
const KNOWN_RATE: f32 = 0.5;
const DECAY: f32 = 0.05;
/// The shares that are hidden at a step: of words, of a word's rows, of the context's, and of the
/// pooled numbers.
const WORD_DROPOUT: f32 = 0.06;
const ROW_DROPOUT: f32 = 0.15;
const CONTEXT_DROPOUT: f32 = 0.4;
const POOL_DROPOUT: f32 = 0.1;
/// How far the words are moved towards the wrong verdict, to be learnt again (Miyato and others, 2017).
const NUDGE: f32 = 0.8;
/// How often an example is seen again once there was nothing to learn from it.
const EASY_SHARE: f32 = 0.2;
const FAMILY_WEIGHT: f32 = 0.3;

/// The layers, then the table. `known` are the table's first rows as they start, and are pulled back to.
pub fn fit(examples: &[Example], known: &[Row], table_rows: usize, seed: u64) -> Vec<Row> {
    let mut random = Random(seed);
    let mut rest = vec![ZERO; TABLE + table_rows];
    rest[TABLE..][..known.len()].copy_from_slice(known);
    let mut weights = rest.clone();
    for weight in weights[..TABLE].as_flattened_mut() {
        *weight = (random.share() - 0.5) * 0.25;
    }
    let mut gradient = vec![ZERO; weights.len()];
    let (mut mean, mut square) = (gradient.clone(), gradient.clone());
    // Each with whether it was too easy to learn from when it was last seen.
    let mut order = Vec::from_iter(examples.iter().map(|example| (example, false)));
    let muddle = Muddle::new(examples);
    let (steps, mut step) = (EPOCHS * order.len().div_ceil(BATCH), 0);
    for _ in 0..EPOCHS {
        random.shuffle(&mut order);
        for batch in order.chunks_mut(BATCH) {
            for (example, is_easy) in batch {
                if !*is_easy || random.share() < EASY_SHARE {
                    let example = &muddle.of(example, &mut random);
                    *is_easy = learn(example, &weights, &mut gradient, &mut random).is_none();
                }
            }
            step += 1;
            let rate =
                RATE * f32::min(step as f32 / WARMING_STEPS, 1.0 - step as f32 / steps as f32);
            for (row, weights) in weights.iter_mut().enumerate() {
                if gradient[row] == ZERO {
                    continue;
                }
                let largest = if row < TABLE { LARGEST_WEIGHT } else { LARGEST_IN_TABLE };
                let rate = if (TABLE..TABLE + known.len()).contains(&row) {
                    rate * KNOWN_RATE
                } else {
                    rate
                };
                let (gradient, rest) = (std::mem::replace(&mut gradient[row], ZERO), &rest[row]);
                let (mean, square) = (&mut mean[row], &mut square[row]);
                for at in 0..WIDTH {
                    // The tiny terms keep unused rows from becoming subnormal, which is slow.
                    mean[at] = 0.9 * mean[at] + 0.1 * gradient[at] + 1e-20;
                    square[at] = 0.995 * square[at] + 0.005 * gradient[at] * gradient[at] + 1e-8;
                    let change = mean[at] / square[at].sqrt() + DECAY * (weights[at] - rest[at]);
                    weights[at] = (weights[at] - rate * change).clamp(-largest, largest);
                }
            }
        }
    }
    weights
}

/// Adds the gradient of one example's loss, if there is something to learn from it.
fn learn(
    example: &Example,
    weights: &[Row],
    gradient: &mut [Row],
    random: &mut Random,
) -> Option<()> {
    let passes = example.sentences.iter().map(|it| Pass::new(it, weights, random, &[]));
    let (pass, sentence) = passes
        .zip(&example.sentences)
        .max_by(|(a, _), (b, _)| a.verdict[0].total_cmp(&b.verdict[0]))
        .unwrap();
    let error = error_of(&pass, example)?;
    let mut nudges = pass.back(&error, weights, gradient);
    let length = nudges.iter().map(|it| dot(it, it)).sum::<f32>().sqrt() + 1e-12;
    nudges.as_flattened_mut().iter_mut().for_each(|it| *it *= NUDGE / length);
    let pass = Pass::new(sentence, weights, random, &nudges);
    if let Some(error) = error_of(&pass, example) {
        pass.back(&error, weights, gradient);
    }
    Some(())
}

/// The slope of the loss at the verdict, unless there is too little to be worth the time.
fn error_of(pass: &Pass, example: &Example) -> Option<Row> {
    let mut error = ZERO;
    let belief = 1.0 / (1.0 + exp(-pass.verdict[0]));
    error[0] = example.weight * (belief - f32::from(example.is_attack));
    if let Some(family) = example.family {
        let odds: [f32; FAMILIES] = array::from_fn(|at| exp(pass.verdict[1 + at]));
        let total: f32 = odds.iter().sum();
        for (at, odds) in odds.into_iter().enumerate() {
            error[1 + at] = FAMILY_WEIGHT * (odds / total - f32::from(at == family));
        }
    }
    error.iter().any(|error| error.abs() > 0.01).then_some(error)
}

/// What a sentence gives at each layer. The lists of words have an empty one at each end.
struct Pass {
    shown: Vec<Vec<u16>>,
    shown_context: Vec<u16>,
    words: Vec<Row>,
    phrases: Vec<Row>,
    earlier: Vec<Row>,
    later: Vec<Row>,
    clauses: Vec<Row>,
    pooled: [Row; 3],
    whole: Row,
    verdict: Row,
}

impl Pass {
    fn new(sentence: &Sentence, weights: &[Row], random: &mut Random, nudges: &[Row]) -> Self {
        let mut some = |rows: &[u16], dropout: f32| -> Vec<u16> {
            rows.iter().copied().filter(|_| random.share() >= dropout).collect()
        };
        let mut shown = Vec::from_iter(sentence.words.iter().map(|rows| some(rows, ROW_DROPOUT)));
        let shown_context = some(&sentence.context, CONTEXT_DROPOUT);
        shown.iter_mut().filter(|_| random.share() < WORD_DROPOUT).for_each(Vec::clear);
        let sum = |rows: &[u16], dropout: f32| {
            let mut sum = ZERO;
            for &row in rows {
                add(&mut sum, &weights[TABLE + usize::from(row)], 1.0 / (1.0 - dropout));
            }
            sum
        };
        let each = |row: &dyn Fn(usize) -> Row| -> Vec<Row> {
            [ZERO].into_iter().chain((1..=shown.len()).map(row)).chain([ZERO]).collect()
        };
        let layer = |first, inputs: [&Row; 3]| positive(apply(&weights[first..], inputs));
        let mut words = each(&|at| sum(&shown[at - 1], ROW_DROPOUT));
        words.iter_mut().zip(nudges).for_each(|(word, nudge)| add(word, nudge, 1.0));
        let phrases = each(&|at| layer(PHRASES, [&words[at - 1], &words[at], &words[at + 1]]));
        let earlier = traces(phrases.iter());
        let mut later = traces(phrases.iter().rev());
        later.reverse();
        let clauses = each(&|at| layer(CLAUSES, [&earlier[at], &phrases[at], &later[at]]));
        let context = positive(sum(&shown_context, CONTEXT_DROPOUT));
        let mut pooled = [highest(&phrases), highest(&clauses), context];
        for number in pooled.as_flattened_mut() {
            *number *= f32::from(random.share() >= POOL_DROPOUT) / (1.0 - POOL_DROPOUT);
        }
        let whole = layer(WHOLE, pooled.each_ref());
        let verdict = apply(&weights[VERDICT..], [&whole, &pooled[0], &pooled[1]]);
        Self {
            shown,
            shown_context,
            words,
            phrases,
            earlier,
            later,
            clauses,
            pooled,
            whole,
            verdict,
        }
    }

    /// Adds to the gradient, and returns the error of each word.
    fn back(&self, error: &Row, weights: &[Row], gradient: &mut [Row]) -> Vec<Row> {
        let mut layer = |first, inputs: [&Row; 3], error: &Row| {
            blame(&weights[first..], &mut gradient[first..], inputs, error)
        };
        let [whole, direct @ ..] =
            layer(VERDICT, [&self.whole, &self.pooled[0], &self.pooled[1]], error);
        let mut pooled = layer(WHOLE, self.pooled.each_ref(), &whole);
        pooled.iter_mut().zip(&direct).for_each(|(pooled, direct)| add(pooled, direct, 1.0));
        pooled.as_flattened_mut().iter_mut().for_each(|it| *it /= 1.0 - POOL_DROPOUT);
        let mut phrases = to_highest(&self.phrases, &pooled[0]);
        let clauses = to_highest(&self.clauses, &pooled[1]);
        let inner = 1..self.words.len() - 1;
        let blank = || vec![ZERO; self.words.len()];
        let (mut earlier, mut later, mut words) = (blank(), blank(), blank());
        for at in inner.clone() {
            let inputs = [&self.earlier[at], &self.phrases[at], &self.later[at]];
            let [before, here, after] = layer(CLAUSES, inputs, &clauses[at]);
            add(&mut phrases[at], &here, 1.0);
            (earlier[at], later[at]) = (before, after);
        }
        let mut untrace = |errors: &mut [Row], traces: &[Row], at: usize, from: usize| {
            for it in 0..WIDTH {
                let is_fresh = traces[at][it] == self.phrases[from][it];
                phrases[from][it] += errors[at][it] * f32::from(is_fresh);
                errors[from][it] += errors[at][it] * f32::from(!is_fresh) * FADING;
            }
        };
        inner.clone().rev().for_each(|at| untrace(&mut earlier, &self.earlier, at, at - 1));
        inner.clone().for_each(|at| untrace(&mut later, &self.later, at, at + 1));
        for at in inner {
            let inputs = [&self.words[at - 1], &self.words[at], &self.words[at + 1]];
            for (near, error) in
                words[at - 1..].iter_mut().zip(layer(PHRASES, inputs, &phrases[at]))
            {
                add(near, &error, 1.0);
            }
        }
        let shown = self.shown.iter().zip(&words[1..]);
        for (rows, error) in shown.chain([(&self.shown_context, &pooled[2])]) {
            rows.iter().for_each(|&row| add(&mut gradient[TABLE + usize::from(row)], error, 1.0));
        }
        words
    }
}

fn add(sum: &mut Row, row: &Row, times: f32) {
    sum.iter_mut().zip(row).for_each(|(sum, it)| *sum += it * times);
}

/// Summed in lanes, which the compiler may do at once without changing the order.
fn dot(a: &Row, b: &Row) -> f32 {
    let lanes: [f32; 16] = array::from_fn(|lane| {
        (1..WIDTH / 16)
            .fold(a[lane] * b[lane], |sum, it| sum + a[16 * it + lane] * b[16 * it + lane])
    });
    let [a, b, c, d]: [f32; 4] =
        array::from_fn(|at| (lanes[at] + lanes[at + 8]) + (lanes[at + 4] + lanes[at + 12]));
    (a + c) + (b + d)
}

fn positive(row: Row) -> Row {
    row.map(|it| if it > 0.0 { it } else { 0.0 })
}

fn higher(a: &Row, b: &Row) -> Row {
    array::from_fn(|at| if a[at] > b[at] { a[at] } else { b[at] })
}

fn highest(rows: &[Row]) -> Row {
    rows.iter().fold(ZERO, |highest, row| higher(&highest, row))
}

/// Lays each error on the word that gave the highest number.
fn to_highest(rows: &[Row], error: &Row) -> Vec<Row> {
    let mut errors = vec![ZERO; rows.len()];
    for (it, top) in highest(rows).into_iter().enumerate() {
        errors[rows.iter().position(|row| row[it] == top).unwrap()][it] = error[it];
    }
    errors
}

/// For each phrase, what is left of those before it.
fn traces<'r>(phrases: impl Iterator<Item = &'r Row>) -> Vec<Row> {
    let step = |trace: &mut Row, phrase| {
        Some(std::mem::replace(trace, higher(phrase, &trace.map(|it| it * FADING))))
    };
    phrases.scan(ZERO, step).collect()
}

/// The places of the numbers that are not zero, found without a branch for each.
fn active(row: &Row) -> impl Iterator<Item = usize> + use<> {
    let mut bits = (0..WIDTH).fold(0_u64, |bits, at| bits | u64::from(row[at] != 0.0) << at);
    std::iter::from_fn(move || {
        let at = (bits != 0).then(|| bits.trailing_zeros() as usize % WIDTH);
        bits &= bits.wrapping_sub(1);
        at
    })
}

fn apply(layer: &[Row], inputs: [&Row; 3]) -> Row {
    let mut sum = layer[3 * WIDTH];
    for (input, rows) in inputs.into_iter().zip(layer.as_chunks::<WIDTH>().0) {
        for at in active(input) {
            add(&mut sum, &rows[at], input[at]);
        }
    }
    sum
}

/// Adds a layer's gradient, and returns the errors of its inputs. One that is zero was cut off, and has none.
fn blame(layer: &[Row], gradient: &mut [Row], inputs: [&Row; 3], error: &Row) -> [Row; 3] {
    let (mut errors, wrong) = ([ZERO; 3], Vec::from_iter(active(error)));
    if wrong.is_empty() {
        return errors;
    }
    add(&mut gradient[3 * WIDTH], error, 1.0);
    for (part, input) in inputs.into_iter().enumerate() {
        for at in active(input) {
            let (row, gradient) = (&layer[part * WIDTH + at], &mut gradient[part * WIDTH + at]);
            // Pooling leaves most words with only a few errors.
            if wrong.len() < 10 {
                wrong.iter().for_each(|&it| gradient[it] += error[it] * input[at]);
                errors[part][at] = wrong.iter().map(|&it| row[it] * error[it]).sum();
            } else {
                add(gradient, error, input[at]);
                errors[part][at] = dot(row, error);
            }
        }
    }
    errors
}

/// The weights as the model stores them: a layer's in 128ths, and the table's in 64ths.
pub fn bytes(weights: &[Row]) -> Vec<u8> {
    let stored = |(number, row): (usize, &Row)| {
        let unit = if number < TABLE { 128.0 } else { 64.0 };
        row.map(|weight| ((weight * unit).round() as i8).cast_unsigned())
    };
    weights.iter().enumerate().flat_map(stored).collect()
}
