//! Which server.

use anyhow::bail;

use super::{ImageFlags, PackageFlags, package};
use crate::client::Server;

#[derive(Clone, Default, clap::Args)]
pub(crate) struct TargetFlags {
    /// The server's URL
    #[arg(value_name = "URL")]
    pub(crate) url: Option<String>,
    /// Use this profile of the configuration file
    #[arg(long, value_name = "NAME")]
    pub(crate) profile: Option<String>,
    #[command(flatten)]
    pub(crate) package: PackageFlags,
    #[command(flatten)]
    pub(crate) image: ImageFlags,
    /// The server is the command after `--` (implied by giving one)
    #[arg(long)]
    pub(crate) stdio: bool,
    /// The command that starts the server, or a package's or an image's arguments; no shell runs it
    #[arg(last = true, value_name = "COMMAND")]
    pub(crate) command: Vec<String>,
}

impl TargetFlags {
    pub(crate) fn is_given(&self) -> bool {
        self.url.is_some() || self.profile.is_some() || self.is_stdio()
    }

    pub(crate) fn is_stdio(&self) -> bool {
        !self.command.is_empty() || self.package.package.is_some() || self.image.image.is_some()
    }

    /// A profile's target is already in `url` or `command`: `Configured::load` put it there. A
    /// package is installed and an image is pulled, which blocks.
    pub(crate) fn server(&self) -> anyhow::Result<Server> {
        self.admitted_server(&|_| Ok(()))
    }

    pub(crate) fn admitted_server(&self, admit: package::Admit<'_>) -> anyhow::Result<Server> {
        anyhow::ensure!(
            self.image.platform.is_none() || self.image.image.is_some(),
            "--platform goes with --image"
        );
        if let Some(wanted) = self.package.wanted() {
            anyhow::ensure!(
                self.url.is_none(),
                "name one server: a URL, or --package, not both; a package's arguments follow --"
            );
            return package::server(&wanted, &self.command, admit);
        }
        if let Some(reference) = &self.image.image {
            anyhow::ensure!(
                self.url.is_none(),
                "name one server: a URL, or --image, not both; an image's arguments follow --"
            );
            return super::image::server(self.image.pin(reference)?.1, &self.command);
        }
        match (&self.url, self.command.is_empty()) {
            (Some(_), true) if self.stdio => {
                bail!("--stdio takes a command, after --: mcpvouch check --stdio -- COMMAND ARGS")
            }
            (Some(url), true) => Ok(Server::http(url)?),
            (None, false) => Ok(Server::stdio(self.command.clone())),
            (Some(_), false) => bail!("name one server: a URL, or a command after --, not both"),
            (None, true) => {
                bail!(
                    "name a server: a URL, a command after --, --package SPEC, --image REF, or --profile NAME"
                )
            }
        }
    }
}
