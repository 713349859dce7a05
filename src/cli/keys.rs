//! Reading the keys that flags name.

use std::path::Path;

use anyhow::{Context, anyhow, bail};
use secrecy::ExposeSecret;

use crate::{
    base::{files, limits},
    services::kms::RemoteKey,
    sign::{KeyError, Signer, SigningKey, uri::KeyUri},
    store,
    terminal::password::password,
};

/// The private key at `FILE` or `env://VAR`, with its password asked for if it has one; or the one
/// that a vault or a plug-in keeps.
pub(super) fn load_key(source: &Path) -> anyhow::Result<Box<dyn Signer>> {
    if let Some(uri) = KeyUri::parse(&source_text(source)?).filter(|uri| !uri.has_scheme("env")) {
        return Ok(Box::new(RemoteKey::open(uri).with_context(|| format!("cannot use {uri}"))?));
    }
    let pem = file_or_variable(source)?;
    let key = match SigningKey::from_pem(&pem, None) {
        Err(KeyError::NeedsPassword) => {
            let password = password(&format!("Password for {}: ", source.display()))?;
            SigningKey::from_pem(&pem, Some(password.expose_secret()))
        }
        key => key,
    };
    Ok(Box::new(key.with_context(|| format!("cannot sign with {}", source.display()))?))
}

/// For before a long run: leave to read a key is not leave to sign with it.
pub(super) fn try_signing(key: &dyn Signer) -> anyhow::Result<()> {
    let signed = key.sign(b"mcpvouch is testing this key, and vouches for nothing");
    signed.map(drop).map_err(|error| anyhow!(error).context("the key cannot sign"))
}

/// The contents of `FILE` or `env://VAR`.
pub(super) fn file_or_variable(source: &Path) -> anyhow::Result<Vec<u8>> {
    match KeyUri::parse(&source_text(source)?) {
        Some(uri) if uri.has_scheme("env") => match std::env::var(uri.resource) {
            Ok(value) if !value.trim().is_empty() => {
                store::withhold_from_installers(uri.resource);
                Ok(value.into_bytes())
            }
            _ => bail!("the variable {} is not set, or is empty", uri.resource),
        },
        Some(uri) => bail!(
            "verifying contacts no key service; write the public key to a file with `mcpvouch keygen --from {uri} --out NAME`, and give --key NAME.pub"
        ),
        None => Ok(files::read(source, limits::SETTINGS_BYTES)?),
    }
}

fn source_text(source: &Path) -> anyhow::Result<String> {
    let text = source.to_string_lossy();
    // An error about a missing file would print the key.
    if text.contains("-----BEGIN") {
        bail!("--key takes a file or env://VAR, not the text of a key");
    }
    Ok(text.into_owned())
}
