//! The catalog phase: list what each era offers.

use super::RunState;
use crate::model::{
    Blocked, Exchange, Label, Layer, ListKind, Phase, connection::SessionRecord, exchange::code,
};

pub(super) async fn run(state: &mut RunState) -> Result<(), Blocked> {
    for (session, record) in state.sessions.iter().zip(&state.evidence.sessions) {
        // Tools are asked for even when undeclared, since a model would be given them all the same.
        let kinds = ListKind::ALL.into_iter().filter(|kind| {
            *kind == ListKind::Tools || state.evidence.declares(record, kind.capability())
        });
        let mut tools_are_whole = false;
        for kind in kinds {
            let (list, last) = session.list(kind, kind.label()).await;
            if kind == ListKind::Tools {
                require_access(state, record, &last)?;
                tools_are_whole = list.is_whole() && list.entries.len() > 1;
            }
        }
        if tools_are_whole && state.plan.includes(Phase::Catalog) {
            session.list(ListKind::Tools, Label::RelistTools).await;
        }
    }
    Ok(())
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
            "mcpvouch declares none. Save the list with another client, and judge it with --catalog.",
        ));
    }
    Ok(())
}
