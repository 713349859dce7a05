//! `--artifact` and `--sbom`.

use crate::model::Report;

#[derive(Clone, clap::Args)]
pub(crate) struct BindingFlags {}

pub(crate) struct Binding {}

impl BindingFlags {
    pub(crate) fn read(&self) -> anyhow::Result<Binding> {
        Ok(Binding {})
    }
}

impl Binding {
    pub(crate) fn apply(&self, _report: &mut Report) -> anyhow::Result<()> {
        Ok(())
    }
}
