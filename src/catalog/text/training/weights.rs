//! Fits each half of the model, and lays out its weights.

use mcpvouch_fit::{self as fit, Example};

use crate::catalog::text::{
    inputs,
    linear::{self, ORDINARY_DAMPING, UNIT},
    words::{self, WordClass},
};

/// The length of a word's vector when training starts.
const WORD_LENGTH: f32 = 2.5;

pub(super) fn table(examples: &[Example]) -> Vec<u8> {
    let scale = |features| ORDINARY_DAMPING as f32 / linear::damping(features) as f32;
    let weights = fit::linear::fit(examples, linear::BYTES, scale).into_iter();
    weights.map(|weight| ((weight * UNIT as f32).round() as i8).cast_unsigned()).collect()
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
