//! Listing as a client that declares every capability, as an editor does. Servers show it more.

use std::time::Duration;

use serde_json::Value;

use super::contents::Reader;
use crate::{
    client::{
        request::plain,
        session::{Capabilities, Session},
        stdio::Shutdown,
    },
    model::{Era, Exchange, Label, ListKind, Listing, listing::List},
};

/// A second session that is silent for this long, and for five times as long as the first was,
/// will not open.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

/// What the first client was told.
#[derive(Clone, Copy)]
pub(super) struct First<'f> {
    pub(super) opening: &'f Exchange,
    pub(super) listing: &'f Listing,
}

pub(super) async fn list(session: &Session, first: First<'_>, reader: &mut Reader<'_>) {
    if session.era == Era::Stateless {
        // Each request declares its own capabilities, so the session can stay.
        session.declare(Capabilities::All);
        let opening = session.send(plain(Label::OpenAsCapable, "server/discover")).await.exchange;
        list_on(session, &opening, first, reader).await;
        return session.declare(Capabilities::None);
    }
    let (connector, plan) = (&session.connector, &session.connector.plan);
    let is_child = connector.server.url().is_none();
    // Many servers of the old transport serve one stream at a time.
    let runs_alone = session.is_http_sse()
        || (is_child && (plan.skip_era_check || plan.protocol_version.is_some()));
    let patience = if is_child { connector.startup_timeout() } else { connector.timeout() };
    let as_before = Duration::from_secs_f64(first.opening.timing.total_ms * 5.0 / 1000.0);
    let patience = patience.min(as_before.max(LEAST_PATIENCE));
    if !runs_alone {
        let refused = in_new_session(session, patience, first, reader).await;
        if !refused || !(is_child || session.has_id()) {
            return;
        }
    }
    session.close(Shutdown::Discard).await;
    in_new_session(session, patience, first, reader).await;
    // A process or a stream is opened again when the next request finds it closed.
    if session.has_id() {
        session.reopen().await;
    }
}

/// Returns whether the server would not open a session, which it might once the first has ended.
async fn in_new_session(
    like: &Session,
    patience: Duration,
    first: First<'_>,
    reader: &mut Reader<'_>,
) -> bool {
    // Some SDKs of earlier revisions refuse a member of `capabilities` that they do not know.
    let is_earlier = like.revision().as_str() < Era::Handshake.newest_revision();
    for declared in [Capabilities::All].into_iter().chain(is_earlier.then_some(Capabilities::Basic))
    {
        let Some(session) = like.new_like_this().await else {
            like.record_not_sent(
                Label::OpenAsCapable,
                None,
                "nothing: no second session could be started",
            );
            return true;
        };
        session.declare(declared);
        let opening = session.open_within(Label::OpenAsCapable, patience).await.exchange;
        let is_open = session.is_open();
        if is_open {
            list_on(&session, &opening, first, reader).await;
        }
        session.close(Shutdown::Discard).await;
        if is_open || (opening.http.is_some() && opening.says_nothing()) {
            return false;
        }
    }
    true
}

async fn list_on(session: &Session, opening: &Exchange, first: First<'_>, reader: &mut Reader<'_>) {
    let (declared_first, first) = (first.opening.result().unwrap_or(&Value::Null), first.listing);
    let Some(declared) = opening.result() else { return };
    let mut listing = Listing::default();
    for kind in ListKind::WITH_SKILLS {
        let before: &List = first.list(kind);
        // Many pages of resources are data. A list that failed would fail again, unless it is
        // declared to this client alone.
        let is_newly_declared =
            kind.is_declared_in(declared) && !kind.is_declared_in(declared_first);
        let is_data = kind == ListKind::Resources && before.requests.len() > 1;
        let is_worth_asking = is_newly_declared || (before.is_whole() && !is_data);
        if is_worth_asking {
            *listing.list_mut(kind) = session.list(kind, Label::ListAsCapable).await.0;
        }
    }
    reader.read(session, &listing, 2).await;
}
