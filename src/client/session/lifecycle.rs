//! Opening and closing a session.

use std::sync::{Arc, Mutex, atomic::AtomicU64};

use reqwest::Method;
use serde_json::{Value, json};

use super::{Link, Session, State, framing::client_info};
use crate::{
    base::{escape, sync::lock},
    client::{
        connector::Connector,
        http_sse::SseLink,
        request::{Reply, Request},
        stdio::Stop,
    },
    model::{Label, phase::Era},
};

impl Session {
    /// A session that has sent nothing yet, on a new connection pool or a new process.
    pub(crate) fn new(connector: &Arc<Connector>, era: Era) -> Result<Self, String> {
        let link = match connector.http() {
            Some(http) => Link::Streamable(http),
            None => Link::Stdio(connector.start_process()?),
        };
        Ok(Self::over(link, connector, era))
    }

    /// Like [`Self::new`], over HTTP+SSE. `None` when the server does not speak that.
    pub(crate) async fn over_http_sse(connector: &Arc<Connector>) -> Option<Self> {
        Some(Self::over(sse_link(connector).await?, connector, Era::Handshake))
    }

    /// Another session like this one, not yet opened.
    pub(crate) async fn sibling(&self) -> Option<Self> {
        Some(Self::over(self.new_link().await?, &self.connector, self.era))
    }

    fn over(link: Link, connector: &Arc<Connector>, era: Era) -> Self {
        let pinned = connector
            .plan
            .protocol_version
            .as_deref()
            .filter(|pinned| era.revisions().contains(pinned));
        let revision = pinned.unwrap_or(era.newest_revision()).to_owned();
        Self {
            connector: Arc::clone(connector),
            era,
            state: Mutex::new(State { link, revision, is_open: false, id: None }),
            next_id: AtomicU64::new(1),
            reopenings: Default::default(),
            silences_in_a_row: Default::default(),
        }
    }

    pub(super) async fn new_link(&self) -> Option<Link> {
        let current = lock(&self.state).link.clone();
        match current {
            Link::Streamable(_) => self.connector.http().map(Link::Streamable),
            Link::Sse(..) => sse_link(&self.connector).await,
            Link::Stdio(_) => self.connector.start_process().ok().map(Link::Stdio),
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        lock(&self.state).is_open
    }

    /// The `server/discover` or `initialize` request that opens this session.
    pub(crate) fn opening(&self, label: Label) -> Request {
        let request = match self.era {
            Era::Stateless => Request::new(label, "server/discover", Value::Null),
            Era::Handshake => Self::initialize(label, &self.revision()),
        };
        match lock(&self.state).link {
            Link::Stdio(_) => request.timeout(std::time::Duration::from_millis(
                self.connector.plan.pacing.startup_timeout_ms,
            )),
            _ => request,
        }
    }

    /// Returns once a child answers an `initialize` in any way, or ends. That leaves its era in
    /// doubt, so if it turns out to be stateless after all, it is replaced.
    pub(crate) async fn wake(&self) -> Option<Reply> {
        let Link::Stdio(process) = lock(&self.state).link.clone() else { return None };
        let request = Self::initialize(Label::Wake, Era::Handshake.newest_revision()).id("wake");
        let plain = Self::over(Link::Stdio(process), &self.connector, Era::Handshake);
        let patience = self.connector.plan.pacing.startup_timeout_ms;
        Some(plain.deliver(&request.timeout(std::time::Duration::from_millis(patience))).await)
    }

    fn initialize(label: Label, revision: &str) -> Request {
        Request::new(
            label,
            "initialize",
            json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client_info()}),
        )
    }

    /// Sends `opening`, and if the server accepts it, all else that opens the session.
    /// [`Self::is_open`] then says whether it worked.
    pub(crate) async fn open(&self, opening: Request) -> Reply {
        let acknowledgement_label = if opening.label == Label::Initialize {
            Label::NotificationAck
        } else {
            Label::Initialized
        };
        let mut acknowledgement =
            Request::notification(acknowledgement_label, "notifications/initialized", Value::Null);
        acknowledgement.header_changes.clone_from(&opening.header_changes);
        let reply = self.deliver(&opening).await;
        if self.accept(&reply) && self.era == Era::Handshake {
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
        let Some(revision) = agreed.and_then(Value::as_str).filter(|revision| !revision.is_empty())
        else {
            return false;
        };
        (state.revision, state.is_open) = (escape::excerpt(revision, 40), true);
        if let Link::Stdio(process) = &state.link {
            process.serves(self.era);
        }
        true
    }

    /// Ends the session: a DELETE where the server issued an id, the process where there is one.
    pub(crate) async fn close(&self, how: Stop) {
        let state = lock(&self.state).clone();
        match state.link {
            Link::Stdio(process) => process.stop(how).await,
            Link::Streamable(_) if state.id.is_some() => {
                let patience = self.connector.timeout().min(std::time::Duration::from_secs(2));
                self.deliver(
                    &Request::bodiless(Label::Close, Method::DELETE).once().timeout(patience),
                )
                .await;
            }
            _ => {}
        }
    }
}

async fn sse_link(connector: &Connector) -> Option<Link> {
    let http = connector.http()?;
    let link = SseLink::open(
        &http,
        connector.server.url()?,
        connector.authorizer.headers().await,
        connector.timeout(),
    )
    .await?;
    Some(Link::Sse(http, Arc::new(link)))
}
