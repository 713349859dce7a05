//! How a protected server tells a client where to sign in.

mod issuer;
mod resource;
#[cfg(test)]
pub(super) mod tests;

use super::{Check, EvidenceView, Outcome};
use crate::model::Exchange;

pub(super) const CHECKS: &[Check] = &[
    resource::FIRST_CONTACT,
    resource::CHALLENGE,
    resource::CHALLENGE_SCOPE,
    resource::METADATA,
    resource::RESOURCE,
    issuer::METADATA,
    issuer::HTTPS,
    issuer::PKCE,
    issuer::GRANTS,
    issuer::REGISTRATION,
    resource::CREDENTIALS_UNUSED,
    resource::OVERRIDE,
];

/// `Err` holds a skip, so that `?` leaves a check whose evidence is missing.
pub(super) type OrSkip<T = Outcome> = Result<T, Outcome>;

pub(super) fn outcome_or_skip(result: OrSkip) -> Outcome {
    result.unwrap_or_else(|skip| skip)
}

pub(super) fn first_contact<'f>(evidence: &'f EvidenceView<'_>) -> OrSkip<&'f Exchange> {
    if !evidence.is_http() {
        return Err(Outcome::skip("Authorization applies to HTTP servers only."));
    }
    let contact = evidence.auth.first_contact.and_then(|request| evidence.exchange(request));
    contact.ok_or_else(|| Outcome::skip("No request without credentials was made."))
}

/// Authorization is optional, so a server may have a scheme of its own, or a gateway before its
/// OAuth that wants a header.
fn static_credentials_work(evidence: &EvidenceView<'_>) -> bool {
    let plan = &evidence.plan.credentials;
    let has_header = plan.given.iter().any(|given| given.what.starts_with("header "));
    (plan.mode.is_static() || has_header) && !evidence.sessions.is_empty()
}
