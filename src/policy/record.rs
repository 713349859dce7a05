//! From a decision to the record of it that an approval carries.

use super::{
    Decision, GateResult, Policy,
    decision::ExemptionResult,
    exemption::{Excused, ExemptionState},
    vex::{VexResult, VexState},
};
use crate::{
    attest::{AppliedPolicy, AppliedRule, PolicyInput, RecordedExemption},
    base::{digest::Digest, words::variant},
};

impl Policy {
    /// What to sign with a run that met this policy, for
    /// [`Statement::approved_under`](crate::attest::Statement::approved_under). `None` for a
    /// decision that is a refusal.
    pub fn record(&self, decision: &Decision) -> Option<AppliedPolicy> {
        let excusing = decision.vex.iter().filter(|it| it.state == VexState::Applied);
        let exemptions = decision.exemptions.iter().map(exemption).chain(excusing.map(vex));
        decision.passed().then(|| AppliedPolicy {
            judged_at: decision.judged_at,
            file: decision.policy.as_ref().map(|it| PolicyInput::new(&it.file, it.digest)),
            name: self.name.clone(),
            rules: decision.gates().iter().map(rule).collect(),
            accept_from: self.bom_tools.clone(),
            exemptions: exemptions.collect(),
            vex: decision.vex_files.iter().map(|it| PolicyInput::new(&it.0, it.1)).collect(),
        })
    }
}

impl PolicyInput {
    /// The folder means nothing to a reader elsewhere, and may name a person.
    pub(crate) fn new(path: &str, digest: Digest) -> Self {
        Self { name: path.rsplit(['/', '\\']).next().unwrap_or(path).to_owned(), digest }
    }
}

fn rule(result: &GateResult) -> AppliedRule {
    AppliedRule {
        gate: result.gate.to_owned(),
        asked: result.asked.clone(),
        entries: result.entries.clone(),
        found: result.met.map(|_| result.found.clone()),
    }
}

fn exemption(ExemptionResult { state, exemption, .. }: &ExemptionResult) -> RecordedExemption {
    let kind = match exemption.about {
        Excused::Check(_) => "check",
        Excused::Vulnerability(_) => "vulnerability",
    };
    RecordedExemption {
        kind: kind.to_owned(),
        id: exemption.about.to_string(),
        items: exemption.items.clone().unwrap_or_default(),
        reason: exemption.reason.clone(),
        expires: Some(exemption.expires),
        ticket: exemption.ticket.clone(),
        applied: *state == ExemptionState::Applied,
    }
}

fn vex(result: &VexResult) -> RecordedExemption {
    let why = result.justification.iter().map(variant).chain(result.impact_statement.clone());
    let said = Vec::from_iter([variant(&result.status)].into_iter().chain(why)).join(", ");
    RecordedExemption {
        kind: "vex".to_owned(),
        id: result.vulnerability.clone(),
        items: [&result.products[..], &result.subcomponents].concat(),
        reason: format!("{said}, says {}", result.author),
        expires: None,
        ticket: None,
        applied: true,
    }
}
