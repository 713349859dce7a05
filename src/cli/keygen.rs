use std::path::{Path, PathBuf};

use anyhow::ensure;
use secrecy::ExposeSecret;

use super::{console, keys::load_key};
use crate::{
    base::files::{self, Access},
    sign::{SigningKey, public_pem},
    terminal::password::new_password,
};

/// Make a key pair in cosign's format, or write the public half of a key
#[derive(clap::Args)]
#[command(after_help = "\
The password comes from MCPVOUCH_KEY_PASSWORD, COSIGN_PASSWORD or a prompt.

Examples:
  mcpvouch keygen --out ci
  mcpvouch keygen --from hashivault://ci --out ci")]
pub(super) struct Args {
    /// Write PREFIX.key (encrypted) and PREFIX.pub; neither is ever overwritten
    #[arg(long, value_name = "PREFIX", default_value = "mcpvouch")]
    out: PathBuf,
    /// Make no key: write only PREFIX.pub, the public half of this one, or print it with --out -
    #[arg(long, value_name = "FILE|env://VAR|URI", allow_hyphen_values = true)]
    from: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    if let Some(key) = &args.from {
        return write_public_half(key, &args.out);
    }
    ensure!(
        args.out != *"-",
        "keygen writes two files, and prints no private key; give --out a prefix, such as keys/ci"
    );
    let (private, public) = (unused_path(&args.out, "key")?, unused_path(&args.out, "pub")?);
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

fn write_public_half(key: &Path, prefix: &Path) -> anyhow::Result<()> {
    let path = (prefix != "-").then(|| unused_path(prefix, "pub")).transpose()?;
    let pem = public_pem(&*load_key(key)?);
    let Some(path) = path else { return console::print(pem) };
    files::create(&path, pem.as_bytes(), Access::Shared)?;
    console::print(format!("{}  hand it out; `verify --key` takes it\n", path.display()))
}

fn unused_path(prefix: &Path, extension: &str) -> anyhow::Result<PathBuf> {
    ensure!(prefix.file_name().is_some(), "--out must end in a name, such as keys/ci");
    let path = prefix.with_added_extension(extension);
    ensure!(
        path.symlink_metadata().is_err(),
        "{} already exists; choose another --out, or remove it first",
        path.display()
    );
    Ok(path)
}
