//! The client's identity, its token and the token's renewal.

use std::time::Duration;

use crate::{
    base::escape,
    checks::{
        Check, EvidenceView, Outcome, Remedy,
        discovery::{OrSkip, first_contact, outcome_or_skip},
        unanswered,
    },
    model::{
        Exchange, Label, Phase,
        auth::{Identity, Renewal, SignInStage, SignInStop, TokenRecord},
    },
};

pub(super) const MODE: Check = Check {
    id: "auth.mode",
    phase: Phase::Auth,
    title: "How the run signed in",
    rule: "Information: the mode, and where each credential came from. Never a value.",
    source: "Practice: a run says what it was given",
    guidance: None,
    run: |evidence| outcome_or_skip(mode(evidence)),
};

fn mode(evidence: &EvidenceView<'_>) -> OrSkip {
    first_contact(evidence)?;
    let plan = &evidence.plan.credentials;
    let given: Vec<String> =
        plan.given.iter().map(|given| format!("{} from {}", given.what, given.from)).collect();
    let colon = if given.is_empty() { "" } else { ": " };
    let detail = format!("The run used {}{colon}{}.", plan.mode, escape::line(&given.join(", ")));
    Ok(Outcome::info(detail).cite_record("plan.credentials"))
}

/// The failure of a sign-in that stopped at `stage`, or a skip for one that never got there.
fn stopped_at(evidence: &EvidenceView<'_>, stage: SignInStage, label: Label) -> Option<Outcome> {
    let SignInStop { at, reason } = evidence.auth.stopped.as_ref()?;
    let detail = format!("The sign-in stopped: {}.", escape::line(reason));
    if *at != stage {
        return Some(Outcome::skip(detail));
    }
    Some(Outcome::major(detail).cite_all(evidence.last(label)))
}

pub(super) const REGISTRATION: Check = Check {
    id: "auth.registration",
    phase: Phase::Auth,
    title: "The client has an identity",
    rule: "Says where the client id came from. Fails (major), and blocks the run, when none was given and none could be had.",
    source: "MCP 2026-07-28, Client Registration",
    guidance: Some(Remedy {
        advice: "Register a client with the authorization server, and pass --client-id.",
        meaning: "No token can be asked for without a client id.",
        steps: &[
            "Register a native client with the redirect URI http://127.0.0.1:8976/callback, and pass --client-id.",
            "Or host a client metadata document, and pass --client-metadata-url.",
        ],
    }),
    run: |evidence| outcome_or_skip(registration(evidence)),
};

fn registration(evidence: &EvidenceView<'_>) -> OrSkip {
    first_contact(evidence)?;
    let detail = match evidence.auth.client {
        Some(Identity::Given) => "The client was registered beforehand.",
        Some(Identity::MetadataDocument) => "The client is named by its metadata document.",
        Some(Identity::Registered) => "The client was registered dynamically.",
        None => {
            return stopped_at(evidence, SignInStage::Registration, Label::Registration)
                .ok_or_else(|| Outcome::skip("No OAuth client was used."));
        }
    };
    Ok(Outcome::pass(detail).cite_record("auth.client"))
}

pub(super) const TOKEN: Check = Check {
    id: "auth.token",
    phase: Phase::Auth,
    title: "The server accepts the run's credentials",
    rule: "Fails (major), and blocks the run, when no token is issued or the server refuses the credentials.",
    source: "RFC 8707; MCP 2026-07-28, Authorization: Access Token Usage",
    guidance: Some(Remedy {
        advice: "Check the credentials, then that the token's audience is this server.",
        meaning: "Nothing behind the sign-in could be checked.",
        steps: &[
            "On invalid_client, check the client's id and secret, and try the other --token-auth-method.",
            "On invalid_target, register the endpoint's URL as a resource with the authorization server, or pass --resource.",
            "If an issued token is refused, compare the audience, issuer and scope that the server expects with the token's.",
        ],
    }),
    run: |evidence| outcome_or_skip(token(evidence)),
};

fn token(evidence: &EvidenceView<'_>) -> OrSkip {
    first_contact(evidence)?;
    let tried = evidence.last(Label::TokenAccepted);
    let issued_by = evidence.auth.token.as_ref().and_then(|token| token.issued_by);
    let (label, otherwise) = match tried {
        Some(tried)
            if evidence.auth.stopped.is_none()
                && (tried.is_success() || !evidence.sessions.is_empty()) =>
        {
            let detail = format!("The server accepts {}.", evidence.plan.credentials.mode);
            return Ok(Outcome::pass(detail).cite(tried).cite_all(issued_by));
        }
        Some(_) => {
            (Label::TokenAccepted, "The server's answer does not show whether it accepts them.")
        }
        None => (Label::Token, "The server did not ask for credentials."),
    };
    stopped_at(evidence, SignInStage::Token, label).ok_or_else(|| Outcome::skip(otherwise))
}

fn about_token(evidence: &EvidenceView<'_>, judge: fn(&TokenRecord) -> Outcome) -> Outcome {
    match &evidence.auth.token {
        Some(token) => judge(token).cite_all(token.issued_by).cite_record("auth.token"),
        None => Outcome::skip("No token was issued."),
    }
}

pub(super) const TYPE: Check = Check {
    id: "auth.token.type",
    phase: Phase::Auth,
    title: "The token is a bearer token",
    rule: "Warns when token_type is missing, or is not Bearer in any letter case.",
    source: "RFC 6749, section 5.1; MCP 2026-07-28, Authorization: Access Token Usage",
    guidance: Some(Remedy {
        advice: "Return \"token_type\": \"Bearer\" from the token endpoint.",
        meaning: "MCP clients send tokens as Bearer, and strict ones discard a token of another type.",
        steps: &["Set token_type to Bearer in the token response."],
    }),
    run: |evidence| {
        about_token(evidence, |token| match token.token_type.as_deref() {
            Some(kind) if kind.eq_ignore_ascii_case("bearer") => {
                Outcome::pass("Its type is Bearer.")
            }
            Some(kind) => Outcome::warn(format!("Its type is {}.", escape::quote(kind))),
            None => Outcome::warn("The token response has no token_type."),
        })
    },
};

pub(super) const EXPIRY: Check = Check {
    id: "auth.token.expiry",
    phase: Phase::Auth,
    title: "The token has a lifetime",
    rule: "Warns when the token response has no expires_in.",
    source: "RFC 6749, section 5.1; MCP 2026-07-28, Authorization Security Considerations: Token Theft",
    guidance: Some(Remedy {
        advice: "Issue short-lived tokens, and state expires_in.",
        meaning: "A client cannot renew in time, and a leaked token may work for ever.",
        steps: &["Set expires_in, in seconds, in the token response."],
    }),
    run: |evidence| {
        about_token(evidence, |token| match token.lifetime_s.map(Duration::from_secs) {
            Some(lifetime) => {
                Outcome::pass(format!("It lasts {}.", humantime::format_duration(lifetime)))
            }
            None => Outcome::warn("The token response has no expires_in."),
        })
    },
};

pub(super) const SCOPE: Check = Check {
    id: "auth.token.scope",
    phase: Phase::Auth,
    title: "The token has the scope that was asked for",
    rule: "Warns when a scope that was asked for, other than offline_access, was not granted.",
    source: "RFC 6749, section 3.3",
    guidance: Some(Remedy {
        advice: "Allow the client those scopes, or ask for fewer with --scope.",
        meaning: "Tools that need the missing scopes will be refused or hidden, so the run may see only part of the server.",
        steps: &[
            "Grant the scopes to this client in the authorization server.",
            "Keep scopes_supported in the protected-resource metadata to what basic use needs.",
        ],
    }),
    run: |evidence| about_token(evidence, scope),
};

fn scope(token: &TokenRecord) -> Outcome {
    let granted = token.granted_scope.as_ref().unwrap_or(&token.asked_scope);
    let asked = token.asked_scope.iter().filter(|scope| *scope != "offline_access");
    // Microsoft Entra's `/.default` stands for whatever the client is allowed.
    let missing: Vec<&str> = asked
        .filter(|scope| !granted.contains(scope) && !scope.ends_with("/.default"))
        .map(String::as_str)
        .collect();
    if !missing.is_empty() {
        Outcome::warn(format!("It lacks {}.", escape::quote(&missing.join(" "))))
    } else if granted.is_empty() {
        Outcome::pass("No scope was asked for.")
    } else {
        Outcome::pass(format!("Its scope is {}.", escape::quote(&granted.join(" "))))
    }
}

pub(super) const REFRESH: Check = Check {
    id: "resilience.token_refresh",
    phase: Phase::Resilience,
    title: "A refresh token renews the sign-in",
    rule: "Fails (major) when a refresh token was issued and the renewal is refused, or the server refuses the new token. Warns when a public client's refresh token is not rotated. With no refresh token it is skipped.",
    source: "OAuth 2.1, section 4.3; MCP 2026-07-28, Authorization: Refresh Tokens",
    guidance: Some(Remedy {
        advice: "Make the refresh_token grant return a token that this server accepts.",
        meaning: "An agent loses the server when its first token expires, and its user has to sign in again.",
        steps: &[
            "Allow the refresh_token grant for the client, with the resource parameter.",
            "Give the renewed token the audience and scope of the first.",
            "Give a client that has no secret a new refresh token with each renewal.",
            "If the stored sign-in was revoked, run mcpvouch login again.",
        ],
    }),
    run: |evidence| outcome_or_skip(refresh(evidence)),
};

fn refresh(evidence: &EvidenceView<'_>) -> OrSkip {
    first_contact(evidence)?;
    let Some(renewal) = &evidence.auth.renewal else {
        return Err(Outcome::skip("No refresh token was issued."));
    };
    let asked = evidence.last(Label::Refresh);
    let tried = evidence.last(Label::RefreshAccepted);
    let was_answered = asked.is_some_and(Exchange::was_answered);
    let outcome = match (renewal, tried) {
        (Renewal::Stopped(SignInStop { at: SignInStage::Token, reason }), _) if was_answered => {
            Outcome::major(format!("The renewal failed: {}.", escape::line(reason)))
        }
        (Renewal::Stopped(_), _) if let Some(asked) = asked.filter(|it| it.says_nothing()) => {
            unanswered::undetermined("The renewal", asked)
        }
        (Renewal::Renewed { .. }, Some(tried)) if tried.says_nothing() => {
            unanswered::undetermined("The renewed token", tried)
        }
        // That is a limit of this machine, such as a full disk, and none of the server's answers.
        (Renewal::Stopped(stop), _) => {
            Outcome::skip(format!("It could not be tried: {}.", escape::line(&stop.reason)))
        }
        (Renewal::Renewed { .. }, Some(tried)) if tried.is_refusal() => {
            Outcome::major(format!("The renewed token got {}.", tried.describe()))
        }
        (Renewal::Renewed { rotated: false }, Some(tried))
            if tried.is_success() && asked.is_some_and(is_public) =>
        {
            Outcome::warn(
                "The renewed token works, but a public client's refresh token was not rotated.",
            )
        }
        (Renewal::Renewed { rotated }, Some(tried)) if tried.is_success() => {
            let fate = if *rotated { "was rotated" } else { "stays the same" };
            Outcome::pass(format!("The renewed token works, and the refresh token {fate}."))
        }
        _ => Outcome::skip("The server gave no clear answer to the renewed token."),
    };
    Ok(outcome.cite_all(asked.into_iter().chain(tried)))
}

/// Whether the client that made this token request has no secret.
fn is_public(request: &Exchange) -> bool {
    let form = request.request.as_str().unwrap_or_default();
    request.request_header("authorization").is_none() && !form.contains("client_secret=")
}
