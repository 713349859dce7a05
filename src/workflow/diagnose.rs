//! `doctor --url`: the result of each layer, from DNS to listing tools, up to the first failure.

use serde::Serialize;

use crate::{
    base::words,
    model::{Blocked, Evidence, Layer, Status, Target, connection::Step},
};

/// It serializes as `doctor` prints it.
#[derive(Serialize)]
pub(crate) struct Diagnosis {
    schema_version: u32,
    target: Target,
    pub(crate) layers: Vec<LayerResult>,
    /// What to do about the layer that failed, if one did.
    pub(crate) hint: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct LayerResult {
    pub(crate) layer: Layer,
    pub(crate) status: Status,
    pub(crate) detail: String,
}

pub(crate) fn diagnose(evidence: &Evidence) -> Diagnosis {
    use Layer::*;
    let blocked = evidence.tools_gap();
    let mut layers = Vec::new();
    for layer in [Dns, Tcp, Tls, Http, Authentication, Initialize, Readiness] {
        if blocked.as_ref().is_some_and(|blocked| blocked.layer == layer) {
            break;
        }
        if let Some((status, detail)) = observed(evidence, layer) {
            layers.push(LayerResult { layer, status, detail });
        }
    }
    let hint = blocked.map(|Blocked { layer, reason, hint, .. }| {
        layers.push(LayerResult { layer, status: Status::Fail, detail: reason });
        hint
    });

    Diagnosis { schema_version: 1, target: evidence.target.clone(), layers, hint }
}

/// What shows that a layer works. `None` when the run never got to see it.
fn observed(evidence: &Evidence, layer: Layer) -> Option<(Status, String)> {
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
        Layer::Http => {
            let version = evidence.all().find_map(|it| it.http.as_ref()?.version.as_deref())?;
            (Status::Pass, format!("it answers over {version}"))
        }
        Layer::Authentication => {
            evidence
                .all()
                .find(|exchange| exchange.era.is_some() && exchange.status().is_some())?;
            let was_challenged = evidence.all().any(|exchange| exchange.status() == Some(401));
            let detail = if was_challenged { "signed in" } else { "nothing was refused" };
            (Status::Pass, detail.to_owned())
        }
        Layer::Initialize => {
            evidence.sessions.first()?;
            let revisions: Vec<_> =
                evidence.sessions.iter().map(|it| it.revision.as_str()).collect();
            (Status::Pass, format!("MCP {}", revisions.join(" and ")))
        }
        _ => {
            let tools = evidence.listings().first()?.tools.entries.len();
            (Status::Pass, format!("it lists {}", words::count(tools, "tool")))
        }
    })
}
