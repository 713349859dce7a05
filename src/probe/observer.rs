use crate::model::{Blocked, Evidence, Exchange, Listing, Phase, Plan};

/// Watches a run as it happens. Everything that it is shown is redacted.
pub(crate) trait Observer: Send + Sync {
    fn phase_started(&self, _phase: Phase) {}

    fn exchange(&self, _exchange: &Exchange) {}

    /// Also called for the phase in which a run is blocked.
    fn phase_finished(&self, _phase: Phase, _so_far: &Evidence) {}

    /// Called before the execution phase, off the runtime's threads, so it may wait for a person.
    /// It returns the plan with other `tools` or `permissions`, or ends the run.
    fn choose_tools(&self, _listings: &[Listing], plan: Plan) -> Result<Plan, Blocked> {
        Ok(plan)
    }
}

impl Observer for () {}
