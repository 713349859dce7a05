//! Listing as a client that declares every capability, as an editor does. Servers show it more.

use std::time::Duration;

use super::contents::Reader;
use crate::{
    client::{request::plain, session::Session, stdio::Shutdown},
    model::{Era, Exchange, Label, ListKind, Listing, listing::List},
};

/// A second process that is silent for this long is waiting for the first to let go of something.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

pub(super) async fn list(
    session: &Session,
    opening: &Exchange,
    first: &Listing,
    reader: &mut Reader<'_>,
) {
    if session.era == Era::Stateless {
        // Each request declares its own capabilities, so the session can stay.
        session.declare_every_capability(true);
        let opening = session.send(plain(Label::OpenAsCapable, "server/discover")).await.exchange;
        list_on(session, &opening, first, reader).await;
        return session.declare_every_capability(false);
    }
    let (connector, plan) = (&session.connector, &session.connector.plan);
    let is_child = connector.server.url().is_none();
    // Many servers of the old transport serve one stream at a time.
    let runs_alone = session.is_http_sse()
        || (is_child && (plan.skip_era_check || plan.protocol_version.is_some()));
    let patience = if is_child { connector.startup_timeout() } else { connector.timeout() };
    if !runs_alone {
        let as_before = Duration::from_secs_f64(opening.timing.total_ms * 5.0 / 1000.0);
        let beside = if is_child { patience.min(as_before.max(LEAST_PATIENCE)) } else { patience };
        if in_new_session(session, beside, first, reader).await || !is_child {
            return;
        }
    }
    // The next request opens it again.
    session.close(Shutdown::Discard).await;
    in_new_session(session, patience, first, reader).await;
}

/// Returns whether the session opened.
async fn in_new_session(
    like: &Session,
    patience: Duration,
    first: &Listing,
    reader: &mut Reader<'_>,
) -> bool {
    let Some(session) = like.new_like_this().await else {
        like.record_not_sent(
            Label::OpenAsCapable,
            "nothing: a second session could not be started",
        );
        return false;
    };
    session.declare_every_capability(true);
    let opening = session.open_within(Label::OpenAsCapable, patience).await.exchange;
    let is_open = session.is_open();
    if is_open {
        list_on(&session, &opening, first, reader).await;
    }
    session.close(Shutdown::Discard).await;
    is_open
}

async fn list_on(session: &Session, opening: &Exchange, first: &Listing, reader: &mut Reader<'_>) {
    let Some(declared) = opening.result() else { return };
    let mut listing = Listing::default();
    for kind in ListKind::WITH_SKILLS {
        let before: &List = first.list(kind);
        // A list that failed would fail again, and many pages of resources are data.
        let is_worth_asking = match before.requests.len() {
            0 => kind.is_declared_in(declared),
            1 => before.is_whole(),
            _ => before.is_whole() && kind != ListKind::Resources,
        };
        if is_worth_asking {
            *listing.list_mut(kind) = session.list(kind, Label::ListAsCapable).await.0;
        }
    }
    reader.read(session, &listing, 2).await;
}
