use std::path::PathBuf;

use anyhow::ensure;
use secrecy::ExposeSecret;

use super::console;
use crate::{
    base::files::{self, Access},
    sign::SigningKey,
    terminal::password::new_password,
};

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

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    ensure!(
        args.out != *"-",
        "keygen writes two files, and prints no private key; give --out a prefix, such as keys/ci"
    );
    let [private, public] = ["key", "pub"].map(|kind| args.out.with_added_extension(kind));
    ensure!(args.out.file_name().is_some(), "--out must end in a name, such as keys/ci");
    for path in [&private, &public] {
        ensure!(
            path.symlink_metadata().is_err(),
            "{} already exists; choose another --out, or remove it first",
            path.display()
        );
    }
    let password = new_password()?;
    let key = SigningKey::generate()?;
    let encrypted = key.encrypted_pem(password.expose_secret())?;
    files::create(&private, encrypted.as_bytes(), Access::OwnerOnly)?;
    files::create(&public, key.public_pem().as_bytes(), Access::Shared)
        .inspect_err(|_| _ = std::fs::remove_file(&private))?;
    console::print(format!(
        "{}  keep it secret; `sign --key` takes it\n{}  hand it out; `verify --key` takes it\n",
        private.display(),
        public.display()
    ))
}
