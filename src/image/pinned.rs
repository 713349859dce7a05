//! An image by its digest, as a registry resolves it and as a run records it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ImageRef, InvalidImageRef, Platform};
use crate::base::digest::Digest;

/// One platform's image: exactly the bytes that an engine starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PinnedImage {
    /// The registry and the repository, with no tag.
    pub name: String,
    /// The SHA-256 of its manifest.
    pub digest: Digest,
    /// What it runs on.
    pub platform: Platform,
    /// The index that it was chosen from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<ImageIndex>,
    /// The words that a run started it with, in place of its own command, with secrets masked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) arguments: Vec<String>,
    /// The variables that load other code and that a run gave it, each with its value's SHA-256.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) variables: BTreeMap<String, Digest>,
}

/// A list of images, one for each platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ImageIndex {
    /// Its SHA-256.
    pub digest: Digest,
    /// How many images an engine could choose from it.
    pub images: usize,
}

impl PinnedImage {
    /// The manifest of this digest, in that repository.
    pub fn new(repository: &ImageRef, digest: Digest, platform: Platform) -> Self {
        let (index, arguments, variables) = Default::default();
        Self { name: repository.name(), digest, platform, index, arguments, variables }
    }

    /// Notes that it is one of this many images in an index.
    #[must_use]
    pub fn in_index(self, digest: Digest, images: usize) -> Self {
        Self { index: Some(ImageIndex { digest, images }), ..self }
    }

    /// `NAME@sha256:HEX`.
    pub fn reference(&self) -> String {
        format!("{}@sha256:{}", self.name, self.digest)
    }

    /// Its index's digest, if it has one, and then its own.
    pub(crate) fn digests(&self) -> impl Iterator<Item = Digest> + use<> {
        self.index.map(|index| index.digest).into_iter().chain([self.digest])
    }

    /// An index that can give no other image, such as BuildKit makes to hold its attestations.
    pub(crate) fn equivalent_index(&self) -> Option<Digest> {
        self.index.filter(|index| index.images == 1).map(|index| index.digest)
    }

    /// The name becomes a word of an engine's command, so it must be a name and nothing more.
    pub(crate) fn repository(&self) -> Result<ImageRef, InvalidImageRef> {
        let parsed: ImageRef = self.reference().parse()?;
        match parsed.name() == self.name {
            true => Ok(parsed),
            false => Err(InvalidImageRef::new("it is not written in full, or has a tag")),
        }
    }
}
