//! What the targets in `fuzz/` run. An input is one byte that picks a mode, then parts between NUL
//! bytes. A function panics on a fault, and returns whether the input got past its parser.

mod documents;
mod guard;
mod packages;
mod secrets;
mod server;
mod settings;
#[cfg(test)]
mod tests;
mod wire;

pub use documents::{policy, run, statement};
pub use guard::guard;
pub use packages::{advisory, binary, image, lockfile};
pub use secrets::secrets;
pub use server::{arguments, server};
pub use settings::settings;
pub use wire::wire;

/// The mode, and the first three parts. One that is missing is empty.
fn split(input: &[u8]) -> (u8, [&[u8]; 3]) {
    let (mode, rest) = input.split_first().unwrap_or((&0, &[]));
    let mut parts = rest.splitn(3, |byte| *byte == 0);
    (*mode, std::array::from_fn(|_| parts.next().unwrap_or_default()))
}

/// Colours are ours. A bell, a carriage return or a command to the terminal is not.
#[track_caller]
fn assert_escaped(text: &str) {
    let acts = text.contains(['\x07', '\r', '\u{9b}']) || text.contains("\x1b]");
    assert!(!acts, "a terminal would act on {text:?}");
}
