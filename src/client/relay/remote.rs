//! Relaying to a URL: which request each message becomes, and the session that joins them.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use reqwest::{
    Method, Response,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use serde_json::{Value, json};
use tokio::{
    sync::mpsc,
    task::{AbortHandle, JoinSet},
    time::timeout,
};
use url::Url;

use super::{End, Relay};
use crate::{
    base::{json::parse_as_clients_do, limits, sync::lock},
    client::{
        connector::Connector,
        http::{Http, HttpRequest, read_body},
        http_sse, routing,
    },
    guard::{Id, error_response},
    model::{Label, exchange::code},
};

const SESSION_ID: &str = "mcp-session-id";
const PROTOCOL_VERSION: &str = "mcp-protocol-version";
const GOODBYE: Duration = Duration::from_secs(2);

pub(super) struct Remote {
    pub(super) relay: Arc<Relay>,
    connector: Arc<Connector>,
    http: Http,
    url: Url,
    session: Mutex<Session>,
    /// Held while a session that the server forgot is opened again.
    reopening: tokio::sync::Mutex<()>,
}

/// What the handshake era keeps between requests.
#[derive(Default)]
struct Session {
    /// The client's `initialize`.
    opening: Option<String>,
    headers: HeaderMap,
    /// Where messages are posted, over the old HTTP+SSE transport.
    sse_endpoint: Option<Url>,
    /// The task that reads the server's own stream.
    stream: Option<AbortHandle>,
}

/// A message that the guard has let through.
struct Outgoing {
    line: String,
    message: Value,
}

impl Outgoing {
    fn method(&self) -> &str {
        self.message["method"].as_str().unwrap_or_default()
    }

    /// `None` for a notification or a response.
    fn request_id(&self) -> Option<Id> {
        self.message.get("method").and(Id::new(&self.message["id"].to_string()))
    }

    /// Only a request of the stateless era states one.
    fn revision(&self) -> Option<&str> {
        self.message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
    }
}

pub(super) async fn relay(
    relay: &Arc<Relay>,
    connector: &Arc<Connector>,
    url: &Url,
) -> anyhow::Result<()> {
    let Some(signed_in) =
        relay.ended.run_until_cancelled(connector.authorizer.sign_in(connector)).await
    else {
        return Ok(());
    };
    signed_in?;
    let remote = Arc::new(Remote {
        relay: Arc::clone(relay),
        connector: Arc::clone(connector),
        http: connector.http().expect("the server has a URL"),
        url: url.clone(),
        session: Mutex::default(),
        reopening: Default::default(),
    });
    // The server may wait for a response while a request of ours waits for the server.
    let [(asks, asked), (responds, responses)] = [(); 2].map(|()| mpsc::channel(64));
    relay.read_client(move |line| {
        let message = parse_as_clients_do(line.as_bytes()).unwrap_or_else(|_| envelope(&line));
        let queue = if message.get("method").is_some() { &asks } else { &responds };
        _ = queue.blocking_send(Outgoing { line, message });
    });
    let both = async { tokio::join!(remote.dispatch(asked), remote.dispatch(responses)) };
    relay.ended.run_until_cancelled(both).await;
    let session = std::mem::take(&mut *lock(&remote.session));
    session.stream.iter().for_each(AbortHandle::abort);
    if session.headers.contains_key(SESSION_ID) {
        let goodbye = HttpRequest {
            headers: session.headers,
            ..HttpRequest::new(Method::DELETE, url.clone())
        };
        _ = timeout(GOODBYE, remote.send(goodbye)).await;
    }
    Ok(())
}

impl Remote {
    async fn dispatch(self: &Arc<Self>, mut queue: mpsc::Receiver<Outgoing>) {
        let mut requests = JoinSet::new();
        let mut by_id: HashMap<Id, AbortHandle> = HashMap::new();
        while let Some(outgoing) = queue.recv().await {
            while requests.try_join_next().is_some() {}
            by_id.retain(|_, task| !task.is_finished());
            if outgoing.method() == "notifications/cancelled" {
                let id = Id::new(&outgoing.message["params"]["requestId"].to_string());
                let task = id.and_then(|id| by_id.remove(&id));
                // The stateless era cancels by hanging up, and by nothing else.
                if lock(&self.session).opening.is_some() {
                    _ = timeout(self.connector.timeout(), self.exchange(&outgoing)).await;
                }
                task.iter().for_each(AbortHandle::abort);
            } else if let Some(id) =
                outgoing.request_id().filter(|_| outgoing.method() != "initialize")
            {
                let remote = Arc::clone(self);
                by_id.insert(id, requests.spawn(async move { remote.exchange(&outgoing).await }));
            } else if timeout(self.connector.timeout(), self.exchange(&outgoing)).await.is_err() {
                // These are waited for, since what follows may depend on them.
                self.fail(&outgoing, "the server did not answer in time");
            }
        }
        self.relay.client_is_done().await;
    }

    async fn exchange(self: &Arc<Self>, outgoing: &Outgoing) {
        if let Err(why) = self.try_exchange(outgoing).await {
            self.fail(outgoing, &why);
        } else if outgoing.method() == "notifications/initialized" {
            self.listen();
        }
    }

    async fn try_exchange(self: &Arc<Self>, outgoing: &Outgoing) -> Result<(), String> {
        let opens = outgoing.method() == "initialize";
        if opens {
            let mut session = lock(&self.session);
            (session.opening, session.headers) = (Some(outgoing.line.clone()), HeaderMap::new());
        }
        let request = self.post(outgoing);
        let used_session = request.headers.get(SESSION_ID).cloned();
        let mut response = self.send(request).await?;
        let is_again = match (response.status().as_u16(), used_session) {
            (404, Some(forgotten)) => self.reopen(&forgotten).await?,
            (400 | 404 | 405, _) if opens => self.open_old_transport().await,
            _ => false,
        };
        if is_again {
            response = self.send(self.post(outgoing)).await?;
        }
        if !response.status().is_success() {
            return self.pass_on_refusal(outgoing, response).await;
        }
        let is_streamable = lock(&self.session).sse_endpoint.is_none();
        let Some(id) = outgoing.request_id().filter(|_| is_streamable) else { return Ok(()) };
        if opens {
            self.keep_header(SESSION_ID, response.headers().get(SESSION_ID).cloned());
        }
        let take = |bytes: &[u8]| {
            if opens {
                self.keep_revision(bytes);
            }
            self.deliver(bytes);
            !lock(&self.relay.guard).awaits(&id)
        };
        self.read_answer(response, outgoing.revision().is_none(), take).await
    }

    pub(super) fn deliver(&self, bytes: &[u8]) {
        // A client that reads slowly must not hold up the signals.
        tokio::task::block_in_place(|| self.relay.server_sent(bytes));
    }

    /// Over stdio there is no status, so the client gets the server's JSON-RPC error, or one of ours.
    async fn pass_on_refusal(&self, outgoing: &Outgoing, response: Response) -> Result<(), String> {
        let status = response.status();
        let body = read_body(response, limits::MESSAGE_BYTES).await.unwrap_or_default();
        match crate::client::message::parse(&body) {
            Ok(said) if said["error"]["code"].is_i64() && outgoing.request_id().is_some() => {
                let error =
                    json!({"jsonrpc": "2.0", "id": outgoing.message["id"], "error": said["error"]});
                self.deliver(error.to_string().as_bytes());
                Ok(())
            }
            _ => Err(format!("the server answered HTTP {status}")),
        }
    }

    fn fail(&self, outgoing: &Outgoing, why: &str) {
        let why = self.connector.recorder.redactor.text(why);
        tracing::warn!("{}: {why}", crate::base::escape::excerpt(outgoing.method(), 100));
        if outgoing.request_id().is_some_and(|id| lock(&self.relay.guard).awaits(&id)) {
            self.deliver(
                error_response(&outgoing.message["id"].to_string(), code::INTERNAL_ERROR, &why)
                    .as_bytes(),
            );
        }
    }

    fn post(&self, outgoing: &Outgoing) -> HttpRequest {
        let mut request = self.post_in_session(outgoing.line.clone());
        if let Some(revision) = outgoing.revision() {
            let guard = lock(&self.relay.guard);
            let schema =
                outgoing.message["params"]["name"].as_str().and_then(|it| guard.input_schema(it));
            let schema = schema.filter(|_| outgoing.method() == "tools/call");
            let mut mirrored = routing::headers(&outgoing.message, schema);
            mirrored.push((PROTOCOL_VERSION.to_owned(), revision.to_owned()));
            _ = (request.headers.remove(SESSION_ID), request.headers.remove(PROTOCOL_VERSION));
            request.headers.extend(mirrored.iter().filter_map(|(name, value)| {
                Some((name.parse::<HeaderName>().ok()?, value.parse().ok()?))
            }));
        }
        request
    }

    fn post_in_session(&self, body: String) -> HttpRequest {
        let session = lock(&self.session);
        let url = session.sse_endpoint.as_ref().unwrap_or(&self.url).clone();
        HttpRequest {
            method: Method::POST,
            url,
            headers: session.headers.clone(),
            body: Some(body),
        }
        .with_header(ACCEPT, "application/json, text/event-stream")
        .with_header(CONTENT_TYPE, "application/json")
    }

    pub(super) fn get_in_session(&self) -> HttpRequest {
        let headers = lock(&self.session).headers.clone();
        HttpRequest { headers, ..HttpRequest::new(Method::GET, self.url.clone()) }
            .with_header(ACCEPT, "text/event-stream")
    }

    /// Sends with the credentials, and once more where a new token may help.
    pub(super) async fn send(&self, request: HttpRequest) -> Result<Response, String> {
        let (authorizer, mut may_retry) = (&self.connector.authorizer, true);
        loop {
            let (mut request, mut exchange) =
                (request.clone(), self.http.recorder.begin(Label::Control));
            request.headers.extend(authorizer.headers().await);
            let response = self.http.start(request, &mut exchange).await;
            let response = response.map_err(super::streams::got)?;
            if !matches!(exchange.status(), Some(401 | 403)) {
                return Ok(response);
            }
            if !(std::mem::take(&mut may_retry) && authorizer.recover(&exchange).await) {
                let refusal = authorizer.refusal(&exchange);
                return Err(format!("{}. {}", refusal.reason, refusal.hint));
            }
        }
    }

    fn keep_header(&self, name: &'static str, value: Option<HeaderValue>) {
        if let Some(value) = value {
            lock(&self.session).headers.insert(name, value);
        }
    }

    /// Returns whether these bytes answer `initialize`.
    fn keep_revision(&self, bytes: &[u8]) -> bool {
        let answer = crate::client::message::parse(bytes).unwrap_or_default();
        let revision = answer["result"]["protocolVersion"].as_str();
        self.keep_header(PROTOCOL_VERSION, revision.and_then(|it| it.parse().ok()));
        revision.is_some()
    }

    /// A client on stdio cannot know that its session expired, so its `initialize` is sent again.
    /// It is not shown the answer. Returns whether there is a new session.
    async fn reopen(self: &Arc<Self>, forgotten: &HeaderValue) -> Result<bool, String> {
        let _alone = self.reopening.lock().await;
        let opening = match &*lock(&self.session) {
            session if session.headers.get(SESSION_ID) != Some(forgotten) => return Ok(true),
            session => session.opening.clone().unwrap_or_default(),
        };
        let mut request = self.post_in_session(opening);
        _ = (request.headers.remove(SESSION_ID), request.headers.remove(PROTOCOL_VERSION));
        let response = self.send(request).await?;
        let Some(id) = response.headers().get(SESSION_ID).cloned() else { return Ok(false) };
        self.read_answer(response, false, |bytes| self.keep_revision(bytes)).await?;
        let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        let mut request = self.post_in_session(initialized.to_string());
        request.headers.insert(SESSION_ID, id.clone());
        self.send(request).await?;
        self.keep_header(SESSION_ID, Some(id));
        self.listen();
        Ok(true)
    }

    /// Opens the stream on which a server of the handshake era speaks unasked.
    fn listen(self: &Arc<Self>) {
        let (remote, mut session) = (Arc::clone(self), lock(&self.session));
        if session.sse_endpoint.is_none() {
            let task = tokio::spawn(async move { remote.read_own_stream().await });
            session.stream.replace(task.abort_handle()).iter().for_each(AbortHandle::abort);
        }
    }

    async fn open_old_transport(self: &Arc<Self>) -> bool {
        let (credentials, limit) =
            (self.connector.authorizer.headers().await, self.connector.timeout());
        let opened = http_sse::open_endpoint(&self.http, &self.url, credentials, limit).await;
        let Some((mut events, endpoint)) = opened else { return false };
        let remote = Arc::clone(self);
        let task = tokio::spawn(async move {
            remote.read_to_end(&mut events).await;
            remote.relay.end(End::Failed("the server ended its event stream".to_owned()));
        });
        let mut session = lock(&self.session);
        session.stream.replace(task.abort_handle()).iter().for_each(AbortHandle::abort);
        session.sse_endpoint = Some(endpoint);
        true
    }
}

/// The id and the method of a message that only lenient parsers read whole, such as one with half
/// of a surrogate pair.
fn envelope(line: &str) -> Value {
    #[derive(Default, serde::Deserialize, serde::Serialize)]
    struct Envelope {
        #[serde(default)]
        id: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        method: Option<String>,
    }
    json!(serde_json::from_str::<Envelope>(line).unwrap_or_default())
}
