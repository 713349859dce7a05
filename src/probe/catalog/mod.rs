//! The catalog phase: list what each era offers, as each kind of client and at each stage.

mod capable;
mod contents;

use super::RunState;
use crate::model::{
    Blocked, Exchange, Label, Layer, ListKind, Listing, Phase, connection::SessionRecord,
    exchange::code,
};

pub(super) async fn run(state: &mut RunState) -> Result<(), Blocked> {
    state.refresh();
    for (session, record) in state.sessions.iter().zip(&state.evidence.sessions) {
        // Tools are asked for even when undeclared, since a model would be given them all the same.
        let kinds = ListKind::WITH_SKILLS
            .into_iter()
            .filter(|kind| *kind == ListKind::Tools || state.evidence.declares_list(record, *kind));
        let mut first = Listing::default();
        for kind in kinds {
            let (list, last) = session.list(kind, kind.label()).await;
            if kind == ListKind::Tools {
                require_access(state, record, &last)?;
            }
            *first.list_mut(kind) = list;
        }
        if first.tools.is_whole() && state.plan.includes(Phase::Catalog) {
            session.list(ListKind::Tools, Label::RelistTools).await;
        }
        if let Some(opening) = state.evidence.exchange(record.opened_by).filter(|_| pins_all(state))
        {
            let mut reader = contents::Reader::new(&state.plan);
            reader.read(session, &first, 1).await;
            capable::list(session, capable::First { opening, listing: &first }, &mut reader).await;
        }
    }
    Ok(())
}

fn pins_all(state: &RunState) -> bool {
    state.plan.includes(Phase::Catalog) && !state.only_shows_lists
}

/// A server may change its catalog once a tool has been called.
pub(super) async fn list_after_calls(state: &mut RunState) {
    state.refresh();
    let mut calls = state.evidence.all().filter(|exchange| exchange.phase >= Phase::Execution);
    if !calls.any(|exchange| exchange.subject.is_some()) || !pins_all(state) {
        return;
    }
    for (session, first) in state.sessions.iter().zip(state.evidence.listings()) {
        for kind in ListKind::ATTESTED.into_iter().filter(|kind| first.list(*kind).is_whole()) {
            session.list(kind, Label::ListAfterCalls).await;
        }
    }
}

/// A server may rightly keep its tools from this client. There is then no catalog to attest.
fn require_access(
    state: &RunState,
    session: &SessionRecord,
    last: &Exchange,
) -> Result<(), Blocked> {
    let is_declared = state.evidence.declares(session, ListKind::Tools.capability());
    if last.status() == Some(401) || (is_declared && last.is_refusal()) {
        return Err(state.connector.authorizer.refusal(last));
    }
    if last.error_code() == Some(code::MISSING_CLIENT_CAPABILITY) {
        return Err(Blocked::new(
            Layer::Readiness,
            format!("tools/list needs a client capability: {}", last.describe()),
            "mcpvouch's first client declares none. Save the list with another client, and judge it with --catalog.",
        ));
    }
    Ok(())
}
