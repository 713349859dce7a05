use super::Check;

pub(super) const CHECKS: &[Check] = &[];

/// What several catalog checks derive from the listings.
#[derive(Default)]
pub(crate) struct Memo {}
