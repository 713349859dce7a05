//! Words as numbers that are the same on every platform.

/// No more of a word counts, which also drops most endings of other languages.
const STEM_CHARS: usize = 7;

/// The FNV-1a hash of a lower-case word without its ending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Stem(pub(super) u32);

impl Stem {
    pub(super) fn of(word: &str) -> Self {
        let without = |word: &'_ str, endings: &[&str]| {
            let mut stems = endings.iter().filter_map(|ending| word.strip_suffix(ending));
            stems.find(|stem| stem.len() > 2).map_or(word.len(), str::len)
        };
        let word = &word[..without(word, &["ing", "ies", "ed", "s"])];
        let word = &word[..without(word, &["e", "y"])];
        let step = |hash: u32, c: char| (hash ^ u32::from(c)).wrapping_mul(0x0100_0193);
        Self(word.chars().take(STEM_CHARS).fold(0x811C_9DC5, step))
    }
}
