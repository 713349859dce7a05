//! Installing the code that a statement attests, and never a fresh resolution.

use super::Verified;
use crate::{
    base::words,
    store::{Installed, Store, StoreError},
};

/// Why a statement's package was not installed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum InstallError {
    #[error("the statement is not about a package")]
    NoPackage,
    #[error("a gate is not met, so the package was not installed")]
    Refused,
    #[error(
        "the statement lets the install script of {} run, and no trusted signer has signed it",
        words::first_of(.0.iter(), 5)
    )]
    ScriptsNotAllowed(Vec<String>),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Verified {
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
