//! The client that embedders use.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Server,
    connector::Connector,
    egress::{self, Proxy},
    negotiate,
    recorder::Recorder,
    request::{Reply, Request},
    session::Session,
    stdio::Shutdown,
};
use crate::{
    base::escape,
    catalog::{Catalog, Tool, header_params},
    model::{
        Blocked, Era, Exchange, Label, ListKind, Plan,
        listing::{Coverage, ListEnd},
    },
};

/// A server may ask for the same call again with its state, but not without end.
const MAX_ROUND_TRIPS: usize = 10;

/// Why the client has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The caller's settings cannot be used.
    #[error("{0}")]
    Settings(String),
    /// The caller named a server or tool that is unknown or ambiguous.
    #[error("{0}")]
    Name(String),
    /// The server could not be reached or signed in to. [`Blocked::hint`] says what to try.
    #[error("{0}")]
    Unreachable(Blocked),
    /// The server answered with a JSON-RPC error.
    #[error("the server answered with error {code} {}", escape::quote(message))]
    #[non_exhaustive]
    Refused {
        /// The error's code.
        code: i64,
        /// The error's message, redacted.
        message: String,
    },
    /// The server's answer was missing or unusable.
    #[error("{0}")]
    Misbehaved(String),
}

/// A connection to one server, in the newest era that it speaks. Calls may overlap.
///
/// ```no_run
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// use mcpvouch::client::{Client, Server};
///
/// let client = Client::connect(Server::http("https://mcp.example/mcp")?).await?;
/// for tool in client.catalog().await?.tools() {
///     println!("{} is {}", tool.name(), tool.kind());
/// }
/// let result = client.call_tool("search", serde_json::json!({"query": "rust"})).await?;
/// client.close().await;
/// # Ok(()) }
/// ```
pub struct Client {
    session: Arc<Session>,
    opening: Arc<Exchange>,
    tools: tokio::sync::Mutex<Option<Arc<Vec<Value>>>>,
    _egress: Option<Proxy>,
}

impl Client {
    /// Starts or reaches the server, signs in, and agrees on a revision.
    pub async fn connect(server: Server) -> Result<Self, Error> {
        Self::connect_with(server, Plan::default()).await
    }

    pub(crate) async fn connect_with(server: Server, plan: Plan) -> Result<Self, Error> {
        let plan = Plan { skip_era_check: true, ..plan };
        let connector = Connector::new(server, plan, Recorder::without_history(), Arc::default());
        let _egress = egress::start(&connector).await.map_err(Error::Unreachable)?;
        connector.authorizer.sign_in(&connector).await.map_err(Error::Unreachable)?;
        let opened =
            negotiate::open_sessions(&connector).await.map_err(Error::Unreachable)?.swap_remove(0);
        Ok(Self {
            session: opened.session,
            opening: opened.opening,
            tools: Default::default(),
            _egress,
        })
    }

    /// The protocol revision in use.
    pub fn protocol_version(&self) -> String {
        self.session.revision()
    }

    /// Lists the server's tools, prompts and resource templates.
    pub async fn catalog(&self) -> Result<Catalog, Error> {
        let opening = self.opening.result().unwrap_or(&Value::Null);
        let declared = async |kind: ListKind| {
            if opening["capabilities"][kind.capability()].is_null() {
                Ok(Vec::new())
            } else {
                self.list(kind).await
            }
        };
        Ok(Catalog::new(
            opening["instructions"].as_str().map(str::to_owned),
            self.tools(true).await?.to_vec(),
            declared(ListKind::Prompts).await?,
            declared(ListKind::Templates).await?,
        ))
    }

    /// Calls a tool, whatever its annotations say, and returns its result as the server sent it.
    /// A tool's own failure is a result with `isError`. One with an invalid `x-mcp-header` is
    /// refused where the protocol says so.
    pub async fn call_tool(&self, name: &str, arguments: Value) -> Result<Value, Error> {
        let mut reply = self.call(name, arguments).await?;
        Ok(reply.unredacted["result"].take())
    }

    /// Ends the session, and the server's process if we started one.
    pub async fn close(self) {
        self.session.close(Shutdown::Discard).await;
    }

    /// Has the secrets among these arguments masked in what is recorded from now on.
    #[cfg(feature = "cli")]
    pub(crate) fn register_secrets(&self, arguments: &Value) {
        let redactor = &self.session.connector.recorder.redactor;
        super::arguments::mask("", &mut arguments.clone(), redactor);
    }

    /// Text from the server, without this connection's secrets.
    pub(crate) fn redact(&self, text: &str) -> String {
        self.session.connector.recorder.redactor.text(text)
    }

    /// The reply holds a result.
    pub(crate) async fn call(&self, name: &str, arguments: Value) -> Result<Reply, Error> {
        let tools = self.tools(false).await?;
        let listed = tools.iter().find(|tool| Tool::new(tool).name() == name);
        let unlisted = json!({"name": name});
        let tool = Tool::new(listed.unwrap_or(&unlisted));
        let mirrors = self.session.era == Era::Stateless && self.session.is_streamable_http();
        if let Some(fault) = header_params::first_violation(tool).filter(|_| mirrors) {
            let (name, fault) = (escape::quote(name), self.redact(&fault));
            return Err(Error::Misbehaved(format!(
                "the tool {name} must not be called: an x-mcp-header of it {fault}"
            )));
        }
        let first = Request::call(Label::ClientCall, tool, arguments);
        let mut request = first.clone();
        for _ in 0..MAX_ROUND_TRIPS {
            let reply = self.send(request.clone()).await?;
            match first.resumed(&reply.unredacted["result"]) {
                Some(next) => request = next,
                None => return Ok(reply),
            }
        }
        let excess = format!("the tool asked for more than {MAX_ROUND_TRIPS} round trips");
        Err(Error::Misbehaved(excess))
    }

    /// The reply holds a result.
    async fn send(&self, request: Request) -> Result<Reply, Error> {
        let reply = self.unless_halted(self.session.send(request)).await?;
        reply.exchange.result().ok_or_else(|| self.failure(&reply.exchange))?;
        Ok(reply)
    }

    async fn unless_halted<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        tokio::select! {
            biased;
            reason = self.session.connector.kill_switch.tripped() => Err(Error::Unreachable(reason)),
            outcome = work => Ok(outcome),
        }
    }

    fn failure(&self, exchange: &Exchange) -> Error {
        if exchange.is_refusal() {
            return Error::Unreachable(self.session.connector.authorizer.refusal(exchange));
        }
        let message = exchange.error_message().unwrap_or_default().to_owned();
        let method = exchange.method().unwrap_or("the request");
        match exchange.error_code() {
            Some(code) => Error::Refused { code, message },
            None => Error::Misbehaved(format!("{method} got {}", exchange.describe())),
        }
    }

    /// The tools as last listed. A call needs its tool's schema, for the headers that mirror it.
    pub(crate) async fn tools(&self, afresh: bool) -> Result<Arc<Vec<Value>>, Error> {
        let mut cached = self.tools.lock().await;
        match &*cached {
            Some(tools) if !afresh => Ok(Arc::clone(tools)),
            _ => Ok(Arc::clone(cached.insert(Arc::new(self.list(ListKind::Tools).await?)))),
        }
    }

    async fn list(&self, kind: ListKind) -> Result<Vec<Value>, Error> {
        let (list, last) = self.unless_halted(self.session.list(kind, kind.label())).await?;
        let method = kind.method();
        match list.coverage(Some(&last)) {
            Coverage::Whole | Coverage::NoSuchMethod => Ok(list.entries.to_vec()),
            _ if list.end == ListEnd::Failed => Err(self.failure(&last)),
            _ => Err(Error::Misbehaved(format!("{method} loops, or is longer than our limits"))),
        }
    }
}
