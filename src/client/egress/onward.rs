//! Connecting to where a request is bound: directly, or through the user's own proxy.

use std::{io, net::SocketAddr};

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, lookup_host},
};

use super::{allowed::Allowed, request::Head};

/// A connection that has been sent the request's head.
pub(super) struct Opened {
    pub(super) server: TcpStream,
    /// What the client is told before the server's own bytes.
    pub(super) reply: Vec<u8>,
}

pub(super) enum Unopened {
    /// The host is allowed, and none of its addresses is.
    Refused,
    Failed,
}

impl From<io::Error> for Unopened {
    fn from(_: io::Error) -> Self {
        Self::Failed
    }
}

pub(super) async fn open(
    head: &Head,
    proxies: &Matcher,
    allowed: Option<&Allowed>,
) -> Result<Opened, Unopened> {
    // TLS must go through a tunnel.
    if !head.is_tunnel() && head.url.scheme() != "http" {
        return Err(Unopened::Failed);
    }
    let origin = format!("{}://{}", head.url.scheme(), head.authority());
    let opened = match proxies.intercept(&origin.parse().map_err(io::Error::other)?) {
        Some(next) => through(&next, head).await?,
        None => directly(head, allowed).await?,
    };
    // A peer that vanishes would otherwise hold its place for good.
    #[cfg(unix)]
    rustix::net::sockopt::set_socket_keepalive(&opened.server, true).map_err(io::Error::from)?;
    opened.server.set_nodelay(true)?;
    Ok(opened)
}

/// The name is resolved once, so the addresses that are judged are those that are used.
async fn directly(head: &Head, allowed: Option<&Allowed>) -> Result<Opened, Unopened> {
    let is_admitted =
        |address: &SocketAddr| allowed.is_none_or(|it| it.admits(&head.host, *address));
    let addresses: Vec<_> = lookup_host(head.authority()).await?.filter(is_admitted).collect();
    if addresses.is_empty() {
        return Err(Unopened::Refused);
    }
    let mut server = TcpStream::connect(&addresses[..]).await?;
    if head.is_tunnel() {
        return Ok(Opened { server, reply: b"HTTP/1.1 200 Connection established\r\n\r\n".into() });
    }
    server.write_all(&head.for_destination()).await?;
    Ok(Opened { server, reply: Vec::new() })
}

async fn through(next: &Intercept, head: &Head) -> io::Result<Opened> {
    let uri = next.uri();
    if uri.scheme_str() != Some("http") {
        return Err(io::Error::other("only an http:// proxy can be chained"));
    }
    let address = format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80));
    let mut server = TcpStream::connect(address).await?;
    server.write_all(&head.for_proxy(next.basic_auth().map(|it| it.as_bytes()))).await?;
    let mut reply = Vec::new();
    if head.is_tunnel() {
        reply.resize("HTTP/1.1 2".len(), 0);
        server.read_exact(&mut reply).await?;
    }
    Ok(Opened { server, reply })
}

impl Opened {
    /// Whether the user's proxy turned a tunnel down. It may then take what follows as a new request.
    pub(super) fn was_declined(&self) -> bool {
        !self.reply.is_empty() && self.reply.get(8..10) != Some(b" 2")
    }
}
