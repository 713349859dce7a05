//! An HTTP proxy that notes where it is asked to connect. It decrypts nothing.

use std::{
    collections::BTreeMap,
    io,
    net::Ipv4Addr,
    sync::{Arc, Mutex},
    time::Duration,
};

use hyper_util::client::proxy::matcher::Matcher;
use tokio::{
    io::{AsyncWriteExt, BufReader, sink},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    runtime::Handle,
    sync::Semaphore,
    time::timeout,
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    allowed::Allowed,
    onward::{self, Opened, Unopened},
    request::{Body, Head},
    transfer::{copy_body, pump, tls_hello},
};
use crate::{
    base::sync::lock,
    model::egress::{Destination, EgressRecord},
};

const DESTINATIONS: usize = 1000;
const CONNECTIONS: usize = 256;
const PATIENCE: Duration = Duration::from_secs(20);

const BAD_REQUEST: &str = "400 Bad Request";
const BAD_GATEWAY: &str = "502 Bad Gateway";
/// Not 403, which a server would report as a fault of its credentials.
const NOT_ALLOWED: &str = "502 Bad Gateway (the sandbox does not allow this host)";

/// What the proxy does with a request, once it has noted it.
pub(super) enum Mode {
    Refuse,
    Forward,
    /// Forwards only to these.
    Confine(Allowed),
}

/// It stops, with all its connections, when dropped.
pub(crate) struct Proxy {
    pub(super) shared: Arc<Shared>,
    _running: DropGuard,
}

type OnRefusal = Arc<dyn Fn(&str, u16) + Send + Sync>;

pub(super) struct Shared {
    mode: Mode,
    /// The user's own proxies.
    onward: Matcher,
    seen: Mutex<Seen>,
    on_refusal: Mutex<Option<OnRefusal>>,
    room: Arc<Semaphore>,
    runtime: Handle,
    running: CancellationToken,
}

#[derive(Default)]
struct Seen {
    destinations: BTreeMap<(String, u16), Destination>,
    overflowed: bool,
}

impl Proxy {
    pub(super) fn new(mode: Mode, onward: Matcher) -> Self {
        let (seen, on_refusal, running) = Default::default();
        let (room, runtime) = (Arc::new(Semaphore::new(CONNECTIONS)), Handle::current());
        let shared = Arc::new(Shared { mode, onward, seen, on_refusal, room, runtime, running });
        Self { _running: shared.running.clone().drop_guard(), shared }
    }

    /// Serves on the machine's loopback, and returns the port.
    pub(super) async fn listen(&self) -> io::Result<u16> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        self.shared.spawn(self.shared.clone().serve(listener));
        Ok(port)
    }

    /// Has this called with the host and port of each request that is refused, in place of the
    /// warning that is logged otherwise. It must not block.
    pub(crate) fn on_refusal(&self, tell: impl Fn(&str, u16) + Send + Sync + 'static) {
        *lock(&self.shared.on_refusal) = Some(Arc::new(tell));
    }

    pub(crate) fn seen(&self) -> EgressRecord {
        let seen = lock(&self.shared.seen);
        let destinations = seen.destinations.values().cloned().collect();
        EgressRecord { destinations, overflowed: seen.overflowed }
    }
}

impl Shared {
    /// Does `work` for as long as the proxy runs.
    pub(super) fn spawn(&self, work: impl Future<Output: Send + 'static> + Send + 'static) {
        self.runtime.spawn(self.running.clone().run_until_cancelled_owned(work));
    }

    pub(super) async fn serve(self: Arc<Self>, listener: TcpListener) {
        loop {
            let Ok((client, _)) = listener.accept().await else {
                // Out of file descriptors, most likely.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let (place, shared) = (self.room.clone().acquire_owned().await, self.clone());
            self.spawn(async move {
                _ = shared.answer(client).await;
                drop(place);
            });
        }
    }

    fn note(&self, host: &str, port: u16) {
        let (mut seen, key) = (lock(&self.seen), (host.to_owned(), port));
        if seen.destinations.len() < DESTINATIONS || seen.destinations.contains_key(&key) {
            let new = || Destination { host: host.to_owned(), port, ..Destination::default() };
            seen.destinations.entry(key).or_insert_with(new).requests += 1;
        } else {
            seen.overflowed = true;
        }
    }

    fn note_refusal(&self, host: &str, port: u16) {
        if matches!(self.mode, Mode::Confine(_))
            && let Some(noted) = lock(&self.seen).destinations.get_mut(&(host.to_owned(), port))
        {
            noted.refused = true;
        }
        let tell = lock(&self.on_refusal).clone();
        tell.inspect(|tell| tell(host, port));
    }

    async fn answer(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let (reader, writer) = stream.split();
        let mut client = Child { reader: BufReader::new(reader), writer };
        let Some(mut head) = timeout(PATIENCE, Head::read(&mut client.reader)).await? else {
            return client.refuse(BAD_REQUEST).await;
        };
        self.note(&head.host, head.port);
        let confined = match &self.mode {
            Mode::Forward => None,
            Mode::Confine(allowed) if allowed.names(&head.host, head.port) => match head.pin() {
                Some(body) => Some((allowed, body)),
                None => return client.refuse(BAD_REQUEST).await,
            },
            Mode::Confine(_) => return self.deny(&head, client, NOT_ALLOWED).await,
            Mode::Refuse => return self.deny(&head, client, BAD_GATEWAY).await,
        };
        let opening = onward::open(&head, &self.onward, confined.map(|(allowed, _)| allowed));
        match timeout(PATIENCE, opening).await {
            Ok(Ok(opened)) => self.carry(&head, client, opened, confined).await,
            Ok(Err(Unopened::Refused)) => self.deny(&head, client, NOT_ALLOWED).await,
            Ok(Err(Unopened::Failed)) | Err(_) => client.refuse(BAD_GATEWAY).await,
        }
    }

    async fn deny(&self, head: &Head, client: Child<'_>, status: &str) -> io::Result<()> {
        self.note_refusal(&head.host, head.port);
        client.refuse(status).await
    }

    async fn carry(
        &self,
        head: &Head,
        Child { mut reader, mut writer }: Child<'_>,
        mut opened: Opened,
        confined: Option<(&Allowed, Body)>,
    ) -> io::Result<()> {
        writer.write_all(&opened.reply).await?;
        let (was_declined, half_closed) = (opened.was_declined(), CancellationToken::new());
        let (from_server, mut server) = opened.server.split();
        let outward = async {
            match confined {
                None => {}
                Some((allowed, _)) if head.is_tunnel() && !was_declined => {
                    let (hello, name) = tls_hello(&mut reader).await?;
                    if let Some(other) = name.filter(|name| !allowed.names(name, head.port)) {
                        self.note(&other, head.port);
                        self.note_refusal(&other, head.port);
                        return Err(io::ErrorKind::PermissionDenied.into());
                    }
                    server.write_all(&hello).await?;
                }
                Some((_, body)) => {
                    if !head.is_tunnel() {
                        copy_body(body, &mut reader, &mut server).await?;
                    }
                    // What follows could be a request for another host.
                    pump(reader, sink(), &half_closed).await?;
                    return server.shutdown().await;
                }
            }
            pump(reader, server, &half_closed).await
        };
        tokio::try_join!(outward, pump(from_server, writer, &half_closed)).map(drop)
    }
}

/// A connection from the child process.
struct Child<'c> {
    reader: BufReader<ReadHalf<'c>>,
    writer: WriteHalf<'c>,
}

impl Child<'_> {
    async fn refuse(mut self, status: &str) -> io::Result<()> {
        let reply = format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        self.writer.write_all(reply.as_bytes()).await?;
        self.writer.shutdown().await?;
        // Closing with a body unread would reset the connection, and lose the reply.
        timeout(PATIENCE, tokio::io::copy(&mut self.reader, &mut sink())).await?.map(drop)
    }
}
