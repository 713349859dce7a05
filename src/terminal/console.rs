//! The standard streams.

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
};

use anyhow::Context;
use serde::Serialize;

use crate::{
    base::{files, limits},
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

/// Writes a document to stdout, byte for byte.
pub(crate) fn print(document: impl AsRef<[u8]>) -> anyhow::Result<()> {
    write(io::stdout().lock(), document.as_ref()).map(drop)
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
    write(anstream::stdout().lock(), text.as_bytes())
}

/// A reader that has gone away changes nothing: the exit status still carries the answer.
fn write(mut out: impl Write, bytes: &[u8]) -> anyhow::Result<bool> {
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write to standard output"),
    }
}
