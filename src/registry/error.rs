use std::io;

use crate::image::manifest::InvalidManifest;

/// Why a registry gave no answer that can be used. Its text is safe to print.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum RegistryError {
    #[error("cannot reach {0}: {1}")]
    Unreachable(String, String),
    /// With what it answered, and which credentials it was given.
    #[error("the registry refused access ({0}); {1}")]
    Unauthorized(String, String),
    #[error("the registry limits the rate of requests ({0}); sign in to it, or try again later")]
    RateLimited(String),
    #[error("the registry has no {0}; check the name, and that the image was pushed")]
    NotFound(String),
    #[error("the registry answered {0}")]
    Failed(String),
    /// Bytes that are not those of their digest, or a document that cannot be read.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Platform(String),
    #[error("the statement is not about {0}, so it was not attached")]
    OtherImage(String),
    #[error(transparent)]
    Bom(#[from] crate::sbom::Error),
}

impl From<InvalidManifest> for RegistryError {
    fn from(error: InvalidManifest) -> Self {
        Self::Invalid(error.0)
    }
}

impl From<io::Error> for RegistryError {
    fn from(error: io::Error) -> Self {
        Self::Invalid(format!("what the registry sent cannot be used: {error}"))
    }
}

/// An error with its causes, and without the URL, whose query may hold a signature.
pub(super) fn causes(error: reqwest::Error) -> String {
    let error: &dyn std::error::Error = &error.without_url();
    let chain = std::iter::successors(Some(error), |it| it.source()).map(ToString::to_string);
    crate::base::escape::excerpt(&Vec::from_iter(chain).join(": "), 300)
}
