//! A statement's subjects, and which of them follow from the code that a run started.

use serde::{Deserialize, Serialize};

use super::statement::Predicate;
use crate::{
    base::digest::Digest,
    image::PinnedImage,
    package::{Archive, AttestedPackage},
};

/// What a statement is about: the target, or a file or image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Subject {
    pub(super) name: String,
    pub(super) digest: DigestSet,
    /// On every subject but the target. Without it, an artifact is only asserted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    annotations: Option<Annotations>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Annotations {
    /// The run itself started these bytes. Otherwise they are the signer's word.
    #[serde(default)]
    observed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct DigestSet {
    sha256: Digest,
    /// The hash by which npm knows a tarball.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sha512: Option<String>,
}

impl Subject {
    pub(super) fn new(name: &str, sha256: Digest) -> Self {
        Self {
            name: name.to_owned(),
            digest: DigestSet { sha256, sha512: None },
            annotations: None,
        }
    }

    pub(super) fn artifact(name: &str, sha256: Digest, observed: bool) -> Self {
        Self { annotations: Some(Annotations { observed }), ..Self::new(name, sha256) }
    }

    /// Those that follow from the code that a run started.
    pub(super) fn of_code(predicate: &Predicate) -> Vec<Self> {
        let archives = predicate.package.iter().flat_map(Self::of_package);
        archives.chain(predicate.image.iter().flat_map(Self::of_image)).collect()
    }

    /// An index is not observed while it holds images that were not started.
    fn of_image(image: &PinnedImage) -> Vec<Self> {
        let is_whole = image.equivalent_index().is_some();
        let index = image.index.map(|index| Self::artifact(&image.name, index.digest, is_whole));
        [Self::artifact(&image.name, image.digest, true)].into_iter().chain(index).collect()
    }

    /// The archives of the server's own package, each by its purl.
    fn of_package(AttestedPackage { lock, .. }: &AttestedPackage) -> Vec<Self> {
        let subject = |Archive { file, sha256, sha512 }: &Archive| {
            let file = file.as_deref().map(|file| {
                url::form_urlencoded::byte_serialize(file.as_bytes()).collect::<String>()
            });
            let name =
                lock.purl() + &file.map(|file| format!("?file_name={file}")).unwrap_or_default();
            let mut subject = Self::artifact(&name, (*sha256)?, true);
            subject.digest.sha512.clone_from(sha512);
            Some(subject)
        };
        lock.root().archives.iter().filter_map(subject).collect()
    }

    /// The endpoint, or the name of the file or image.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its SHA-256 digest.
    pub fn digest(&self) -> Digest {
        self.digest.sha256
    }

    /// Whether the run itself resolved and started it. Any other artifact is the signer's word.
    pub fn is_observed(&self) -> bool {
        self.annotations.as_ref().is_some_and(|it| it.observed)
    }
}
