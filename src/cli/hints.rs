//! Adds the flag to try to a library error, since the library's messages name no flags.

use std::error::Error;

use crate::{
    attest::{AuditError, NotBelieved, error},
    client,
    drift::Incomparable,
    model::{Blocked, InvalidEvidence, InvalidReport, InvalidTarget},
    policy::{Decision, Warning, evaluate::Unmet},
    sign::SignError,
    verify::{PlanMismatch, VerifyError},
    workflow::baseline_file::MissingBaseline,
};

pub(super) const NAME_A_SIGNER: &str =
    "give --key, or --certificate-identity with --certificate-oidc-issuer";
const SAVE_EVIDENCE: &str = "; `check --report-dir DIR --save-evidence` writes it";

/// An error with its causes, and what to do next.
pub(crate) fn describe(error: &anyhow::Error) -> String {
    format!("{error:#}{}", error.chain().find_map(next_step).unwrap_or_default())
}

fn next_step(cause: &(dyn Error + 'static)) -> Option<String> {
    if let Some(error) = cause.downcast_ref() {
        return not_believed(error);
    }
    if let Some(error) = cause.downcast_ref() {
        return plan_mismatch(error);
    }
    let blocked = match cause.downcast_ref() {
        Some(client::Error::Unreachable(blocked)) => Some(blocked),
        _ => cause.downcast_ref::<Blocked>(),
    };
    if let Some(blocked) = blocked {
        return Some(format!(". {}", blocked.hint));
    }
    let audit = cause.downcast_ref::<AuditError>();
    let steps = [
        (cause.is::<InvalidReport>(), "; `check --output json` writes one"),
        (
            cause.is::<InvalidEvidence>() || matches!(audit, Some(AuditError::NotBound)),
            SAVE_EVIDENCE,
        ),
        (
            matches!(audit, Some(AuditError::OtherInventory { .. })),
            ", or judge it afresh with `check --from-evidence`",
        ),
        (cause.is::<InvalidTarget>(), ", or a command after --"),
        (cause.is::<MissingBaseline>(), "; add --approve to write it"),
        (
            matches!(cause.downcast_ref(), Some(Incomparable::Targets(..))),
            "; to compare versions of one server, add --allow-target-change",
        ),
        (
            matches!(cause.downcast_ref(), Some(VerifyError::OlderUnsigned(_))),
            ", or use `mcpvouch diff`",
        ),
        (matches!(cause.downcast_ref(), Some(SignError::TooLarge)), "; sign this one with --blob"),
    ];
    steps.into_iter().find_map(|(applies, step)| applies.then(|| step.to_owned()))
}

fn not_believed(error: &NotBelieved) -> Option<String> {
    Some(match error {
        NotBelieved::NoTrust => {
            format!("; {NAME_A_SIGNER}, or --ignore-signature to read it unchecked")
        }
        NotBelieved::SignatureRequired => format!(": {NAME_A_SIGNER}"),
        NotBelieved::TrustIgnored => " (--ignore-signature)".to_owned(),
        NotBelieved::Untrusted(why) if why.ends_with(error::PRIVATE_ROOT) => {
            " (--trusted-root)".to_owned()
        }
        NotBelieved::Untrusted(why) if why.ends_with(error::UNSIGNED) => {
            ", alone or with --bundle".to_owned()
        }
        NotBelieved::Malformed(why) if why.ends_with(error::DETACHED) => {
            ", and name the bundle with --bundle".to_owned()
        }
        _ => return None,
    })
}

fn plan_mismatch(error: &PlanMismatch) -> Option<String> {
    Some(match error {
        PlanMismatch::Permissions { missing, extra } => {
            // Each field of the plan has its flag's name.
            let step = |verb, field: &str| format!("{verb} --{}", field.replace('_', "-"));
            let steps = missing.iter().map(|field| step("add", field));
            let steps = steps.chain(extra.iter().map(|field| step("leave out", field)));
            format!("; if you agree, {}", steps.collect::<Vec<_>>().join(", "))
        }
        PlanMismatch::OtherRevisions => {
            "; leave out --protocol-version and --skip-era-check".to_owned()
        }
        PlanMismatch::PickedTools => "; attest a run made without -i".to_owned(),
        PlanMismatch::OtherHosts(_) => {
            "; if you agree, give --allow-egress for exactly these".to_owned()
        }
        PlanMismatch::SecretArgument(_) => "; give it with --arg".to_owned(),
        PlanMismatch::NoPlan
        | PlanMismatch::UnknownRevision(_)
        | PlanMismatch::OtherArgument(_) => return None,
    })
}

pub(super) fn add_to_gates(decision: &mut Decision) {
    for gate in &mut decision.gates {
        gate.found += match gate.unmet {
            Some(Unmet::PartialRun(_)) => "; --allow-partial or require_phases accepts that",
            Some(Unmet::NoBomAttested) => "; bind one with `attest --sbom`",
            Some(Unmet::NoBomGiven) => "; add --sbom FILE",
            Some(Unmet::NoLookup) => "; make it with --osv",
            _ => "",
        };
    }
}

pub(super) fn warn(warning: &Warning) {
    let step = match warning {
        Warning::Unsigned => "; sign it, and verify with --require-signature",
        Warning::NoTarget => "; verify with --endpoint, a command after --, or --artifact",
        Warning::NoVerdictGate => "; verify with --max-fail 0",
        Warning::VariableNotGiven(_) => "; see --stdio-env",
        _ => "",
    };
    tracing::warn!("{warning}{step}");
}
