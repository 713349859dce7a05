//! Which eras and revisions a server speaks, and what it says about itself.

use super::{Check, EvidenceView, Outcome, Remedy, unanswered};
use crate::{
    base::{escape, words},
    model::{Era, Exchange, Label, Layer, Phase},
};

const OLDEST_REVISION: &str = "2024-11-05";
const NO_SESSION: &str = "No session was opened.";

pub(super) const CHECKS: &[Check] = &[
    Check {
        id: "handshake.protocol_era",
        phase: Phase::Handshake,
        title: "The server speaks a current transport",
        rule: "Says which eras the server speaks, and how that is known. Warns when it is reached only over the deprecated HTTP+SSE transport.",
        source: "MCP 2026-07-28, Versioning; Streamable HTTP, Backward Compatibility",
        guidance: Some(Remedy {
            advice: "Serve Streamable HTTP, and give clients that URL.",
            meaning: "HTTP+SSE has been deprecated since 2025-03-26, and clients are free to drop it.",
            steps: &[
                "Upgrade the SDK, and mount its Streamable HTTP transport, usually at `/mcp`.",
                "Keep `/sse` beside it for as long as old clients need it.",
            ],
        }),
        run: protocol_era,
    },
    Check {
        id: "handshake.protocol_version",
        phase: Phase::Handshake,
        title: "A current protocol revision is agreed",
        rule: "Fails (major) when `initialize` answers with a revision that does not exist in its era. Warns when the server speaks only 2024-11-05.",
        source: "MCP 2025-11-25, Lifecycle, Version Negotiation",
        guidance: Some(Remedy {
            advice: "Answer initialize with the revision that was offered, or the newest real one that the server supports.",
            meaning: "A client disconnects from a revision that it does not know. Revision 2024-11-05 has no tool annotations or structured results.",
            steps: &[
                "Upgrade the SDK.",
                "Set `protocolVersion` in the `initialize` result to a revision's date, such as `2025-11-25`, and not to the server's own version.",
            ],
        }),
        run: protocol_version,
    },
    Check {
        id: "handshake.stateless",
        phase: Phase::Handshake,
        title: "server/discover is answered",
        rule: "Skipped when the server speaks only the handshake era. Fails (critical) and blocks the run when this era alone was tried, and is not spoken.",
        source: "MCP 2026-07-28, Discovery",
        guidance: Some(Remedy {
            advice: "Implement server/discover, or leave out --protocol-version so that the handshake era is tried.",
            meaning: "A client of revision 2026-07-28 cannot use this server.",
            steps: &[
                "Upgrade to an SDK that speaks 2026-07-28.",
                "Answer `server/discover` with `supportedVersions` and `capabilities`.",
            ],
        }),
        run: |evidence| opening(evidence, Era::Stateless),
    },
    Check {
        id: "handshake.initialize",
        phase: Phase::Handshake,
        title: "initialize is answered",
        rule: "Skipped when the server speaks only the stateless era. Fails (critical) and blocks the run when it speaks neither.",
        source: "MCP 2025-11-25, Lifecycle, Initialization",
        guidance: Some(Remedy {
            advice: "Check that this is the MCP endpoint or command, and that it answers initialize or server/discover.",
            meaning: "Something answered, but no client can open a conversation with it.",
            steps: &[
                "Check the URL's path, which is often `/mcp`, or that the command starts the server in its stdio mode.",
                "Answer `initialize` with `protocolVersion`, `capabilities` and `serverInfo`.",
                "Over stdio, end each message with a line feed and flush it.",
            ],
        }),
        run: |evidence| opening(evidence, Era::Handshake),
    },
    Check {
        id: "handshake.server_info",
        phase: Phase::Handshake,
        title: "The server gives its name and version",
        rule: "Warns when the name or the version is missing or empty.",
        source: "MCP 2025-11-25, Lifecycle, Initialization; MCP 2026-07-28, Discovery",
        guidance: Some(Remedy {
            advice: "Set a name and a version in serverInfo.",
            meaning: "Logs, attestations and bug reports cannot say which build they are about.",
            steps: &[
                "Pass `name` and `version` to the SDK's server constructor.",
                "Without an SDK, put them in `serverInfo` of the `initialize` result, and in `_meta[\"io.modelcontextprotocol/serverInfo\"]` of stateless results.",
            ],
        }),
        run: server_info,
    },
    Check {
        id: "handshake.capabilities",
        phase: Phase::Handshake,
        title: "Capabilities are declared",
        rule: "Fails (minor) when tools are listed but the `tools` capability is not declared. Warns when nothing is declared.",
        source: "MCP 2026-07-28, Tools, Capabilities",
        guidance: Some(Remedy {
            advice: "Declare tools, resources and prompts in capabilities, as the server offers them.",
            meaning: "Clients ask only for what is declared, so the rest is invisible to agents.",
            steps: &[
                "Add `\"tools\": {}`, and likewise `resources` and `prompts`, to `capabilities` in the `initialize` and `server/discover` results.",
            ],
        }),
        run: capabilities,
    },
    Check {
        id: "handshake.instructions",
        phase: Phase::Handshake,
        title: "The server's instructions to the model",
        rule: "Info: whether the server gives instructions, and how long they are. The `catalog.text` checks read them.",
        source: "MCP 2026-07-28, Discovery",
        guidance: None,
        run: instructions,
    },
    Check {
        id: "handshake.session",
        phase: Phase::Handshake,
        title: "Whether the server issues session ids",
        rule: "Info: whether the answer to `initialize` carries `Mcp-Session-Id`.",
        source: "MCP 2025-11-25, Transports, Session Management",
        guidance: None,
        run: session,
    },
];

fn opening_method(era: Era) -> &'static str {
    match era {
        Era::Stateless => "server/discover",
        Era::Handshake => "initialize",
    }
}

/// The request that opened an era, or else the last that tried to.
fn attempt<'f>(evidence: &'f EvidenceView<'_>, era: Era) -> Option<&'f Exchange> {
    let label = match era {
        Era::Stateless => Label::Discover,
        Era::Handshake => Label::Initialize,
    };
    match evidence.session(era) {
        Some(session) => evidence.exchange(session.opened_by),
        None => evidence.labelled(label).rfind(|tried| tried.method() == Some(opening_method(era))),
    }
}

fn protocol_era(evidence: &EvidenceView<'_>) -> Outcome {
    if evidence.sessions.is_empty() {
        return Outcome::skip(NO_SESSION);
    }
    let eras = [Era::Stateless, Era::Handshake];
    let sentences = eras.map(|era| {
        let method = opening_method(era);
        match (evidence.session(era), attempt(evidence, era).map(Exchange::describe)) {
            (Some(_), _) => format!("It speaks the {era}: {method} was answered."),
            (None, Some(got)) => format!("It does not speak the {era}: {method} got {got}."),
            (None, None) => format!("The {era} was not tried."),
        }
    });
    let outcome = match evidence.sessions.iter().all(|session| session.http_sse) {
        true => Outcome::warn("It is reached over the deprecated HTTP+SSE transport."),
        false => Outcome::pass(sentences.join(" ")),
    };
    outcome.cite_all(eras.into_iter().filter_map(|era| Some(attempt(evidence, era)?.number)))
}

/// The `initialize` exchange whose result names no revision of its era.
fn unknown_revision<'f>(evidence: &'f EvidenceView<'_>) -> Option<(&'f Exchange, &'f str)> {
    let initialize = attempt(evidence, Era::Handshake)?;
    let revision = initialize.result()?["protocolVersion"].as_str()?;
    (Era::from_revision(revision) != Some(Era::Handshake)).then_some((initialize, revision))
}

fn protocol_version(evidence: &EvidenceView<'_>) -> Outcome {
    if let Some((initialize, revision)) = unknown_revision(evidence) {
        let revision = escape::quote(revision);
        let detail =
            format!("It answered initialize with {revision}, which is no revision of that era.");
        return Outcome::major(detail).cite(initialize);
    }
    let Some(newest) = evidence.sessions.first() else { return Outcome::skip(NO_SESSION) };
    let agreements: Vec<String> = evidence
        .sessions
        .iter()
        .map(|session| {
            let request = evidence.exchange(session.opened_by).map(|opening| &opening.request);
            let offered = request.and_then(|request| request["params"]["protocolVersion"].as_str());
            let agreed = escape::line(&session.revision);
            format!("Offered {}, agreed {agreed}.", offered.map_or(agreed.clone(), escape::line))
        })
        .collect();
    // HTTP+SSE belongs to that revision, and has had its warning.
    let is_outdated = newest.revision == OLDEST_REVISION
        && !newest.http_sse
        && evidence.plan.protocol_version.as_deref() != Some(OLDEST_REVISION);
    let outcome = match is_outdated {
        true => Outcome::warn(format!("{} That is the oldest revision.", agreements.join(" "))),
        false => Outcome::pass(agreements.join(" ")),
    };
    outcome.cite_all(evidence.sessions.iter().map(|session| session.opened_by))
}

fn opening(evidence: &EvidenceView<'_>, era: Era) -> Outcome {
    let method = opening_method(era);
    let Some(tried) = attempt(evidence, era) else {
        return Outcome::skip(format!("The {era} was not tried."));
    };
    if evidence.session(era).is_some() {
        let took = words::millis(tried.timing.total_ms);
        return Outcome::pass(format!("It answered {method} in {took}.")).cite(tried);
    }
    // An old child may ignore `server/discover`, or die of it. No other silence says which eras are
    // spoken, and an era that is left out is never checked.
    let is_old_child = evidence.is_stdio() && era == Era::Stateless;
    if !evidence.sessions.is_empty()
        && !is_old_child
        && (tried.says_nothing() || tried.status() == Some(401))
    {
        let (got, hint) = (
            unanswered::explain(method, tried),
            "If it does not speak that era, name its revision with --protocol-version.",
        );
        return Outcome::undetermined(format!("{got} {hint}")).cite(tried);
    }
    let speaks_neither =
        evidence.blocked.as_ref().is_some_and(|blocked| blocked.layer == Layer::Initialize);
    let is_last_try = era == Era::Handshake || attempt(evidence, Era::Handshake).is_none();
    let got = format!("{method} got {}", tried.describe());
    let outcome = match speaks_neither && is_last_try && unknown_revision(evidence).is_none() {
        true => Outcome::critical(format!("It speaks no era that was tried: {got}.")),
        false => Outcome::skip(format!("The {era} was not opened: {got}.")),
    };
    outcome.cite(tried)
}

fn server_info(evidence: &EvidenceView<'_>) -> Outcome {
    evidence.per_era(|session| {
        let stated = |member: &str| {
            let text = evidence.server_info(session)[member].as_str();
            text.filter(|text| !text.trim().is_empty()).map(escape::quote)
        };
        let outcome = match (stated("name"), stated("version")) {
            (Some(name), Some(version)) => {
                Outcome::pass(format!("It is {name}, version {version}."))
            }
            (Some(_), None) => Outcome::warn("It gives no version."),
            (None, Some(_)) => Outcome::warn("It gives no name."),
            (None, None) => Outcome::warn("It gives no name and no version."),
        };
        outcome.cite(session.opened_by)
    })
}

fn capabilities(evidence: &EvidenceView<'_>) -> Outcome {
    evidence.per_era(|session| {
        let declared =
            evidence.opening_result(session)["capabilities"].as_object().into_iter().flatten();
        let names: Vec<&str> =
            declared.filter(|(_, value)| !value.is_null()).map(|(name, _)| name.as_str()).collect();
        let listing = evidence.listings().iter().find(|listing| listing.era == Some(session.era));
        let tools = listing.map(|listing| &listing.tools).filter(|tools| !tools.entries.is_empty());
        let outcome = match tools {
            Some(tools) if !names.contains(&"tools") => {
                let listed = words::count(tools.entries.len(), "tool");
                let detail =
                    format!("It lists {listed}, but does not declare the tools capability.");
                Outcome::minor(detail).cite_all(tools.requests.first().copied())
            }
            _ if names.is_empty() => Outcome::warn("It declares no capabilities."),
            _ => Outcome::pass(format!("It declares {}.", escape::excerpt(&names.join(", "), 200))),
        };
        outcome.cite(session.opened_by)
    })
}

fn instructions(evidence: &EvidenceView<'_>) -> Outcome {
    evidence.per_era(|session| {
        let text = evidence.opening_result(session)["instructions"].as_str().unwrap_or_default();
        let detail = match text.chars().count() {
            0 => "It gives no instructions.".to_owned(),
            n => format!("It gives {} of instructions.", words::count(n, "character")),
        };
        Outcome::info(detail).cite(session.opened_by)
    })
}

fn session(evidence: &EvidenceView<'_>) -> Outcome {
    let opened =
        evidence.session(Era::Handshake).filter(|session| evidence.is_http() && !session.http_sse);
    let Some(initialize) = opened.and_then(|session| evidence.exchange(session.opened_by)) else {
        return Outcome::skip("Session ids belong to Streamable HTTP in the handshake era.");
    };
    Outcome::info(match initialize.response_header("mcp-session-id") {
        Some(_) => "It issues session ids.",
        None => "It issues no session ids.",
    })
    .cite(initialize)
}

#[cfg(test)]
mod tests;
