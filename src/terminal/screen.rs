//! Standard error, whose last lines (the frame) are redrawn in place below the log.

use std::{
    io::{self, Write},
    sync::Mutex,
    time::Duration,
};

use crossterm::{
    cursor::{Hide, MoveToColumn, MoveUp, Show},
    event::{self, KeyCode, KeyEvent, KeyModifiers},
    execute, queue,
    style::Print,
    terminal::{self, Clear, ClearType, DisableLineWrap, EnableLineWrap},
};

use crate::base::sync::lock;

/// The lines on show, while a [`Screen`] exists. The cursor rests on the last of them.
static FRAME: Mutex<Option<Vec<String>>> = Mutex::new(None);

/// Holds the terminal in raw mode, and gives it back as it was.
pub(super) struct Screen(());

impl Screen {
    pub(super) fn take() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        *lock(&FRAME) = Some(Vec::new());
        let screen = Self(());
        execute!(io::stderr(), Hide)?;
        Ok(screen)
    }

    /// Lines are cut at the window's edge, so that each takes one row.
    pub(super) fn draw(&self, lines: Vec<String>) {
        if let Some(frame) = lock(&FRAME).as_mut().filter(|frame| **frame != lines) {
            repaint(frame.len(), "", &lines);
            *frame = lines;
        }
    }

    /// The next key that is pressed within `wait`.
    pub(super) fn key(&self, wait: Duration) -> io::Result<Option<KeyEvent>> {
        if !event::poll(wait)? {
            return Ok(None);
        }
        Ok(event::read()?.as_key_event().filter(|key| !key.is_release()))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let mut frame = lock(&FRAME);
        repaint(frame.take().map_or(0, |lines| lines.len()), "", &[]);
        _ = execute!(io::stderr(), Show);
        _ = terminal::disable_raw_mode();
    }
}

/// In raw mode it is a key, and no longer a signal.
pub(super) fn is_ctrl_c(key: KeyEvent) -> bool {
    key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL)
}

/// Writes whole, styled lines to standard error, above the frame if there is one.
pub(super) fn write(text: &str) {
    match lock(&FRAME).as_ref() {
        Some(frame) => repaint(frame.len(), text, frame),
        None => _ = anstream::stderr().lock().write_all(text.as_bytes()),
    }
}

/// One write, so that nothing flickers. Colour is stripped before the cursor movements are added,
/// since stripping would remove those too.
fn repaint(old_rows: usize, above: &str, lines: &[String]) {
    let has_colour = anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never;
    let shown = |text: &str| match has_colour {
        true => text.replace('\n', "\r\n"),
        false => anstream::adapter::strip_str(text).to_string().replace('\n', "\r\n"),
    };
    let mut bytes = Vec::new();
    if let Ok(up @ 1..) = u16::try_from(old_rows.saturating_sub(1)) {
        _ = queue!(bytes, MoveUp(up));
    }
    // Clearing from the top left cell makes some terminals copy the frame into scrollback.
    _ = queue!(
        bytes,
        MoveToColumn(0),
        Clear(ClearType::UntilNewLine),
        MoveToColumn(1),
        Clear(ClearType::FromCursorDown),
        MoveToColumn(0),
        Print(shown(above)),
        DisableLineWrap,
        Print(shown(&lines.join("\n"))),
        EnableLineWrap,
    );
    _ = io::stderr().lock().write_all(&bytes);
}
