//! Fits each half of the model, and lays out its weights.

use mcpvouch_fit::{self as fit, Example};

use crate::catalog::text::{
    inputs,
    linear::{self, ORDINARY_DAMPING, SLOT_BYTES, SLOTS, UNIT},
    words::{self, WordClass},
};

/// The length of a word's vector when training starts.
const WORD_LENGTH: f32 = 2.5;

/// The heaviest weights that fit in the table.
pub(super) fn table(examples: &[Example]) -> Vec<u8> {
    let scale = |features| ORDINARY_DAMPING as f32 / linear::damping(features) as f32;
    let stored = |(feature, weight): (u32, f32)| (feature, (weight * UNIT as f32).round() as i8);
    let mut weights = Vec::from_iter(fit::linear::fit(examples, scale).into_iter().map(stored));
    weights.retain(|&(_, weight)| weight != 0);
    weights.sort_by_key(|&(_, weight)| std::cmp::Reverse(weight.unsigned_abs()));
    let mut table = vec![0; SLOTS * SLOT_BYTES];
    // Free slots keep a search short. The lighter of two features with one tag is dropped.
    for &(feature, weight) in weights.iter().take(SLOTS / 2) {
        let ([high, next, ..], at) = (feature.to_be_bytes(), linear::slot(&table, feature));
        if table[at + 2] == 0 {
            table[at..at + SLOT_BYTES].copy_from_slice(&[high, next, weight.cast_unsigned()]);
        }
    }
    table
}

pub(super) fn network(examples: &[Example], seed: u64) -> Vec<u8> {
    let mut known = vec![[0.0; fit::network::WIDTH]; 1 + usize::from(words::CLASSES)];
    for (row, class) in known[1..].iter_mut().zip((1..).map(WordClass)) {
        for (weight, byte) in row.iter_mut().zip(class.vector()) {
            *weight = f32::from(byte.cast_signed()) * WORD_LENGTH / words::LENGTH as f32;
        }
    }
    fit::network::bytes(&fit::network::fit(examples, &known, inputs::ROWS, seed))
}
