use std::path::{Path, PathBuf};

use anyhow::Context;

use super::{Answer, console};
use crate::{
    attest::SignedBy,
    drift::{self, FileKind, Snapshot},
    render::review::Outline,
    sbom::saved::SavedBom,
    terminal,
};

/// Show what changed between two statements, bundles, reports, baselines or BOMs
///
/// Exits 2 when a verdict got worse, the catalog has a major or critical change, or a package has
/// another hash at the same version. It checks no signature: `verify --against` does.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch diff approved.sigstore.json report.json
  mcpvouch diff baseline.json report.json --output md >> \"$GITHUB_STEP_SUMMARY\"
  mcpvouch diff approved.sigstore.json report.json --output html > review.html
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
    /// The format: text, Markdown for a pull request, one page, or JSON
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    #[value(alias = "markdown")]
    Md,
    Html,
    Json,
}

impl Format {
    fn print<'d, D: serde::Serialize>(self, drift: &'d D) -> anyhow::Result<()>
    where
        Outline: From<&'d D>,
    {
        match self {
            Self::Text => console::print_styled(&Outline::from(drift).text(terminal::width())),
            Self::Md => console::print(Outline::from(drift).markdown()),
            Self::Html => console::print(Outline::from(drift).page()),
            Self::Json => console::print_json(drift),
        }
    }
}

pub(super) fn cannot_compare(path: &Path) -> String {
    format!("cannot compare {}", path.display())
}

/// A file's bytes, and whether they are a BOM.
fn read(path: &Path) -> anyhow::Result<(Vec<u8>, bool)> {
    let bytes = console::read_document(path)?;
    let kind = FileKind::detect(&bytes).with_context(|| cannot_compare(path))?;
    Ok((bytes, kind == FileKind::Bom))
}

fn snapshot(path: &Path, bytes: Vec<u8>) -> anyhow::Result<Snapshot> {
    let snapshot = Snapshot::parse(&bytes).with_context(|| cannot_compare(path))?;
    if snapshot.run.as_ref().is_some_and(|run| *run.signer() == SignedBy::Unchecked) {
        let path = path.display();
        tracing::info!("The signature of {path} was not checked; `verify --against` does that.");
    }
    Ok(snapshot)
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let Args { strict, allow_target_change, .. } = args;
    let options = drift::Options { strict, allow_target_change };
    anyhow::ensure!(args.old != *"-" || args.new != *"-", "only one file can be standard input");
    let ((old, old_is_bom), (new, new_is_bom)) = (read(&args.old)?, read(&args.new)?);
    if old_is_bom && new_is_bom {
        let bom = |path, bytes: Vec<u8>| SavedBom::parse(&bytes).context(cannot_compare(path));
        let drift = drift::compare_boms(&bom(&args.old, old)?, &bom(&args.new, new)?, options);
        args.output.print(&drift)?;
        return Ok(Answer::yes_if(!drift.drifted));
    }
    let drift = drift::compare(&snapshot(&args.old, old)?, &snapshot(&args.new, new)?, options)?;
    args.output.print(&drift)?;
    Ok(Answer::yes_if(!drift.drifted()))
}
