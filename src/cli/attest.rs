use std::path::PathBuf;

use super::{Answer, console};
use crate::{attest::Statement, base::limits, model::Report};

/// Turn a saved JSON report into an in-toto statement
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch attest report.json > statement.json
  mcpvouch attest report.json | mcpvouch sign --key ci.key --bundle server.sigstore.json")]
pub(super) struct Args {
    /// What `check --output json` wrote [default: standard input]
    report: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let report = Report::parse(&console::read(args.report.as_deref(), limits::DOCUMENT_BYTES)?)?;
    console::print(Statement::of_report(&report)?.to_json())?;
    Ok(Answer::Yes)
}
