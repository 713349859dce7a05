//! Pointing a child process at a proxy that records where it connects.

mod proxy;
#[cfg(test)]
mod tests;

use hyper_util::client::proxy::matcher::Matcher;
pub(super) use proxy::Proxy;
use proxy::ProxyMode;

use super::RunState;
use crate::model::{Blocked, Layer};

/// Starts the proxy where the plan asks for it. It must come before the first process.
pub(super) async fn start(state: &RunState) -> Result<Option<Proxy>, Blocked> {
    let asked = &state.plan.containment;
    if !asked.watch_egress && !asked.fault_upstream && asked.allow_egress.is_empty() {
        return Ok(None);
    }
    if asked.sandbox {
        let reason = "a sandbox has no network, so its server cannot reach the recording proxy";
        let hint = "Make one run with --sandbox, and another with --watch-egress, --allow-egress or --fault-upstream.";
        return Err(Blocked::new(Layer::Run, reason, hint));
    }
    let mode = if asked.fault_upstream {
        ProxyMode::Refuse
    } else {
        ProxyMode::Forward(Box::new(Matcher::from_env()))
    };
    let proxy = Proxy::listen(mode).await.map_err(|error| {
        let reason = format!("the recording proxy cannot listen on loopback: {error}");
        Blocked::new(Layer::Run, reason, "Run without --watch-egress, or allow a loopback port.")
    })?;
    state.connector.add_variables(variables(&format!("http://{}", proxy.address)));
    Ok(Some(proxy))
}

fn variables(url: &str) -> impl Iterator<Item = (String, String)> {
    let usual = [("HTTP_PROXY", url), ("HTTPS_PROXY", url), ("ALL_PROXY", url), ("NO_PROXY", "")];
    let in_both_cases = usual.into_iter().flat_map(|(name, value)| {
        [name.to_owned(), name.to_lowercase()].map(|name| (name, value.to_owned()))
    });
    // Node ignores the others without it.
    in_both_cases.chain([("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned())])
}
