use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use secrecy::{ExposeSecret, SecretString};

use super::{Answer, console};
use crate::{
    attest::key::SigningKey,
    base::files::{self, Access},
};

const PASSWORD_VARIABLES: [&str; 2] = ["MCPVOUCH_KEY_PASSWORD", "COSIGN_PASSWORD"];

/// Make a key pair for signing, in cosign's format
#[derive(clap::Args)]
#[command(after_help = "\
The password comes from MCPVOUCH_KEY_PASSWORD, COSIGN_PASSWORD or a prompt.

Examples:
  mcpvouch keygen --out ci")]
pub(super) struct Args {
    /// Write PREFIX.key (encrypted) and PREFIX.pub; neither is ever overwritten
    #[arg(long, value_name = "PREFIX", default_value = "mcpvouch")]
    out: PathBuf,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let (private, public) = (suffixed(&args.out, ".key"), suffixed(&args.out, ".pub"));
    if let Some(taken) =
        [&private, &public].into_iter().find(|path| path.symlink_metadata().is_ok())
    {
        bail!("{} already exists; choose another --out, or remove it first", taken.display());
    }
    let password = new_password()?;
    let key = SigningKey::generate()?;
    files::create(&private, key.encrypted_pem(&password)?.as_bytes(), Access::OwnerOnly)?;
    files::create(&public, key.public_pem().as_bytes(), Access::Shared)
        .inspect_err(|_| _ = std::fs::remove_file(&private))?;
    console::print(format!(
        "{}  keep it secret; `sign --key` takes it\n{}  hand it out; `verify --key` takes it\n",
        private.display(),
        public.display()
    ))?;
    Ok(Answer::Yes)
}

/// A prefix such as `ci.2026` keeps its dot.
pub(super) fn suffixed(prefix: &Path, suffix: &str) -> PathBuf {
    let mut path = prefix.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

fn new_password() -> anyhow::Result<SecretString> {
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
pub(super) fn password(question: &str) -> anyhow::Result<SecretString> {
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
