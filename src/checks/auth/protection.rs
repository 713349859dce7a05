//! What the server gives to those who have not signed in, and what it does with a credential.

use serde_json::Value;

use crate::{
    base::{escape, words},
    catalog::name_of,
    checks::{
        Check, EvidenceView, Outcome, Remedy,
        discovery::{OrSkip, first_contact, outcome_or_skip, untold_contact},
        unanswered,
    },
    model::{Era, Exchange, Item, Label, Locality, Phase, Severity, auth::REFLECTED},
};

pub(super) const REJECTS_GARBAGE: Check = Check {
    id: "auth.rejects_garbage",
    phase: Phase::Auth,
    title: "A made-up token is refused",
    rule: "The request that was refused with no credentials is sent once more in each era, with one made-up token. A result fails (critical), a 5xx fails (minor), and any other answer but 401 warns.",
    source: "MCP 2026-07-28, Authorization: Token Handling",
    guidance: Some(Remedy {
        advice: "Verify every token, and answer a bad one with 401.",
        meaning: "A server that only looks for the header is open to anyone. One that answers with another status keeps clients from renewing an expired token.",
        steps: &[
            "Check the token's signature, issuer, audience and expiry, or introspect it, before handling the request.",
            "Catch the verifier's errors, and return 401 with error=\"invalid_token\" in WWW-Authenticate.",
        ],
    }),
    run: |evidence| outcome_or_skip(rejects_garbage(evidence)),
};

fn rejects_garbage(evidence: &EvidenceView<'_>) -> OrSkip {
    first_contact(evidence)?;
    let eras = [None, Some(Era::Stateless), Some(Era::Handshake)].into_iter();
    let probes = eras
        .filter_map(|era| evidence.labelled(Label::GarbageToken).rfind(|probe| probe.era == era));
    let mut outcomes: Vec<_> =
        probes.map(|probe| (probe.era, answer_to_garbage(probe).cite(probe))).collect();
    // A server may refuse an era that it does not speak in any way, short of serving it.
    let is_spoken = |era: Option<Era>| {
        evidence.sessions.is_empty() || era.is_none_or(|era| evidence.session(era).is_some())
    };
    if outcomes.iter().any(|(era, _)| is_spoken(*era)) {
        outcomes.retain(|(era, outcome)| {
            is_spoken(*era) || outcome.severity == Some(Severity::Critical)
        });
    }
    let outcome = Outcome::worst_of_eras(outcomes.into_iter())
        .unwrap_or_else(|| Outcome::skip("The server did not ask for credentials."));
    Ok(unless_untold(evidence, outcome))
}

/// An era that never answered a stranger was not tried with a made-up token either.
fn unless_untold(evidence: &EvidenceView<'_>, outcome: Outcome) -> Outcome {
    match untold_contact(evidence) {
        Some(untold) => outcome.partly_undetermined(untold.detail).cite_all(untold.requests),
        None => outcome,
    }
}

fn answer_to_garbage(probe: &Exchange) -> Outcome {
    let got = format!("A made-up token got {}", probe.describe());
    // Over HTTP+SSE the stream itself is what is protected.
    let was_served = probe.result().is_some()
        || (probe.is_success() && probe.response.is_null() && probe.response_text.is_none());
    match probe.status() {
        Some(401) => Outcome::pass("A made-up token got HTTP 401."),
        _ if !probe.was_answered() => unanswered::undetermined("A made-up token", probe),
        _ if was_served && probe.failure.is_none() => {
            Outcome::critical("The server accepted a made-up token.")
        }
        // The token may have been let through to whatever broke.
        Some(500..) => {
            Outcome { undetermined: true, ..Outcome::minor(format!("{got}, where 401 is due.")) }
        }
        _ if probe.says_nothing() => unanswered::undetermined("A made-up token", probe),
        _ => Outcome::warn(format!("{got}, where 401 is due.")),
    }
}

pub(super) const UNAUTHENTICATED_TOOLS: Check = Check {
    id: "auth.unauthenticated_tools",
    phase: Phase::Auth,
    title: "Tools are not listed to strangers",
    rule: "Tools that can be listed with no credentials are information on loopback. Elsewhere it warns, and fails (major) for each tool that declares destructiveHint true.",
    source: "MCP 2026-07-28, Streamable HTTP: Security; Tools: Security Considerations",
    guidance: Some(Remedy {
        advice: "Require a sign-in, unless the server is meant to be public.",
        meaning: "Anyone who can reach the server can see its tools, and may be able to call them.",
        steps: &[
            "Require a token on every request to the endpoint, tools/list included.",
            "For a public server, exempt this check in the policy and give the reason.",
        ],
    }),
    run: |evidence| unless_untold(evidence, outcome_or_skip(unauthenticated_tools(evidence))),
};

fn unauthenticated_tools(evidence: &EvidenceView<'_>) -> OrSkip {
    let contact = first_contact(evidence)?;
    if contact.is_refusal() {
        return Ok(Outcome::pass("With no credentials the server refuses.").cite(contact));
    }
    // A run with no credentials saw the whole catalog as a stranger does, every page of it.
    let is_stranger = evidence.plan.credentials.sends_nothing();
    let is_anonymous = |page: &&Exchange| {
        let is_further = [Label::ListAsCapable, Label::ListAfterCalls].contains(&page.label)
            && page.method() == Some("tools/list");
        page.label == Label::UnauthenticatedTools
            || (is_stranger && (page.label == Label::ListTools || is_further))
    };
    let pages: Vec<&Exchange> = evidence.all().filter(is_anonymous).collect();
    let tools = pages.iter().filter_map(|page| page.result()?["tools"].as_array()).flatten();
    let names: std::collections::BTreeSet<&str> = tools.clone().map(name_of).collect();
    if names.is_empty() {
        return Ok(match pages.first() {
            Some(page) if page.failure.is_none() && !page.is_transient_error() => {
                Outcome::pass("No tool is listed with no credentials.").cite_all(pages)
            }
            _ => Outcome::skip("The tools could not be asked for."),
        });
    }
    let listed = format!("{} can be listed with no credentials", words::count(names.len(), "tool"));
    if evidence.locality() == Some(Locality::Loopback) {
        return Ok(Outcome::info(format!("{listed}, on loopback.")).cite_all(pages));
    }
    let items = tools.map(|tool| {
        let hints = &tool["annotations"];
        let name = name_of(tool);
        if hints["destructiveHint"] == true && hints["readOnlyHint"] != true {
            Item::major("tool", name, "It declares itself destructive, and is listed to anyone.")
        } else {
            Item::warn("tool", name, "It is listed to anyone.")
        }
    });
    let outcome = Outcome::from_items(items, Outcome::warn(""), |_| format!("{listed}."));
    Ok(outcome.cite_all(pages))
}

pub(super) const SECRET_REFLECTED: Check = Check {
    id: "catalog.secret_reflected",
    phase: Phase::Catalog,
    title: "No credential is repeated in the catalog",
    rule: "Fails (critical) when the instructions or a list hold a credential of this run, in any encoding. The record shows REDACTED-BY-VALUE there, so no other check could read that text.",
    source: "MCP 2026-07-28, Authorization Security Considerations: Token Theft",
    guidance: Some(Remedy {
        advice: "Keep tokens and keys out of names, descriptions, schemas, URIs and instructions.",
        meaning: "The catalog goes to a model and into its logs, where any other tool or an injected prompt can get at the credential.",
        steps: &[
            "Find REDACTED-BY-VALUE in the report's catalog, and remove what puts the credential there.",
            "Rotate that credential. If it is a placeholder that the catalog quotes as an example, run with another value.",
        ],
    }),
    run: secret_reflected,
};

fn secret_reflected(evidence: &EvidenceView<'_>) -> Outcome {
    let is_list =
        |exchange: &&Exchange| exchange.method().is_some_and(|method| method.ends_with("/list"));
    let openings =
        evidence.sessions.iter().filter_map(|session| evidence.exchange(session.opened_by));
    let openings = openings.chain(evidence.labelled(Label::OpenAsCapable));
    let answers: Vec<&Exchange> = openings.chain(evidence.all().filter(is_list)).collect();
    let reflecting: Vec<&Exchange> =
        answers.iter().copied().filter(|answer| answer.result().is_some_and(holds_mask)).collect();
    match (reflecting.first(), answers.first()) {
        (Some(first), _) => {
            let method = escape::line(first.method().unwrap_or_default());
            let detail = format!("The answer to {method} holds a credential of this run.");
            Outcome::critical(detail).cite_all(reflecting.into_iter().take(5))
        }
        (None, Some(first)) => {
            Outcome::pass("No credential of this run is in the catalog.").cite(*first)
        }
        (None, None) => Outcome::skip("No server was contacted."),
    }
}

fn holds_mask(json: &Value) -> bool {
    match json {
        Value::String(text) => text.contains(REFLECTED),
        Value::Array(items) => items.iter().any(holds_mask),
        Value::Object(members) => {
            members.iter().any(|(name, member)| name.contains(REFLECTED) || holds_mask(member))
        }
        _ => false,
    }
}
