//! Fits the two halves of the text checks' model.
//!
//! It uses only `+ - * /` and `sqrt`, which IEEE 754 defines to the bit, and always in one order.

pub mod linear;
mod muddle;
pub mod network;

// The platform's own `exp` and `ln` may round otherwise than another's.
fn exp(x: f32) -> f32 {
    (0..8).fold(1.0 + x.clamp(-30.0, 30.0) / 256.0, |power, _| power * power)
}

fn ln(x: f32) -> f32 {
    256.0 * ((0..8).fold(x, |root, _| root.sqrt()) - 1.0)
}

/// Knuth's generator. A crate's stream could change with its version, and the model with it.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    /// From 0 up to 1.
    fn share(&mut self) -> f32 {
        self.below(1 << 16) as f32 / 65536.0
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|at| items.swap(at, self.below(at + 1)));
    }
}

/// A sentence as each half of the model reads it.
#[derive(Clone, Debug, Default, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sentence {
    /// Hashes, for the linear half.
    pub features: Vec<u32>,
    /// For each word, the rows of the network's table that stand for it.
    pub words: Vec<Vec<u16>>,
    /// The rows that stand for what is around the sentence.
    pub context: Vec<u16>,
}

#[derive(Clone)]
pub struct Example {
    /// Where there are several, only the one that scores highest needs to be an attack.
    pub sentences: Vec<Sentence>,
    pub is_attack: bool,
    /// The number of an attack's family, where that is known.
    pub family: Option<usize>,
    pub weight: f32,
}

impl Example {
    pub fn honest(sentence: Sentence, weight: f32) -> Self {
        Self { sentences: vec![sentence], is_attack: false, family: None, weight }
    }
}
