//! When a run that meets a policy today will no longer do so.

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde::Serialize;

use super::{Context, Policy, rule::Gate};
use crate::attest::Believed;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Expiry {
    /// The last second in which the policy is met.
    pub(crate) at: Timestamp,
    pub(crate) cause: String,
}

impl Policy {
    /// `None` where time alone never makes it fail. The gates themselves are asked, so an exemption
    /// that the run does not need is no expiry.
    pub(crate) fn expiry(&self, run: &Believed, context: &Context) -> Option<Expiry> {
        let second = SignedDuration::from_secs(1);
        let mut ends = Vec::new();
        for rule in &self.rules {
            let Gate::MaxAge(age) = &rule.gate else { continue };
            let looked_up = context.lookup_time(run).map(|at| (at, "the lookup of advisories"));
            for (start, what) in looked_up.into_iter().chain([(run.ran_at(), "the run")]) {
                let cause = format!("{what} is then older than max_age, {}", age.text);
                ends.extend(start.checked_add(age.limit).ok().map(|at| Expiry { at, cause }));
            }
        }
        for exemption in &self.exemptions {
            let at = TimeZone::UTC.to_timestamp(exemption.expires.at(23, 59, 59, 0)).ok();
            let cause = format!("the exemption of {} ends", exemption.about);
            ends.extend(at.map(|at| Expiry { at, cause }));
        }
        ends.sort_by_key(|end| end.at);
        let is_last = |end: &Expiry| {
            let passes = |at| self.gate(run, &context.moved_to(at)).is_ok_and(|it| it.passed());
            end.at >= context.time() && end.at.checked_add(second).is_ok_and(|after| !passes(after))
        };
        let end = ends.into_iter().find(is_last)?;
        Some(Expiry { at: Timestamp::from_second(end.at.as_second()).ok()?, ..end })
    }
}
