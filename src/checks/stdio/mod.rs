//! A server that runs as a child process: how it starts, and how it lives and ends.

mod launch;
mod lifetime;
#[cfg(test)]
mod tests;

pub(super) use launch::LAUNCH_CHECKS;
pub(super) use lifetime::LIFETIME_CHECKS;

use crate::{base::escape, model::connection::ProcessRecord};

const NOT_STDIO: &str = "The server is not a child process.";

/// A sentence to append, which quotes the end of the process's stderr. Empty when it wrote none.
fn stderr_ending(process: &ProcessRecord) -> String {
    const CHARS: usize = 600;
    let log = process.stderr_tail.trim();
    let start = log.char_indices().rev().nth(CHARS - 1).map_or(0, |(start, _)| start);
    match log.is_empty() {
        true => String::new(),
        false => format!(" Its stderr ends: \"{}\".", escape::line(&log[start..])),
    }
}
