//! Reading keys, and asking for their passwords.

use std::{
    io::{self, IsTerminal},
    path::Path,
};

use anyhow::{Context, bail};
use secrecy::{ExposeSecret, SecretString};

use crate::{
    base::{files, limits},
    sign::{KeyError, SigningKey},
};

const PASSWORD_VARIABLES: [&str; 2] = ["MCPVOUCH_KEY_PASSWORD", "COSIGN_PASSWORD"];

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

pub(super) fn new_password() -> anyhow::Result<SecretString> {
    let password = password("Password for the new key: ")?;
    if password_from_environment().is_none()
        && prompt("The same again: ")?.expose_secret() != password.expose_secret()
    {
        bail!("the two passwords differ; nothing was written");
    }
    if password.expose_secret().is_empty() {
        tracing::warn!("the password is empty, so anyone who can read the key can sign with it");
    }
    Ok(password)
}

/// A key's password, from the environment or else from the person at the terminal.
fn password(question: &str) -> anyhow::Result<SecretString> {
    password_from_environment().map_or_else(|| prompt(question), Ok)
}

fn password_from_environment() -> Option<SecretString> {
    PASSWORD_VARIABLES.iter().find_map(|name| std::env::var(name).ok()).map(Into::into)
}

fn prompt(question: &str) -> anyhow::Result<SecretString> {
    let advice = "the key needs a password; set MCPVOUCH_KEY_PASSWORD or COSIGN_PASSWORD";
    // Standard input may be the statement, so the prompt goes through the terminal itself.
    if !io::stderr().is_terminal() {
        bail!(advice);
    }
    Ok(rpassword::prompt_password(question).context(advice)?.into())
}
