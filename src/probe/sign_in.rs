//! The discovery and auth phases. Over HTTP they run whenever a later phase does.

use super::Context;
use crate::model::Blocked;

pub(super) async fn discover(_context: &mut Context) -> Result<(), Blocked> {
    Ok(())
}

pub(super) async fn authorize(_context: &mut Context) -> Result<(), Blocked> {
    Ok(())
}

/// The first step of the resilience phase.
pub(super) async fn renew(_context: &mut Context) -> Result<(), Blocked> {
    Ok(())
}
