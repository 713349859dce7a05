//! What the registry says about a check.

use std::collections::BTreeMap;

use crate::{
    checks::registry,
    model::{CheckId, Report, telemetry::Guidance},
};

/// This version's own guidance.
pub(crate) fn ours(id: &str) -> Option<Guidance> {
    let check = registry::find(id)?;
    let guidance = check.guidance.as_ref();
    let steps = guidance.into_iter().flat_map(|guidance| guidance.steps);
    Some(Guidance {
        rule: check.rule.to_owned(),
        source: check.source.to_owned(),
        advice: guidance.map(|guidance| guidance.advice.to_owned()),
        meaning: guidance.map(|guidance| guidance.meaning.to_owned()),
        steps: steps.map(|step| (*step).to_owned()).collect(),
    })
}

/// The guidance that a report carries, which is of the version that judged it, or else ours.
pub(super) fn for_check(report: &Report, id: &CheckId) -> Option<Guidance> {
    let carried = report.extras.guidance.as_ref().and_then(|guidance| guidance.get(id));
    carried.cloned().or_else(|| ours(id.as_str()))
}

/// What `--guidance` adds.
pub(crate) fn dictionary(report: &Report) -> BTreeMap<CheckId, Guidance> {
    let problems = report.problems().into_iter();
    problems.filter_map(|finding| Some((finding.id.clone(), ours(finding.id.as_str())?))).collect()
}

/// Where a check is documented, from the registry: a saved report's `doc_url` is untrusted.
pub(super) fn web_address(id: &CheckId) -> Option<String> {
    registry::find(id.as_str()).map(|check| check.doc_url()).filter(|url| url.starts_with("https:"))
}
