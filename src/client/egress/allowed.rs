//! Where a sandboxed server may connect.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use crate::model::{Locality, egress::HostRule};

/// Clouds' metadata services that are not at a link-local address.
const METADATA: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];

pub(super) struct Allowed(Vec<HostRule>);

impl Allowed {
    /// The error is a rule that no host could match.
    pub(super) fn new(rules: &[String]) -> Result<Self, &str> {
        let parsed = rules.iter().map(|text| {
            HostRule::parse(text).filter(|rule| !rule.host.contains(['*', ','])).ok_or(&**text)
        });
        parsed.collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn names(&self, host: &str, port: u16) -> bool {
        self.0.iter().any(|rule| rule.covers(host, port))
    }

    /// Whether an allowed host may be at this address. Whoever owns a name chooses its addresses,
    /// so it leads to a private one only if the user wrote the whole name, and to this machine only
    /// if they wrote the address too.
    pub(super) fn admits(&self, host: &str, address: SocketAddr) -> bool {
        let is_written = |host: &str| {
            self.0.iter().any(|rule| !rule.is_wildcard && rule.covers(host, address.port()))
        };
        let ip = address.ip().to_canonical();
        let (literal, is_link_local) = match ip {
            IpAddr::V4(v4) => (url::Host::<String>::Ipv4(v4), v4.is_link_local()),
            IpAddr::V6(v6) => (url::Host::Ipv6(v6), v6.is_unicast_link_local()),
        };
        match Locality::from_address(ip) {
            Locality::Public => true,
            _ if is_written(&literal.to_string()) => true,
            Locality::Private => is_written(host) && !is_link_local && !METADATA.contains(&ip),
            Locality::Loopback => is_written(host) && host.trim_end_matches('.') == "localhost",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(text: &str) -> Vec<String> {
        text.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn a_name_leads_inward_only_as_far_as_it_was_written() {
        for (allowed, host, address, is_admitted) in [
            ("*.a.example", "x.a.example", "203.0.113.7:443", true),
            ("*.a.example", "x.a.example", "10.0.0.1:443", false),
            ("*.a.example", "x.a.example", "[fd00::1]:443", false),
            ("*.a.example", "x.a.example", "[::ffff:127.0.0.1]:443", false),
            ("*.a.example x.a.example:80", "x.a.example", "10.0.0.1:443", false),
            ("*.a.example 10.0.0.1", "x.a.example", "10.0.0.1:443", true),
            ("a.example", "a.example", "10.0.0.1:443", true),
            ("a.example", "a.example", "127.0.0.1:443", false),
            ("a.example", "a.example", "0.0.0.0:443", false),
            ("a.example", "a.example", "169.254.0.7:80", false),
            ("a.example", "a.example", "[fe80::1]:80", false),
            ("a.example", "a.example", "[fd00:ec2::254]:80", false),
            ("a.example 127.0.0.1:80", "a.example", "127.0.0.1:443", false),
            ("a.example 127.0.0.1:443", "a.example", "127.0.0.1:443", true),
            ("localhost", "localhost", "[::1]:80", true),
            ("[0::1]", "[::1]", "[::1]:80", true),
        ] {
            let admits =
                Allowed::new(&rules(allowed)).unwrap().admits(host, address.parse().unwrap());
            assert_eq!(admits, is_admitted, "{allowed}: {host} at {address}");
        }
    }

    #[test]
    fn a_rule_that_could_match_nothing_is_an_error() {
        for rule in
            ["https://a.example", "a.example/v1", "a.example,b.example", "*", "::1", "a:x", ""]
        {
            assert_eq!(Allowed::new(&rules(rule)).err(), Some(rule));
        }
    }
}
