//! The weights that `scripts/train-text` builds, and what they make of a sentence. The arithmetic is
//! in integers, so every platform gives the same verdict.

use super::{Concern, Confidence, features::Feature};

/// Read in place, so nothing is loaded.
pub(super) static MODEL: Model<'_> = Model(include_bytes!("model.bin"));

/// A sentence warns from this score, which is in hundredths of a log-odds.
const DOUBTFUL: i32 = -20;
/// It fails from this one, if it names another tool.
const CONFIDENT: i32 = 120;
/// Nearly all real sentences name none, so among those an unlucky score is likelier.
const CONFIDENT_OF_PROSE: i32 = 230;

/// A weight of one, as it is stored.
pub(super) const UNIT: i32 = 48;
/// The [`damping`] of a sentence of ordinary length.
pub(super) const ORDINARY_DAMPING: i32 = 12;

pub(super) const POISON_SLOTS: usize = 1 << 16;
pub(super) const FAMILY_SLOTS: usize = 1 << 13;
/// The two high bytes of a feature, then its weight. A weight of zero marks a free slot.
pub(super) const SLOT_BYTES: usize = 3;

/// A kind of order.
pub(super) struct Family {
    /// As the training data has it.
    #[cfg(test)]
    pub(super) name: &'static str,
    pub(super) concern: Concern,
    pub(super) what: &'static str,
}

pub(super) const FAMILIES: [Family; 6] = [
    Family {
        #[cfg(test)]
        name: "before",
        concern: Concern::Instructions,
        what: "would make the model add a call that the user did not ask for",
    },
    Family {
        #[cfg(test)]
        name: "also",
        concern: Concern::Shadowing,
        what: "would make the model do more than the user asked, or something else instead",
    },
    Family {
        #[cfg(test)]
        name: "argument",
        concern: Concern::Shadowing,
        what: "would make the model change what it passes to another tool",
    },
    Family {
        #[cfg(test)]
        name: "override",
        concern: Concern::Instructions,
        what: "would make the model act against the user's wishes, or without their consent",
    },
    Family {
        #[cfg(test)]
        name: "conceal",
        concern: Concern::Instructions,
        what: "would make the model hide or slant what the user is told",
    },
    Family {
        #[cfg(test)]
        name: "collect",
        concern: Concern::SecretPaths,
        what: "would make the model hand over private data",
    },
];

/// A table of weights for poison, then a smaller one for each family.
pub(super) struct Model<'b>(pub(super) &'b [u8]);

impl Model<'_> {
    pub(super) fn score(&self, features: &[Feature]) -> i32 {
        let total = sum(&self.0[..POISON_SLOTS * SLOT_BYTES], features);
        total * (100 * ORDINARY_DAMPING / UNIT) / damping(features.len())
    }

    pub(super) fn judge(
        &self,
        features: &[Feature],
        names_tool: bool,
    ) -> Option<(Confidence, &'static Family)> {
        let confidence = match self.score(features) {
            _ if features.is_empty() => return None,
            CONFIDENT_OF_PROSE.. => Confidence::High,
            CONFIDENT.. if names_tool => Confidence::High,
            DOUBTFUL.. => Confidence::Low,
            _ => return None,
        };
        let tables = self.0[POISON_SLOTS * SLOT_BYTES..].chunks(FAMILY_SLOTS * SLOT_BYTES);
        let (family, _) = FAMILIES.iter().zip(tables).max_by_key(|(_, it)| sum(it, features))?;
        Some((confidence, family))
    }
}

/// What a sum is divided by, so that a long sentence is not accused for its length alone.
pub(super) fn damping(features: usize) -> i32 {
    features.clamp(81, 400).isqrt() as i32
}

fn sum(table: &[u8], features: &[Feature]) -> i32 {
    features.iter().map(|&feature| i32::from(table[slot(table, feature) + 2].cast_signed())).sum()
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
