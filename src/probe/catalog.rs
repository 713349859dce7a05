//! The catalog phase: list what each era offers.

use super::Context;
use crate::model::{
    Blocked, Phase,
    listing::{ListEnd, ListKind, RELIST_LABEL},
};

pub(super) async fn run(context: &mut Context) -> Result<(), Blocked> {
    for (session, record) in context.sessions.iter().zip(&context.evidence.sessions) {
        // Tools are asked for even when undeclared, since a model would be given them all the same.
        let kinds = ListKind::ALL.into_iter().filter(|kind| {
            *kind == ListKind::Tools || context.evidence.declares(record, kind.capability())
        });
        let mut tools_are_whole = false;
        for kind in kinds {
            let (list, last) = session.list(kind, kind.label()).await;
            if kind == ListKind::Tools {
                if last.status() == Some(401) {
                    return Err(context.connector.authorizer.refusal(&last));
                }
                tools_are_whole = list.end == ListEnd::Complete && list.entries.len() > 1;
            }
        }
        if tools_are_whole && context.plan.includes(Phase::Catalog) {
            session.list(ListKind::Tools, RELIST_LABEL).await;
        }
    }
    Ok(())
}
