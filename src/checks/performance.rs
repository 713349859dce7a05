use super::Check;

pub(super) const CHECKS: &[Check] = &[];

pub(super) fn latency(_facts: &super::Facts<'_>) -> Vec<crate::model::execution::ToolLatency> {
    Vec::new()
}
