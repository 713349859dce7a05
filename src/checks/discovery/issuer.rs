//! What the authorization server's metadata says.

use url::Url;

use super::{OrSkip, first_contact, outcome_or_skip, resource, unfetched};
use crate::{
    base::escape,
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{
        Exchange, Label, Locality, Phase,
        auth::{OAuthMetadata, issuer_mismatch},
    },
};

pub(super) const METADATA: Check = Check {
    id: "discovery.as",
    phase: Phase::Discovery,
    title: "The authorization server publishes its metadata",
    rule: "Fails (major) when the issuer has neither RFC 8414 nor OpenID Connect metadata, or the metadata names another issuer or no token endpoint. It warns when the issuer cannot be reached from here, or lists the authorization code grant with no endpoint for it.",
    source: "RFC 8414, section 3.3; MCP 2026-07-28, Authorization Server Discovery",
    guidance: Some(Remedy {
        advice: "Serve the issuer's metadata, with an issuer identical to the entry in authorization_servers.",
        meaning: "A client finds the sign-in and token endpoints there, and must discard metadata whose issuer differs by even one character.",
        steps: &[
            "Serve /.well-known/oauth-authorization-server or /.well-known/openid-configuration on the issuer.",
            "Copy its issuer value, trailing slash and all, into authorization_servers of the protected-resource metadata.",
        ],
    }),
    run: |evidence| outcome_or_skip(metadata(evidence)),
};

/// The issuer, and the document that was found for it.
fn asked<'f>(evidence: &'f EvidenceView<'_>) -> OrSkip<(&'f str, Option<&'f Exchange>)> {
    first_contact(evidence)?;
    let discovery = evidence.auth.discovery.as_ref();
    let document = discovery.and_then(|discovery| evidence.exchange(discovery.server_metadata?));
    // With no resource metadata the issuer is a guess, which is not held against the server.
    if document.is_none() {
        resource::found(evidence)?;
    }
    let issuer = discovery.and_then(|discovery| discovery.issuer.as_deref());
    Ok((issuer.ok_or_else(|| Outcome::skip("No authorization server was looked up."))?, document))
}

/// The issuer's metadata, and the request that fetched it.
type Fetched<'f> = (OAuthMetadata<'f>, &'f Exchange);

fn usable<'f>(evidence: &'f EvidenceView<'_>) -> OrSkip<Fetched<'f>> {
    match asked(evidence)? {
        (issuer, Some(document)) if document.response["issuer"] == issuer => {
            Ok((OAuthMetadata(&document.response), document))
        }
        (_, document) => {
            Err(unreachable(evidence).filter(|_| document.is_none()).unwrap_or_else(|| {
                Outcome::skip("There is no usable metadata of the authorization server.")
            }))
        }
    }
}

fn unreachable(evidence: &EvidenceView<'_>) -> Option<Outcome> {
    unfetched(evidence, Label::ServerMetadata, "the authorization server's metadata")
}

fn metadata(evidence: &EvidenceView<'_>) -> OrSkip {
    let (issuer, document) = asked(evidence)?;
    let Some(document) = document else {
        if let Some(reason) =
            evidence.auth.discovery.as_ref().and_then(|found| found.guarded.as_ref())
        {
            return Err(Outcome::skip(format!("It was not fetched: {}.", escape::line(reason))));
        }
        let tried = evidence.labelled(Label::ServerMetadata);
        let (name, attempts) = (escape::quote(issuer), resource::attempts(tried.clone()));
        let outcome = if attempts.is_empty() {
            Outcome::major(format!("The issuer {name} is not an HTTP URL."))
        } else if tried.clone().any(|attempt| !attempt.was_answered()) {
            Outcome::warn(format!("The issuer {name} could not be reached: {attempts}."))
        } else {
            Outcome::major(format!("The issuer {name} has no metadata: {attempts}."))
        };
        return Ok(match unreachable(evidence) {
            Some(untold) => outcome.partly_undetermined(untold.detail),
            None => outcome,
        }
        .cite_all(tried));
    };
    let metadata = OAuthMetadata(&document.response);
    let stated = metadata.text("issuer").unwrap_or_default();
    let outcome = if stated != issuer {
        let mismatch = issuer_mismatch(issuer, stated);
        Outcome::major(format!("Clients must discard it: {mismatch}."))
    } else if metadata.text("token_endpoint").is_none() {
        Outcome::major("The metadata names no token_endpoint.")
    } else if metadata.text("token_endpoint").is_some_and(|url| Url::parse(url).is_err()) {
        Outcome::major("The metadata's token_endpoint is not an absolute URL.")
    } else if metadata.lists("grant_types_supported", "authorization_code")
        && metadata.text("authorization_endpoint").is_none()
    {
        Outcome::warn(
            "The metadata lists the authorization_code grant, and no authorization_endpoint.",
        )
    } else {
        Outcome::pass(format!("The issuer is {}.", escape::quote(issuer)))
    };
    Ok(outcome.cite(document))
}

pub(super) const HTTPS: Check = Check {
    id: "discovery.as.https",
    phase: Phase::Discovery,
    title: "The authorization server uses HTTPS",
    rule: "Fails (major) when the issuer or its authorization, token or registration endpoint is not HTTPS. Plain HTTP on loopback, for a server on loopback, is information.",
    source: "MCP 2026-07-28, Authorization Security Considerations: Communication Security",
    guidance: Some(Remedy {
        advice: "Serve every endpoint of the authorization server over HTTPS.",
        meaning: "Passwords, codes and tokens cross these endpoints, and anyone on the path can read them.",
        steps: &[
            "Give the issuer an https URL, and use it in authorization_servers.",
            "Behind a proxy that ends TLS, configure the public URL so that the metadata does not say http.",
        ],
    }),
    run: |evidence| outcome_or_skip(https(evidence)),
};

fn https(evidence: &EvidenceView<'_>) -> OrSkip {
    let (issuer, _) = asked(evidence)?;
    let usable = usable(evidence);
    let endpoints = ["authorization_endpoint", "token_endpoint", "registration_endpoint"]
        .into_iter()
        .filter_map(|member| usable.as_ref().ok()?.0.text(member));
    let plain: Vec<Url> = endpoints
        .chain([issuer])
        .filter_map(|url| Url::parse(url).ok())
        .filter(|url| url.scheme() != "https")
        .collect();
    let is_local = |url: &Url| {
        Locality::from_url(url) == Some(Locality::Loopback)
            && evidence.locality() == Some(Locality::Loopback)
    };
    let outcome = match plain.iter().find(|url| !is_local(url)) {
        Some(url) => Outcome::major(format!("{} is not HTTPS.", escape::quote(url.as_str()))),
        None if plain.is_empty() => {
            return Ok(Outcome::pass("Every endpoint is HTTPS.").cite(usable?.1));
        }
        None => Outcome::info("It uses plain HTTP on loopback. Anywhere else that would fail."),
    };
    let outcome = match &usable {
        Err(untold) if untold.undetermined => outcome.partly_undetermined(&untold.detail),
        _ => outcome,
    };
    let shown_by = usable.map(|(_, document)| document).or_else(|_| resource::found(evidence));
    Ok(outcome.cite_all(shown_by))
}

pub(super) const PKCE: Check = Check {
    id: "discovery.as.pkce",
    phase: Phase::Discovery,
    title: "The authorization server offers PKCE with S256",
    rule: "Fails (major) when it offers the authorization code grant and code_challenge_methods_supported lacks S256.",
    source: "MCP 2026-07-28, Authorization Security Considerations: Authorization Code Protection",
    guidance: Some(Remedy {
        advice: "Support PKCE, and list S256 in code_challenge_methods_supported.",
        meaning: "MCP clients must refuse to sign in where the metadata does not promise PKCE, since a stolen code could be redeemed.",
        steps: &[
            "Turn PKCE on in the authorization server.",
            "Add \"code_challenge_methods_supported\": [\"S256\"] to its metadata, OpenID Connect's included.",
        ],
    }),
    run: |evidence| outcome_or_skip(pkce(evidence)),
};

fn with_browser_flow<'f>(evidence: &'f EvidenceView<'_>) -> OrSkip<Fetched<'f>> {
    let (metadata, document) = usable(evidence)?;
    let is_offered = metadata.grants().contains(&"authorization_code")
        && metadata.text("authorization_endpoint").is_some();
    let skip = || Outcome::skip("The authorization server offers no browser sign-in.");
    is_offered.then_some((metadata, document)).ok_or_else(skip)
}

fn pkce(evidence: &EvidenceView<'_>) -> OrSkip {
    let (metadata, document) = with_browser_flow(evidence)?;
    let outcome = if metadata.lists("code_challenge_methods_supported", "S256") {
        Outcome::pass("It lists S256.")
    } else {
        Outcome::major("code_challenge_methods_supported does not list S256.")
    };
    Ok(outcome.cite(document))
}

pub(super) const GRANTS: Check = Check {
    id: "discovery.as.grants",
    phase: Phase::Discovery,
    title: "The grants that the authorization server offers",
    rule: "Information. It warns when neither authorization_code nor client_credentials is among them.",
    source: "RFC 8414, section 2; OAuth 2.1, section 4",
    guidance: Some(Remedy {
        advice: "Offer the authorization_code grant, or client_credentials for machines.",
        meaning: "MCP clients sign in with one of those two. Most can use no other.",
        steps: &["Turn the grant on, and list it in grant_types_supported."],
    }),
    run: |evidence| outcome_or_skip(grants(evidence)),
};

fn grants(evidence: &EvidenceView<'_>) -> OrSkip {
    let (metadata, document) = usable(evidence)?;
    let grants = metadata.grants();
    let offers = format!("It offers {}", escape::quote(&grants.join(", ")));
    let is_usable =
        grants.contains(&"authorization_code") || grants.contains(&"client_credentials");
    let outcome = if is_usable {
        Outcome::info(format!("{offers}."))
    } else {
        Outcome::warn(format!("{offers}: neither authorization_code nor client_credentials."))
    };
    Ok(outcome.cite(document))
}

pub(super) const REGISTRATION: Check = Check {
    id: "discovery.registration",
    phase: Phase::Discovery,
    title: "A new client can get an identity",
    rule: "Warns when a browser sign-in is offered with neither client metadata documents nor dynamic registration.",
    source: "MCP 2026-07-28, Client Registration",
    guidance: Some(Remedy {
        advice: "Accept client ID metadata documents, or offer dynamic registration.",
        meaning: "Each host has to be registered by hand before its users can connect.",
        steps: &[
            "Accept HTTPS URLs as client ids, and set client_id_metadata_document_supported to true.",
            "For older clients, publish a registration_endpoint (RFC 7591).",
        ],
    }),
    run: |evidence| outcome_or_skip(registration(evidence)),
};

fn registration(evidence: &EvidenceView<'_>) -> OrSkip {
    let (metadata, document) = with_browser_flow(evidence)?;
    let is_dynamic = metadata.text("registration_endpoint").is_some();
    let outcome = match (metadata.accepts_metadata_documents(), is_dynamic) {
        (true, true) => {
            Outcome::pass("It accepts client metadata documents and dynamic registration.")
        }
        (true, false) => Outcome::pass("It accepts client metadata documents."),
        (false, true) => Outcome::pass(
            "It offers dynamic registration, which 2026-07-28 deprecates for client metadata documents.",
        ),
        (false, false) => {
            Outcome::warn("It offers neither client metadata documents nor dynamic registration.")
        }
    };
    Ok(outcome.cite(document))
}
