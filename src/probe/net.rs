//! The net phase: resolve, connect and shake hands once, so that a failure names its layer.

use std::{
    future::poll_fn,
    io,
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::select_ok;
use hyper_util::client::{
    legacy::connect::{HttpConnector, proxy::Tunnel},
    proxy::matcher::Matcher,
};
use tokio::{io::AsyncWriteExt, net::TcpStream};
use tokio_rustls::{
    TlsConnector,
    rustls::{ClientConfig, ProtocolVersion, pki_types::ServerName},
};
use tower::Service;
use url::{Host, Url};

use super::RunState;
use crate::{
    base::escape,
    client::{
        http::{Network, read_certificate},
        recorder::millis,
    },
    model::{
        Blocked, Layer,
        connection::{NetRecord, Step, TlsRecord},
    },
};

/// How many of a host's addresses are tried, all at once.
const MAX_ADDRESSES: usize = 16;

pub(crate) async fn run(state: &mut RunState) -> Result<(), Blocked> {
    let (connector, record) = (&state.connector, &mut state.evidence.net);
    let Some(url) = connector.server.url() else { return Ok(()) };
    record.proxy = Network::proxy_for(url);
    let (network, timeout) = (&connector.server.network, connector.timeout());
    // Going around a proxy would test a path that no request takes.
    let stream = match (&record.proxy, url.scheme()) {
        (None, _) => Some(reach(network, url, timeout, record).await?),
        (Some(_), "https") => tokio::time::timeout(timeout, tunnel(url)).await.ok().flatten(),
        (Some(_), _) => None,
    };
    let (Some(stream), Some(host), "https") = (stream, url.host(), url.scheme()) else {
        return Ok(());
    };
    // Before the step, since a machine with no trusted roots is no fault of the server's.
    let config = network.tls_config().map_err(|reason| {
        let hint = "Install this machine's CA certificates, or pass --ca-file.";
        Blocked::new(Layer::Tls, reason, hint)
    })?;
    step(&mut record.tls, timeout, shake_hands(config, &host, stream)).await.map_err(|error| {
        let hint = "Check the certificate's dates and names, and that the port speaks TLS. For a private CA, pass --ca-file.";
        Blocked::new(Layer::Tls, format!("the handshake with {host} failed ({error})"), hint)
    })
}

async fn reach(
    network: &Network,
    url: &Url,
    timeout: Duration,
    record: &mut NetRecord,
) -> Result<TcpStream, Blocked> {
    let (host, port) =
        url.host().zip(url.port_or_known_default()).expect("an HTTP URL has a host and a port");
    let resolve = async { network.resolve(&host).await.map(|found| (found.clone(), found)) };
    let addresses = step(&mut record.dns, timeout, resolve).await.map_err(|error| {
        let hint = "Check the host's spelling, and that this machine can resolve it.";
        Blocked::new(Layer::Dns, format!("{host} has no address ({error})"), hint)
    })?;
    step(&mut record.tcp, timeout, connect(&addresses, port)).await.map_err(|error| {
        let hint =
            "Check that the server is running on that port, and that no firewall is in the way.";
        Blocked::new(Layer::Tcp, format!("no connection to {host}:{port} ({error})"), hint)
    })
}

/// A connection to the server through a plain HTTP proxy. Any trouble with the proxy is left for
/// the first request to report, since it is no fault of the server's.
async fn tunnel(url: &Url) -> Option<TcpStream> {
    let destination =
        format!("https://{}:{}", url.host_str()?, url.port_or_known_default()?).parse().ok()?;
    let proxy = Matcher::from_system().intercept(&destination)?;
    let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    poll_fn(|context| tunnel.poll_ready(context)).await.ok()?;
    Some(tunnel.call(destination).await.ok()?.into_inner())
}

/// Times and records one step, whose work gives what it found and what the next step needs.
async fn step<Found, Next>(
    record: &mut Option<Step<Found>>,
    timeout: Duration,
    work: impl Future<Output = io::Result<(Found, Next)>>,
) -> Result<Next, String> {
    let started = Instant::now();
    let error = match tokio::time::timeout(timeout, work).await {
        Ok(Ok((found, next))) => {
            *record = Some(Step::Done { took_ms: millis(started.elapsed()), found });
            return Ok(next);
        }
        // A certificate's names may be quoted in it.
        Ok(Err(error)) => escape::excerpt(&error.to_string(), 400),
        Err(_) => format!("no answer within {}", humantime::format_duration(timeout)),
    };
    *record = Some(Step::Failed { error: error.clone() });
    Err(error)
}

async fn connect(addresses: &[IpAddr], port: u16) -> io::Result<(IpAddr, TcpStream)> {
    let attempts = addresses.iter().take(MAX_ADDRESSES).map(|&address| {
        Box::pin(async move {
            TcpStream::connect((address, port)).await.map(|stream| (address, stream))
        })
    });
    Ok(select_ok(attempts).await?.0)
}

async fn shake_hands(
    config: ClientConfig,
    host: &Host<&str>,
    stream: TcpStream,
) -> io::Result<(TlsRecord, ())> {
    let name = match *host {
        Host::Ipv4(address) => address.into(),
        Host::Ipv6(address) => address.into(),
        Host::Domain(name) => ServerName::try_from(name.to_owned()).map_err(io::Error::other)?,
    };
    let mut stream = TlsConnector::from(Arc::new(config)).connect(name, stream).await?;
    let (_, connection) = stream.get_ref();
    let leaf = connection.peer_certificates().and_then(<[_]>::first);
    let cipher = connection.negotiated_cipher_suite().and_then(|cipher| cipher.suite().as_str());
    let facts = TlsRecord {
        version: match connection.protocol_version() {
            Some(ProtocolVersion::TLSv1_2) => Some("1.2".to_owned()),
            Some(ProtocolVersion::TLSv1_3) => Some("1.3".to_owned()),
            _ => None,
        },
        cipher: cipher.map(str::to_owned),
        ..leaf.map(|der| read_certificate(der)).unwrap_or_default()
    };
    // A courtesy, which keeps an error out of the server's log.
    _ = stream.shutdown().await;
    Ok((facts, ()))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn reach_with(found: Option<Vec<IpAddr>>, port: u16) -> (Option<Layer>, NetRecord) {
        let mut network = Network::default();
        network.resolver = Arc::new(move |_| {
            Box::pin(std::future::ready(found.clone().ok_or(io::Error::other("no such host"))))
        });
        let url = format!("http://mcp.example:{port}/mcp").parse().unwrap();
        let mut record = NetRecord::default();
        let outcome = reach(&network, &url, Duration::from_secs(30), &mut record).await;
        (outcome.err().map(|blocked| blocked.layer), record)
    }

    #[tokio::test]
    async fn a_name_with_no_address_blocks_at_dns() {
        for found in [None, Some(Vec::new())] {
            let (layer, record) = reach_with(found, 80).await;
            assert_eq!((layer, record.tcp), (Some(Layer::Dns), None));
            assert!(matches!(record.dns, Some(Step::Failed { .. })));
        }
    }

    #[tokio::test]
    async fn a_resolved_name_is_connected_to() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let (layer, record) = reach_with(Some(vec![address.ip()]), address.port()).await;
        assert_eq!((layer, record.tcp.unwrap().found()), (None, Some(&address.ip())));
    }
}
