use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::{
    console,
    keys::{file_or_variable, load_key},
};
use crate::{
    base::{escape, files, limits},
    services::keyless::Keyless,
    sign::{Form, Signable},
};

/// Sign a statement, with a key or with the identity of a CI job
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("signer").required(true).args(["key", "keyless"]),
    after_help = "\
A key's password comes from MCPVOUCH_KEY_PASSWORD, COSIGN_PASSWORD or a prompt.

Examples:
  mcpvouch attest report.json | mcpvouch sign --key ci.key --bundle server.sigstore.json
  mcpvouch sign statement.json --key env://SIGNING_KEY > server.sigstore.json
  mcpvouch sign statement.json --keyless --blob --bundle statement.json.sigstore.json"
)]
pub(super) struct Args {
    /// What `attest` wrote [default: standard input]
    statement: Option<PathBuf>,
    /// A private key, in cosign's format or PKCS#8; nothing is contacted
    #[arg(long, value_name = "FILE|env://VAR", allow_hyphen_values = true)]
    key: Option<PathBuf>,
    /// Sign as this GitHub Actions or GitLab CI job, through Sigstore and its transparency log
    #[arg(long)]
    keyless: bool,
    /// An OIDC token with the audience "sigstore", in place of the job's own
    #[arg(long, value_name = "TOKEN|FILE|env://VAR", conflicts_with = "key")]
    identity_token: Option<String>,
    /// The services of a private Sigstore, or the current ones of the public Sigstore
    #[arg(long, value_name = "FILE", conflicts_with = "key", requires = "trusted_root")]
    signing_config: Option<PathBuf>,
    /// The trusted root that the new bundle is verified against, in place of the built-in one
    #[arg(long, value_name = "FILE", conflicts_with = "key")]
    trusted_root: Option<PathBuf>,
    /// Sign the file and leave it out of the bundle, so that a log sees only its hash
    #[arg(long)]
    blob: bool,
    /// Write the bundle here [default: standard output]
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let destination = args.bundle.as_deref().filter(|path| *path != "-");
    if let Some(existing) = destination.and_then(|path| path.canonicalize().ok()) {
        let mut inputs = args.statement.iter().chain(&args.key);
        ensure!(
            !inputs.any(|input| input.canonicalize().is_ok_and(|input| input == existing)),
            "--bundle names the statement or the key, which would be lost; choose another file"
        );
    }
    let file = console::read(args.statement.as_deref(), limits::DOCUMENT_BYTES)?;
    let form = if args.blob { Form::Blob } else { Form::Envelope };
    let signable = Signable::new(&file, form)?;
    let bundle = match &args.key {
        Some(key) => signable.sign(&load_key(key)?)?,
        None => sign_keyless(&args, &signable)?,
    };
    match destination {
        Some(path) => {
            files::write(path, bundle.as_bytes(), files::Access::Shared)?;
            let endpoint = escape::quote(&signable.statement().target().endpoint);
            tracing::info!("signed the statement about {endpoint} into {}", path.display());
        }
        None => console::print(bundle)?,
    }
    Ok(())
}

fn sign_keyless(args: &Args, signable: &Signable) -> anyhow::Result<String> {
    let read = |path: &PathBuf| files::read(path, limits::SETTINGS_BYTES);
    let sigstore = match (&args.signing_config, args.trusted_root.as_ref().map(read).transpose()?) {
        (Some(config), Some(root)) => Keyless::configured(&read(config)?, &root)?,
        (_, root) => Keyless::public(root.as_deref())?,
    };
    let token = args.identity_token.as_deref().map(identity_token).transpose()?;
    super::runtime::block_on(sigstore.sign(token.as_deref(), signable))
}

fn identity_token(given: &str) -> anyhow::Result<String> {
    // A JWT starts with `eyJ`. Taken for a path, it would be printed in the error.
    if given.trim_start().starts_with("eyJ") {
        return Ok(given.to_owned());
    }
    let bytes = file_or_variable(Path::new(given)).ok().context(
        "--identity-token is not a JWT, a readable file, or env:// with a variable that is set",
    )?;
    Ok(files::text(&bytes).context("cannot read --identity-token")?.into_owned())
}
