use std::path::PathBuf;

use anyhow::ensure;

use super::{
    console,
    flags::{SignerFlags, image},
};
use crate::{
    base::{escape, files, limits},
    image::ImageRef,
    sign::{Form, Signable},
};

/// Sign a statement, with a key or with the identity of a CI job
#[derive(clap::Args)]
#[command(after_help = "\
A key's password comes from MCPVOUCH_KEY_PASSWORD, COSIGN_PASSWORD or a prompt.

Examples:
  mcpvouch attest report.json | mcpvouch sign --key ci.key --bundle server.sigstore.json
  mcpvouch sign statement.json --key env://SIGNING_KEY > server.sigstore.json
  mcpvouch sign statement.json --key ci.key --timestamp-url https://tsa.example/api/v1/timestamp
  mcpvouch sign statement.json --key hashivault://ci --attach registry.example/team/server:1.2
  mcpvouch sign statement.json --keyless --blob --bundle statement.json.sigstore.json")]
pub(super) struct Args {
    /// What `attest` or `verify --summary` wrote [default: standard input]
    statement: Option<PathBuf>,
    #[command(flatten)]
    signer: SignerFlags,
    /// Sign the file and leave it out of the bundle, so that a log sees only its hash
    #[arg(long)]
    blob: bool,
    /// Write the bundle here [default: standard output, unless it is attached]
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// Store the bundle in the registry, beside this image, which must be a subject
    #[arg(long, value_name = "REF", conflicts_with = "blob")]
    attach: Option<ImageRef>,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let destination = args.bundle.as_deref().filter(|path| *path != "-");
    if let Some(existing) = destination.and_then(|path| path.canonicalize().ok()) {
        let mut inputs = args.statement.iter().chain(&args.signer.key);
        ensure!(
            !inputs.any(|input| input.canonicalize().is_ok_and(|input| input == existing)),
            "--bundle names the statement or the key, which would be lost; choose another file"
        );
    }
    let file = console::read(args.statement.as_deref(), limits::DOCUMENT_BYTES)?;
    let form = if args.blob { Form::Blob } else { Form::Envelope };
    let signable = Signable::new(&file, form)?;
    let bundle = args.signer.load()?.sign(&signable)?.bundle;
    match destination {
        Some(path) => {
            files::write(path, bundle.as_bytes(), files::Access::Shared)?;
            let endpoint = escape::quote(signable.subjects()[0].name());
            tracing::info!("signed the statement about {endpoint} into {}", path.display());
        }
        None if args.bundle.is_none() && args.attach.is_some() => {}
        None => console::print(&bundle)?,
    }
    args.attach.iter().try_for_each(|reference| image::attach(reference, &bundle))
}
