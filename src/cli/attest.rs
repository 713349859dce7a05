use std::path::PathBuf;

use super::{console, flags::criteria::BindingFlags};
use crate::attest::Statement;

/// Turn a saved JSON report into an in-toto statement
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch attest report.json --artifact dist/server --sbom bom.json > statement.json
  mcpvouch attest report.json | mcpvouch sign --key ci.key --bundle server.sigstore.json")]
pub(super) struct Args {
    /// What `check --output json` wrote [default: standard input]
    report: Option<PathBuf>,
    #[command(flatten)]
    binding: BindingFlags,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let mut report = console::read_report(args.report.as_deref())?;
    args.binding.read()?.0.apply(&mut report)?;
    console::print(Statement::from_report(&report)?.to_json())
}
