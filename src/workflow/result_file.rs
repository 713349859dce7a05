//! A file that the next step of a pipeline acts on, and so exists only if the last verification passed.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};

use crate::{
    attest::{summary, validation},
    base::{files, limits},
    image::ImageRef,
    verify::Verified,
};

#[derive(Clone, Copy)]
pub(crate) enum Content {
    Summary,
    /// An image's `NAME@sha256:HEX`.
    Digest,
}

impl Content {
    fn describes(self, file: &[u8]) -> bool {
        let names_digest =
            |text: &str| text.parse::<ImageRef>().is_ok_and(|it| it.digest().is_some());
        match self {
            Self::Summary => validation::parse_json(file).is_ok_and(|it| summary::is_summary(&it)),
            Self::Digest => files::text(file).is_ok_and(|text| names_digest(&text)),
        }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Summary => "summary",
            Self::Digest => "digest",
        })
    }
}

pub(crate) struct ResultFile(PathBuf, Content);

impl ResultFile {
    /// Removes an earlier one, and never any other file. Call it before anything can fail.
    pub(crate) fn clear(path: &Path, content: Content) -> anyhow::Result<Self> {
        if !path.is_file() {
            return Ok(Self(path.to_owned(), content));
        }
        let earlier = files::read(path, limits::DOCUMENT_BYTES)?;
        ensure!(
            earlier.is_empty() || content.describes(&earlier),
            "{} is not a {content}, so it is not replaced; remove it, or name another file",
            path.display()
        );
        let behind_links = path.canonicalize().and_then(|it| fs::remove_file(&it).map(|()| it));
        let why = || format!("cannot remove the earlier {content}, {}", path.display());
        behind_links.map(|path| Self(path, content)).with_context(why)
    }

    /// Writes nothing where a gate is not met.
    pub(crate) fn write(&self, verified: &Verified) -> anyhow::Result<()> {
        let text = match self.1 {
            _ if !verified.passed() => return Ok(()),
            Content::Summary => verified.summary().context("no summary was written")?,
            Content::Digest => verified.image().context("no image was verified")? + "\n",
        };
        Ok(files::write(&self.0, text.as_bytes(), files::Access::Shared)?)
    }
}
