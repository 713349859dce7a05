//! The protocol phase: odd and wrong requests. None of them names a real tool.

use std::{sync::Arc, time::Duration};

use reqwest::Method;
use serde_json::json;

use super::RunState;
use crate::{
    client::{
        request::{Request, plain},
        session::Session,
    },
    model::{Blocked, Era, Evidence, Exchange, Label, ListKind, connection::SessionRecord},
};

/// Stands for a tool, a method and a resource that no server has.
const MADE_UP: &str = "mcpvouch-made-up-7f3a9c";
/// Shaped like a real id, so that the server looks it up.
const MADE_UP_SESSION: &str = "7f3a9c00-0000-4000-8000-000000000000";
const MADE_UP_REVISION: &str = "1999-01-01";
const FOREIGN_ORIGIN: &str = "https://foreign-origin.example";
/// A server may hold back a stream's headers until its first event, which may never come.
const STREAM_WAIT: Duration = Duration::from_secs(2);

pub(crate) async fn run(state: &mut RunState) -> Result<(), Blocked> {
    for (session, record) in state.sessions.iter().zip(&state.evidence.sessions) {
        let list = first_list(&state.evidence, record);
        let control = control(session, list).await;
        let mut requests = wrong_messages(&state.evidence, record);
        if let Some(control) = control {
            // A string of digits, which a careless server turns into a number.
            requests.push(plain(Label::IdEcho, control).id("7001"));
            requests.extend(wrong_headers(session, control, list.unwrap_or(control)));
        }
        if session.is_streamable_http() {
            requests.push(malformed_json(session.era));
            // GET names no era, and belongs to the handshake era where that is spoken.
            if session.era == Era::Handshake || state.session(Era::Handshake).is_none() {
                let wait = STREAM_WAIT.min(state.connector.timeout());
                requests.push(Request::bodiless(Label::GetStream, Method::GET).timeout(wait));
            }
        }
        for request in requests {
            // A 404 for an ended session is no answer to the probe.
            if probe(session, request.clone()).await.session_loss().is_some()
                && !request.changes_header("mcp-session-id")
                && session.reopen_if_expired().await
            {
                probe(session, request).await;
            }
        }
    }
    Ok(())
}

/// Sends a request whose refusal is an answer, and so no cause to sign in or open the session
/// again. Only a 429 is retried, after the wait that it asks for.
pub(super) async fn probe(session: &Session, request: Request) -> Arc<Exchange> {
    const RETRIES: usize = 2;
    let request = request.once();
    for _ in 0..RETRIES {
        let exchange = session.send(request.clone()).await.exchange;
        if exchange.status() != Some(429) {
            return exchange;
        }
    }
    session.send(request).await.exchange
}

/// The method of the first list that the server declares.
pub(super) fn first_list(evidence: &Evidence, session: &SessionRecord) -> Option<&'static str> {
    let is_declared = |kind: &ListKind| evidence.declares(session, kind.capability());
    ListKind::ALL.into_iter().find(is_declared).map(ListKind::method)
}

/// A harmless method that is known to work, so that a refusal of it is due to what a probe altered.
async fn control(session: &Session, list: Option<&'static str>) -> Option<&'static str> {
    if session.era == Era::Stateless {
        return Some("server/discover");
    }
    let works =
        async |label, method| session.send(plain(label, method)).await.exchange.result().is_some();
    if works(Label::Ping, "ping").await {
        return Some("ping");
    }
    works(Label::Control, list?).await.then_some(list?)
}

/// Its headers are right, so that it is the body that is refused.
fn malformed_json(era: Era) -> Request {
    let request = Request::text(Label::MalformedJson, r#"{"jsonrpc":"2.0","id":1,"method":"#);
    match era {
        Era::Stateless => request.header("mcp-method", "server/discover"),
        Era::Handshake => request,
    }
}

fn wrong_messages(evidence: &Evidence, session: &SessionRecord) -> Vec<Request> {
    let mut requests = vec![plain(Label::UnknownMethod, &format!("{MADE_UP}/method"))];
    if evidence.declares(session, "tools") {
        let call = |label, params| Request::new(label, "tools/call", params);
        requests.push(call(Label::InvalidParams, json!({"arguments": {}})));
        requests.push(call(Label::UnknownTool, json!({"name": MADE_UP, "arguments": {}})));
    }
    if evidence.declares(session, "resources") {
        let params = json!({"uri": format!("{MADE_UP}://nothing/here")});
        requests.push(Request::new(Label::UnknownResource, "resources/read", params));
    }
    requests
}

/// Servers may fairly let `ping` and `server/discover` past their session and version rules, so
/// those rules are tried on `list`.
fn wrong_headers(session: &Session, control: &str, list: &str) -> Vec<Request> {
    let mut requests = Vec::new();
    if session.is_streamable_http() || session.is_http_sse() {
        requests.push(plain(Label::Origin, control).header("origin", FOREIGN_ORIGIN));
    }
    if !session.is_streamable_http() {
        return requests;
    }
    requests.push(plain(Label::AcceptHeader, control).header("accept", "application/json"));
    if session.has_id() {
        requests.extend([
            plain(Label::BogusSession, list).header("mcp-session-id", MADE_UP_SESSION),
            plain(Label::MissingSession, list).without_header("mcp-session-id"),
        ]);
    }
    if session.revision().as_str() >= Era::FIRST_REVISION_WITH_HEADER {
        requests.push(plain(Label::VersionHeader, list).revision(MADE_UP_REVISION));
    }
    if session.era == Era::Stateless {
        let other = if list == "prompts/list" { "tools/list" } else { "prompts/list" };
        requests.push(plain(Label::RoutingHeaders, list).header("mcp-method", other));
    }
    requests
}
