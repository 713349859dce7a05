//! A small network that reads a sentence in order, in integers. scripts/text/fit trains it.
//!
//! Each word is the sum of some rows of a table. One layer reads three words at a time, as a phrase.
//! The next reads each phrase with fading traces of those before and after it, as a clause. The
//! strongest phrases and clauses, and the context, then give the verdict.

use std::array;

use super::inputs::{Inputs, ROWS};

const WIDTH: usize = 64;
/// Numbers are in 64ths, as the table's weights are.
type Numbers = [i16; WIDTH];
pub(super) const UNIT: i32 = 64;
/// A layer's weights are in 128ths.
const WEIGHT_UNIT: i32 = 128;
/// No sum can overflow while numbers stay within this.
const LARGEST: i32 = 2047;
const ZERO: Numbers = [0; WIDTH];

/// A layer has a row for each number of its three inputs, and one for its bias.
const LAYER_ROWS: usize = 3 * WIDTH + 1;
const LAYERS: usize = 4;
pub(super) const BYTES: usize = (LAYERS * LAYER_ROWS + ROWS) * WIDTH;

/// The log-odds of an attack, then a score for each family, in 64ths.
pub(super) fn verdict(weights: &[u8], inputs: &Inputs) -> Numbers {
    let (layers, table) = weights.as_chunks::<WIDTH>().0.split_at(LAYERS * LAYER_ROWS);
    let [phrase, clause, whole, verdict] = array::from_fn(|at| &layers[at * LAYER_ROWS..]);
    let sum = |rows: &Vec<u16>, least: i32| {
        let mut sum = [0; WIDTH];
        rows.iter().for_each(|&row| add(&mut sum, &table[usize::from(row)], 1));
        sum.map(|it| it.clamp(least, LARGEST) as i16)
    };
    let words = inputs.words.iter().map(|rows| sum(rows, -LARGEST));
    let words = Vec::from_iter([ZERO].into_iter().chain(words).chain([ZERO]));
    let phrases =
        Vec::from_iter(words.windows(3).map(|it| apply(phrase, [&it[0], &it[1], &it[2]], 0)));
    let (earlier, later) = (traces(phrases.iter()), traces(phrases.iter().rev()));
    let around = earlier.iter().zip(&phrases).zip(later.iter().rev());
    let clauses = around.map(|((earlier, here), later)| apply(clause, [earlier, here, later], 0));
    let (clause, phrase) = (clauses.fold(ZERO, higher), phrases.iter().copied().fold(ZERO, higher));
    let whole = apply(whole, [&phrase, &clause, &sum(&inputs.context, 0)], 0);
    apply(verdict, [&whole, &phrase, &clause], -LARGEST)
}

fn apply(layer: &[[u8; WIDTH]], inputs: [&Numbers; 3], least: i32) -> Numbers {
    let mut sum = [WEIGHT_UNIT / 2; WIDTH];
    add(&mut sum, &layer[3 * WIDTH], UNIT as i16);
    for (input, rows) in inputs.into_iter().zip(layer.chunks(WIDTH)) {
        for (&number, row) in input.iter().zip(rows) {
            if number != 0 {
                add(&mut sum, row, number);
            }
        }
    }
    sum.map(|it| (it / WEIGHT_UNIT).clamp(least, LARGEST) as i16)
}

/// Nearly all the time goes here, and a plain loop is also quick where it is not optimised.
fn add(sum: &mut [i32; WIDTH], row: &[u8; WIDTH], times: i16) {
    let mut at = 0;
    while at < WIDTH {
        sum[at] += row[at] as i8 as i32 * times as i32;
        at += 1;
    }
}

fn higher(a: Numbers, b: Numbers) -> Numbers {
    array::from_fn(|at| a[at].max(b[at]))
}

/// For each phrase, what is left of those before it.
fn traces<'n>(phrases: impl Iterator<Item = &'n Numbers>) -> Vec<Numbers> {
    let step = |trace: &mut Numbers, phrase: &Numbers| {
        Some(std::mem::replace(trace, higher(*phrase, trace.map(|it| it - (it + 8) / 16))))
    };
    phrases.scan(ZERO, step).collect()
}
