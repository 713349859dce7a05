//! The signers that a policy trusts.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use super::syntax::{Parsed, Problem};
use crate::{
    attest::TrustedSigner,
    base::{files, limits},
};

#[derive(Clone, Debug)]
pub(super) struct ListedSigner {
    pub(super) source: SignerSource,
    pub(super) span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) enum SignerSource {
    /// A path relative to the policy.
    KeyFile(String),
    Certified(TrustedSigner),
}

impl ListedSigner {
    pub(super) fn key_file(&self, folder: &Path) -> Option<PathBuf> {
        let SignerSource::KeyFile(path) = &self.source else { return None };
        Some(folder.join(path))
    }

    pub(super) fn load(&self, folder: &Path) -> Parsed<TrustedSigner> {
        let problem = |message| Problem { span: self.span.clone(), message };
        match &self.source {
            SignerSource::Certified(signer) => Ok(signer.clone()),
            SignerSource::KeyFile(path) => {
                let pem =
                    files::read(&folder.join(path), limits::SETTINGS_BYTES).map_err(|error| {
                        problem(format!("{error}; a key's path is relative to the policy"))
                    })?;
                TrustedSigner::key(path, &pem).map_err(|error| problem(error.to_string()))
            }
        }
    }
}
