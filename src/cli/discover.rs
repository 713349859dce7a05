//! `discover`: profiles from a host's well-known documents.

use std::time::Duration;

use super::{
    console,
    flags::{self, connection::with_ca_file},
    runtime::block_on,
};
use crate::{client::Server, model::Permissions, workflow::discover};

/// Print profiles from a host's /.well-known/mcp.json, AI Catalog or server card
#[derive(clap::Args)]
#[command(after_help = "No credentials are sent, and nothing is fetched but those documents.

Examples:
  mcpvouch discover --url https://mcp.example
  mcpvouch discover --url https://mcp.example/v2/mcp >> mcpvouch.toml")]
pub(super) struct Args {
    /// The host, or its MCP endpoint
    #[arg(long, value_name = "URL")]
    url: String,
    /// How long one request may take
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = flags::duration)]
    timeout: Duration,
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "FILE")]
    ca_file: Option<std::path::PathBuf>,
    /// Accept a document that names plain HTTP URLs
    #[arg(long)]
    insecure_allow_http_auth: bool,
    /// Accept a document that names loopback and private addresses
    #[arg(long)]
    insecure_allow_private_hosts: bool,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let host = with_ca_file(Server::http(&args.url)?, args.ca_file.as_deref())?;
    let Args { insecure_allow_http_auth, insecure_allow_private_hosts, .. } = args;
    let permissions = Permissions {
        insecure_allow_http_auth,
        insecure_allow_private_hosts,
        ..Default::default()
    };
    let drafts = block_on(discover::drafts(&host, args.timeout, &permissions))?;
    console::print(drafts.iter().map(|draft| format!("\n{draft}")).collect::<String>())
}
