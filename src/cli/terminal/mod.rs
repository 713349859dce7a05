//! What a person sees while a run goes on: the checklist, the picker, or a line for each phase.

mod checklist;
mod picker;
mod progress;
pub(super) mod screen;

use std::io::{self, IsTerminal};

pub(super) use progress::{Progress, Watch};

/// Longer lines are hard to read, however wide the window.
pub(super) const WIDEST: usize = 100;

/// The width to wrap standard output to.
pub(super) fn width() -> usize {
    let window = io::stdout().is_terminal().then(crossterm::terminal::size).and_then(Result::ok);
    let window = window.map(|(columns, _)| usize::from(columns)).filter(|columns| *columns > 0);
    window.unwrap_or(WIDEST).min(WIDEST)
}

/// Whether we may read keys, and draw on standard error.
pub(super) fn is_attended() -> bool {
    // A background job, which is also how `timeout` runs us, is stopped if it takes the terminal.
    #[cfg(unix)]
    if rustix::termios::tcgetpgrp(io::stdin()) != Ok(rustix::process::getpgrp()) {
        return false;
    }
    io::stdin().is_terminal()
        && io::stderr().is_terminal()
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}
