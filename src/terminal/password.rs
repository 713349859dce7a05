//! A key's password, from the environment or from the person at the terminal.

use std::io::{self, IsTerminal};

use anyhow::{Context, bail};
use secrecy::{ExposeSecret, SecretString};

const PASSWORD_VARIABLES: [&str; 2] = ["MCPVOUCH_KEY_PASSWORD", "COSIGN_PASSWORD"];

pub(crate) fn new_password() -> anyhow::Result<SecretString> {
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

pub(crate) fn password(question: &str) -> anyhow::Result<SecretString> {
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
