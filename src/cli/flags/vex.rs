//! The OpenVEX files of every command that applies a policy's rules about a bill of materials.

use std::path::PathBuf;

use crate::{
    base::{files, limits},
    cli::settings::combine,
    policy::Context,
};

#[derive(Clone, Default, clap::Args)]
pub(crate) struct VexFlags {
    /// Let this OpenVEX file excuse advisories from the policy's sbom rules (repeatable)
    #[arg(long, value_name = "FILE")]
    pub(crate) vex: Vec<PathBuf>,
}
combine!(VexFlags; vex);

impl VexFlags {
    pub(crate) fn add_to(&self, context: Context) -> anyhow::Result<Context> {
        self.vex.iter().try_fold(context, |context, path| {
            let bytes = files::read(path, limits::DOCUMENT_BYTES)?;
            Ok(context.with_vex(&path.display().to_string(), &bytes)?)
        })
    }
}
