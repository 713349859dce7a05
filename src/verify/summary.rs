//! What a verification found, for a reader that trusts the verifier and applies no gates itself.

use serde_json::{Value, json};

use super::Verified;
use crate::{
    attest::{
        PolicyInput, Statement,
        statement::STATEMENT_TYPE,
        summary::{PREDICATE_TYPE, VERIFIER},
    },
    base::{digest::Digest, json},
    policy::{Warning, evaluate, exemption::ExemptionState, vex::VexState},
};

/// Why there is no summary. Its reader would take any one for a pass.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum NoSummary {
    #[error("a gate is not met")]
    Refused,
    #[error("no signature was verified; sign the statement, and name the signer to trust")]
    Unsigned,
    #[error("no gate looks at the verdicts; add one, such as max_fail")]
    NoVerdictGate,
    #[error("the gates were judged as of another time")]
    AsOf,
}

impl Verified {
    /// The text of an in-toto Simple Verification Result about the statement's subjects, which
    /// [`Signable`](crate::sign::Signable) takes.
    pub fn summary(&self) -> Result<String, NoSummary> {
        let Self { believed, decision } = self;
        if !decision.passed() {
            return Err(NoSummary::Refused);
        }
        if decision.as_of.is_some() {
            return Err(NoSummary::AsOf);
        }
        if !believed.signer().is_verified() {
            return Err(NoSummary::Unsigned);
        }
        if decision.warnings().contains(&Warning::NoVerdictGate) {
            return Err(NoSummary::NoVerdictGate);
        }
        let policy = decision.policy.iter().map(|it| (it.file.as_str(), it.digest));
        let vex = decision.vex_files.iter().map(|(file, digest)| (file.as_str(), *digest));
        let is_as_written = decision.policy.as_ref().is_some_and(|it| !it.is_relaxed);
        let properties = [
            ("MCPVOUCH_SIGNATURE_VERIFIED", true),
            ("MCPVOUCH_GATES_MET", true),
            ("MCPVOUCH_POLICY_MET", is_as_written),
            ("MCPVOUCH_NO_FAILURES", has_no_failures(believed)),
        ];
        let gates = decision.gates().iter().filter(|it| it.met == Some(true));
        let exempted = decision.exemptions.iter().filter(|it| it.state == ExemptionState::Applied);
        Ok(json::pretty(&json!({
            "_type": STATEMENT_TYPE,
            "subject": Vec::from_iter(believed.vouched_subjects()),
            "predicateType": PREDICATE_TYPE,
            "predicate": {
                "verifier": {"id": VERIFIER, "policies": Vec::from_iter(policy.chain(vex).map(descriptor))},
                "timeCreated": format!("{:.0}", decision.judged_at),
                "properties": Vec::from_iter(properties.iter().filter(|it| it.1).map(|it| it.0)),
                VERIFIER: {
                    "ranAt": believed.ran_at(),
                    "trustedTime": believed.trusted_time(),
                    "signers": believed.signers(),
                    "gates": Vec::from_iter(gates.map(|it| json!({"gate": it.gate, "asked": it.asked}))),
                    "exemptions": Vec::from_iter(exempted.map(|it| &it.exemption)),
                    "vex": Vec::from_iter(decision.vex.iter().filter(|it| it.state == VexState::Applied)),
                    "warnings": decision.warnings(),
                },
            },
        })))
    }
}

fn descriptor((file, digest): (&str, Digest)) -> Value {
    json!({"name": PolicyInput::new(file, digest).name, "digest": {"sha256": digest}})
}

/// Whatever the gates allowed or excused. passmcp's statements may leave a check out.
fn has_no_failures(run: &Statement) -> bool {
    run.is_ours()
        && evaluate::completeness(run, false).is_ok()
        && run.counts().fail == 0
        && !run.verdicts().iter().any(|verdict| run.withholds_a_pass(verdict))
}
