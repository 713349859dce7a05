//! What the recording proxy saw a child process ask for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct EgressRecord {
    pub(crate) destinations: Vec<Destination>,
    /// Whether it asked for more destinations than are kept.
    pub(crate) overflowed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Destination {
    /// As a URL writes it: in lower case, with an IPv6 address in brackets.
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) requests: usize,
}

impl Destination {
    /// Whether a value of `--allow-egress` covers it: `HOST`, `*.DOMAIN`, or either with `:PORT`.
    pub(crate) fn is_named_by(&self, allowed: &str) -> bool {
        let allowed = allowed.trim();
        let (allowed, port) = match allowed.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
            _ => (allowed, None),
        };
        let host = self.host.trim_end_matches('.');
        let normal = |name: &str| {
            url::Host::parse(name.trim_end_matches('.')).ok().map(|name| name.to_string())
        };
        let host_fits = match allowed.strip_prefix("*.") {
            Some(domain) => normal(domain).is_some_and(|name| host.ends_with(&format!(".{name}"))),
            None => normal(allowed).is_some_and(|name| name == host),
        };
        host_fits && port.is_none_or(|port| port.parse() == Ok(self.port))
    }
}
