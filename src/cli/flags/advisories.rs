//! Looking a bill of materials up in OSV.

use std::path::PathBuf;

use anyhow::Context;
use jiff::Timestamp;

use crate::{
    base::{escape, words::count},
    cli::runtime::block_on,
    sbom::{Bom, osv::dump},
    services::osv::{PUBLIC_URL, Service},
};

#[derive(Clone, clap::Args)]
#[command(group(clap::ArgGroup::new("lookup").args(["osv", "osv_db"])))]
pub(crate) struct AdvisoryFlags {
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

impl AdvisoryFlags {
    pub(crate) fn is_given(&self) -> bool {
        self.osv || !self.osv_db.is_empty()
    }

    /// Adds the advisories that apply, where a lookup was asked for.
    pub(crate) fn look_up(&self, bom: &mut Bom) -> anyhow::Result<()> {
        if !self.is_given() {
            return Ok(());
        }
        // Before anything is sent: a mistyped glob gives a private name away.
        for glob in self.osv_exclude.iter().filter(|glob| !bom.has_match(glob)) {
            tracing::warn!("--osv-exclude {} matches no package", escape::quote(glob));
        }
        let selection = bom.select_for_lookup(&self.osv_exclude);
        let (packages, kept_out) =
            (count(selection.package_count(), "package"), selection.skipped.len());
        let (source, (answers, current_at)) = if self.osv {
            let service = Service::new(&self.osv_url)?;
            let name = service.name();
            tracing::info!("sending {packages} to {name}, and keeping {kept_out} back");
            let started = Timestamp::now();
            let answers = block_on(service.look_up(&selection.queries)).with_context(|| {
                format!("the lookup at {name} failed, so no document was written")
            })?;
            (name, (answers, started))
        } else {
            tracing::info!("looking {packages} up offline, and leaving {kept_out} out");
            (dump::SOURCE.to_owned(), dump::look_up(&self.osv_db, &selection)?)
        };
        let already_warned = bom.warnings().count();
        let found = bom.add_lookup(source, current_at, selection, answers);
        bom.warnings().skip(already_warned).for_each(|warning| tracing::warn!("{warning}"));
        tracing::info!("advisories that apply: {found}, as of {current_at:.0}");
        Ok(())
    }
}
