//! A draft profile from a host's well-known document.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail};
use reqwest::{
    Method,
    header::{ACCEPT, HeaderValue},
};
use serde_json::Value;
use url::Url;

use crate::{
    base::{escape, files, json},
    client::{
        Server,
        http::{Http, HttpRequest, Network},
        oauth::guard::{Route, UrlGuard},
        recorder::Recorder,
    },
    model::{Label, Locality, Permissions, Target},
    profiles::{
        draft::Draft,
        well_known::{self, DocumentKind},
    },
};

/// Sends no credentials, and contacts none of the URLs in the document.
pub(crate) async fn draft(
    host: &Server,
    timeout: Duration,
    permissions: &Permissions,
) -> anyhow::Result<Draft> {
    let (url, network) = (host.url().context("the host has no URL")?, &host.network);
    let http = Http::new(network, url, None, Arc::new(Recorder::without_history()));
    let found = fetch(&http, url, timeout).await?;
    let unusable = || format!("{} cannot be used", Target::from_url(&found.location).endpoint);
    let mut described = well_known::describe(found.kind, &found.document, &found.location)
        .map_err(|why| anyhow!("{}: {why}", unusable()))?;
    let guard = UrlGuard {
        target: found.reach,
        allow_http: permissions.insecure_allow_http_auth,
        allow_private: permissions.insecure_allow_private_hosts,
    };
    for named in &described.urls {
        let route = guard.route(network, named, timeout).await;
        if let Route::Unresolved(_) = route.map_err(|why| anyhow!(why).context(unusable()))? {
            let host = escape::quote(named.host_str().unwrap_or_default());
            let note = format!("{host} does not resolve here, so its address was not checked.");
            described.draft.notes.push(note);
        }
    }
    Ok(described.draft)
}

struct Fetched {
    kind: DocumentKind,
    location: Url,
    document: Value,
    /// Where the host that served it is.
    reach: Locality,
}

async fn fetch(http: &Http, url: &Url, timeout: Duration) -> anyhow::Result<Fetched> {
    let mut misses = Vec::new();
    for (kind, location) in well_known::locations(url) {
        let mut request = HttpRequest::new(Method::GET, location.clone());
        let accepted = "application/mcp-server-card+json, application/json";
        request.headers.insert(ACCEPT, HeaderValue::from_static(accepted));
        let reply = http.send(Label::WellKnown, request, timeout).await;
        let (exchange, shown) = (&reply.exchange, Target::from_url(&location).endpoint);
        if exchange.failure.is_some() {
            let failure = exchange.describe();
            bail!("{shown} gave {failure}; `mcpvouch doctor` finds the layer that fails");
        }
        // Many hosts answer every path with their home page.
        let status = exchange.status().unwrap_or_default();
        if status != 200 || exchange.media_type().as_deref() == Some("text/html") {
            misses.push(format!("{} (HTTP {status})", location.path()));
            continue;
        }
        let document = json::parse_strict(&files::text(&reply.body)?)
            .map_err(|error| anyhow!("{shown} is not valid JSON: {error}"))?;
        let peer = Network::peer_locality(url, exchange);
        let reach = Locality::from_url(url).or(peer).unwrap_or(Locality::Public);
        return Ok(Fetched { kind, location, document, reach });
    }
    bail!(
        "the host describes no MCP server at {}; if you know its endpoint, run `mcpvouch check URL`",
        misses.join(", ")
    )
}
