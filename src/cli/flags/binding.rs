//! Tying a run to the files that are deployed: `--artifact` and `--sbom`.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};

use crate::{
    base::{digest::Digest, files, json, limits},
    model::{
        Report, Transport,
        report::{Artifact, FileDigest},
    },
};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Binding")]
pub(crate) struct BindingFlags {
    /// A file or image that the statement is also about; repeatable
    #[arg(long, value_name = "FILE|NAME@sha256:HEX")]
    artifact: Vec<String>,
    /// A CycloneDX bill of materials, whose digest the statement records
    #[arg(long, value_name = "FILE")]
    pub(crate) sbom: Option<PathBuf>,
}

/// The digests that the flags name.
pub(crate) struct Binding {
    artifacts: Vec<Artifact>,
    sbom: Option<FileDigest>,
}

impl BindingFlags {
    /// Read before a run, so that a wrong path costs no run and a server cannot change the files.
    pub(crate) fn read(&self) -> anyhow::Result<Binding> {
        Ok(Binding {
            artifacts: self
                .artifact
                .iter()
                .map(|given| artifact(given))
                .collect::<Result<_, _>>()?,
            sbom: self.sbom.as_deref().map(sbom).transpose()?,
        })
    }
}

impl Binding {
    /// Adds to the report's artifacts, and replaces its bill of materials.
    pub(crate) fn apply(&self, report: &mut Report) -> anyhow::Result<()> {
        ensure!(
            report.target.transport != Transport::File
                || (self.artifacts.is_empty() && self.sbom.is_none()),
            "a saved catalog cannot be attested; leave out --artifact and --sbom"
        );
        for artifact in &self.artifacts {
            if !report.artifacts.contains(artifact) {
                report.artifacts.push(artifact.clone());
            }
        }
        report.sbom = self.sbom.or(report.sbom);
        Ok(())
    }
}

/// `FILE`, which is named without its folder, or `NAME@sha256:HEX`.
pub(crate) fn artifact(given: &str) -> anyhow::Result<Artifact> {
    if let Some(stated) = stated_artifact(given)? {
        return Ok(stated);
    }
    let path = Path::new(given);
    require_regular_file(path)?;
    let digest = File::open(path).and_then(Digest::from_reader);
    Ok(Artifact {
        name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        digest: digest.with_context(|| format!("cannot read {given}"))?,
    })
}

/// `NAME@sha256:HEX`, or an image id, `sha256:HEX`.
pub(crate) fn stated_artifact(given: &str) -> anyhow::Result<Option<Artifact>> {
    let (name, digest) = given.rsplit_once('@').unwrap_or((given, given));
    let Some((_, hex)) =
        digest.split_once(':').filter(|(algorithm, _)| algorithm.eq_ignore_ascii_case("sha256"))
    else {
        return Ok(None);
    };
    ensure!(!name.is_empty(), "the artifact {given} has no name before its @");
    // A download may be named so, and would then be verified without being read.
    ensure!(
        !Path::new(given).exists(),
        "the artifact {given} is both a file and a digest; rename the file"
    );
    let digest = hex.trim().parse().with_context(|| format!("cannot use the artifact {given}"))?;
    Ok(Some(Artifact { name: name.to_owned(), digest }))
}

/// An artifact has no size limit, so a device or a pipe could be read for ever.
pub(crate) fn require_regular_file(path: &Path) -> anyhow::Result<()> {
    let problem = match fs::metadata(path) {
        Ok(found) if found.is_file() => return Ok(()),
        Ok(_) => "it is not a regular file".to_owned(),
        Err(error) => error.to_string(),
    };
    bail!("cannot read the artifact {}: {problem}; give a file, or NAME@sha256:HEX", path.display())
}

fn sbom(path: &Path) -> anyhow::Result<FileDigest> {
    let bytes = files::read(path, limits::LOCKFILE_BYTES)?;
    let document = files::text(&bytes).ok().and_then(|text| json::parse_strict(&text).ok());
    ensure!(
        document.is_some_and(|document| document["bomFormat"] == "CycloneDX"),
        "{} is not a CycloneDX bill of materials in JSON; `mcpvouch sbom` writes one",
        path.display()
    );
    Ok(FileDigest { digest: Digest::of(bytes) })
}
