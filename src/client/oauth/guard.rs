//! Where a server may send us, and where credentials may go.

use std::{net::IpAddr, time::Duration};

use url::{Host, Url};

use crate::{
    base::escape,
    client::http::Network,
    model::{Blocked, Layer, Locality},
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct UrlGuard {
    /// Where the server that the user named is.
    pub(crate) target: Locality,
    pub(crate) allow_http: bool,
    pub(crate) allow_private: bool,
}

/// How a discovered URL may be reached.
pub(crate) enum Route {
    /// At these addresses and no others, so that a second lookup cannot give another answer.
    Pinned(Vec<IpAddr>),
    /// Through the user's proxy, which looks the name up itself.
    Proxy,
    Unresolved(String),
}

impl UrlGuard {
    /// Judges a discovered URL and its addresses.
    pub(crate) async fn route(
        &self,
        network: &Network,
        url: &Url,
        timeout: Duration,
    ) -> Result<Route, Blocked> {
        self.url(url)?;
        let resolved = resolve(network, url, timeout).await;
        if let Ok(addresses) = &resolved {
            self.addresses(url, addresses)?;
        }
        Ok(match resolved {
            _ if Network::proxy_for(url).is_some() => Route::Proxy,
            Ok(addresses) => Route::Pinned(addresses),
            Err(why) => Route::Unresolved(why),
        })
    }

    /// Judges what a discovered URL shows before it is resolved.
    pub(crate) fn url(&self, url: &Url) -> Result<(), Blocked> {
        if !matches!(url.scheme(), "http" | "https")
            || !url.username().is_empty()
            || url.password().is_some()
        {
            let scheme = escape::quote(url.scheme());
            let reason = format!("the server names a {scheme} URL that is not a plain web address");
            return refuse(reason, "Its metadata must name https URLs with no user.");
        }
        match url.host() {
            Some(Host::Ipv4(address)) => self.addresses(url, &[address.into()]),
            Some(Host::Ipv6(address)) => self.addresses(url, &[address.into()]),
            _ if Locality::from_url(url) == Some(Locality::Loopback) => {
                self.addresses(url, &[[127, 0, 0, 1].into()])
            }
            _ => self.encrypted(url, None),
        }
    }

    /// Judges every address of a discovered URL, since the connection may use any of them.
    pub(crate) fn addresses(&self, url: &Url, addresses: &[IpAddr]) -> Result<(), Blocked> {
        let is_forbidden = |address: &&IpAddr| !self.allow_private && !self.may_reach(**address);
        if let Some(address) = addresses.iter().find(is_forbidden) {
            let origin = origin(url);
            let reason =
                format!("the server points to {origin}, at the non-public address {address}");
            return refuse(reason, "If that host is yours, pass --insecure-allow-private-hosts.");
        }
        self.encrypted(url, addresses.iter().copied().map(Locality::from_address).max())
    }

    /// Refuses plain HTTP, except to this machine.
    pub(crate) fn encrypted(&self, url: &Url, locality: Option<Locality>) -> Result<(), Blocked> {
        if url.scheme() == "https" || locality == Some(Locality::Loopback) || self.allow_http {
            return Ok(());
        }
        let risk = "anyone on the path can read credentials or redirect them";
        let reason = format!("{} is plain HTTP, where {risk}", origin(url));
        refuse(reason, "Use HTTPS, or pass --insecure-allow-http-auth.")
    }

    fn may_reach(&self, address: IpAddr) -> bool {
        // Clouds serve a machine's own credentials on these, to anyone on its network.
        let is_instance_metadata = match address.to_canonical() {
            IpAddr::V4(v4) => v4.is_link_local() || v4.octets() == [100, 100, 100, 200],
            IpAddr::V6(v6) => v6.is_unicast_link_local() || v6.segments()[..2] == [0xfd00, 0xec2],
        };
        !is_instance_metadata
            && [Locality::Public, self.target].contains(&Locality::from_address(address))
    }
}

pub(super) async fn resolve(
    network: &Network,
    url: &Url,
    timeout: Duration,
) -> Result<Vec<IpAddr>, String> {
    let host = url.host().ok_or("no address")?;
    match tokio::time::timeout(timeout, network.resolve(&host)).await {
        Ok(resolved) => resolved.map_err(|error| format!("no address ({error})")),
        Err(_) => Err("no address".to_owned()),
    }
}

fn refuse(reason: String, hint: &str) -> Result<(), Blocked> {
    Err(Blocked::new(Layer::Authentication, reason, hint))
}

fn origin(url: &Url) -> String {
    escape::quote(&url.origin().ascii_serialization())
}

#[cfg(test)]
mod tests {
    use super::*;
    use Locality::{Loopback, Private, Public};

    fn guard(target: Locality) -> UrlGuard {
        UrlGuard { target, allow_http: false, allow_private: false }
    }

    fn hint(guard: UrlGuard, url: &str) -> String {
        guard.url(&url.parse().unwrap()).err().map(|blocked| blocked.hint).unwrap_or_default()
    }

    #[test]
    fn a_non_public_address_is_allowed_only_where_the_target_is() {
        for (url, place) in [
            ("https://127.0.0.1/", Some(Loopback)),
            ("https://localhost./", Some(Loopback)),
            ("https://0x7f.1/", Some(Loopback)),
            ("https://[::ffff:127.0.0.1]/", Some(Loopback)),
            ("https://10.0.0.1/", Some(Private)),
            ("https://[fd12::1]/", Some(Private)),
            ("https://169.254.0.9/", None),
            ("https://[fe80::1]/", None),
        ] {
            for target in [Loopback, Private, Public] {
                let refused = hint(guard(target), url).contains("--insecure-allow-private-hosts");
                assert_eq!(refused, place != Some(target), "{url} from {target:?}");
                assert_eq!(hint(UrlGuard { allow_private: true, ..guard(target) }, url), "");
            }
        }
    }

    #[test]
    fn one_private_address_among_public_ones_is_enough_to_refuse() {
        let url = "https://as.example/".parse().unwrap();
        let addresses = ["203.0.113.7", "10.0.0.1"].map(|address| address.parse().unwrap());
        assert!(guard(Public).addresses(&url, &addresses[..1]).is_ok());
        assert!(guard(Public).addresses(&url, &addresses).is_err());
    }

    #[test]
    fn plain_http_is_for_loopback_and_other_schemes_are_for_nobody() {
        let open = UrlGuard { target: Loopback, allow_http: true, allow_private: true };
        assert_eq!(hint(guard(Loopback), "http://localhost:1/"), "");
        for (target, url) in [(Loopback, "http://as.example/"), (Private, "http://10.0.0.1/")] {
            assert!(hint(guard(target), url).contains("--insecure-allow-http-auth"), "{url}");
        }
        assert_eq!(hint(open, "http://as.example/"), "");
        for url in ["file:///a", "javascript:a", "https://u:p@as.example/"] {
            assert_ne!(hint(open, url), "", "{url}");
        }
    }
}
