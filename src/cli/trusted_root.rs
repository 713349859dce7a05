use std::path::PathBuf;

use anyhow::{Context, ensure};
use sigstore_trust_root::SigstoreInstance;

use super::{console, runtime::block_on};
use crate::{
    base::{files, limits},
    services::tuf::Repository,
};

/// Fetch Sigstore's current trusted root, for --trusted-root
///
/// It is verified by TUF, starting from a root that is built in. Nothing else is changed: `verify`
/// uses the file only where you name it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch trusted-root --out trusted_root.json
  mcpvouch trusted-root --instance github --out github_root.json
  mcpvouch trusted-root --tuf-url https://tuf.example --tuf-root root.json")]
pub(super) struct Args {
    /// Write the trusted root here, and not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Also write the current signing configuration, for `sign --signing-config`
    #[arg(long, value_name = "FILE")]
    signing_config_out: Option<PathBuf>,
    /// Whose root to fetch
    #[arg(long, value_enum, value_name = "NAME", default_value = "public")]
    instance: Instance,
    /// A mirror of its TUF repository, or with --tuf-root a private Sigstore's: HTTPS, or on loopback
    #[arg(long, value_name = "URL")]
    tuf_url: Option<String>,
    /// The TUF root.json to start from, in place of the built-in one
    #[arg(long, value_name = "FILE", requires = "tuf_url", conflicts_with = "instance")]
    tuf_root: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Instance {
    /// The public Sigstore
    Public,
    /// GitHub's own, which attests for private repositories
    Github,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let out = args.out.filter(|path| *path != *"-");
    ensure!(
        args.signing_config_out
            .as_ref()
            .is_none_or(|path| *path != *"-" && Some(path) != out.as_ref()),
        "--signing-config-out needs a file of its own"
    );
    let instance = match args.instance {
        Instance::Public => SigstoreInstance::PublicGood,
        Instance::Github => SigstoreInstance::GitHub,
    };
    let first_root = args.tuf_root.map(|path| files::read(&path, limits::SETTINGS_BYTES));
    let repository = Repository::new(instance, args.tuf_url.as_deref(), first_root.transpose()?)?;
    let url = repository.url();
    let material = block_on(repository.fetch(args.signing_config_out.is_some()))
        .with_context(|| format!("no trusted root could be had from {url}, so none was written"))?;
    if let Some((path, config)) = args.signing_config_out.zip(material.signing_config) {
        files::write(&path, &config, files::Access::Shared)?;
    }
    let Some(path) = out else {
        return console::print(files::text(&material.trusted_root)?);
    };
    files::write(&path, &material.trusted_root, files::Access::Shared)?;
    tracing::info!("wrote the trusted root of {url} to {}", path.display());
    Ok(())
}
