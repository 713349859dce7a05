//! The credential flags.

use crate::client::{Credentials, Server};

/// Whether `MCPVOUCH_TOKEN` and its kin apply. A command that contacts many servers must not hand
/// one token to them all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ambient {
    Use,
    Ignore,
}

#[derive(Clone, clap::Args)]
pub(crate) struct CredentialFlags {}

impl CredentialFlags {
    pub(crate) fn credentials(
        &self,
        _server: &Server,
        _ambient: Ambient,
    ) -> anyhow::Result<Credentials> {
        Ok(Credentials::default())
    }
}
