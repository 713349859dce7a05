use super::Check;

pub(super) const LAUNCH_CHECKS: &[Check] = &[];
pub(super) const LIFETIME_CHECKS: &[Check] = &[];
