//! How a protected server tells a client where to sign in.

mod issuer;
mod resource;
#[cfg(test)]
pub(super) mod tests;

use super::{Check, Facts, Outcome};
use crate::model::exchange::Exchange;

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

/// A judgement, or the skip that stands in for it.
pub(super) type Judged = Result<Outcome, Outcome>;

pub(super) fn either(judged: Judged) -> Outcome {
    judged.unwrap_or_else(|skip| skip)
}

pub(super) fn first_contact<'f>(facts: &'f Facts<'_>) -> Result<&'f Exchange, Outcome> {
    if !facts.is_http() {
        return Err(Outcome::skip("Authorization applies to HTTP servers only."));
    }
    let contact = facts.auth.first_contact.and_then(|request| facts.exchange(request));
    contact.ok_or_else(|| Outcome::skip("No request without credentials was made."))
}

/// Authorization is optional, so a server may have a scheme of its own, or a gateway before its
/// OAuth that wants a header.
fn static_credentials_work(facts: &Facts<'_>) -> bool {
    let plan = &facts.plan.credentials;
    let has_header = plan.given.iter().any(|given| given.what.starts_with("header "));
    (plan.mode.is_static() || has_header) && !facts.sessions.is_empty()
}
