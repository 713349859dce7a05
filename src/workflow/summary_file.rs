//! The file of a summary, which exists only if the last verification passed.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};

use crate::{
    attest::{summary, validation},
    base::{files, limits},
    verify::Verified,
};

pub(crate) struct SummaryFile(PathBuf);

impl SummaryFile {
    /// Removes an earlier summary, and never any other file. Call it before anything can fail.
    pub(crate) fn clear(path: &Path) -> anyhow::Result<Self> {
        if !path.is_file() {
            return Ok(Self(path.to_owned()));
        }
        let earlier = files::read(path, limits::DOCUMENT_BYTES)?;
        ensure!(
            earlier.is_empty()
                || validation::parse_json(&earlier).is_ok_and(|it| summary::is_summary(&it)),
            "{} is not a summary, so it is not replaced; remove it, or name another file",
            path.display()
        );
        let behind_links = path.canonicalize().and_then(|it| fs::remove_file(&it).map(|()| it));
        let why = || format!("cannot remove the earlier summary, {}", path.display());
        behind_links.map(Self).with_context(why)
    }

    /// Writes nothing where a gate is not met.
    pub(crate) fn write(&self, verified: &Verified) -> anyhow::Result<()> {
        if verified.passed() {
            let summary = verified.summary().context("no summary was written")?;
            files::write(&self.0, summary.as_bytes(), files::Access::Shared)?;
        }
        Ok(())
    }
}
