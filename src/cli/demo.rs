use std::path::PathBuf;

use anyhow::Context;

use super::{console, runtime};
use crate::{base::files, demo};

/// Approve, guard and gate a built-in sample server, with no set-up or network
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
    /// List the tools in this JSON array, in place of its own
    #[arg(long, value_name = "FILE", requires = "serve")]
    definitions: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    if !args.serve {
        return runtime::until_signal(demo::run());
    }
    let tools = match &args.definitions {
        None => demo::server::tools(args.faulty),
        Some(path) => {
            anyhow::ensure!(path != "-", "standard input is the client's; name a file");
            let unusable = || format!("{} is no JSON array of tools", path.display());
            let bytes = console::read_document(path)?;
            serde_json::from_str(&files::text(&bytes).with_context(unusable)?)
                .with_context(unusable)?
        }
    };
    Ok(demo::server::serve(&tools, args.faulty)?)
}
