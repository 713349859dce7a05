//! `discover`: a profile from a host's well-known document.

use std::{sync::Arc, time::Duration};

use anyhow::{anyhow, bail};
use reqwest::{
    Method,
    header::{ACCEPT, HeaderValue},
};
use serde_json::Value;
use url::Url;

use super::{Answer, console, flags, flags::connection::with_ca_file};
use crate::{
    base::{escape, files, json},
    client::{
        Server,
        http::{Http, HttpRequest},
        oauth::guard::{Route, UrlGuard},
        recorder::Recorder,
    },
    model::{Label, Target, locality::Locality, target},
    profiles::well_known::{self, DocumentKind},
};

/// Read a host's /.well-known/mcp.json or server card, and print a profile to paste
#[derive(clap::Args)]
#[command(
    after_help = "No credentials are sent, and none of the URLs in the document is contacted.

Examples:
  mcpvouch discover --url https://mcp.example
  mcpvouch discover --url https://mcp.example/v2/mcp >> mcpvouch.toml"
)]
pub(super) struct Args {
    /// The host, or its MCP endpoint
    #[arg(long, value_name = "URL")]
    url: String,
    /// How long one request may take
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = flags::duration)]
    timeout: Duration,
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "FILE")]
    ca_file: Option<std::path::PathBuf>,
    /// Accept a document that names plain HTTP URLs
    #[arg(long)]
    insecure_allow_http_auth: bool,
    /// Accept a document that names loopback and private addresses
    #[arg(long)]
    insecure_allow_private_hosts: bool,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let url = target::parse_url(&args.url)?;
    let network = with_ca_file(Server::http(&args.url)?, args.ca_file.as_deref())?.network;
    let draft = super::block_on(async {
        let found = fetch(
            &Http::new(&network, &url, None, Arc::new(Recorder::without_history())),
            &url,
            args.timeout,
        )
        .await?;
        let unusable = |why: &dyn std::fmt::Display| {
            anyhow!("{} cannot be used: {why}", Target::from_url(&found.location).endpoint)
        };
        let mut described = well_known::describe(found.kind, &found.document, &found.location)
            .map_err(|why| unusable(&why))?;
        let guard = UrlGuard {
            target: found.reach,
            allow_http: args.insecure_allow_http_auth,
            allow_private: args.insecure_allow_private_hosts,
        };
        for named in &described.urls {
            let route = guard
                .route(&network, named, args.timeout)
                .await
                .map_err(|refusal| unusable(&format!("{}. {}", refusal.reason, refusal.hint)))?;
            if let Route::Unresolved(_) = route {
                let host = escape::quote(named.host_str().unwrap_or_default());
                described
                    .draft
                    .notes
                    .push(format!("{host} does not resolve here, so its address was not checked."));
            }
        }
        Ok(described.draft)
    })?;
    console::print(format!("\n{draft}"))?;
    Ok(Answer::Yes)
}

struct Found {
    kind: DocumentKind,
    location: Url,
    document: Value,
    /// Where the host that served it is.
    reach: Locality,
}

async fn fetch(http: &Http, url: &Url, timeout: Duration) -> anyhow::Result<Found> {
    let mut misses = Vec::new();
    for (kind, location) in well_known::locations(url) {
        let mut request = HttpRequest::new(Method::GET, location.clone());
        request.headers.insert(
            ACCEPT,
            HeaderValue::from_static("application/mcp-server-card+json, application/json"),
        );
        let reply = http.send(Label::WellKnown, request, timeout).await;
        let (exchange, shown) = (&reply.exchange, Target::from_url(&location).endpoint);
        if exchange.failure.is_some() {
            bail!(
                "{shown} gave {}; `mcpvouch doctor --url` finds the layer that fails",
                exchange.describe()
            );
        }
        // Many hosts answer every path with their home page.
        if exchange.status() != Some(200) || exchange.media_type().as_deref() == Some("text/html") {
            misses.push(format!(
                "{} (HTTP {})",
                location.path(),
                exchange.status().unwrap_or_default()
            ));
            continue;
        }
        let document = json::parse_strict(&files::text(&reply.body)?)
            .map_err(|error| anyhow!("{shown} is not valid JSON: {error}"))?;
        let peer = crate::client::http::Network::peer_locality(url, exchange);
        return Ok(Found {
            kind,
            location,
            document,
            reach: Locality::from_url(url).or(peer).unwrap_or(Locality::Public),
        });
    }
    bail!(
        "the host describes no MCP server at {}; if you know its endpoint, run `mcpvouch check URL`",
        misses.join(", ")
    )
}
