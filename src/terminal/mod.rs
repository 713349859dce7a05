//! The standard streams, and what a person sees while a run goes on: the checklist, the picker,
//! or a line for each phase.

mod checklist;
pub(crate) mod console;
pub(crate) mod logging;
pub(crate) mod password;
mod picker;
mod progress;
mod screen;

use std::io::{self, IsTerminal};

pub(crate) use progress::{Progress, ProgressOptions};

use crate::render::text::WIDEST;

/// The width to wrap standard output to.
pub(crate) fn width() -> usize {
    let window = io::stdout().is_terminal().then(crossterm::terminal::size).and_then(Result::ok);
    let window = window.map(|(columns, _)| usize::from(columns)).filter(|columns| *columns > 0);
    window.unwrap_or(WIDEST).min(WIDEST)
}

/// Whether we may read keys, and draw on standard error.
pub(crate) fn is_attended() -> bool {
    // A background job, which is also how `timeout` runs us, is stopped if it takes the terminal.
    // Our own group is asked for second: led from outside a PID namespace, it has no number.
    #[cfg(unix)]
    if !rustix::termios::tcgetpgrp(io::stdin()).is_ok_and(|it| it == rustix::process::getpgrp()) {
        return false;
    }
    io::stdin().is_terminal()
        && io::stderr().is_terminal()
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}
