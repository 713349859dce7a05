//! Groups of flags that several subcommands share.

pub(super) mod connection;
pub(super) mod credentials;
pub(super) mod criteria;
pub(super) mod gates;
pub(super) mod logging;
pub(super) mod output;
pub(super) mod plan;
pub(super) mod target;
pub(super) mod trust;

use std::time::Duration;

/// A duration such as `30s` or `1m 30s`, longer than zero and at most a year.
pub(super) fn duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration)
            if (Duration::from_millis(1)..=Duration::from_secs(366 * 86_400))
                .contains(&duration) =>
        {
            Ok(duration)
        }
        Ok(_) => Err("it must be between 1ms and a year".to_owned()),
        Err(_) => Err("write a number and a unit, such as 500ms, 30s, 2m or 1h".to_owned()),
    }
}

/// `NAME=VALUE`.
pub(super) fn argument(text: &str) -> anyhow::Result<(&str, &str)> {
    // The text is not repeated, since it may be a secret.
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.ok_or_else(|| anyhow::anyhow!("an --arg has no name; write NAME=VALUE"))
}

/// The formats of a command that prints something other than a report.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum TextOrJson {
    Text,
    Json,
}
