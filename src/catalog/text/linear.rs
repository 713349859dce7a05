//! The quick half of the model: a weight for each feature of a sentence, summed.

use super::features::{FEATURES, Feature};

/// A weight of one, as it is stored.
pub(super) const UNIT: i32 = 48;
/// The [`damping`] of a sentence of ordinary length.
pub(super) const ORDINARY_DAMPING: i32 = 12;

/// A signed byte for each feature.
pub(super) const BYTES: usize = FEATURES;

/// In hundredths of a log-odds.
pub(super) fn score(table: &[u8], features: &[Feature]) -> i32 {
    let total: i32 = features.iter().map(|&it| i32::from(table[it as usize].cast_signed())).sum();
    total * (100 * ORDINARY_DAMPING / UNIT) / damping(features.len())
}

/// What a sum is divided by, so that a long sentence is not accused for its length alone.
pub(super) fn damping(features: usize) -> i32 {
    features.clamp(81, 400).isqrt() as i32
}
