//! Classes of words of like meaning, in many languages, so that a word that training never met is
//! read as one that it did. scripts/text/word_classes.py builds the table.

use super::stem::Stem;

/// Slots of a stem's high half and its class, both little-endian; then a vector for each class.
static TABLE: &[u8] = include_bytes!("words.bin");

const SLOTS: usize = 1 << 16;
const SLOT_BYTES: usize = 4;
pub(super) const CLASSES: u16 = 4096;
const VECTOR_BYTES: usize = 48;
/// The length of every vector.
pub(super) const LENGTH: i32 = 127;

/// Numbered from 1, since 0 marks a free slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct WordClass(pub(super) u16);

impl WordClass {
    pub(super) fn of(stem: Stem) -> Option<Self> {
        let slots = TABLE[..SLOTS * SLOT_BYTES].as_chunks::<SLOT_BYTES>().0;
        let mut at = stem.0 as usize % SLOTS;
        // The table is never full.
        loop {
            let [a, b, c, d] = slots[at];
            match u16::from_le_bytes([c, d]) {
                0 => return None,
                class if [a, b] == stem.0.to_le_bytes()[2..] => return Some(Self(class)),
                _ => at = (at + 1) % SLOTS,
            }
        }
    }

    /// Signed bytes.
    pub(super) fn vector(self) -> &'static [u8; VECTOR_BYTES] {
        &TABLE[SLOTS * SLOT_BYTES..].as_chunks().0[usize::from(self.0) - 1]
    }

    /// The cosine of the two meanings, in hundredths.
    pub(super) fn likeness(self, other: Self) -> i32 {
        let (ours, theirs, mut at, mut sum) = (self.vector(), other.vector(), 0, 0);
        // A plain loop is also quick where it is not optimised, as in training.
        while at < VECTOR_BYTES {
            sum += ours[at] as i8 as i32 * theirs[at] as i8 as i32;
            at += 1;
        }
        sum * 100 / (LENGTH * LENGTH)
    }
}
