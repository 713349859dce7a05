//! `-i`: choosing the tools to call.

mod state;
#[cfg(test)]
mod tests;
mod view;

use std::{io, time::Duration};

use state::{Ending, Picker};
use tokio_util::sync::CancellationToken;

use super::screen::Screen;
use crate::model::{Blocked, Layer, Plan, listing::Listing};

/// The plan with the tools that a person picked, unless they leave or the run ends first.
pub(super) fn pick(
    listings: &[Listing],
    plan: Plan,
    over: &CancellationToken,
) -> Result<Plan, Blocked> {
    let mut picker = Picker::new(listings, &plan);
    if picker.rows.is_empty() {
        return Ok(plan);
    }
    let reason = match event_loop(&mut picker, over) {
        Ok(Ending::Run) => return Ok(picker.applied_to(plan, listings)),
        Ok(Ending::Leave) => "the picker was left, and no tool was called".to_owned(),
        Err(error) => format!("the picker could not use the terminal: {error}"),
    };
    let hint = "Run it again and press Enter, or name tools with --only.";
    Err(Blocked::new(Layer::Run, reason, hint))
}

fn event_loop(picker: &mut Picker, over: &CancellationToken) -> io::Result<Ending> {
    let screen = Screen::take()?;
    // Keys pressed before the list was on show must not pick anything.
    while screen.key(Duration::ZERO)?.is_some() {}
    while !over.is_cancelled() {
        let (columns, rows) = crossterm::terminal::size()?;
        screen.draw(view::lines(picker, columns.into(), rows.into()));
        if let Some(ending) =
            screen.key(Duration::from_millis(100))?.and_then(|key| picker.press(key))
        {
            return Ok(ending);
        }
    }
    Ok(Ending::Leave)
}
