use super::runtime;
use crate::demo;

/// Check, sign and gate a built-in sample server, with no set-up and no network
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mcpvouch demo\n  mcpvouch check -v -- mcpvouch demo --serve --faulty"
)]
pub(super) struct Args {
    /// Be the sample server, on stdio
    #[arg(long)]
    serve: bool,
    /// Be its faulty version
    #[arg(long, requires = "serve")]
    faulty: bool,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    if args.serve {
        Ok(demo::server::serve(args.faulty)?)
    } else {
        runtime::until_signal(demo::run())
    }
}
