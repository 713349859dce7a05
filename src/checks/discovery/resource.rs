//! What the MCP server itself says: its refusal, its challenge and its metadata.

use super::{
    OrSkip, first_contact, outcome_or_skip, static_credentials_work, telling_contact, unfetched,
};
use crate::{
    base::{escape, secrets},
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{
        Exchange, Label, Phase,
        auth::{Mode, OAuthMetadata, covers},
    },
};

/// The last revision that did not require protected-resource metadata.
const BEFORE_RESOURCE_METADATA: &str = "2025-03-26";

pub(super) const FIRST_CONTACT: Check = Check {
    id: "discovery.first_contact",
    phase: Phase::Discovery,
    title: "A request with no credentials gets an answer or a 401",
    rule: "Passes on an answer or a 401. Any other refusal fails (major) when it is a 403, a redirect to a sign-in page, or the server answers once signed in; it only warns when the user's static credentials work.",
    source: "MCP 2026-07-28, Authorization: Error Handling",
    guidance: Some(Remedy {
        advice: "Answer a request that has no credentials with 401 and a WWW-Authenticate header.",
        meaning: "A client starts its sign-in only on a 401. On anything else it shows its user a connection error.",
        steps: &[
            "Return status 401, not 403, 400 or a redirect, when the Authorization header is missing.",
            "Exempt the MCP path from any gateway rule that redirects to a login page.",
        ],
    }),
    run: |evidence| outcome_or_skip(contact(evidence)),
};

fn contact(evidence: &EvidenceView<'_>) -> OrSkip {
    let contact = first_contact(evidence)?;
    let got = format!("A request with no credentials got {}", contact.describe());
    let outcome = match contact.status() {
        Some(401) => Outcome::pass("The server is protected: with no credentials it answers 401."),
        Some(200..300) if contact.failure.is_none() && contact.response_text.is_none() => {
            Outcome::pass("The server answers with no credentials.")
        }
        None | Some(429) => Outcome::skip(format!("{got}.")),
        _ if static_credentials_work(evidence) => {
            Outcome::warn(format!("{got}, not a 401. The given credentials work."))
        }
        Some(300..=399 | 403) => Outcome::major(format!("{got}, not a 401.")),
        _ if evidence.plan.credentials.mode.is_oauth() && !evidence.sessions.is_empty() => {
            Outcome::major(format!("{got}, not a 401."))
        }
        _ => Outcome::skip(format!("{got}, which does not show whether it wants any.")),
    };
    Ok(match telling_contact(evidence) {
        Err(untold) => outcome.partly_undetermined(untold.detail).cite_all(untold.requests),
        Ok(_) => outcome,
    }
    .cite(contact))
}

fn unauthorized<'f>(evidence: &'f EvidenceView<'_>) -> OrSkip<&'f Exchange> {
    Some(telling_contact(evidence)?)
        .filter(|contact| contact.status() == Some(401))
        .ok_or_else(|| Outcome::skip("The server did not answer 401."))
}

pub(super) const CHALLENGE: Check = Check {
    id: "discovery.challenge",
    phase: Phase::Discovery,
    title: "A 401 carries a usable challenge",
    rule: "A 401 with no WWW-Authenticate challenge that parses fails (major). It only warns when the well-known metadata path or the user's static credentials work. It warns too when a server with OAuth metadata has no Bearer challenge.",
    source: "RFC 9110, section 11.6.1; RFC 6750, section 3; MCP 2026-07-28, Authorization Server Discovery",
    guidance: Some(Remedy {
        advice: "Send WWW-Authenticate: Bearer resource_metadata=\"URL\" with every 401.",
        meaning: "The challenge tells a client how to sign in. Without one it has to guess.",
        steps: &[
            "Add a WWW-Authenticate header with the Bearer scheme to 401 responses.",
            "Put the metadata's absolute URL, in double quotes, in its resource_metadata parameter.",
            "Check that no gateway drops or renames the header.",
        ],
    }),
    run: |evidence| outcome_or_skip(challenge(evidence)),
};

fn challenge(evidence: &EvidenceView<'_>) -> OrSkip {
    let contact = unauthorized(evidence)?;
    let schemes = &evidence.auth.challenge.schemes;
    let problem = match contact.response_header("www-authenticate") {
        Some(header) if !schemes.is_empty() => {
            let detail = format!("The challenge is {}.", escape::quote(header));
            let outcome = match found(evidence) {
                Ok(_) if schemes.iter().all(|scheme| scheme != "bearer") => {
                    Outcome::warn(format!("{detail} OAuth needs one with Bearer."))
                }
                _ => Outcome::pass(detail),
            };
            return Ok(outcome.cite(contact));
        }
        Some(header) => format!("The challenge {} does not parse.", escape::quote(header)),
        None => "The 401 has no WWW-Authenticate header.".to_owned(),
    };
    let outcome = if found(evidence).is_ok() {
        Outcome::warn(format!("{problem} The well-known metadata path works."))
    } else if static_credentials_work(evidence) {
        Outcome::warn(format!("{problem} The given credentials work."))
    } else {
        Outcome::major(problem)
    };
    Ok(outcome.cite(contact))
}

pub(super) const CHALLENGE_SCOPE: Check = Check {
    id: "discovery.challenge.scope",
    phase: Phase::Discovery,
    title: "The scope that the challenge names",
    rule: "Information. It warns when the challenge asks for offline_access, which no resource needs.",
    source: "MCP 2026-07-28, Authorization: Scope Selection Strategy, Refresh Tokens",
    guidance: Some(Remedy {
        advice: "Take offline_access out of the challenge's scope.",
        meaning: "It makes every client ask for a long-lived refresh token, whether or not it wants one.",
        steps: &[
            "List in the scope parameter of WWW-Authenticate only what the server itself checks.",
        ],
    }),
    run: |evidence| outcome_or_skip(challenge_scope(evidence)),
};

fn challenge_scope(evidence: &EvidenceView<'_>) -> OrSkip {
    let contact = unauthorized(evidence)?;
    let outcome = match evidence.auth.challenge.scope.as_deref() {
        None => Outcome::info(
            "The challenge names no scope, so clients ask for all that the metadata lists.",
        ),
        Some(scope) if scope.split(' ').any(|word| word == "offline_access") => Outcome::warn(
            format!("The challenge's scope {} holds offline_access.", escape::quote(scope)),
        ),
        Some(scope) => {
            Outcome::info(format!("The challenge asks for the scope {}.", escape::quote(scope)))
        }
    };
    Ok(outcome.cite(contact))
}

pub(super) const METADATA: Check = Check {
    id: "discovery.prm",
    phase: Phase::Discovery,
    title: "Protected-resource metadata is published",
    rule: "A protected server with no metadata at the challenge's URL, the path-aware or the root well-known URL fails (major), as does metadata that names no authorization server. It only warns when no OAuth sign-in was tried, or the server speaks 2025-03-26 or older. An advertised URL that is broken or unsafe to fetch, where a well-known one works, warns.",
    source: "RFC 9728; MCP 2026-07-28, Authorization Server Discovery",
    guidance: Some(Remedy {
        advice: "Serve RFC 9728 metadata with resource and authorization_servers.",
        meaning: "It is the only way for a client to learn where to sign in. Without it users must paste in tokens.",
        steps: &[
            "Serve JSON at /.well-known/oauth-protected-resource followed by the endpoint's path, with no sign-in.",
            "Set resource to the endpoint's URL, and list the issuer in authorization_servers.",
            "Point resource_metadata in the WWW-Authenticate header at that URL.",
        ],
    }),
    run: |evidence| outcome_or_skip(metadata(evidence)),
};

/// The protected-resource metadata.
pub(super) fn found<'f>(evidence: &'f EvidenceView<'_>) -> OrSkip<&'f Exchange> {
    let contact = telling_contact(evidence)?;
    let discovery = evidence.auth.discovery.as_ref();
    let request = discovery.and_then(|discovery| discovery.resource_metadata);
    request.and_then(|request| evidence.exchange(request)).ok_or_else(|| {
        if let Some(untold) =
            unfetched(evidence, Label::ResourceMetadata, "the protected-resource metadata")
        {
            return untold;
        }
        Outcome::skip(match discovery.and_then(|discovery| discovery.guarded.as_ref()) {
            Some(reason) => format!("The metadata was not fetched: {}.", escape::line(reason)),
            None if evidence.plan.credentials.pinned_endpoints => {
                "Discovery was bypassed.".to_owned()
            }
            None if contact.is_refusal() => "There is no protected-resource metadata.".to_owned(),
            None => "The server did not ask for credentials.".to_owned(),
        })
    })
}

fn metadata(evidence: &EvidenceView<'_>) -> OrSkip {
    let tried = evidence.labelled(Label::ResourceMetadata);
    let problem = match found(evidence) {
        Ok(document) => match OAuthMetadata(&document.response).list("authorization_servers") {
            Some(issuers) if !issuers.is_empty() => {
                let named = escape::quote(&issuers.join(", "));
                let fine =
                    Outcome::pass(format!("The metadata names the authorization server {named}."));
                return Ok(misadvertised(evidence, document).unwrap_or(fine).cite(document));
            }
            _ => "The metadata names no authorization server.".to_owned(),
        },
        Err(skip) => {
            let looked =
                evidence.auth.discovery.as_ref().is_some_and(|found| found.guarded.is_none());
            if skip.undetermined || !looked || !first_contact(evidence)?.is_refusal() {
                return Err(skip);
            }
            format!("There is no protected-resource metadata: {}.", attempts(tried.clone()))
        }
    };
    let newest = evidence.sessions.first();
    let is_old = newest.is_some_and(|newest| *newest.revision <= *BEFORE_RESOURCE_METADATA);
    let outcome = if static_credentials_work(evidence) {
        Outcome::warn(format!(
            "{problem} The given credentials work, but a client cannot get its own."
        ))
    } else if tried.clone().any(|step| !step.was_answered()) {
        Outcome::warn(format!("{problem} That may be a passing fault."))
    } else if is_old {
        Outcome::warn(format!("{problem} Revisions after {BEFORE_RESOURCE_METADATA} require it."))
    } else if !evidence.plan.credentials.mode.is_oauth() {
        Outcome::warn(format!("{problem} The server may want a key of its own."))
    } else {
        Outcome::major(problem)
    };
    Ok(outcome.cite_all(tried))
}

/// A warning, where the challenge names a URL and `document` came from another.
fn misadvertised(evidence: &EvidenceView<'_>, document: &Exchange) -> Option<Outcome> {
    evidence.auth.challenge.resource_metadata.as_ref()?;
    let warning = |problem: String| {
        Outcome::warn(format!("The advertised metadata {problem}. A well-known URL has it."))
    };
    if let Some(reason) = &evidence.auth.discovery.as_ref()?.advertised_refused {
        return Some(warning(format!("was not fetched: {}", escape::line(reason))));
    }
    let mut tried = evidence.labelled(Label::ResourceMetadata);
    let first = tried.find(|step| !matches!(step.status(), Some(300..400)))?;
    (first.number != document.number)
        .then(|| warning(format!("is missing: {}", attempt(first))).cite(first))
}

fn attempt(exchange: &Exchange) -> String {
    let url = exchange.http.as_ref().map_or("", |http| &http.url);
    let got = match &exchange.failure {
        None if exchange.is_success() => "a body that is not such metadata".to_owned(),
        _ => exchange.describe(),
    };
    format!("{} gave {got}", escape::quote(url))
}

pub(super) fn attempts<'e>(tried: impl Iterator<Item = &'e Exchange>) -> String {
    tried.take(4).map(attempt).collect::<Vec<_>>().join("; ")
}

pub(super) const RESOURCE: Check = Check {
    id: "discovery.prm.resource",
    phase: Phase::Discovery,
    title: "The metadata is about this endpoint",
    rule: "Fails (critical) unless resource is the endpoint's URL, or a path above it on the same origin. RFC 9728 allows only the first; the second is accepted so that one document can serve a whole origin.",
    source: "RFC 9728, sections 3.3 and 7.3",
    guidance: Some(Remedy {
        advice: "Set resource in the metadata to the URL that clients connect to.",
        meaning: "A client that believed it would get a token for another service and hand it to this one, so careful clients refuse to sign in.",
        steps: &[
            "Set resource to the public URL of the endpoint, with its scheme, host and port.",
            "Behind a proxy, configure that URL rather than derive it from the Host header.",
        ],
    }),
    run: |evidence| outcome_or_skip(resource(evidence)),
};

fn resource(evidence: &EvidenceView<'_>) -> OrSkip {
    let document = found(evidence)?;
    let resource = OAuthMetadata(&document.response).text("resource").unwrap_or_default();
    let endpoint = &evidence.target.endpoint;
    let about = format!("The metadata is about {}", escape::quote(resource));
    let outcome = if endpoint.parse().is_ok_and(|endpoint| covers(resource, &endpoint)) {
        Outcome::pass(format!("{about}."))
    } else {
        Outcome::critical(format!("{about}, not {}.", escape::quote(endpoint)))
    };
    Ok(outcome.cite(document))
}

pub(super) const CREDENTIALS_UNUSED: Check = Check {
    id: "discovery.creds_unused",
    phase: Phase::Discovery,
    title: "Credentials that were given are needed",
    rule: "Warns when credentials were given for a server that answers without any and publishes no metadata.",
    source: "Practice: a server that was meant to be protected may not be",
    guidance: Some(Remedy {
        advice: "Turn authorization on, or drop the credentials from the command line.",
        meaning: "Whoever set up this run believes that the server is protected. It answers anyone.",
        steps: &[
            "Check that the middleware that verifies credentials covers the MCP path.",
            "Check that the target is the gateway's URL and not the service behind it.",
        ],
    }),
    run: |evidence| outcome_or_skip(credentials_unused(evidence)),
};

fn credentials_unused(evidence: &EvidenceView<'_>) -> OrSkip {
    let plan = &evidence.plan.credentials;
    let contact =
        if plan.sends_nothing() { first_contact(evidence)? } else { telling_contact(evidence)? };
    let may_be_routing = plan.mode == Mode::Headers
        && !plan.given.iter().any(|given| secrets::is_secret_name(&given.what));
    let outcome = if plan.sends_nothing() {
        Outcome::skip("No credentials were given.")
    } else if contact.is_refusal() {
        Outcome::pass("The server refuses a request without them.")
    } else if !contact.is_success() {
        Outcome::skip("The first request does not show whether the server wants credentials.")
    } else if found(evidence).is_ok() {
        Outcome::info(
            "The server answers without credentials, and publishes metadata for signing in.",
        )
    } else if may_be_routing {
        Outcome::info("The server answers without the given headers.")
    } else {
        Outcome::warn(format!(
            "The run was given {}, and the server answers without any credentials.",
            plan.mode
        ))
    };
    Ok(outcome.cite(contact))
}

pub(super) const OVERRIDE: Check = Check {
    id: "discovery.override",
    phase: Phase::Discovery,
    title: "Whether discovery was bypassed",
    rule: "Information, when --token-url stood in for the server's metadata.",
    source: "Practice: a run says what it did not test",
    guidance: None,
    run: |evidence| {
        if evidence.plan.credentials.pinned_endpoints {
            Outcome::info(
                "The token endpoint was named by the user, so the metadata was not judged.",
            )
        } else {
            Outcome::skip("Discovery was not bypassed.")
        }
    },
};
