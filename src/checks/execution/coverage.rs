//! How many tools were seen to work.

use std::collections::{HashMap, HashSet};

use super::{last_tries, results::CONTENT, subject};
use crate::{
    checks::EvidenceView,
    model::{CallOutcome, Finding, Label, Phase, Status, execution::ToolCoverage},
};

/// `None` when the run did not get as far as a list.
pub(crate) fn tool_coverage(
    evidence: &EvidenceView<'_>,
    findings: &[Finding],
) -> Option<ToolCoverage> {
    let listings = evidence.listings();
    let label = if evidence.began(Phase::Execution) { Label::Call } else { Label::Repeat };
    let mut worked: HashMap<&str, bool> = HashMap::new();
    for call in listings.iter().flat_map(|listing| last_tries(evidence, listing, label.clone())) {
        *worked.entry(subject(call)).or_insert(true) &= CallOutcome::new(call).worked();
    }
    let content = findings.iter().filter(|finding| finding.id == CONTENT.id);
    for item in content.flat_map(|finding| &finding.items) {
        worked.entry(&item.name).and_modify(|worked| *worked &= item.status != Status::Fail);
    }
    // A tool that only a later listing showed is attested too, and was never called.
    let offered = evidence.offers().iter().flat_map(|offer| offer.union.named_tools());
    let listed: HashSet<&str> = offered.map(|tool| tool.name()).collect();
    let called = || listed.iter().filter_map(|name| worked.get(name));
    (!listings.is_empty()).then(|| ToolCoverage {
        listed: listed.len(),
        called: called().count(),
        worked: called().filter(|worked| **worked).count(),
    })
}
