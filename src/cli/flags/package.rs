//! A server that is a package.

use std::time::SystemTime;

use anyhow::Context;

use super::AdvisoryFlags;
use crate::{
    attest::Verifier,
    base::words,
    cli::runtime::block_on,
    client::Server,
    package::{AttestedPackage, PackageSpec},
    sbom::Bom,
    services::provenance,
    store::{Store, Wanted},
};

#[derive(Clone, Default, clap::Args)]
pub(crate) struct PackageFlags {
    /// The server is this package, npm:NAME[@VERSION] or pypi:NAME[@VERSION]; words after `--` are
    /// its arguments
    #[arg(long, value_name = "SPEC")]
    pub(crate) package: Option<PackageSpec>,
    /// Which of the package's entry points to start
    #[arg(long, value_name = "NAME", requires = "package")]
    pub(crate) bin: Option<String>,
    /// Let this package's install script or source build run (repeatable)
    #[arg(long, value_name = "NAME", requires = "package", value_delimiter = ',')]
    pub(crate) allow_scripts: Vec<String>,
}

impl PackageFlags {
    pub(crate) fn wanted(&self) -> Option<Wanted> {
        let mut wanted = Wanted::from(self.package.clone()?);
        let ecosystem = wanted.spec.registry.ecosystem();
        wanted.bin.clone_from(&self.bin);
        wanted.allow_scripts =
            self.allow_scripts.iter().map(|it| ecosystem.normal_name(it.trim())).collect();
        Some(wanted)
    }
}

/// Looks at a package before it is installed, and may add to what is known of it, or refuse it.
pub(crate) type Admit<'a> = &'a dyn Fn(&mut AttestedPackage) -> anyhow::Result<()>;

/// Resolves a package, asks its registry where it was built, and installs it if it is admitted.
pub(crate) fn server(
    wanted: &Wanted,
    arguments: &[String],
    admit: Admit<'_>,
) -> anyhow::Result<Server> {
    let store = Store::usual()?;
    let unusable = || format!("cannot use {}", wanted.spec);
    let resolved = store.resolve(wanted).with_context(unusable)?;
    let (registry, verifier) = (resolved.registry.as_ref(), Verifier::requiring_signature());
    let mut package = AttestedPackage::new(resolved.lock.clone(), SystemTime::now());
    package.published_at = resolved.published_at;
    package.provenance =
        block_on(provenance::fetch(registry, &package.lock, &verifier)).with_context(unusable)?;
    admit(&mut package)?;
    let installed = store.install(&package.lock).with_context(unusable)?;
    if let withheld @ [_, ..] = installed.withheld_scripts() {
        let names = words::first_of(withheld.iter(), 5);
        tracing::info!(
            "No install script was run for {names}. If the server fails for want of one, add --allow-scripts NAME."
        );
    }
    let mut server = Server::package(installed, arguments.iter().cloned());
    server.attested_package = Some(package);
    Ok(server)
}

impl AdvisoryFlags {
    /// Adds the advisories to the bill of materials that a package's statement will carry.
    pub(crate) fn look_up_package(&self, package: &mut AttestedPackage) -> anyhow::Result<()> {
        if !self.is_given() {
            return Ok(());
        }
        let mut bom = Bom::from_lock(&package.lock);
        self.look_up(&mut bom).map(|()| package.set_bom(&bom, SystemTime::now()))
    }
}
