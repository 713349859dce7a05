//! Pointing a child process at a proxy that records where it connects. In a sandbox that proxy is
//! the only way out, and it lets through only what is allowed.

mod allowed;
#[cfg_attr(not(target_os = "linux"), path = "no_handover.rs")]
pub(crate) mod handover;
mod onward;
mod proxy;
mod request;
#[cfg(test)]
mod tests;
mod transfer;

use std::{collections::BTreeSet, sync::Mutex};

use allowed::Allowed;
use handover::Handover;
use hyper_util::client::proxy::matcher::Matcher;
use proxy::Mode;
pub(crate) use proxy::Proxy;

use super::connector::Connector;
use crate::{
    base::{escape, sync::lock},
    model::{Blocked, Layer},
};

/// The port of the proxy on a sandbox's own loopback. It is above those that Linux hands out.
const SANDBOX_PORT: u16 = 61080;
const WARNINGS: usize = 20;

/// Starts the proxy where the plan asks for it. It must come before the first process.
pub(crate) async fn start(connector: &Connector) -> Result<Option<Proxy>, Blocked> {
    let asked = &connector.plan.containment;
    if !asked.watch_egress && !asked.fault_upstream && asked.allow_egress.is_empty() {
        return Ok(None);
    }
    if connector.server.image.is_some() {
        let hint = "Leave the egress flags out; --sandbox gives a container no network at all.";
        return Err(Blocked::new(Layer::Run, "a container's connections cannot be watched", hint));
    }
    let mode = match (asked.fault_upstream, asked.sandbox) {
        (true, _) => Mode::Refuse,
        (false, true) => Mode::Confine(Allowed::new(&asked.allow_egress).map_err(unusable_rule)?),
        (false, false) => Mode::Forward,
    };
    let proxy = Proxy::new(mode, Matcher::from_env());
    let port = match asked.sandbox {
        true => lead_from_sandbox(&proxy, connector)?,
        false => proxy.listen().await.map_err(|error| {
            let reason = format!("the recording proxy cannot listen on loopback: {error}");
            let hint = "Run without --watch-egress, or allow a loopback port.";
            Blocked::new(Layer::Run, reason, hint)
        })?,
    };
    connector.add_variables(variables(&format!("http://127.0.0.1:{port}")));
    Ok(Some(proxy))
}

fn unusable_rule(rule: &str) -> Blocked {
    let reason = format!("the allowed destination {} is no host", escape::quote(rule));
    let hint = "Give each --allow-egress one HOST, *.DOMAIN or [IPV6], with any :PORT, and no scheme or path.";
    Blocked::new(Layer::Run, reason, hint)
}

fn lead_from_sandbox(proxy: &Proxy, connector: &Connector) -> Result<u16, Blocked> {
    let handover = Handover::new(proxy).map_err(|why| {
        let reason = format!("a sandbox cannot be held to the allowed hosts here: {why}");
        let hint = "Use the mcpvouch command on Linux. Without --sandbox, the egress flags only watch, and block nothing.";
        Blocked::new(Layer::Run, reason, hint)
    })?;
    connector.handover.get_or_init(|| handover);
    if !connector.plan.containment.fault_upstream {
        let (recorder, warned) = (connector.recorder.clone(), Mutex::new(BTreeSet::new()));
        proxy.on_refusal(move |host, port| {
            let mut warned = lock(&warned);
            if warned.len() < WARNINGS && warned.insert((host.to_owned(), port)) {
                let host = recorder.redactor.text(host);
                tracing::warn!("The sandbox kept the server from {}:{port}.", escape::line(&host));
            }
        });
    }
    Ok(SANDBOX_PORT)
}

fn variables(url: &str) -> impl Iterator<Item = (String, String)> {
    let usual = [("HTTP_PROXY", url), ("HTTPS_PROXY", url), ("ALL_PROXY", url), ("NO_PROXY", "")];
    let in_both_cases = usual.into_iter().flat_map(|(name, value)| {
        [name.to_owned(), name.to_lowercase()].map(|name| (name, value.to_owned()))
    });
    // Node ignores the others without it.
    in_both_cases.chain([("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned())])
}
