//! Reading the keys that flags name.

use std::path::Path;

use anyhow::{Context, bail};
use secrecy::ExposeSecret;

use crate::{
    base::{files, limits},
    sign::{KeyError, SigningKey},
    terminal::password::password,
};

/// The private key at `FILE` or `env://VAR`, with its password asked for if it has one.
pub(super) fn load_key(source: &Path) -> anyhow::Result<SigningKey> {
    let pem = file_or_variable(source)?;
    let key = match SigningKey::from_pem(&pem, None) {
        Err(KeyError::NeedsPassword) => {
            let password = password(&format!("Password for {}: ", source.display()))?;
            SigningKey::from_pem(&pem, Some(password.expose_secret()))
        }
        key => key,
    };
    key.with_context(|| format!("cannot sign with {}", source.display()))
}

/// The contents of `FILE` or `env://VAR`.
pub(super) fn file_or_variable(source: &Path) -> anyhow::Result<Vec<u8>> {
    let text = source.to_string_lossy();
    // An error about a missing file would print the key.
    if text.contains("-----BEGIN") {
        bail!("--key takes a file or env://VAR, not the text of a key");
    }
    match text.split_once("://") {
        Some(("env", name)) => match std::env::var(name) {
            Ok(value) if !value.trim().is_empty() => Ok(value.into_bytes()),
            _ => bail!("the variable {name} is not set, or is empty"),
        },
        Some((scheme, _)) => bail!(
            "{scheme}:// keys are not supported; give a file or env://VAR, or sign with cosign, whose bundles verify here"
        ),
        None => Ok(files::read(source, limits::SETTINGS_BYTES)?),
    }
}
