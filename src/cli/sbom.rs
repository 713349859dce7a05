use std::{
    env,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::{console, runtime::block_on};
use crate::{
    base::{files, words::count},
    sbom::{Bom, Scope, osv::dump},
    services::osv::{PUBLIC_URL, Service},
};

/// Write a CycloneDX bill of materials for a binary or a project
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch sbom . > bom.cdx.json
  mcpvouch sbom my-server --osv --out bom.cdx.json
  mcpvouch sbom package-lock.json --omit-dev --osv-db npm/all.zip")]
#[command(group(clap::ArgGroup::new("lookup").args(["osv", "osv_db"])))]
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
    /// Add advisories from OSV, which is sent the names and versions of registry packages
    #[arg(long)]
    osv: bool,
    /// The OSV service to ask: HTTPS, or on loopback
    #[arg(long, value_name = "URL", default_value = PUBLIC_URL, requires = "osv", conflicts_with = "osv_db")]
    osv_url: String,
    /// Add advisories offline, from an OSV zip dump or a folder of them (repeatable)
    #[arg(long, value_name = "PATH")]
    osv_db: Vec<PathBuf>,
    /// Keep packages whose name or purl matches out of the lookup (repeatable)
    #[arg(long, value_name = "GLOB", requires = "lookup")]
    osv_exclude: Vec<String>,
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
    if args.osv || !args.osv_db.is_empty() {
        look_up(&mut bom, &args)?;
    }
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

fn look_up(bom: &mut Bom, args: &Args) -> anyhow::Result<()> {
    let selection = bom.select_for_lookup(&args.osv_exclude);
    let (packages, kept_out) = (count(selection.queries.len(), "package"), selection.skipped.len());
    let (source, (answers, current_at)) = if args.osv {
        let service = Service::new(&args.osv_url)?;
        let name = service.name();
        tracing::info!("sending {packages} to {name}, and keeping {kept_out} back");
        let started = Timestamp::now();
        let answers = block_on(service.look_up(&selection.queries))
            .with_context(|| format!("the lookup at {name} failed, so no document was written"))?;
        (name, (answers, started))
    } else {
        tracing::info!("looking {packages} up offline, and leaving {kept_out} out");
        (dump::SOURCE.to_owned(), dump::look_up(&args.osv_db, &selection)?)
    };
    let already_warned = bom.warnings().count();
    let found = bom.add_lookup(source, current_at, selection, answers);
    bom.warnings().skip(already_warned).for_each(|warning| tracing::warn!("{warning}"));
    tracing::info!("advisories that apply: {found}, as of {current_at:.0}");
    Ok(())
}
