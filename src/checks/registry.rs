//! The list of all checks. Reports, docs/checks.md and spec/ follow from it.

use std::sync::LazyLock;

use super::{
    EvidenceView, Outcome, auth, baseline, catalog, discovery, egress, execution, handshake, net,
    performance, protocol, resilience, stdio, supply,
};
use crate::model::{Finding, Guidance, Phase};

/// One check: all that is said about it anywhere, beside the function that makes it.
pub(crate) struct Check {
    pub(crate) id: &'static str,
    pub(crate) phase: Phase,
    /// What a pass means, in a few words.
    pub(crate) title: &'static str,
    /// When it passes, warns or fails, and how severely.
    pub(crate) rule: &'static str,
    /// The specification and section, or the practice, that the rule comes from.
    pub(crate) source: &'static str,
    /// Absent only for a check that can neither warn nor fail.
    pub(crate) guidance: Option<Remedy>,
    pub(crate) run: fn(&EvidenceView<'_>) -> Outcome,
}

pub(crate) struct Remedy {
    /// The fix, in one line.
    pub(crate) advice: &'static str,
    /// What the problem means for agents and their users.
    pub(crate) meaning: &'static str,
    /// Steps that name the field, header or code to change.
    pub(crate) steps: &'static [&'static str],
}

impl Check {
    /// Whether its rule can at worst warn. The inventory publishes this, for gates to read.
    pub(crate) fn is_advisory(&self) -> bool {
        !self.rule.to_lowercase().contains("fail")
    }

    /// The anchor of its heading in docs/checks.md, as GitHub derives it.
    pub(crate) fn anchor(&self) -> String {
        self.id.replace('.', "")
    }

    /// Relative to the project's root until the manifest names a repository.
    pub(crate) fn doc_url(&self) -> String {
        let path = format!("docs/checks.md#{}", self.anchor());
        match env!("CARGO_PKG_REPOSITORY") {
            "" => path,
            repository => format!("{repository}/blob/HEAD/{path}"),
        }
    }
}

/// Every check, by phase.
pub(crate) fn all() -> &'static [&'static Check] {
    static ALL: LazyLock<Vec<&Check>> = LazyLock::new(|| {
        let groups = [
            net::CHECKS,
            stdio::LAUNCH_CHECKS,
            supply::CHECKS,
            discovery::CHECKS,
            handshake::CHECKS,
            protocol::CHECKS,
            catalog::CHECKS,
            baseline::CHECKS,
            execution::CHECKS,
            performance::CHECKS,
            resilience::CHECKS,
            auth::CHECKS,
            stdio::LIFETIME_CHECKS,
            egress::CHECKS,
        ];
        let mut checks: Vec<&Check> = groups.into_iter().flatten().collect();
        checks.sort_by_key(|check| check.phase);
        checks
    });
    &ALL
}

pub(crate) fn find(id: &str) -> Option<&'static Check> {
    all().iter().copied().find(|check| check.id == id)
}

/// Whether a failure could lie behind what this finding could not tell.
pub(crate) fn withholds_a_pass(finding: &Finding) -> bool {
    finding.undetermined && find(finding.id.as_str()).is_none_or(|check| !check.is_advisory())
}

/// What the check with this id asks, and how to meet it.
pub fn guidance(id: &str) -> Option<Guidance> {
    let check = find(id)?;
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

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn ids_and_anchors_are_unique() {
        let anchors: HashSet<String> = all().iter().map(|check| check.anchor()).collect();
        assert_eq!(anchors.len(), all().len());
    }

    #[test]
    fn a_check_whose_rule_can_warn_or_fail_has_guidance() {
        for Check { id, rule, source, guidance, .. } in all() {
            assert!(!source.is_empty() && !rule.is_empty(), "{id}");
            let rule = rule.to_lowercase();
            let Some(Remedy { advice, meaning, steps }) = guidance else {
                assert!(!rule.contains("warns") && !rule.contains("fails"), "{id} has no guidance");
                continue;
            };
            assert!(!advice.is_empty() && !meaning.is_empty(), "{id}");
            assert!(!steps.is_empty(), "{id} has no steps");
        }
    }
}
