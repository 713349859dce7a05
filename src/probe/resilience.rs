//! The resilience phase: an ended session, and a fresh connection.

use std::time::Duration;

use reqwest::Method;

use super::{
    Context,
    protocol::{first_list, plain, probe},
};
use crate::{
    client::{request::Request, session::Session, stdio::Stop},
    model::{Blocked, Label, phase::Era},
};

pub(crate) async fn run(context: &mut Context) -> Result<(), Blocked> {
    for (session, record) in context.sessions.iter().zip(&context.evidence.sessions) {
        let list = first_list(&context.evidence, record);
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
    let Some(fresh) = session.sibling().await else { return };
    let mut request = plain(Label::FreshConnection, method);
    if !fresh.is_streamable_http() {
        request = request
            .timeout(Duration::from_millis(session.connector.plan.pacing.startup_timeout_ms));
    }
    let answer = fresh.send(request).await.exchange;
    fresh.close(Stop::Discard).await;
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
    if let Some(next) = session.sibling().await {
        next.open(next.opening(Label::SessionReopen)).await;
        next.close(Stop::Discard).await;
    }
}
