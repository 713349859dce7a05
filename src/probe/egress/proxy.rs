//! An HTTP proxy on loopback that notes where it is asked to connect. It opens no tunnel's contents.

use std::{
    collections::BTreeMap,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex},
    time::Duration,
};

use hyper_util::client::proxy::matcher::Matcher;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::timeout,
};
use tokio_util::sync::{CancellationToken, DropGuard};
use url::{Position, Url};

use crate::{
    base::sync::lock,
    model::egress::{Destination, EgressRecord},
};

const HEAD_BYTES: u64 = 64 * 1024;
const HOST_BYTES: usize = 255;
const DESTINATIONS: usize = 1000;
const CONNECTIONS: usize = 256;
const PATIENCE: Duration = Duration::from_secs(20);

/// What the proxy does with a request, once it has noted it.
pub(super) enum ProxyMode {
    Refuse,
    /// Connects, through the user's own proxy where this names one.
    Forward(Box<Matcher>),
}

/// It stops, with all its connections, when dropped.
pub(crate) struct Proxy {
    pub(super) address: SocketAddr,
    shared: Arc<Shared>,
    _running: DropGuard,
}

struct Shared {
    mode: ProxyMode,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    requests: BTreeMap<(String, u16), usize>,
    overflowed: bool,
}

impl Proxy {
    pub(super) async fn listen(mode: ProxyMode) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let shared = Arc::new(Shared { mode, seen: Mutex::default() });
        let running = CancellationToken::new();
        tokio::spawn(running.clone().run_until_cancelled_owned(serve(listener, shared.clone())));
        Ok(Self { address, shared, _running: running.drop_guard() })
    }

    pub(crate) fn seen(&self) -> EgressRecord {
        let seen = lock(&self.shared.seen);
        let destinations = seen.requests.iter().map(|((host, port), &requests)| Destination {
            host: host.clone(),
            port: *port,
            requests,
        });
        EgressRecord { destinations: destinations.collect(), overflowed: seen.overflowed }
    }
}

async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((client, _)) => _ = connections.spawn(shared.clone().answer(client)),
            // Out of file descriptors, most likely.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

impl Shared {
    fn note(&self, head: &Head) {
        let mut seen = lock(&self.seen);
        let key = (head.host.clone(), head.port);
        if seen.requests.len() < DESTINATIONS || seen.requests.contains_key(&key) {
            *seen.requests.entry(key).or_default() += 1;
        } else {
            seen.overflowed = true;
        }
    }

    async fn answer(self: Arc<Self>, client: TcpStream) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let Some(head) = timeout(PATIENCE, Head::read(&mut client)).await? else {
            return refuse(client, "400 Bad Request").await;
        };
        self.note(&head);
        if let ProxyMode::Forward(onward) = &self.mode
            && let Ok(Ok(mut server)) = timeout(PATIENCE, head.open(onward, &mut client)).await
        {
            return tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop);
        }
        refuse(client, "502 Bad Gateway").await
    }
}

async fn refuse(mut client: BufReader<TcpStream>, status: &str) -> io::Result<()> {
    let reply = format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    client.write_all(reply.as_bytes()).await?;
    client.shutdown().await?;
    // Closing with a body unread would reset the connection, and lose the reply.
    timeout(PATIENCE, tokio::io::copy(&mut client, &mut tokio::io::sink())).await?.map(drop)
}

/// A request up to its blank line.
struct Head {
    method: String,
    url: Url,
    host: String,
    port: u16,
    /// The header lines that are meant for the destination, each with its line ending.
    headers: Vec<u8>,
}

impl Head {
    async fn read(client: &mut BufReader<TcpStream>) -> Option<Self> {
        let mut client = client.take(HEAD_BYTES);
        let mut first = String::new();
        client.read_line(&mut first).await.ok()?;
        let mut words = first.split_ascii_whitespace();
        let (method, target) = (words.next()?.to_owned(), words.next()?);
        let scheme = if method == "CONNECT" { "https://" } else { "" };
        let url = Url::parse(&format!("{scheme}{target}")).ok()?;
        let mut headers = Vec::new();
        loop {
            let mut line = Vec::new();
            client.read_until(b'\n', &mut line).await.ok().filter(|read| *read > 0)?;
            let lower = line.to_ascii_lowercase();
            if lower.trim_ascii().is_empty() {
                break;
            }
            if !lower.starts_with(b"proxy-") && !lower.starts_with(b"connection:") {
                headers.extend(line);
            }
        }
        let host = url.host_str().filter(|host| host.len() <= HOST_BYTES)?.to_owned();
        Some(Self { method, host, port: url.port_or_known_default()?, url, headers })
    }

    /// Connects onward, and leaves both sides ready for their bytes to be copied.
    async fn open(
        &self,
        onward: &Matcher,
        client: &mut BufReader<TcpStream>,
    ) -> io::Result<TcpStream> {
        let is_tunnel = self.method == "CONNECT";
        let authority = format!("{}:{}", self.host, self.port);
        if !is_tunnel && self.url.scheme() != "http" {
            return Err(io::Error::other("TLS must go through a tunnel"));
        }
        let origin = format!("{}://{authority}", self.url.scheme());
        let next = onward.intercept(&origin.parse().map_err(io::Error::other)?);
        let address = match next.as_ref().map(|next| next.uri()) {
            None => authority.clone(),
            Some(uri) if uri.scheme_str() == Some("http") => {
                format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80))
            }
            Some(_) => return Err(io::Error::other("only an http:// proxy can be chained")),
        };
        let mut server = TcpStream::connect(address).await?;
        let target = match (is_tunnel, &next) {
            (true, None) => {
                client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
                return Ok(server);
            }
            (true, Some(_)) => &authority,
            (false, Some(_)) => self.url.as_str(),
            (false, None) => &self.url[Position::BeforePath..Position::AfterQuery],
        };
        let mut head = format!("{} {target} HTTP/1.1\r\n", self.method).into_bytes();
        head.extend(&self.headers);
        if let Some(credentials) = next.as_ref().and_then(|next| next.basic_auth()) {
            head.extend([b"Proxy-Authorization: ", credentials.as_bytes(), b"\r\n"].concat());
        }
        // One request a connection, so that a second one, to another host, is seen too.
        head.extend(if is_tunnel { "\r\n" } else { "Connection: close\r\n\r\n" }.bytes());
        server.write_all(&head).await?;
        Ok(server)
    }
}
