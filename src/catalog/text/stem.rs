//! Words as numbers that are the same on every platform.

use super::normal::is_unspaced;

/// No more of a word counts, which also drops most endings of other languages.
const STEM_CHARS: usize = 7;

/// The FNV-1a hash of a lower-case word without its ending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Stem(pub(super) u32);

impl Stem {
    pub(super) fn of(word: &str) -> Self {
        let without =
            |word: &str, ending| word.len() - if word.len() > 2 + ending { ending } else { 0 };
        let ending = match word.as_bytes() {
            [_, _, _, .., b'i', b'n', b'g'] | [_, _, _, .., b'i', b'e', b's'] => 3,
            [.., b'e', b'd'] => 2,
            [.., b's'] => 1,
            _ => 0,
        };
        let word = &word[..without(word, ending)];
        let word =
            &word[..without(word, usize::from(matches!(word.as_bytes(), [.., b'e' | b'y'])))];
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
        let ending = match word.as_bytes() {
            [_, _, .., b's', b's'] => 0,
            [_, _, _, .., b's'] => 1,
            [_, _, .., b'e', b'd'] => 2,
            [_, .., b'i', b'n', b'g'] => 3,
            [_, _, .., b'l', b'y'] => 4,
            [_, .., b'i', b'o', b'n'] => 5,
            _ => 0,
        };
        let next = next.chars().next().filter(|&c| is_unspaced(c) && word.starts_with(is_unspaced));
        let with_next = next.map(|c| Stem(step(Stem::of(word).0, c)));
        Self { ending, with_next }
    }
}
