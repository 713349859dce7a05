use std::path::PathBuf;

use super::{console, flags::TrustFlags};
use crate::{render::badge, workflow::saved_run::SavedRun};

/// Turn a report or a bundle into a shields.io endpoint document
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch badge report.json > badge.json
  mcpvouch badge server.sigstore.json --key ci.pub > badge.json
  mcpvouch check --output json https://mcp.example/mcp | mcpvouch badge --label docs-server")]
pub(super) struct Args {
    /// What `check --output json` wrote, a statement or a bundle [default: standard input]
    report: Option<PathBuf>,
    /// The text on the left of the badge
    #[arg(long, value_name = "TEXT", default_value = "mcpvouch")]
    label: String,
    #[command(flatten)]
    trust: TrustFlags,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    console::print(match args.trust.open(args.report.as_deref())? {
        SavedRun::Report(report) => badge::report(&report, &args.label),
        SavedRun::Attested(run) => badge::statement(&run, &args.label),
    })
}
