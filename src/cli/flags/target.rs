//! Which server.

use anyhow::bail;

use crate::client::Server;

#[derive(Clone, Default, clap::Args)]
pub(crate) struct TargetFlags {
    /// The server's URL
    #[arg(value_name = "URL")]
    pub(crate) url: Option<String>,
    /// Use this profile of the configuration file
    #[arg(long, value_name = "NAME")]
    pub(crate) profile: Option<String>,
    /// The server is the command after `--` (implied by giving one)
    #[arg(long)]
    pub(crate) stdio: bool,
    /// The command that starts the server; no shell runs it
    #[arg(last = true, value_name = "COMMAND")]
    pub(crate) command: Vec<String>,
}

impl TargetFlags {
    pub(crate) fn is_given(&self) -> bool {
        self.url.is_some() || self.profile.is_some() || !self.command.is_empty()
    }

    /// A profile's target is already in `url` or `command`: `Configured::load` put it there.
    pub(crate) fn server(&self) -> anyhow::Result<Server> {
        match (&self.url, self.command.is_empty()) {
            (Some(_), true) if self.stdio => {
                bail!("--stdio takes a command, after --: mcpvouch check --stdio -- COMMAND ARGS")
            }
            (Some(url), true) => Ok(Server::http(url)?),
            (None, false) => Ok(Server::stdio(self.command.clone())),
            (Some(_), false) => bail!("name one server: a URL, or a command after --, not both"),
            (None, true) => bail!("name a server: a URL, a command after --, or --profile NAME"),
        }
    }
}
