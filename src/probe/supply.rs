use super::Context;

pub(super) async fn run(_context: &mut Context) {}
