//! Name resolution, trust roots and proxies.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    sync::{Arc, LazyLock, OnceLock},
    time::Instant,
};

use futures_util::future::BoxFuture;
use hyper_util::client::proxy::matcher::Matcher;
use tokio_rustls::rustls::{
    self, ClientConfig,
    pki_types::{CertificateDer, pem::PemObject},
};
use url::{Host, Url};

use super::timing;
use crate::model::{Exchange, Locality, connection::TlsRecord};

/// Turns a host name into addresses. Tests inject their own.
pub(crate) type Resolver =
    Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Network {
    pub(crate) resolver: Resolver,
    extra_roots: Vec<CertificateDer<'static>>,
    tls: Arc<TlsCache>,
}

type TlsCache = OnceLock<Result<ClientConfig, String>>;

impl Default for Network {
    fn default() -> Self {
        // Loading the system's roots is slow, so a fleet does it once.
        static SYSTEM_TLS: LazyLock<Arc<TlsCache>> = LazyLock::new(Arc::default);
        let resolver: Resolver = Arc::new(|host| {
            Box::pin(async move {
                Ok(tokio::net::lookup_host((host, 0)).await?.map(|address| address.ip()).collect())
            })
        });
        Self { resolver, extra_roots: Vec::new(), tls: Arc::clone(&SYSTEM_TLS) }
    }
}

impl Network {
    pub(crate) fn trust_pem(&mut self, pem: &str) -> Result<(), String> {
        let roots: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
        let roots = roots.map_err(|error| format!("it is not PEM ({error})"))?;
        if roots.is_empty() {
            return Err("it holds no PEM certificate; look for a BEGIN CERTIFICATE line".to_owned());
        }
        self.extra_roots.extend(roots);
        self.tls = Arc::default();
        Ok(())
    }

    /// The system's roots and the user's.
    pub(crate) fn tls_config(&self) -> Result<ClientConfig, String> {
        let build = || -> Result<ClientConfig, rustls::Error> {
            let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
            let verifier = rustls_platform_verifier::Verifier::new_with_extra_roots(
                self.extra_roots.clone(),
                Arc::clone(&provider),
            )?;
            // `dangerous` is how rustls takes any verifier but its own. This one verifies in full.
            let mut config = ClientConfig::builder_with_provider(provider)
                .with_safe_default_protocol_versions()?
                .dangerous()
                .with_custom_certificate_verifier(Arc::new(verifier))
                .with_no_client_auth();
            config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
            Ok(config)
        };
        let unloaded = |error| format!("cannot load the trusted certificates: {error}");
        self.tls.get_or_init(|| build().map_err(unloaded)).clone()
    }

    /// The proxy that the usual variables choose for this URL, without its credentials.
    pub(crate) fn proxy_for(url: &Url) -> Option<String> {
        let proxy = Matcher::from_system().intercept(&url.as_str().parse().ok()?)?;
        Some(proxy.uri().to_string().trim_end_matches('/').to_owned())
    }

    /// The addresses of a URL's host, of which there is at least one.
    pub(crate) async fn resolve(&self, host: &Host<&str>) -> io::Result<Vec<IpAddr>> {
        let addresses = match *host {
            Host::Ipv4(address) => vec![address.into()],
            Host::Ipv6(address) => vec![address.into()],
            Host::Domain(name) => (self.resolver)(name.to_owned()).await?,
        };
        if addresses.is_empty() {
            return Err(io::Error::other("the resolver returned none"));
        }
        Ok(addresses)
    }

    /// How far away `url` answered from. Behind a proxy the peer is the proxy, which says nothing.
    pub(crate) fn peer_locality(url: &Url, exchange: &Exchange) -> Option<Locality> {
        let peer: SocketAddr = exchange.http.as_ref()?.remote_address.as_ref()?.parse().ok()?;
        Self::proxy_for(url).is_none().then(|| Locality::from_address(peer.ip()))
    }

    /// A connection pool for one origin. With `pinned`, its host resolves to just those addresses.
    pub(super) fn pool(
        &self,
        url: &Url,
        pinned: Option<&[IpAddr]>,
    ) -> Result<reqwest::Client, String> {
        let mut builder = reqwest::Client::builder()
            .user_agent(crate::base::USER_AGENT)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            // Shorter than the five seconds after which common servers close an idle connection.
            .pool_idle_timeout(std::time::Duration::from_secs(2))
            .tls_info(true)
            .dns_resolver(TimedResolver(Arc::clone(&self.resolver)))
            .connector_layer(tower::layer::layer_fn(timing::TimedConnector));
        if let (Some(host), Some(addresses)) = (url.host_str(), pinned) {
            builder = builder.resolve_to_addrs(host, &sockets(addresses.iter().copied()));
        }
        let needs_tls = url.scheme() == "https"
            || Self::proxy_for(url).is_some_and(|proxy| proxy.starts_with("https"));
        builder = if needs_tls {
            builder.tls_backend_preconfigured(self.tls_config()?)
        } else {
            builder.tls_certs_only([])
        };
        builder.build().map_err(|error| error.to_string())
    }
}

fn sockets(addresses: impl IntoIterator<Item = IpAddr>) -> Vec<SocketAddr> {
    addresses.into_iter().map(|address| SocketAddr::new(address, 0)).collect()
}

/// Marks a failure as the resolver's, through the layers that wrap it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Unresolved(io::Error);

struct TimedResolver(Resolver);

impl reqwest::dns::Resolve for TimedResolver {
    fn resolve(&self, name: reqwest::dns::Name) -> reqwest::dns::Resolving {
        let lookup = (self.0)(name.as_str().to_owned());
        Box::pin(async move {
            let started = Instant::now();
            let addresses = lookup.await.map_err(Unresolved)?;
            timing::note(|times| times.dns = Some(started.elapsed()));
            Ok(Box::new(sockets(addresses).into_iter()) as reqwest::dns::Addrs)
        })
    }
}

/// What a leaf certificate says.
pub(crate) fn read_certificate(der: &[u8]) -> TlsRecord {
    let Ok((_, certificate)) = x509_parser::parse_x509_certificate(der) else {
        return TlsRecord::default();
    };
    TlsRecord {
        subject: Some(certificate.subject().to_string()),
        issuer: Some(certificate.issuer().to_string()),
        not_after: jiff::Timestamp::from_second(certificate.validity().not_after.timestamp()).ok(),
        ..TlsRecord::default()
    }
}
