//! `connect`: the phases up to the handshake.

use super::{
    Answer,
    check::Reporter,
    flags::{connection::ConnectionFlags, output::OutputFlags, target::TargetFlags},
};
use crate::model::Phase;

/// Reach a server, sign in and shake hands, and name the layer that is at fault; call no tool
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch connect https://mcp.example/mcp --token-env MCP_TOKEN
  mcpvouch connect -v -- node server.js")]
pub(super) struct Args {
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let phases = [Phase::Net, Phase::Discovery, Phase::Auth, Phase::Handshake];
    let run = args.connection.run(args.target.server()?)?.phases(&phases);
    Reporter::new(args.output, &args.connection)?.report_on(run)
}
