//! The file that keeps a server's approved catalog.

use std::{io, path::PathBuf};

use anyhow::{Context, ensure};

use crate::{
    base::{files, limits},
    drift::{self, Approval, FileKind, Review, Snapshot},
};

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) struct MissingBaseline(io::Error);

pub(crate) struct BaselineFile {
    pub(crate) path: PathBuf,
    pub(crate) approval: Approval,
    /// Absent only where a new approval is requested.
    pub(crate) approved: Option<Snapshot>,
}

impl BaselineFile {
    /// Reads the catalog of a baseline, a report, a statement or a bundle.
    pub(crate) fn open(path: PathBuf, approval: Approval) -> anyhow::Result<Self> {
        let mut file = Self { path, approval, approved: None };
        file.approved = match approval {
            // A baseline that is missing or damaged is what a new approval is for.
            Approval::Requested => file.require_replaceable().map(|()| file.read().ok())?,
            Approval::FirstUse => Some(file.read()?),
        };
        Ok(file)
    }

    /// Holds `served` to the approved catalog, or writes it in its place.
    pub(crate) fn review(
        &self,
        served: &Snapshot,
        meets_policy: Option<bool>,
        options: drift::Options,
    ) -> anyhow::Result<Review> {
        let unwritten = || format!("{} was not written", self.path.display());
        let replacement = (self.approval == Approval::Requested).then(|| served.to_baseline_json());
        let replacement = replacement.transpose().with_context(unwritten)?;
        let review =
            drift::review(self.approved.as_ref(), served, self.approval, meets_policy, options)?;
        if let (Review::Approved(_), Some(replacement)) = (&review, replacement) {
            self.require_replaceable()?;
            files::write(&self.path, replacement.as_bytes(), files::Access::Shared)?;
        }
        Ok(review)
    }

    fn read(&self) -> anyhow::Result<Snapshot> {
        let bytes = match files::read(&self.path, limits::DOCUMENT_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(MissingBaseline(error))?,
            bytes => bytes?,
        };
        let snapshot = Snapshot::parse(&bytes).and_then(Snapshot::into_baseline);
        snapshot.with_context(|| format!("{} is no baseline", self.path.display()))
    }

    /// A baseline replaces only a baseline, never a report, a signed statement or any other file.
    fn require_replaceable(&self) -> anyhow::Result<()> {
        if self.path.is_file() {
            let existing = files::read(&self.path, limits::DOCUMENT_BYTES)?;
            ensure!(
                existing.is_empty()
                    || matches!(FileKind::detect(&existing), Ok(FileKind::Baseline)),
                "{} is not a baseline, so it is not replaced; remove it, or name another file",
                self.path.display()
            );
        }
        Ok(())
    }
}
