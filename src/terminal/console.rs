//! The standard streams. Whatever is written to them first loses any command to a CI runner.

use std::{
    borrow::Cow,
    io::{self, IsTerminal, Write},
    path::Path,
};

use anyhow::Context;
use serde::Serialize;

use super::screen;
use crate::{
    base::{files, limits, log_commands},
    model::Report,
    render,
};

/// Reads a file, or standard input for `-` or no path.
pub(crate) fn read(path: Option<&Path>, limit: usize) -> anyhow::Result<Vec<u8>> {
    match path {
        Some(path) if path != "-" => Ok(files::read(path, limit)?),
        None if io::stdin().is_terminal() => anyhow::bail!("no input; name a file, or pipe one in"),
        _ => files::read_from(io::stdin().lock(), limit).context("cannot read standard input"),
    }
}

/// Reads a document that the user named, as [`read`] does.
pub(crate) fn read_document(path: &Path) -> anyhow::Result<Vec<u8>> {
    read(Some(path), limits::DOCUMENT_BYTES)
}

/// Reads a saved JSON report, as [`read`] does. The error names the file.
pub(crate) fn read_report(path: Option<&Path>) -> anyhow::Result<Report> {
    let report = Report::parse(&read(path, limits::DOCUMENT_BYTES)?);
    match path {
        Some(path) if path != "-" => report.with_context(|| path.display().to_string()),
        _ => Ok(report?),
    }
}

/// Writes a document to stdout. JSON has escaped any command already, and so goes byte for byte.
pub(crate) fn print(document: impl AsRef<str>) -> anyhow::Result<()> {
    write(io::stdout().lock(), log_commands::defuse(document.as_ref()).as_bytes()).map(drop)
}

/// Writes JSON to stdout, with whatever a terminal would act on escaped.
pub(crate) fn print_json(document: &impl Serialize) -> anyhow::Result<()> {
    print(render::json::document(document))
}

/// Writes text for a person to stdout, without its colours where they are not wanted.
pub(crate) fn print_styled(text: &str) -> anyhow::Result<()> {
    stream(text).map(drop)
}

/// Like [`print_styled`], for output without end. Returns whether the reader is still there.
pub(crate) fn stream(text: &str) -> anyhow::Result<bool> {
    write(anstream::stdout().lock(), defuse_styled(text).as_bytes())
}

/// Writes whole, styled lines to stderr, at any log level.
pub(crate) fn eprint(text: &str) {
    screen::write(&defuse_styled(text));
}

/// A change of colour can split a command that is whole once colours are stripped. Such a line
/// loses its colours.
fn defuse_styled(text: &str) -> String {
    let lines = text.split_inclusive('\n').map(|line| {
        match log_commands::defuse(&anstream::adapter::strip_str(line).to_string()) {
            Cow::Owned(defused) => Cow::Owned(defused),
            Cow::Borrowed(_) => Cow::Borrowed(line),
        }
    });
    lines.collect()
}

/// A reader that has gone away changes nothing: the exit status still carries the answer.
fn write(mut out: impl Write, bytes: &[u8]) -> anyhow::Result<bool> {
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write to standard output"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_hide_no_command() {
        let styled = "\x1b[1mok\x1b[0m\n \x1b[1m::error::a\x1b[0m\n#\x1b[0m#[error]b\n";
        assert_eq!(defuse_styled(styled), "\x1b[1mok\x1b[0m\n : :error::a\n# #[error]b\n");
    }
}
