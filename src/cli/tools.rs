//! `tools`: what a server offers, and the checks of its catalog.

use super::{
    Answer,
    check::Reporter,
    flags::{
        connection::ConnectionFlags,
        output::{Format, OutputFlags},
        target::TargetFlags,
    },
};
use crate::model::Phase;

/// List a server's tools, prompts and resource templates, and check them; call no tool
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch tools https://mcp.example/mcp
  mcpvouch tools --output json -- node server.js | jq .catalog.tools")]
pub(super) struct Args {
    #[command(flatten)]
    target: TargetFlags,
    /// List every profile's tools, as PROFILE:TOOL
    #[arg(long, conflicts_with = "TargetFlags")]
    pub(super) all: bool,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
}

impl Args {
    pub(super) fn wants_json(&self) -> bool {
        self.output.output == Format::Json
    }
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let phases = [Phase::Net, Phase::Discovery, Phase::Auth, Phase::Handshake, Phase::Catalog];
    let run = args.connection.run(args.target.server()?)?.phases(&phases);
    let mut reporter = Reporter::new(args.output, &args.connection)?;
    reporter.lists_catalog = true;
    reporter.report_on(run)
}
