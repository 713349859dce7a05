//! `login` and `logout`.

use std::io::{self, IsTerminal};

use anyhow::Context;
use clap::Args as _;
use url::Url;

use super::{
    console,
    flags::{Ambient, ConnectionFlags, TargetFlags, connection::StdioFlags},
    runtime::block_on,
    settings::Configured,
};
use crate::{client::Server, probe::Run, workflow::sign_in};

/// Sign in to a server in the browser, and keep the token for later runs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch login https://mcp.example/mcp
  mcpvouch login https://mcp.example/mcp --client-id my-client --scope 'files:read'")]
pub(super) struct Args {
    /// Only print the URL to open
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    pub(super) server: SignInTarget,
}

/// Forget a server's stored sign-in, and ask its issuer to revoke it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  mcpvouch logout https://mcp.example/mcp")]
pub(super) struct LogoutArgs {
    #[command(flatten)]
    pub(super) server: SignInTarget,
}

/// The server of `login` and `logout`. A profile's settings apply, though only some are shown.
#[derive(clap::Args)]
#[command(mut_args = hide_if_unused)]
pub(super) struct SignInTarget {
    /// The server's URL
    #[arg(value_name = "URL")]
    url: Option<String>,
    /// Use this profile of the configuration file
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    #[command(flatten)]
    connection: ConnectionFlags,
}

fn hide_if_unused(flag: clap::Arg) -> clap::Arg {
    let unused = "auth token token_env basic skip_era_check rps startup_timeout deadline";
    let stdio = StdioFlags::augment_args(clap::Command::default());
    let mut unused =
        unused.split(' ').chain(stdio.get_arguments().map(|flag| flag.get_id().as_str()));
    if unused.any(|id| flag.get_id() == id) { flag.hide(true) } else { flag }
}

impl SignInTarget {
    pub(super) fn target(&self) -> TargetFlags {
        TargetFlags { url: self.url.clone(), profile: self.profile.clone(), ..Default::default() }
    }

    /// The run, and its server's name.
    fn run(self, configured: Configured) -> anyhow::Result<(String, Run)> {
        let url = configured.target.url.as_ref();
        let url = url.context("name the server: its URL, or --profile NAME")?;
        let connection = configured.merge(self.connection, |file| &file.connection);
        let run = connection.run_with_ambient(Server::http(url)?, Ambient::ForStoredSignIn)?;
        Ok((run.server.target().endpoint, run))
    }
}

pub(super) fn run(args: Args, configured: Configured) -> anyhow::Result<()> {
    let opens =
        !configured.merge(args.no_browser, |file| &file.no_browser) && io::stderr().is_terminal();
    let (endpoint, run) = args.server.run(configured)?;
    console::print(match block_on(sign_in::log_in(run, move |url| show(url, opens)))? {
        true => {
            format!("Signed in to {endpoint}. Later runs use the token, until `mcpvouch logout`.\n")
        }
        false => format!("{endpoint} asks for no sign-in, so nothing was stored.\n"),
    })
}

pub(super) fn log_out(args: LogoutArgs, configured: Configured) -> anyhow::Result<()> {
    let (endpoint, run) = args.server.run(configured)?;
    console::print(match block_on(sign_in::log_out(run))? {
        Some(true) => format!("Signed out of {endpoint}. The token is revoked.\n"),
        Some(false) => format!(
            "Signed out of {endpoint}. The issuer did not revoke the token, so a copy of it works until it expires.\n"
        ),
        None => format!("No sign-in is stored for {endpoint}.\n"),
    })
}

/// The URL is a prompt, not a log line: it is shown at any log level.
fn show(url: &Url, opens: bool) {
    console::eprint(&format!("Open this URL in a browser to sign in:\n\n  {url}\n\n"));
    if opens && let Err(error) = open::that_detached(url.as_str()) {
        tracing::debug!("no browser could be started: {error}");
    }
}
