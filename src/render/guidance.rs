//! What the registry says about a check.

use std::collections::BTreeMap;

use crate::{
    checks::{guidance, registry},
    model::{CheckId, Finding, Report, telemetry::Guidance},
};

/// The guidance that a report carries, which is of the version that judged it, or else ours.
pub(super) fn for_check(report: &Report, id: &CheckId) -> Option<Guidance> {
    let carried = report.extras.guidance.as_ref().and_then(|carried| carried.get(id));
    carried.cloned().or_else(|| guidance(id.as_str()))
}

/// A finding with advice of its own has another cause than the check's steps are about.
pub(super) fn for_finding(report: &Report, finding: &Finding) -> Option<Guidance> {
    let guidance = for_check(report, &finding.id)?;
    Some(match finding.advice == guidance.advice {
        true => guidance,
        false => Guidance {
            advice: finding.advice.clone(),
            meaning: None,
            steps: Vec::new(),
            ..guidance
        },
    })
}

/// What `--guidance` adds.
pub(crate) fn dictionary(report: &Report) -> BTreeMap<CheckId, Guidance> {
    let ids = report.problems().into_iter().map(|finding| &finding.id);
    ids.filter_map(|id| Some((id.clone(), guidance(id.as_str())?))).collect()
}

/// Where a check is documented, from the registry: a saved report's `doc_url` is untrusted.
pub(super) fn web_address(id: &CheckId) -> Option<String> {
    registry::find(id.as_str()).map(|check| check.doc_url()).filter(|url| url.starts_with("https:"))
}
