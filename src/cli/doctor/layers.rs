//! `doctor --url`: the layers on the way to one server.

use serde::Serialize;
use serde_json::json;

use crate::{
    base::{escape, words},
    cli::{Answer, console, flags::TextOrJson, table::table},
    model::{Evidence, Layer, Status, connection::Step},
    render::{
        summary,
        text::sheet::{BOLD, PLAIN, colour},
    },
};

#[derive(Serialize)]
struct Rung {
    layer: Layer,
    status: Status,
    detail: String,
}

pub(super) fn walk(evidence: &Evidence, output: TextOrJson) -> anyhow::Result<Answer> {
    let blocked = evidence.blocked.clone().or_else(|| evidence.catalog_gap(&evidence.listings()));
    let mut rungs = Vec::new();
    for layer in [
        Layer::Dns,
        Layer::Tcp,
        Layer::Tls,
        Layer::Http,
        Layer::Authentication,
        Layer::Initialize,
        Layer::Readiness,
    ] {
        if blocked.as_ref().is_some_and(|blocked| blocked.layer == layer) {
            break;
        }
        rungs.extend(passed(evidence, layer).map(|(status, detail)| Rung {
            layer,
            status,
            detail,
        }));
    }
    rungs.extend(blocked.as_ref().map(|blocked| Rung {
        layer: blocked.layer,
        status: Status::Fail,
        detail: blocked.reason.clone(),
    }));
    let hint = blocked.as_ref().map(|blocked| blocked.hint.as_str());
    match output {
        TextOrJson::Json => console::print_json(
            &json!({"schema_version": 1, "target": evidence.target, "layers": rungs, "hint": hint}),
        )?,
        TextOrJson::Text => {
            let rows = rungs.into_iter().map(|rung| {
                [
                    (colour(rung.status), summary::mark(rung.status).to_owned()),
                    (BOLD, rung.layer.to_string()),
                    (PLAIN, rung.detail),
                ]
            });
            let next = hint.unwrap_or("Every layer works. Next: mcpvouch check URL");
            console::print_styled(&format!(
                "{}\n{}\n",
                table(["", "LAYER", "FOUND"], rows),
                escape::line(next)
            ))?;
        }
    }
    Ok(if blocked.is_some() { Answer::None } else { Answer::Yes })
}

/// What shows that a layer works. `None` when the run never got to see it.
fn passed(evidence: &Evidence, layer: Layer) -> Option<(Status, String)> {
    fn step<T>(
        step: Option<&Step<T>>,
        unseen: &str,
        say: impl Fn(&T) -> String,
    ) -> (Status, String) {
        match step {
            Some(Step::Done { took_ms, found }) => {
                (Status::Pass, format!("{}, in {}", say(found), words::millis(*took_ms)))
            }
            _ => (Status::Skip, unseen.to_owned()),
        }
    }
    let net = &evidence.net;
    let hidden = if net.proxy.is_some() { "hidden by the proxy" } else { "not needed" };
    Some(match layer {
        Layer::Dns => step(net.dns.as_ref(), hidden, |addresses| {
            addresses.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        }),
        Layer::Tcp => step(net.tcp.as_ref(), hidden, |address| format!("connected to {address}")),
        Layer::Tls => step(net.tls.as_ref(), hidden, |tls| {
            format!("TLS {} with a trusted certificate", tls.version.as_deref().unwrap_or_default())
        }),
        Layer::Http => (
            Status::Pass,
            format!(
                "it answers over {}",
                evidence.all().find_map(|exchange| exchange.http.as_ref()?.version.as_deref())?
            ),
        ),
        Layer::Authentication => {
            let was_challenged = evidence.all().any(|exchange| exchange.status() == Some(401));
            evidence
                .all()
                .find(|exchange| exchange.era.is_some() && exchange.status().is_some())?;
            (
                Status::Pass,
                if was_challenged { "signed in" } else { "nothing was refused" }.to_owned(),
            )
        }
        Layer::Initialize => {
            evidence.sessions.first()?;
            (
                Status::Pass,
                format!(
                    "MCP {}",
                    evidence
                        .sessions
                        .iter()
                        .map(|session| session.revision.as_str())
                        .collect::<Vec<_>>()
                        .join(" and ")
                ),
            )
        }
        _ => (
            Status::Pass,
            format!(
                "it lists {}",
                words::count(evidence.listings().first()?.tools.entries.len(), "tool")
            ),
        ),
    })
}
