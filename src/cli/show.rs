//! `show`: a bundle or a statement, for a person.

use std::path::PathBuf;

use anyhow::Context;

use super::{console, flags::TrustFlags, hints::NAME_A_SIGNER};
use crate::{
    attest::SignedBy,
    base::{files, limits},
    render, terminal,
};

/// Show what a bundle or a statement says, and who vouches for it
///
/// With a signer named, it shows only what that signer has signed, and otherwise exits 1. With none,
/// it says that the signature was not checked. It applies no gate and contacts nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch show server.sigstore.json --key ci.pub
  mcpvouch show server.sigstore.json --key ci.pub --trusted-root root.json --output html > server.html
  mcpvouch show statement.json --bundle statement.json.sigstore.json --key ci.pub")]
pub(super) struct Args {
    /// The Sigstore bundle or the statement, or - for standard input
    file: PathBuf,
    /// The format
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: Format,
    /// A bundle that signs the statement, where it is a file of its own; repeat it for each signer
    #[arg(long, value_name = "FILE")]
    bundle: Vec<PathBuf>,
    #[command(flatten)]
    trust: TrustFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Html,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let (verifier, file) = (args.trust.reader()?, console::read_document(&args.file)?);
    let bundles = args.bundle.iter().map(|path| files::read(path, limits::DOCUMENT_BYTES));
    let bundles = bundles.collect::<Result<Vec<_>, _>>()?;
    let believed = verifier
        .believe_with(&file, &Vec::from_iter(bundles.iter().map(Vec::as_slice)))
        .with_context(|| format!("cannot believe {}", args.file.display()))?;
    match args.output {
        Format::Text => {
            console::print_styled(&render::text::statement(&believed, terminal::width()))
        }
        Format::Html => console::print(render::html::statement(&believed, None)),
    }?;
    if *believed.signer() == SignedBy::Unchecked {
        tracing::warn!("the signature was not checked; to check it, {NAME_A_SIGNER}");
    }
    Ok(())
}
