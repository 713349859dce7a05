//! Whether an address is on this machine, on a private network, or public.

use std::net::IpAddr;

use url::{Host, Url};

/// Ordered from the nearest to the farthest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Locality {
    Loopback,
    /// Any range that the internet does not route, link-local ones included.
    Private,
    Public,
}

impl Locality {
    pub(crate) fn from_address(address: IpAddr) -> Self {
        match address.to_canonical() {
            address if address.is_loopback() || address.is_unspecified() => Self::Loopback,
            IpAddr::V4(v4) => match v4.octets() {
                [0 | 10 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18..=19, ..] => Self::Private,
                _ => Self::Public,
            },
            IpAddr::V6(v6) => match v6.segments() {
                // NAT64 and 6to4 lead to the IPv4 address that they embed.
                [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                    let embedded = (u32::from(high) << 16) | u32::from(low);
                    Self::from_address(IpAddr::V4(embedded.into())).max(Self::Private)
                }
                [0x2000..=0x3fff, ..] => Self::Public,
                _ => Self::Private,
            },
        }
    }

    /// What the host alone says. `None` for a name that has to be resolved.
    pub(crate) fn from_url(url: &Url) -> Option<Self> {
        match url.host()? {
            Host::Ipv4(address) => Some(Self::from_address(address.into())),
            Host::Ipv6(address) => Some(Self::from_address(address.into())),
            Host::Domain(name) => {
                (name.trim_end_matches('.') == "localhost").then_some(Self::Loopback)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_placed_through_their_disguises() {
        let reach = |address: &str| Locality::from_address(address.parse().unwrap());
        assert_eq!(reach("::ffff:127.0.0.1"), Locality::Loopback);
        for private in
            ["10.1.2.3", "169.254.0.9", "100.64.0.1", "fd00::1", "fe80::1", "64:ff9b::a00:1"]
        {
            assert_eq!(reach(private), Locality::Private, "{private}");
        }
        assert_eq!(reach("203.0.113.7"), Locality::Public);
    }
}
