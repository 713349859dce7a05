use super::Context;
use crate::model::Blocked;

pub(super) async fn run(_context: &mut Context) -> Result<(), Blocked> {
    Ok(())
}
