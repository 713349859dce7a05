//! The resilience phase: an ended session, and a fresh connection.

use reqwest::Method;

use super::{
    RunState,
    protocol::{first_list, probe},
};
use crate::{
    client::{
        request::{Request, plain},
        session::Session,
        stdio::Shutdown,
    },
    model::{Blocked, Era, Label},
};

pub(crate) async fn run(state: &mut RunState) -> Result<(), Blocked> {
    for (session, record) in state.sessions.iter().zip(&state.evidence.sessions) {
        let list = first_list(&state.evidence, record);
        match session.era {
            Era::Stateless => fresh_connection(session, list.unwrap_or("server/discover")).await,
            Era::Handshake if session.has_id() => {
                ended_session(session, list.unwrap_or("ping")).await
            }
            Era::Handshake => {}
        }
    }
    Ok(())
}

/// Asks on the first connection before and after, so that a list which changes with time is not
/// taken for one that depends on the connection.
async fn fresh_connection(session: &Session, method: &str) {
    let control = async || session.send(plain(Label::FirstConnection, method)).await.exchange;
    let before = control().await;
    if before.result().is_none() {
        return;
    }
    let Some(fresh) = session.new_like_this().await else { return };
    let mut request = plain(Label::FreshConnection, method);
    if !fresh.is_streamable_http() {
        request = request.timeout(session.connector.startup_timeout());
    }
    let answer = fresh.send(request).await.exchange;
    fresh.close(Shutdown::Discard).await;
    if answer.result() != before.result() {
        control().await;
    }
}

/// Ends the run's own session, which nothing needs after this phase: a server may allow only one.
async fn ended_session(session: &Session, method: &str) {
    let delete = probe(session, Request::bodiless(Label::SessionEnd, Method::DELETE)).await;
    if !delete.is_success() {
        return;
    }
    probe(session, plain(Label::SessionReinit, method)).await;
    if let Some(next) = session.new_like_this().await {
        next.open(Label::SessionReopen).await;
        next.close(Shutdown::Discard).await;
    }
}
