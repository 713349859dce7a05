//! Draft profiles from a host's well-known documents.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow, bail, ensure};
use reqwest::{Method, header::ACCEPT};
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
        ai_catalog::{self, Content, Entry},
        draft::Draft,
        well_known::{self, DocumentKind, ProposedProfile},
    },
};

/// How deep catalogs may nest, as their specification recommends.
const CATALOG_DEPTH: usize = 4;
/// The most entries that are read, of all catalogs together.
const CATALOG_ENTRIES: usize = 100;

/// Sends no credentials. It fetches the cards that a catalog lists, and contacts no other URL of a
/// document.
pub(crate) async fn drafts(
    host: &Server,
    timeout: Duration,
    permissions: &Permissions,
) -> anyhow::Result<Vec<Draft>> {
    let url = host.url().context("the host has no URL")?;
    let host = Host { url, network: &host.network, timeout, permissions };
    let mut misses = Vec::new();
    for (kind, location) in well_known::locations(url) {
        let miss = match host.fetch(kind, &location, None).await {
            Ok(Err(status)) => format!("HTTP {status}"),
            Ok(Ok(found)) if kind != DocumentKind::Catalog => {
                let proposed = well_known::describe(kind, &found.document, &location);
                let draft = host.guarded(proposed, found.reach).await;
                return Ok(vec![
                    draft.with_context(|| format!("{} cannot be used", shown(&location)))?,
                ]);
            }
            Err(error) if kind != DocumentKind::Catalog => return Err(error),
            // A catalog lists other things too, so a fault in it does not hide the host's card.
            Ok(Ok(found)) => match host.listed_servers(&found, location.clone()).await {
                Ok(drafts) => return Ok(drafts),
                Err(why) => format!("{why:#}"),
            },
            Err(why) => format!("{why:#}"),
        };
        misses.push(format!("{} ({miss})", location.path()));
    }
    bail!(
        "the host describes no MCP server at {}; if you know its endpoint, run `mcpvouch check URL`",
        misses.join(", ")
    )
}

/// The host that the user named.
struct Host<'h> {
    url: &'h Url,
    network: &'h Network,
    timeout: Duration,
    permissions: &'h Permissions,
}

struct Fetched {
    document: Value,
    /// Where the host that served it is.
    reach: Locality,
}

/// How far the reading of a catalog has come.
#[derive(Default)]
struct Walk {
    /// Each entry with the URL and the depth of its catalog.
    waiting: VecDeque<(Entry, Url, usize)>,
    visited: HashSet<Url>,
    names: HashSet<String>,
    drafts: Vec<Draft>,
}

impl Walk {
    fn enter(&mut self, catalog: &Value, location: &Url, depth: usize) -> anyhow::Result<()> {
        ensure!(depth <= CATALOG_DEPTH, "it is nested more than {CATALOG_DEPTH} catalogs deep");
        let entries = ai_catalog::entries(catalog).map_err(anyhow::Error::msg)?;
        self.waiting.extend(entries.into_iter().map(|entry| (entry, location.clone(), depth)));
        Ok(())
    }
}

impl Host<'_> {
    /// An entry that cannot be used is named in a warning, and costs no other.
    async fn listed_servers(&self, catalog: &Fetched, location: Url) -> anyhow::Result<Vec<Draft>> {
        let mut walk = Walk::default();
        walk.enter(&catalog.document, &location, 1)?;
        walk.visited.insert(location);
        for _ in 0..CATALOG_ENTRIES {
            let Some((entry, base, depth)) = walk.waiting.pop_front() else { break };
            let identifier = escape::quote(&entry.identifier);
            if let Err(why) = self.follow(entry, base, depth, catalog.reach, &mut walk).await {
                tracing::warn!("the catalog's entry {identifier} was left out: {why:#}");
            }
        }
        if !walk.waiting.is_empty() {
            tracing::warn!("only the first {CATALOG_ENTRIES} entries of the catalog were read");
        }
        ensure!(!walk.drafts.is_empty(), "it lists no server card that can be used");
        Ok(walk.drafts)
    }

    async fn follow(
        &self,
        entry: Entry,
        base: Url,
        depth: usize,
        reach: Locality,
        walk: &mut Walk,
    ) -> anyhow::Result<()> {
        let (document, location, reach) = match entry.content {
            Content::Missing => bail!("it has neither a url nor an object as its data"),
            Content::Inline(document) => (document, base, reach),
            Content::Url(given) => {
                let location = base.join(&given).context("its url is not a URL")?;
                if !walk.visited.insert(location.clone()) {
                    return Ok(());
                }
                let fetched = self.fetch(entry.kind, &location, Some(reach)).await?;
                let fetched =
                    fetched.map_err(|status| anyhow!("{} gave HTTP {status}", shown(&location)))?;
                (fetched.document, location, reach)
            }
        };
        if entry.kind == DocumentKind::Catalog {
            return walk.enter(&document, &location, depth + 1);
        }
        let proposed = well_known::describe_listed(&document, &location, self.url, &mut walk.names);
        walk.drafts.push(self.guarded(proposed, reach).await?);
        Ok(())
    }

    fn guard(&self, reach: Locality) -> UrlGuard {
        UrlGuard {
            target: reach,
            allow_http: self.permissions.insecure_allow_http_auth,
            allow_private: self.permissions.insecure_allow_private_hosts,
        }
    }

    async fn guarded(
        &self,
        proposed: Result<ProposedProfile, String>,
        reach: Locality,
    ) -> anyhow::Result<Draft> {
        let ProposedProfile { mut draft, urls } = proposed.map_err(anyhow::Error::msg)?;
        for named in &urls {
            let route = self.guard(reach).route(self.network, named, self.timeout).await?;
            if let Route::Unresolved(_) = route {
                let host = escape::quote(named.host_str().unwrap_or_default());
                let note = format!("{host} does not resolve here, so its address was not checked.");
                draft.notes.push(note);
            }
        }
        Ok(draft)
    }

    /// `named_from` is where the catalog is that names this location, which must then pass the
    /// guards. The inner error is the status of an answer that holds no document.
    async fn fetch(
        &self,
        kind: DocumentKind,
        location: &Url,
        named_from: Option<Locality>,
    ) -> anyhow::Result<Result<Fetched, u16>> {
        let (shown, mut pinned) = (shown(location), None);
        if let Some(reach) = named_from {
            match self.guard(reach).route(self.network, location, self.timeout).await? {
                Route::Pinned(addresses) => pinned = Some(addresses),
                Route::Proxy => {}
                Route::Unresolved(why) => bail!("{shown} does not resolve: {why}"),
            }
        }
        let recorder = Arc::new(Recorder::without_history());
        let http = Http::new(self.network, location, pinned.as_deref(), recorder);
        let mut request = HttpRequest::new(Method::GET, location.clone());
        let accepted = format!("{}, application/json", kind.media_type());
        request.headers.insert(ACCEPT, accepted.parse()?);
        let reply = http.send(Label::WellKnown, request, self.timeout).await;
        let exchange = &reply.exchange;
        if exchange.failure.is_some() {
            let failure = exchange.describe();
            bail!("{shown} gave {failure}; `mcpvouch doctor` finds the layer that fails");
        }
        // Many hosts answer every path with their home page.
        let status = exchange.status().unwrap_or_default();
        if status != 200 || exchange.media_type().as_deref() == Some("text/html") {
            return Ok(Err(status));
        }
        let document = json::parse_strict(&files::text(&reply.body)?)
            .map_err(|error| anyhow!("{shown} is not valid JSON: {error}"))?;
        let peer = Network::peer_locality(location, exchange);
        let reach = Locality::from_url(location).or(peer).unwrap_or(Locality::Public);
        Ok(Ok(Fetched { document, reach }))
    }
}

fn shown(location: &Url) -> String {
    Target::from_url(location).endpoint
}
