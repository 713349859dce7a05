//! Tying a run to the files that are deployed, by their digests.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

#[cfg(feature = "cli")]
use crate::image::ImageRef;
pub use crate::model::report::Artifact;
use crate::{
    base::{digest::Digest, files, json},
    model::{Report, Transport, report::FileDigest},
};

/// Why something cannot be bound to a run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BindingError {
    /// An artifact's file or digest cannot be used.
    #[error("cannot use the artifact {0}: {1}")]
    Artifact(String, String),
    /// The bytes are no bill of materials.
    #[error("it is not a CycloneDX bill of materials in JSON; `mcpvouch sbom` writes one")]
    NotCycloneDx,
    /// The report is about no server.
    #[error("a saved catalog cannot be attested, so no artifact or BOM can be bound to it")]
    SavedCatalog,
}

/// An artifact as a user names it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ArtifactSource {
    /// A file to read.
    File(PathBuf),
    /// A digest that the user states. No file is read to confirm it.
    Digest(Artifact),
    /// A SHA-512 that the user states, as npm names a tarball. It can be verified, and not bound.
    Sha512([u8; 64]),
}

impl ArtifactSource {
    /// Reads `NAME@sha256:HEX`, an image id such as `sha256:HEX`, the same with `sha512`, or else
    /// the path of a file.
    pub fn parse(given: &str) -> Result<Self, BindingError> {
        let refuse = |why: &str| Err(BindingError::Artifact(given.to_owned(), why.to_owned()));
        let (name, digest) = given.rsplit_once('@').unwrap_or((given, given));
        let stated = digest.split_once(':').and_then(|(kind, hex)| {
            match kind.to_ascii_lowercase().as_str() {
                "sha256" => Some(match hex.trim().parse::<Digest>() {
                    Ok(digest) => Ok(Self::Digest(Artifact::new(name, digest))),
                    Err(error) => Err(error.to_string()),
                }),
                "sha512" => Some(
                    hex::FromHex::from_hex(hex.trim())
                        .map(Self::Sha512)
                        .map_err(|_| "a SHA-512 is 128 hexadecimal digits".to_owned()),
                ),
                _ => None,
            }
        });
        match stated {
            None => require_regular_file(Path::new(given)).map(|()| Self::File(given.into())),
            Some(_) if name.is_empty() => refuse("it has no name before its @"),
            // A file named like a digest would otherwise be verified without being read.
            Some(_) if Path::new(given).exists() => {
                refuse("it is both a file and a digest; rename the file")
            }
            Some(Ok(stated)) => Ok(stated),
            Some(Err(why)) => refuse(&why),
        }
    }

    /// Hashes the file, where it is one.
    pub fn resolve(self) -> Result<Artifact, BindingError> {
        match self {
            Self::File(path) => Artifact::from_file(&path),
            Self::Digest(artifact) => Ok(artifact),
            Self::Sha512(digest) => Err(BindingError::Artifact(
                format!("sha512:{}", hex::encode(digest)),
                "a statement names it by its SHA-256; give a file, or NAME@sha256:HEX".to_owned(),
            )),
        }
    }
}

impl Artifact {
    /// A file or an image whose digest is already known.
    pub fn new(name: impl Into<String>, digest: Digest) -> Self {
        Self { name: name.into(), digest }
    }

    /// The image, where the name has a registry. A short name is not taken for one on Docker Hub,
    /// since a file or a local image can have it too.
    #[cfg(feature = "cli")]
    fn in_registry(&self) -> Option<ImageRef> {
        let (first, _) = self.name.split_once('/')?;
        let reference: ImageRef = self.name.parse().ok()?;
        reference.registry.eq_ignore_ascii_case(first).then(|| reference.at(self.digest))
    }

    /// Hashes a file, and names it without its folder.
    pub fn from_file(path: &Path) -> Result<Self, BindingError> {
        require_regular_file(path)?;
        let digest = File::open(path).and_then(Digest::from_reader);
        let digest = digest.map_err(|error| unreadable(path, &error))?;
        Ok(Self::new(path.file_name().unwrap_or_default().to_string_lossy(), digest))
    }
}

#[cfg(feature = "cli")]
impl Report {
    /// Each by the digest that the run saw, since a tag may have moved meanwhile.
    pub(crate) fn images_in_registries(&self) -> Vec<ImageRef> {
        let started = self.image().and_then(|image| {
            Some(image.repository().ok()?.at(image.index.map_or(image.digest, |it| it.digest)))
        });
        started.into_iter().chain(self.artifacts.iter().filter_map(Artifact::in_registry)).collect()
    }
}

/// An artifact has no size limit, so a device or a pipe could be read for ever.
fn require_regular_file(path: &Path) -> Result<(), BindingError> {
    let is_file = fs::metadata(path).map_err(|error| unreadable(path, &error))?.is_file();
    if is_file { Ok(()) } else { Err(unreadable(path, &"it is not a regular file")) }
}

fn unreadable(path: &Path, why: &dyn std::fmt::Display) -> BindingError {
    let why = format!("{why}; give a file, or NAME@sha256:HEX");
    BindingError::Artifact(path.display().to_string(), why)
}

/// What a statement is about besides its server. Make it before the run, so that a wrong path
/// costs no run and the server cannot change the files first.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Binding {
    artifacts: Vec<Artifact>,
    sbom: Option<FileDigest>,
}

impl Binding {
    /// Makes the artifact a subject of the statement.
    pub fn with_artifact(mut self, artifact: Artifact) -> Self {
        self.artifacts.push(artifact);
        self
    }

    /// Records the digest of a CycloneDX file.
    pub fn with_sbom(mut self, file: &[u8]) -> Result<Self, BindingError> {
        let document = files::text(file).ok().and_then(|text| json::parse_strict(&text).ok());
        document.filter(|bom| bom["bomFormat"] == "CycloneDX").ok_or(BindingError::NotCycloneDx)?;
        self.sbom = Some(FileDigest { digest: Digest::of(file) });
        Ok(self)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn names_an_image(&self) -> bool {
        self.artifacts.iter().any(|artifact| artifact.in_registry().is_some())
    }

    /// Adds to the report's artifacts, and replaces its bill of materials.
    pub fn apply(&self, report: &mut Report) -> Result<(), BindingError> {
        let is_empty = self.artifacts.is_empty() && self.sbom.is_none();
        if report.target.transport == Transport::File && !is_empty {
            return Err(BindingError::SavedCatalog);
        }
        for artifact in &self.artifacts {
            if !report.artifacts.contains(artifact) {
                report.artifacts.push(artifact.clone());
            }
        }
        report.sbom = self.sbom.or(report.sbom);
        Ok(())
    }
}
