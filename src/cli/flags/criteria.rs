//! What a run is held to, and bound to.

use std::path::PathBuf;

use anyhow::{Context as _, ensure};

use super::vex::VexFlags;
use crate::{
    attest::{ArtifactSource, Binding},
    base::{files, limits},
    catalog::{Allowance, Variance},
    cli::settings::combine,
    drift::Approval,
    policy::{Context, Policy},
    workflow::{baseline_file::BaselineFile, check::Criteria},
};

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Judging")]
pub(crate) struct CriteriaFlags {
    /// Let this policy file alone decide between exit 0 and 2
    #[arg(long, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
    /// Let the policy accept a run that leaves phases out
    #[arg(long)]
    allow_partial: bool,
    #[command(flatten)]
    vex: VexFlags,
    /// Compare the catalog with the approved one in this baseline, report or statement
    #[arg(long, value_name = "FILE")]
    pub(crate) baseline: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) varying: VaryingFlags,
    #[command(flatten)]
    binding: BindingFlags,
}
combine!(CriteriaFlags; policy, allow_partial, vex, baseline, varying, binding);

#[derive(Clone, Default, clap::Args)]
pub(crate) struct VaryingFlags {
    /// Once this is approved, let a date, timezone, path or version differ in the tool's definition;
    /// `*` is every tool, prompt and template, and the instructions; repeatable
    #[arg(long, value_name = "TOOL=KIND")]
    varying: Vec<Allowance>,
}
combine!(VaryingFlags; varying);

impl VaryingFlags {
    pub(crate) fn variance(&self) -> Variance {
        Variance::new(self.varying.iter().cloned())
    }
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Binding")]
pub(crate) struct BindingFlags {
    /// A file or image that the statement is also about; repeatable
    #[arg(long, value_name = "FILE|NAME@sha256:HEX")]
    artifact: Vec<String>,
    /// A CycloneDX bill of materials, whose digest the statement records
    #[arg(long, value_name = "FILE")]
    sbom: Option<PathBuf>,
}
combine!(BindingFlags; artifact, sbom);

fn approval(approve: bool) -> Approval {
    if approve { Approval::Requested } else { Approval::FirstUse }
}

impl CriteriaFlags {
    pub(crate) fn read(&self, approve: bool) -> anyhow::Result<Criteria> {
        ensure!(self.policy.is_some() || !self.allow_partial, "--allow-partial needs --policy");
        ensure!(self.policy.is_some() || self.vex.vex.is_empty(), "--vex needs --policy");
        let (binding, sbom) = self.binding.read()?;
        let policy = self.policy.as_ref().map(|path| {
            let policy = Policy::load(path)?.allowing_partial(self.allow_partial);
            policy.validate(None)?;
            let context = self.vex.add_to(Context::now())?;
            anyhow::Ok((policy, sbom.iter().try_fold(context, |it, bom| it.with_sbom(bom))?))
        });
        let policy = policy.transpose()?;
        let baseline = baseline(self.baseline.clone(), approve)?;
        Ok(Criteria { policy, baseline, binding, varying: self.varying.variance() })
    }
}

pub(crate) fn baseline(
    path: Option<PathBuf>,
    approve: bool,
) -> anyhow::Result<Option<BaselineFile>> {
    ensure!(path.is_some() || !approve, "--approve needs --baseline FILE, which it writes");
    path.map(|path| BaselineFile::open(path, approval(approve))).transpose()
}

impl BindingFlags {
    /// The binding, and the bytes of the BOM that it binds.
    pub(crate) fn read(&self) -> anyhow::Result<(Binding, Option<Vec<u8>>)> {
        let mut binding = Binding::default();
        for given in &self.artifact {
            binding = binding.with_artifact(ArtifactSource::parse(given)?.resolve()?);
        }
        let Some(path) = &self.sbom else { return Ok((binding, None)) };
        let bom = files::read(path, limits::LOCKFILE_BYTES)?;
        Ok((binding.with_sbom(&bom).with_context(|| path.display().to_string())?, Some(bom)))
    }
}
