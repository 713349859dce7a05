//! How a protected server tells a client where to sign in.

mod issuer;
mod resource;
#[cfg(test)]
pub(super) mod tests;

use super::{Check, EvidenceView, Outcome, unanswered};
use crate::model::{Exchange, FailureKind, Label};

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

/// `Err` holds a skip, which may be undetermined, so that `?` leaves a check whose evidence is missing.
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

/// The first contact, where it shows how every era that is spoken treats a stranger.
pub(super) fn telling_contact<'f>(evidence: &'f EvidenceView<'_>) -> OrSkip<&'f Exchange> {
    let contact = first_contact(evidence)?;
    match untold_contact(evidence).filter(|_| !contact.is_refusal()) {
        Some(untold) => Err(untold),
        None => Ok(contact),
    }
}

/// A request with no credentials that went unanswered, and may have been one to refuse or to serve.
pub(super) fn untold_contact(evidence: &EvidenceView<'_>) -> Option<Outcome> {
    let is_spoken =
        |request: &Exchange| request.era.is_none_or(|era| evidence.session(era).is_some());
    let anonymous =
        [Label::FirstContact, Label::UnauthenticatedTools].map(|it| evidence.labelled(it));
    let untold = anonymous.into_iter().flatten().find(|it| it.says_nothing() && is_spoken(it))?;
    let outcome = unanswered::undetermined("A request with no credentials", untold);
    Some(outcome).filter(|_| evidence.blocked.is_none())
}

/// Where a document could not be fetched, nothing can be told of what it says.
fn unfetched(evidence: &EvidenceView<'_>, label: Label, what: &str) -> Option<Outcome> {
    // One of our own guards refusing a URL is reported as that.
    let is_untold =
        |it: &&Exchange| it.says_nothing() && it.failure_kind() != Some(FailureKind::Refused);
    let untold = evidence.labelled(label).find(is_untold).filter(|_| evidence.blocked.is_none())?;
    Some(unanswered::undetermined(&format!("The request for {what}"), untold))
}

/// Authorization is optional, so a server may have a scheme of its own, or a gateway before its
/// OAuth that wants a header.
fn static_credentials_work(evidence: &EvidenceView<'_>) -> bool {
    let plan = &evidence.plan.credentials;
    let has_header = plan.given.iter().any(|given| given.what.starts_with("header "));
    (plan.mode.is_static() || has_header) && !evidence.sessions.is_empty()
}
