//! Opening and closing a session.

use std::{
    sync::{Arc, Mutex, atomic::AtomicU64},
    time::Duration,
};

use reqwest::Method;
use serde_json::{Value, json};

use super::{OpenTransport, Session, State, framing::client_info};
use crate::{
    base::{escape, sync::lock},
    client::{
        connector::Connector,
        http_sse::SseConnection,
        request::{Reply, Request, plain},
        stdio::Shutdown,
    },
    model::{Era, Label},
};

impl Session {
    /// A session that has sent nothing yet, on a new connection pool or a new process.
    pub(crate) fn new(connector: &Arc<Connector>, era: Era) -> Result<Self, String> {
        let transport = match connector.http() {
            Some(http) => OpenTransport::Streamable(http),
            None => OpenTransport::Stdio(connector.start_process()?),
        };
        Ok(Self::over(transport, connector, era))
    }

    /// Like [`Self::new`], over HTTP+SSE. `None` when the server does not speak that.
    pub(crate) async fn over_http_sse(connector: &Arc<Connector>) -> Option<Self> {
        Some(Self::over(open_sse(connector).await?, connector, Era::Handshake))
    }

    /// Another session like this one, not yet opened.
    pub(crate) async fn new_like_this(&self) -> Option<Self> {
        Some(Self::over(self.new_transport().await?, &self.connector, self.era))
    }

    fn over(transport: OpenTransport, connector: &Arc<Connector>, era: Era) -> Self {
        let pinned = connector.plan.protocol_version.as_deref();
        let pinned = pinned.filter(|pinned| era.revisions().contains(pinned));
        let revision = pinned.unwrap_or(era.newest_revision()).to_owned();
        Self {
            connector: Arc::clone(connector),
            era,
            state: Mutex::new(State { transport, revision, is_open: false, id: None }),
            next_id: AtomicU64::new(1),
            reopenings: Default::default(),
            silences_in_a_row: Default::default(),
            declared: Default::default(),
        }
    }

    pub(super) async fn new_transport(&self) -> Option<OpenTransport> {
        let current = lock(&self.state).transport.clone();
        match current {
            OpenTransport::Streamable(_) => self.connector.http().map(OpenTransport::Streamable),
            OpenTransport::Sse(..) => open_sse(&self.connector).await,
            OpenTransport::Stdio(_) => {
                self.connector.start_process().ok().map(OpenTransport::Stdio)
            }
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        lock(&self.state).is_open
    }

    /// Sends a child `initialize`, to see whether it has finished starting. That may fix its era, so
    /// the caller replaces the process if it turns out to be stateless.
    pub(crate) async fn wake(&self) -> Option<Reply> {
        let OpenTransport::Stdio(process) = lock(&self.state).transport.clone() else {
            return None;
        };
        let request = self.initialize(Label::Wake, Era::Handshake.newest_revision()).id("wake");
        let plain = Self::over(OpenTransport::Stdio(process), &self.connector, Era::Handshake);
        Some(plain.deliver(&request.timeout(self.connector.startup_timeout())).await)
    }

    fn initialize(&self, label: Label, revision: &str) -> Request {
        let params = json!({"protocolVersion": revision, "capabilities": self.capabilities(), "clientInfo": client_info()});
        Request::new(label, "initialize", params)
    }

    /// Sends `server/discover` or `initialize`, and if the server accepts it, all else that opens
    /// the session. [`Self::is_open`] then says whether it worked.
    pub(crate) async fn open(&self, label: Label) -> Reply {
        let patience = match lock(&self.state).transport {
            OpenTransport::Stdio(_) => self.connector.startup_timeout(),
            _ => self.connector.timeout(),
        };
        self.open_within(label, patience).await
    }

    pub(crate) async fn open_within(&self, label: Label, patience: Duration) -> Reply {
        let is_judged = label == Label::Initialize;
        let opening = match self.era {
            Era::Stateless => plain(label, "server/discover"),
            Era::Handshake => self.initialize(label, &self.revision()),
        };
        let reply = self.deliver(&opening.timeout(patience)).await;
        if self.accept(&reply) && self.era == Era::Handshake {
            let label = if is_judged { Label::NotificationAck } else { Label::Initialized };
            let acknowledgement =
                Request::notification(label, "notifications/initialized", Value::Null);
            self.deliver(&acknowledgement).await;
        }
        reply
    }

    fn accept(&self, reply: &Reply) -> bool {
        let result = reply.exchange.result().unwrap_or(&Value::Null);
        let mut state = lock(&self.state);
        let agreed = match self.era {
            Era::Stateless => result["supportedVersions"]
                .as_array()
                .and_then(|versions| versions.iter().find(|version| **version == state.revision)),
            Era::Handshake => result.get("protocolVersion"),
        };
        let agreed = agreed.and_then(Value::as_str).filter(|revision| !revision.is_empty());
        let Some(revision) = agreed else { return false };
        (state.revision, state.is_open) = (escape::excerpt(revision, 40), true);
        if let OpenTransport::Stdio(process) = &state.transport {
            process.serves(self.era);
        }
        true
    }

    /// Ends the session: a DELETE where the server issued an id, or else its process or stream.
    pub(crate) async fn close(&self, how: Shutdown) {
        let state = lock(&self.state).clone();
        match state.transport {
            OpenTransport::Stdio(process) => process.stop(how).await,
            OpenTransport::Streamable(_) if state.id.is_some() => {
                let patience = self.connector.timeout().min(Duration::from_secs(2));
                let delete = Request::bodiless(Label::Close, Method::DELETE);
                self.deliver(&delete.once().timeout(patience)).await;
            }
            OpenTransport::Sse(_, stream) => stream.close(),
            OpenTransport::Streamable(_) => {}
        }
    }
}

async fn open_sse(connector: &Connector) -> Option<OpenTransport> {
    let (http, url) = (connector.http()?, connector.server.url()?);
    let credentials = connector.authorizer.headers().await;
    let transport = SseConnection::open(&http, url, credentials, connector.timeout()).await?;
    Some(OpenTransport::Sse(http, Arc::new(transport)))
}
