//! Groups of flags that several subcommands share.

mod advisories;
pub(super) mod connection;
mod credentials;
pub(super) mod criteria;
pub(super) mod gates;
pub(super) mod image;
mod logging;
mod output;
pub(super) mod package;
pub(super) mod plan;
mod signer;
mod target;
mod trust;
pub(super) mod vex;

use std::time::Duration;

pub(super) use self::{
    advisories::AdvisoryFlags, connection::ConnectionFlags, credentials::Ambient,
    criteria::CriteriaFlags, image::ImageFlags, logging::LoggingFlags, output::OutputFlags,
    package::PackageFlags, plan::PlanFlags, signer::SignerFlags, target::TargetFlags,
    trust::TrustFlags,
};
use super::console;

/// A duration such as `30s` or `1m 30s`, longer than zero and at most a year.
pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = humantime::parse_duration(text)
        .map_err(|_| "write a number and a unit, such as 500ms, 30s, 2m or 1h")?;
    let allowed = Duration::from_millis(1)..=Duration::from_secs(366 * 86_400);
    allowed.contains(&duration).then_some(duration).ok_or("it must be between 1ms and a year")
}

/// `NAME=VALUE`.
fn pair(text: &str) -> Option<(&str, &str)> {
    text.split_once('=').filter(|(name, _)| !name.is_empty())
}

pub(super) fn argument(text: &str) -> anyhow::Result<(&str, &str)> {
    // The text is not repeated, since it may be a secret.
    pair(text).ok_or_else(|| anyhow::anyhow!("an --arg has no name; write NAME=VALUE"))
}

/// The formats of a command that prints something other than a report.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum TextOrJson {
    Text,
    Json,
}

impl TextOrJson {
    pub(super) fn print(
        self,
        styled: impl FnOnce() -> String,
        json: &impl serde::Serialize,
    ) -> anyhow::Result<()> {
        match self {
            Self::Text => console::print_styled(&styled()),
            Self::Json => console::print_json(json),
        }
    }
}
