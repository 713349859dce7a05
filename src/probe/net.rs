use super::Context;
use crate::model::Blocked;

pub(crate) async fn run(_context: &mut Context) -> Result<(), Blocked> {
    Ok(())
}
