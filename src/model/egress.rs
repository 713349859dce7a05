//! What the recording proxy saw a child process ask for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct EgressRecord {
    pub(crate) destinations: Vec<Destination>,
    /// Whether it asked for more destinations than are kept.
    pub(crate) overflowed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Destination {
    /// As a URL writes it: in lower case, with an IPv6 address in brackets.
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) requests: usize,
    /// Whether a sandbox kept the server from it, for its name or for its address.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) refused: bool,
}

impl Destination {
    /// Whether a value of `--allow-egress` covers it.
    pub(crate) fn is_named_by(&self, allowed: &str) -> bool {
        HostRule::parse(allowed).is_some_and(|rule| rule.covers(&self.host, self.port))
    }
}

/// `HOST`, `*.DOMAIN`, or either with `:PORT`.
pub(crate) struct HostRule {
    pub(crate) host: String,
    pub(crate) is_wildcard: bool,
    port: Option<u16>,
}

impl HostRule {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !port.ends_with(']') => (name, Some(port.parse().ok()?)),
            _ => (text, None),
        };
        let domain = name.strip_prefix("*.");
        let host = url::Host::parse(domain.unwrap_or(name).trim_end_matches('.')).ok()?;
        Some(Self { host: host.to_string(), is_wildcard: domain.is_some(), port })
    }

    pub(crate) fn covers(&self, host: &str, port: u16) -> bool {
        let before = host.trim_end_matches('.').strip_suffix(&self.host);
        let host_fits = match self.is_wildcard {
            true => before.is_some_and(|labels| labels.ends_with('.')),
            false => before == Some(""),
        };
        host_fits && self.port.is_none_or(|allowed| allowed == port)
    }
}
