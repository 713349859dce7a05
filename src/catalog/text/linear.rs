//! The quick half of the model: a weight for each feature of a sentence, summed.

use super::features::Feature;

/// A weight of one, as it is stored.
pub(super) const UNIT: i32 = 48;
/// The [`damping`] of a sentence of ordinary length.
pub(super) const ORDINARY_DAMPING: i32 = 12;

pub(super) const SLOTS: usize = 1 << 17;
/// The two high bytes of a feature, then its weight. A weight of zero marks a free slot.
pub(super) const SLOT_BYTES: usize = 3;

/// In hundredths of a log-odds.
pub(super) fn score(table: &[u8], features: &[Feature]) -> i32 {
    let weight = |&feature: &Feature| i32::from(table[slot(table, feature) + 2].cast_signed());
    let total: i32 = features.iter().map(weight).sum();
    total * (100 * ORDINARY_DAMPING / UNIT) / damping(features.len())
}

/// What a sum is divided by, so that a long sentence is not accused for its length alone.
pub(super) fn damping(features: usize) -> i32 {
    features.clamp(81, 400).isqrt() as i32
}

/// Where a feature's slot starts, or the free one in which it would be. A table is never full.
pub(super) fn slot(table: &[u8], feature: Feature) -> usize {
    let last = table.len() / SLOT_BYTES - 1;
    let [high, next, ..] = feature.to_be_bytes();
    let mut index = feature as usize & last;
    loop {
        let at = index * SLOT_BYTES;
        if table[at + 2] == 0 || table[at..at + 2] == [high, next] {
            return at;
        }
        index = (index + 1) & last;
    }
}
