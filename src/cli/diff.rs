use std::path::{Path, PathBuf};

use anyhow::Context;

use super::{Answer, console};
use crate::{
    attest::SignedBy,
    base::limits,
    drift::{self, FileKind, Snapshot},
    render,
    sbom::saved::SavedBom,
};

/// Show what changed between two statements, bundles, reports, baselines or BOMs
///
/// Exits 2 when a verdict got worse, the catalog has a major or critical change, or a package has
/// another hash at the same version. It checks no signature: `verify --against` does.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch diff approved.sigstore.json report.json
  mcpvouch diff baseline.json report.json --output md >> \"$GITHUB_STEP_SUMMARY\"
  mcpvouch diff v1.json v2.json --allow-target-change --strict
  mcpvouch diff old.cdx.json new.cdx.json")]
pub(super) struct Args {
    /// The older file, or - for standard input
    old: PathBuf,
    /// The newer file, or - for standard input
    new: PathBuf,
    /// Also fail on a higher severity, a newly measured failure, a check no longer measured, and
    /// any change to the catalog or the packages
    #[arg(long)]
    strict: bool,
    /// Compare two different targets, such as two versions of one server
    #[arg(long)]
    allow_target_change: bool,
    /// The format: text, Markdown for a pull request, or JSON
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    #[value(alias = "markdown")]
    Md,
    Json,
}

struct Input<'a> {
    path: &'a Path,
    bytes: Vec<u8>,
    kind: FileKind,
}

impl<'a> Input<'a> {
    fn read(path: &'a Path) -> anyhow::Result<Self> {
        let bytes = console::read(Some(path), limits::DOCUMENT_BYTES)?;
        let kind = FileKind::detect(&bytes).with_context(|| cannot_compare(path))?;
        Ok(Self { path, bytes, kind })
    }

    fn bom(self) -> anyhow::Result<SavedBom> {
        SavedBom::parse(&self.bytes).with_context(|| cannot_compare(self.path))
    }

    fn snapshot(self) -> anyhow::Result<Snapshot> {
        let snapshot = Snapshot::parse(&self.bytes).with_context(|| cannot_compare(self.path))?;
        if snapshot.run.as_ref().is_some_and(|run| *run.signer() == SignedBy::Unchecked) {
            let path = self.path.display();
            tracing::info!(
                "The signature of {path} was not checked; `verify --against` does that."
            );
        }
        Ok(snapshot)
    }
}

fn cannot_compare(path: &Path) -> String {
    format!("cannot compare {}", path.display())
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let options =
        drift::Options { strict: args.strict, allow_target_change: args.allow_target_change };
    anyhow::ensure!(args.old != *"-" || args.new != *"-", "only one file can be standard input");
    let (old, new) = (Input::read(&args.old)?, Input::read(&args.new)?);
    if (old.kind, new.kind) == (FileKind::Bom, FileKind::Bom) {
        let drift = drift::compare_boms(&old.bom()?, &new.bom()?, options);
        match args.output {
            Format::Text => console::print_styled(&render::drift::bom_text(&drift)),
            Format::Md => console::print(render::drift::bom_markdown(&drift)),
            Format::Json => console::print_json(&drift),
        }?;
        return Ok(Answer::yes_if(!drift.drifted));
    }
    let drift = drift::compare(&old.snapshot()?, &new.snapshot()?, options)?;
    match args.output {
        Format::Text => console::print_styled(&render::drift::text(&drift)),
        Format::Md => console::print(render::drift::markdown(&drift)),
        Format::Json => console::print_json(&drift),
    }?;
    Ok(Answer::yes_if(!drift.drifted()))
}
