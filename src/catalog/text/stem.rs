//! Words as numbers that are the same on every platform.

use super::normal::is_unspaced;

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
        Self(word.chars().take(STEM_CHARS).fold(0x811C_9DC5, step))
    }
}

fn step(hash: u32, c: char) -> u32 {
    (hash ^ u32::from(c)).wrapping_mul(0x0100_0193)
}

/// What a stem leaves out.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// It tells "sends" and "sending" from the order "send". 0 for none.
    pub(super) ending: u32,
    /// In a script without spaces, the word that this character would make with the next.
    pub(super) with_next: Option<Stem>,
}

impl Shape {
    pub(super) fn of(word: &str, next: &str) -> Self {
        let endings = ["ss", "s", "ed", "ing", "ly", "ion"];
        let ending = endings.iter().position(|it| word.len() > 3 && word.ends_with(it));
        let next = next.chars().next().filter(|&c| is_unspaced(c) && word.starts_with(is_unspaced));
        let with_next = next.map(|c| Stem(step(Stem::of(word).0, c)));
        Self { ending: ending.unwrap_or(0) as u32, with_next }
    }
}
