//! The gate flags, which add to any policy.

use std::path::{Path, PathBuf};

use anyhow::Context as _;

use super::ImageFlags;
use super::vex::VexFlags;
use crate::{
    attest::ArtifactSource,
    base::{files, limits},
    image::ImageRef,
    model::{Target, Transport},
    package::PackageSpec,
    policy::{
        Context, Policy,
        package::PackageGate,
        rule::{self, Age, Gate},
    },
    verify::Attestation,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Gates")]
#[command(mut_arg("image", |image| image
    .help("The statement must be about this image in a registry; words after `--` are then its arguments")))]
pub(crate) struct GateFlags {
    /// A policy file, in TOML or JSON; the other gate flags add to it
    #[arg(long, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
    /// The statement must be about this URL, or with --transport stdio this command line
    #[arg(long, value_name = "URL", conflicts_with = "command")]
    pub(crate) endpoint: Option<String>,
    /// How the endpoint is reached: http (the default) or stdio
    #[arg(long, value_name = "NAME", value_parser = rule::transport, requires = "endpoint")]
    pub(crate) transport: Option<Transport>,
    /// The statement must be about this package, and this version if one is given; words after `--`
    /// are then its arguments
    #[arg(long, value_name = "SPEC", conflicts_with = "endpoint")]
    pub(crate) package: Option<PackageSpec>,
    /// The package must have been started by this entry point
    #[arg(long, value_name = "NAME", requires = "package")]
    bin: Option<String>,
    #[command(flatten)]
    image: ImageFlags,
    /// This file's digest, or this NAME@sha256:HEX, must be a subject (repeatable)
    #[arg(long, value_name = "FILE")]
    artifact: Vec<String>,
    /// The run itself must have started an image or a package, and each artifact named here
    #[arg(long)]
    require_observed: bool,
    /// This check must have passed; skipped is no pass (repeatable, or a comma list)
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    require: Vec<String>,
    /// At most this many checks may have failed
    #[arg(long, value_name = "N")]
    max_fail: Option<usize>,
    /// At most this many checks may have warned
    #[arg(long, value_name = "N")]
    max_warn: Option<usize>,
    /// The score must reach this, from 0 to 100
    #[arg(long, value_name = "N", value_parser = score)]
    min_score: Option<f64>,
    /// At least this percentage of the listed tools must have been seen to work
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(0..=100))]
    min_tool_coverage: Option<u8>,
    /// The run must be this recent, such as 7d or 12h
    #[arg(long, value_name = "AGE")]
    max_age: Option<Age>,
    /// A verified timestamp, or a log's signed time, must follow the start of the run within this
    #[arg(long, value_name = "AGE")]
    max_signing_delay: Option<Age>,
    /// This BOM must be the attested one, and obey the policy's sbom rules
    #[arg(long, value_name = "FILE")]
    sbom: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) vex: VexFlags,
    /// Accept a run whose plan left phases out
    #[arg(long)]
    allow_partial: bool,
    /// The statement must be about this command, which is started only by --live or --reproduce
    #[arg(last = true, value_name = "COMMAND")]
    pub(crate) command: Vec<String>,
}

fn score(text: &str) -> Result<f64, &'static str> {
    let score = text.parse().ok().filter(|score| (0.0..=100.0).contains(score));
    score.ok_or("expected a number from 0 to 100")
}

impl GateFlags {
    /// `-- $SERVER` with the variable unset would otherwise drop the gate and pass.
    pub(crate) fn refuse_empty_command(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            !self.command.is_empty()
                || self.package.is_some()
                || std::env::args_os().last().is_none_or(|last| last != "--"),
            "no command follows --; name the server's command there, or leave the -- out"
        );
        Ok(())
    }

    /// The bundles beside an `oci://` name, or else what `read` makes of the file.
    pub(crate) fn attestation(
        &self,
        file: &Path,
        read: impl FnOnce() -> anyhow::Result<Attestation>,
    ) -> anyhow::Result<Attestation> {
        let ImageFlags { image, platform } = &self.image;
        match (ImageRef::from_argument(file.as_os_str())?, image) {
            (Some(_), Some(_)) => {
                anyhow::bail!("name the image once: with oci://, or with --image")
            }
            (Some(reference), None) => {
                let (remote, pinned) = self.image.pin(&reference)?;
                let bundles = remote.bundles(Some(&pinned));
                let unread = || format!("cannot read the bundles of {reference}");
                Ok(Attestation::beside(pinned, bundles.with_context(unread)?))
            }
            (None, Some(reference)) => Ok(read()?.about_image(self.image.pin(reference)?.1)),
            (None, None) if platform.is_some() => {
                anyhow::bail!("--platform goes with oci:// or --image")
            }
            (None, None) => read(),
        }
    }

    pub(crate) fn names_image(&self, file: &Path) -> bool {
        self.image.image.is_some() || !matches!(ImageRef::from_argument(file.as_os_str()), Ok(None))
    }

    pub(crate) fn policy(&self) -> anyhow::Result<Policy> {
        let policy = self.policy.as_ref().map(Policy::load).transpose()?.unwrap_or_default();
        let mut gates = Vec::new();
        if let Some(endpoint) = &self.endpoint {
            let transport = self.transport.unwrap_or(Transport::Http);
            let endpoint = rule::endpoint(transport, endpoint).map_err(anyhow::Error::msg);
            gates.push(Gate::Target(endpoint.context("--endpoint")?));
        }
        gates.extend(self.package.clone().map(PackageGate::Is).map(Gate::Package));
        gates.extend(self.bin.clone().map(PackageGate::Bin).map(Gate::Package));
        if !self.command.is_empty() && self.package.is_none() {
            anyhow::ensure!(
                self.transport != Some(Transport::Http),
                "a command after -- is reached over stdio; leave out --transport"
            );
            gates.push(Gate::Target((&Target::stdio(&self.command)).into()));
        }
        for given in &self.artifact {
            let artifact = ArtifactSource::parse(given)?.resolve()?;
            gates.push(Gate::Artifact { name: artifact.name, digest: artifact.digest });
        }
        gates.extend(self.require_observed.then_some(Gate::RequireObserved));
        gates.extend(self.require.iter().map(|id| Gate::MustPass(id.trim().to_owned().into())));
        gates.extend(self.max_fail.map(Gate::MaxFail));
        gates.extend(self.max_warn.map(Gate::MaxWarn));
        gates.extend(self.min_score.map(Gate::MinScore));
        gates.extend(self.min_tool_coverage.map(Gate::MinToolCoverage));
        gates.extend(self.max_age.clone().map(Gate::MaxAge));
        gates.extend(self.max_signing_delay.clone().map(Gate::MaxSigningDelay));
        Ok(gates.into_iter().fold(policy, Policy::and).allowing_partial(self.allow_partial))
    }

    pub(crate) fn context(&self) -> anyhow::Result<Context> {
        let context = self.vex.add_to(Context::now())?;
        let Some(path) = &self.sbom else { return Ok(context) };
        let bytes = files::read(path, limits::LOCKFILE_BYTES)?;
        context.with_sbom(&bytes).with_context(|| path.display().to_string())
    }
}
