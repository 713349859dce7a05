use super::Context;
use crate::model::{Blocked, egress::EgressRecord};

pub(crate) struct Watch {}

/// Starts the proxy if the plan asks for one. `Connector::add_variables` points the child at it.
pub(super) async fn start(_context: &mut Context) -> Result<Option<Watch>, Blocked> {
    Ok(None)
}

impl Watch {
    pub(super) fn finish(self) -> EgressRecord {
        EgressRecord::default()
    }
}
