use std::path::PathBuf;

use super::console;
use crate::render;

/// Turn a saved report into a shields.io endpoint document, coloured by grade
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch badge report.json > badge.json
  mcpvouch check --output json https://mcp.example/mcp | mcpvouch badge --label docs-server")]
pub(super) struct Args {
    /// What `check --output json` wrote [default: standard input]
    report: Option<PathBuf>,
    /// The text on the left of the badge
    #[arg(long, value_name = "TEXT", default_value = "mcpvouch")]
    label: String,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let report = console::read_report(args.report.as_deref())?;
    console::print(render::badge::report(&report, &args.label))
}
