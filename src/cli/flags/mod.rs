//! Groups of flags that several subcommands share.

pub(super) mod binding;
pub(super) mod connection;
pub(super) mod credentials;
pub(super) mod judging;
pub(super) mod output;
pub(super) mod plan;
pub(crate) mod saved_catalog;
pub(super) mod target;
pub(super) mod trust;

use std::time::Duration;

/// The help heading of the flags that apply only over HTTP.
pub(super) const HTTP_HEADING: &str = "Credentials";
/// The help heading of the flags that apply only over stdio.
pub(super) const STDIO_HEADING: &str = "A server started over stdio";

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

/// `NAME=VALUE`, where the value is JSON if it parses and else text.
pub(super) fn argument(text: &str) -> anyhow::Result<(String, serde_json::Value)> {
    // The text is not repeated, since it may be a secret.
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or_else(|| anyhow::anyhow!("an --arg has no name; write NAME=VALUE"))?;
    Ok((name.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}

/// The formats of a command that prints something other than a report.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum TextOrJson {
    Text,
    Json,
}
