use std::{
    env,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::{console, flags::AdvisoryFlags};
use crate::{
    base::{files, limits, programs, words::count},
    image::{ImageRef, Platform},
    package::PackageSpec,
    registry::RemoteImage,
    sbom::{Bom, Scope},
    store::{Store, Wanted},
};

/// Write the CycloneDX bill of materials of a project, package, binary or image
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch sbom . > bom.cdx.json
  mcpvouch sbom my-server --osv --out bom.cdx.json
  mcpvouch sbom package-lock.json --omit-dev --osv-db npm/all.zip
  mcpvouch sbom . --workspace @acme/server
  mcpvouch sbom --package pypi:mcp-server-time
  mcpvouch sbom oci://registry.example/team/server:1.2
  mcpvouch sbom image.tar --platform linux/arm64
  git show HEAD:uv.lock | mcpvouch sbom -")]
pub(super) struct Args {
    /// A project folder, one lockfile (`-` for standard input), node_modules, a virtual environment, an image (oci://REF, or an archive), or a Go or Rust binary (also found through PATH; never run)
    #[arg(required_unless_present = "package")]
    path: Option<PathBuf>,
    /// List this package and all that it needs on any platform: npm:NAME or pypi:NAME, with @VERSION for one version
    #[arg(long, value_name = "SPEC", conflicts_with_all = ["path", "workspace"])]
    package: Option<PackageSpec>,
    /// Which of the package's entry points is the server
    #[arg(long, value_name = "NAME", requires = "package", conflicts_with = "path")]
    bin: Option<String>,
    /// Mark this package as built by its install script; resolving may then run its source build (repeatable)
    #[arg(long, value_name = "NAME", requires = "package", conflicts_with = "path")]
    allow_scripts: Vec<String>,
    /// List one member of a monorepo, by its name or its folder
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// Which of an image's platforms to list [default: linux, on this machine's processor]
    #[arg(long, value_name = "OS/ARCH[/VARIANT]", conflicts_with_all = ["package", "workspace"])]
    platform: Option<Platform>,
    /// Who makes the document [default: mcpvouch]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    author: Option<String>,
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
    let mut bom = read(&args)?;
    if let Some(author) = args.author {
        bom.author = author;
    }
    bom.warnings().for_each(|warning| tracing::warn!("{warning}"));
    if let Some(path) = &args.path {
        ensure!(
            bom.purls().len() > 0 || args.allow_empty,
            "{} lists no package; if the project truly has none, pass --allow-empty",
            if path == "-" { Path::new("the input") } else { path }.display()
        );
    }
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

fn read(args: &Args) -> anyhow::Result<Bom> {
    if let Some(spec) = args.package.clone() {
        let wanted =
            Wanted { spec, bin: args.bin.clone(), allow_scripts: args.allow_scripts.clone() };
        return Ok(Bom::from_lock(&Store::usual()?.resolve(&wanted)?.lock));
    }
    let path = args.path.as_deref().context("name a path, or a package with --package")?;
    let (reference, platform) =
        (ImageRef::from_argument(path.as_os_str())?, args.platform.as_ref());
    if reference.is_some() || (Bom::is_image_archive(path) && args.workspace.is_none()) {
        ensure!(!args.omit_dev, "an image ships all that it holds; leave out --omit-dev");
        ensure!(args.workspace.is_none(), "an image has no workspace; leave out --workspace");
        return Ok(match reference {
            Some(reference) => RemoteImage::resolve(&reference)?.bom(platform)?,
            None => Bom::from_image_archive(path, platform)?,
        });
    }
    ensure!(
        args.platform.is_none(),
        "--platform is for an image, and {} is no image archive",
        path.display()
    );
    let scope = if args.omit_dev { Scope::WithoutDev } else { Scope::All };
    Ok(match args.workspace.as_deref() {
        member if path == "-" => {
            ensure!(!io::stdin().is_terminal(), "pipe a lockfile in, or name its path");
            let bytes = files::read_from(io::stdin().lock(), limits::LOCKFILE_BYTES)
                .context("cannot read standard input")?;
            Bom::from_lockfile(&bytes, member, scope)?
        }
        Some(member) => Bom::from_workspace(path, member, scope)?,
        None => Bom::from_path(&locate(path)?, scope)?,
    })
}

fn locate(path: &Path) -> anyhow::Result<PathBuf> {
    if path.to_str().is_some_and(|it| it.parse::<PackageSpec>().is_ok()) && !path.exists() {
        anyhow::bail!("{0} is no path; for the package, write --package {0}", path.display());
    }
    let is_image = |it: &str| it.contains(':') && it.parse::<ImageRef>().is_ok();
    if path.to_str().is_some_and(is_image) && !path.exists() {
        anyhow::bail!("{0} is no path; for the image, write oci://{0}", path.display());
    }
    if path.exists() || path.components().count() > 1 {
        return Ok(path.to_owned());
    }
    programs::find(path)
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
