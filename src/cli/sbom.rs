use std::{
    env,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::{console, flags::AdvisoryFlags};
use crate::{
    base::{files, words::count},
    sbom::{Bom, Scope},
};

/// Write a CycloneDX bill of materials for a binary or a project
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch sbom . > bom.cdx.json
  mcpvouch sbom my-server --osv --out bom.cdx.json
  mcpvouch sbom package-lock.json --omit-dev --osv-db npm/all.zip")]
pub(super) struct Args {
    /// A project folder, one lockfile, or a Go or Rust binary (also found through PATH; never run)
    path: PathBuf,
    /// Write the document here, and not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Leave out packages that only development needs
    #[arg(long)]
    omit_dev: bool,
    /// Accept a project that has no dependency at all
    #[arg(long)]
    allow_empty: bool,
    #[command(flatten)]
    advisories: AdvisoryFlags,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let made_at = made_at()?;
    let scope = if args.omit_dev { Scope::WithoutDev } else { Scope::All };
    let mut bom = Bom::from_path(&locate(&args.path)?, scope)?;
    bom.warnings().for_each(|warning| tracing::warn!("{warning}"));
    ensure!(
        bom.purls().len() > 0 || args.allow_empty,
        "{} lists no package; if the project truly has none, pass --allow-empty",
        args.path.display()
    );
    if !bom.is_complete() {
        tracing::warn!("the document is marked incomplete");
    }
    args.advisories.look_up(&mut bom)?;
    let document = bom.to_cyclonedx(made_at);
    match args.out.as_deref().filter(|path| *path != "-") {
        Some(path) => files::write(path, document.as_bytes(), files::Access::Shared)?,
        None => console::print(document)?,
    }
    let packages = count(bom.purls().len(), "package");
    tracing::info!("listed {packages}, {} unverifiable", bom.unverifiable_count());
    // The process is about to end, and freeing each package first is a cost for nothing.
    std::mem::forget(bom);
    Ok(())
}

fn locate(path: &Path) -> anyhow::Result<PathBuf> {
    if path.exists() || path.components().count() > 1 {
        return Ok(path.to_owned());
    }
    which::which(path)
        .ok()
        .with_context(|| format!("{} is not a file, a folder or a program on PATH", path.display()))
}

fn made_at() -> anyhow::Result<SystemTime> {
    let Some(epoch) = env::var_os("SOURCE_DATE_EPOCH").filter(|it| !it.is_empty()) else {
        return Ok(SystemTime::now());
    };
    let seconds = epoch.to_str().and_then(|text| text.trim().parse().ok()).filter(|it| *it >= 0);
    let time = seconds.and_then(|seconds| Timestamp::from_second(seconds).ok()?.try_into().ok());
    time.context("SOURCE_DATE_EPOCH must be a whole number of seconds since 1970")
}
