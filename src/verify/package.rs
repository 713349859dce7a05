//! Installing the code that a statement attests, and never a fresh resolution.

use super::Verified;
use crate::{
    base::words,
    client::{EngineError, PulledImage},
    store::{Installed, Store, StoreError},
};

/// Why a statement's package or image was not installed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum InstallError {
    #[error("the statement is not about a package")]
    NoPackage,
    #[error("the attested run did not start this image, so it was not pulled")]
    NoImage,
    #[error("a gate is not met, so the server was not installed")]
    Refused,
    #[error(
        "the statement lets the install script of {} run, and no trusted signer has signed it",
        words::first_of(.0.iter(), 5)
    )]
    ScriptsNotAllowed(Vec<String>),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Engine(#[from] EngineError),
}

impl Verified {
    /// Pulls the attested image once every gate is met: from the repository that was gated, or else
    /// from the one that the statement names. Name a signer, since whoever wrote the statement chose it.
    pub fn pull(&self) -> Result<PulledImage, InstallError> {
        let attested = self.believed.image().ok_or(InstallError::NoImage)?;
        let image = self.decision.image.as_ref().map_or(attested, |gated| &gated.pinned);
        match self.passed() {
            false => Err(InstallError::Refused),
            true if image.digest != attested.digest => Err(InstallError::NoImage),
            true => Ok(PulledImage::pull(image.clone())?),
        }
    }

    /// Installs the attested lock, through this machine's registry, once every gate is met.
    ///
    /// An install script runs on the word of a trusted signer, or where `allow_scripts` names it.
    pub fn install(
        &self,
        store: &Store,
        allow_scripts: &[String],
    ) -> Result<Installed, InstallError> {
        let lock = &self.believed.package().ok_or(InstallError::NoPackage)?.lock;
        if !self.passed() {
            return Err(InstallError::Refused);
        }
        let unallowed: Vec<String> =
            lock.allow_scripts.iter().filter(|it| !allow_scripts.contains(it)).cloned().collect();
        if !unallowed.is_empty() && !self.believed.signer().is_verified() {
            return Err(InstallError::ScriptsNotAllowed(unallowed));
        }
        Ok(store.install(lock)?)
    }
}
