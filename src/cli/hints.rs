//! Adds the flag to try to a library error, since the library's messages name no flags.

use std::error::Error;

use crate::{
    attest::{AuditError, NotBelieved, error},
    client,
    drift::Incomparable,
    drift::Unapprovable,
    guard::Unguardable,
    model::{Blocked, InvalidEvidence, InvalidReport, InvalidTarget},
    policy::{Decision, RefusedPackage, Warning, evaluate::Unmet},
    registry::RegistryError,
    sign::SignError,
    store::StoreError,
    verify::InstallError,
    verify::{
        PlanMismatch, VerifyError,
        start::{NoServer, NotApproved},
    },
    workflow::{Answer, baseline_file::MissingBaseline},
};

pub(super) const NAME_A_SIGNER: &str =
    "give --key, or --certificate-identity with --certificate-oidc-issuer";

const ATTEST_VARIABLE: &str = "; leave it out, or approve the server with the same --stdio-set";

/// An error with its causes, and what to do next.
pub(crate) fn describe(error: &anyhow::Error) -> String {
    format!("{error:#}{}", error.chain().find_map(next_step).unwrap_or_default())
}

/// A few refusals end a command before it has a result, and are a no all the same.
pub(super) fn answer(error: &anyhow::Error) -> Answer {
    let is_unmet =
        matches!(error.downcast_ref(), Some(Unguardable::Refused(_) | Unguardable::NoCatalog));
    let is_refusal = is_unmet || error.is::<RefusedPackage>() || error.is::<NotApproved>();
    if is_refusal { Answer::No } else { Answer::Unknown }
}

fn next_step(cause: &(dyn Error + 'static)) -> Option<String> {
    if let Some(error) = cause.downcast_ref() {
        return not_believed(error);
    }
    if let Some(error) = cause.downcast_ref() {
        return plan_mismatch(error);
    }
    if let Some(client::Error::Unreachable(blocked)) = cause.downcast_ref() {
        return next_step(blocked);
    }
    if let Some(Blocked { hint, .. }) = cause.downcast_ref() {
        return Some(format!(". {hint}"));
    }
    let audit = cause.downcast_ref::<AuditError>();
    let step = if cause.is::<InvalidReport>() {
        "; `check --output json` writes one"
    } else if cause.is::<InvalidEvidence>() || matches!(audit, Some(AuditError::NotBound)) {
        "; `check --report-dir DIR --save-evidence` writes it"
    } else if let Some(AuditError::OtherInventory { .. }) = audit {
        ", or judge it afresh with `check --from-evidence`"
    } else if let Some(why) = cause.downcast_ref() {
        unapprovable(why)
    } else if let Some(InstallError::ScriptsNotAllowed(_)) = cause.downcast_ref() {
        "; give --key, or if you agree, --allow-scripts NAME"
    } else if let Some(InstallError::NoImage) = cause.downcast_ref() {
        "; attest a run made with --image, or name the attested server with --endpoint"
    } else if let Some(InstallError::Store(error)) = cause.downcast_ref() {
        return next_step(error);
    } else if let Some(StoreError::WhichEntryPoint(_)) = cause.downcast_ref() {
        "; choose one with --bin"
    } else if let Some(StoreError::NeedsBuild(name) | StoreError::NeedsScript(name)) =
        cause.downcast_ref()
    {
        return Some(format!(
            "; if you trust it, add --allow-scripts {}",
            crate::base::escape::line(name)
        ));
    } else if let Some(StoreError::Altered(_)) = cause.downcast_ref() {
        ": `mcpvouch store prune`"
    } else if let Some(NotApproved(Unmet::UnattestedVariable(_))) = cause.downcast_ref() {
        ATTEST_VARIABLE
    } else if let Some(NoServer::MaskedCommand) = cause.downcast_ref() {
        "; give the whole command after --"
    } else if cause.is::<InvalidTarget>() {
        ", or a command after --"
    } else if cause.is::<MissingBaseline>() {
        "; add --approve to write it"
    } else if let Some(Incomparable::Targets(..)) = cause.downcast_ref() {
        "; to compare versions of one server, add --allow-target-change"
    } else if let Some(VerifyError::OlderUnsigned(_)) = cause.downcast_ref() {
        ", or use `mcpvouch diff`"
    } else if let Some(RegistryError::Platform(_)) = cause.downcast_ref() {
        "; choose one with --platform"
    } else if let Some(RegistryError::OtherImage(_)) = cause.downcast_ref() {
        "; attest a run made with --image, or with --artifact NAME@sha256:HEX, and check that the tag has not moved"
    } else if let Some(SignError::TooLarge) = cause.downcast_ref() {
        "; sign this one with --blob"
    } else {
        return None;
    };
    Some(step.to_owned())
}

fn not_believed(error: &NotBelieved) -> Option<String> {
    use NotBelieved::*;
    let step = match error {
        NoTrust => &format!("; {NAME_A_SIGNER}, or --ignore-signature to read it unchecked"),
        SignatureRequired => &format!(": {NAME_A_SIGNER}"),
        TrustIgnored => " (--ignore-signature)",
        Untrusted(why) if why.ends_with(error::STALE_ROOT) || why.ends_with(error::OTHER_ROOT) => {
            "; fetch the current root with `mcpvouch trusted-root`, and name it with --trusted-root"
        }
        Untrusted(why) if why.ends_with(error::UNKNOWN_AUTHORITY) => ", with --trusted-root",
        Untrusted(why) if why.ends_with(error::UNLOGGED) => "; --allow-unlogged accepts that",
        Untrusted(why) if why.ends_with(error::UNSIGNED) => ", alone or with --bundle",
        Malformed(why) if why.ends_with(error::DETACHED) => ", and name the bundle with --bundle",
        _ => return None,
    };
    Some(step.to_owned())
}

pub(super) fn unapprovable(why: &Unapprovable) -> &'static str {
    match why {
        Unapprovable::NoCatalog => "; include the catalog phase",
        Unapprovable::UnreadList(_) => "; run again, or exempt the list's check in a --policy",
        Unapprovable::FailingCatalog(_) => {
            " To approve it all the same, read `check` and give that --baseline FILE --approve."
        }
        _ => "; review the run, then --approve",
    }
}

fn plan_mismatch(error: &PlanMismatch) -> Option<String> {
    use PlanMismatch::*;
    Some(match error {
        Permissions { missing, extra } => {
            // Each field of the plan has its flag's name.
            let step = |verb, field: &str| format!("{verb} --{}", field.replace('_', "-"));
            let steps = missing.iter().map(|field| step("add", field));
            let steps = steps.chain(extra.iter().map(|field| step("leave out", field)));
            format!("; if you agree, {}", steps.collect::<Vec<_>>().join(", "))
        }
        OtherRevisions => "; leave out --protocol-version and --skip-era-check".to_owned(),
        PickedTools => "; attest a run made without -i".to_owned(),
        OtherHosts(_) => "; if you agree, give --allow-egress for exactly these".to_owned(),
        SecretArgument(_) => "; give it with --arg".to_owned(),
        NoPlan | UnknownRevision(_) | OtherArgument(_) => return None,
    })
}

pub(super) fn add_to_gates(decision: &mut Decision) {
    for gate in &mut decision.gates {
        gate.found += match gate.unmet {
            Some(Unmet::PartialRun(_)) => "; --allow-partial or require_phases accepts that",
            Some(Unmet::Undetermined(_)) => {
                "; the report says what to change, and an exemption may name a check"
            }
            Some(Unmet::UnattestedVariable(_)) => ATTEST_VARIABLE,
            Some(Unmet::OnlyAsserted(_) | Unmet::NothingObserved) => {
                "; attest a run made with --image or --package, and of an index name one platform's image"
            }
            Some(Unmet::NoTrustedTime) => {
                "; sign with --timestamp-url or --keyless, and name the signer"
            }
            Some(Unmet::NoPackage) => "; attest a run made with --package",
            Some(Unmet::UnknownProvenance) => {
                "; attest it through a registry that serves provenance, which most mirrors do not"
            }
            Some(Unmet::NoBomAttested) => "; bind one with `attest --sbom`",
            Some(Unmet::NoBomGiven) => "; add --sbom FILE",
            Some(Unmet::NoLookup) => {
                "; make it, or for a package verify it, with --osv or --osv-db"
            }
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
