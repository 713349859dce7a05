use std::{net::Ipv4Addr, path::PathBuf};

use anyhow::Context;

use super::{console, flags::TrustFlags, runtime::block_on};
use crate::workflow::serve::{Site, serve};

/// Show reports or bundles in a browser, read-only and on loopback
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch serve report.json --open
  mcpvouch serve approvals/ --key ci.pub
  mcpvouch serve reports/ --port 8080")]
pub(super) struct Args {
    /// A JSON report, a bundle, a folder of them, or the state folder of `fleet`
    path: PathBuf,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    /// Open it in the default browser
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    trust: TrustFlags,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let site = Site::open(args.path, args.trust.reader()?)?;
    block_on(async {
        let port = args.port.unwrap_or(0);
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .with_context(|| format!("cannot listen on port {port}; choose another, or none"))?;
        let url = format!("http://{}/", listener.local_addr()?);
        console::print(format!("{url}\n"))?;
        tracing::info!("Serving until Ctrl-C.");
        if args.open
            && let Err(error) = open::that_detached(&url)
        {
            tracing::warn!("cannot open a browser ({error}); open the address yourself");
        }
        tokio::select! {
            served = serve(site, listener) => served?,
            interrupted = tokio::signal::ctrl_c() => interrupted?,
        }
        Ok(())
    })
}
