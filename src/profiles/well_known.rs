//! What a host says about its MCP server: `/.well-known/mcp.json`, or a server card.

use std::collections::HashSet;

use reqwest::header::{AUTHORIZATION, HeaderName};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::draft::{Draft, DraftTarget, free_name, profile_name, variable_name};
use crate::base::{escape, words};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DocumentKind {
    Manifest,
    Card,
    /// An AI Catalog, which lists cards.
    Catalog,
}

impl DocumentKind {
    pub(crate) fn media_type(self) -> &'static str {
        match self {
            Self::Manifest | Self::Card => "application/mcp-server-card+json",
            Self::Catalog => "application/ai-catalog+json",
        }
    }
}

/// Where to look, in order. The catalog is about the whole host, so an endpoint's card comes first.
pub(crate) fn locations(url: &Url) -> Vec<(DocumentKind, Url)> {
    let endpoint = Some(url.path().trim_end_matches('/'))
        .filter(|path| !path.is_empty() && !path.starts_with("/.well-known/"));
    let beside_endpoint =
        format!("{}/server-card", endpoint.unwrap_or("/mcp").trim_end_matches("/server-card"));
    let mut paths = vec![
        (DocumentKind::Manifest, "/.well-known/mcp.json"),
        (DocumentKind::Card, beside_endpoint.as_str()),
        (DocumentKind::Card, "/.well-known/mcp/server-card.json"),
    ];
    let place = if endpoint.is_some() { paths.len() } else { 1 };
    paths.insert(place, (DocumentKind::Catalog, "/.well-known/ai-catalog.json"));
    let at = |(kind, path)| {
        let mut location = url.clone();
        location.set_path(path);
        location.set_query(None);
        (kind, location)
    };
    paths.into_iter().map(at).collect()
}

/// A profile, and every URL in it, which the caller must check before it contacts any.
pub(crate) struct ProposedProfile {
    pub(crate) draft: Draft,
    pub(crate) urls: Vec<Url>,
}

/// The variables that the profile names come from the host that the user typed, never from the
/// document: it could otherwise call itself `github` and be sent `GITHUB_TOKEN`.
pub(crate) fn describe(
    kind: DocumentKind,
    document: &Value,
    location: &Url,
) -> Result<ProposedProfile, String> {
    let mut reader = Reader::new(document, location, location);
    // Some hosts serve their card at the older document's path.
    if kind == DocumentKind::Card || document["remotes"].is_array() {
        reader.card(document)?
    } else {
        reader.manifest(document)?
    }
    Ok(ProposedProfile { draft: reader.draft, urls: reader.urls })
}

/// A card that `host`'s catalog lists. Its variables have its name too, so that the host's servers
/// do not get each other's tokens.
pub(crate) fn describe_listed(
    card: &Value,
    location: &Url,
    host: &Url,
    taken_names: &mut HashSet<String>,
) -> Result<ProposedProfile, String> {
    let mut reader = Reader::new(card, location, host);
    // Names that differ only in case or separators would share their variables.
    let name = reader.draft.name.to_ascii_lowercase().replace('_', "-");
    reader.draft.name = free_name(&profile_name(&name), None, taken_names);
    reader.prefix = format!("{}_{}", reader.prefix, reader.draft.name);
    reader.card(card)?;
    Ok(ProposedProfile { draft: reader.draft, urls: reader.urls })
}

#[derive(Deserialize)]
struct Manifest {
    endpoint: Option<String>,
    #[serde(default)]
    transports: Vec<Value>,
    auth: Option<Auth>,
}

#[derive(Deserialize)]
struct Auth {
    r#type: String,
    authorization_url: Option<String>,
    token_url: Option<String>,
    #[serde(default)]
    scopes: Vec<String>,
}

/// A way to reach the server.
struct Offer<'d> {
    transport: &'d str,
    url: Option<&'d str>,
    headers: &'d Value,
}

struct Reader<'l> {
    draft: Draft,
    urls: Vec<Url>,
    location: &'l Url,
    /// What the user typed.
    host: &'l Url,
    /// What the names of the profile's variables start with.
    prefix: String,
}

impl<'l> Reader<'l> {
    fn new(document: &Value, location: &'l Url, host: &'l Url) -> Self {
        let prefix = host.host_str().unwrap_or_default().to_owned();
        let stated_name = document["name"].as_str().and_then(|name| name.rsplit('/').next());
        let origin = format!("From {}", crate::model::Target::from_url(location).endpoint);
        let mut draft = Draft::new(&profile_name(stated_name.unwrap_or(&prefix)), origin);
        let description = document["description"].as_str();
        draft.notes.extend(description.map(|text| format!("It says: {}", escape::quote(text))));
        Self { draft, urls: Vec::new(), location, host, prefix }
    }

    fn manifest(&mut self, document: &Value) -> Result<(), String> {
        let fields = ["$schema", "name", "description", "endpoint", "transports", "tools", "auth"];
        only_fields(document, "", &fields)?;
        let auth_fields = ["type", "authorization_url", "token_url", "scopes", "pkce"];
        only_fields(&document["auth"], "auth.", &auth_fields)?;
        let manifest = Manifest::deserialize(document)
            .map_err(|error| escape::excerpt(&error.to_string(), 300))?;
        let (endpoint, mut offers) = (manifest.endpoint.as_deref(), Vec::new());
        for listed in &manifest.transports {
            only_fields(listed, "transports[].", &["type", "endpoint", "url"])?;
            let transport = listed.as_str().or(listed["type"].as_str());
            let transport =
                transport.ok_or("a transport is neither a name nor an object with a type")?;
            let url = listed["endpoint"].as_str().or(listed["url"].as_str()).or(endpoint);
            offers.push(Offer { transport, url, headers: &Value::Null });
        }
        if offers.is_empty() {
            offers.push(Offer { transport: "http", url: endpoint, headers: &Value::Null });
        }
        self.choose(&offers)?;
        manifest.auth.map_or(Ok(()), |auth| self.auth(&auth))
    }

    fn auth(&mut self, auth: &Auth) -> Result<(), String> {
        match auth.r#type.to_ascii_lowercase().as_str() {
            "none" => {}
            "bearer" => self.draft.set("token-env", variable_name(&self.prefix, "token")),
            "oauth2" => {
                let urls = [("auth-url", &auth.authorization_url), ("token-url", &auth.token_url)];
                for (flag, given) in urls {
                    if let Some(url) = given.as_deref().map(|given| self.url(given)).transpose()? {
                        self.draft.set(flag, url);
                    }
                }
                let draft = &mut self.draft;
                if !auth.scopes.is_empty() {
                    draft.set("scope", auth.scopes.join(" "));
                }
                draft.notes.push(format!("Sign in first: mcpvouch login --profile {}", draft.name));
            }
            other => {
                let other = escape::quote(other);
                return Err(format!("auth.type is {other}, not none, bearer or oauth2"));
            }
        }
        Ok(())
    }

    fn card(&mut self, document: &Value) -> Result<(), String> {
        let remotes = document["remotes"].as_array().map(Vec::as_slice).unwrap_or_default();
        // The earliest drafts have one `transport` in place of `remotes`.
        let remotes = remotes.iter().chain(document.get("transport"));
        let offers: Vec<Offer<'_>> = remotes
            .map(|remote| Offer {
                transport: remote["type"].as_str().unwrap_or_default(),
                url: remote["url"].as_str().or(remote["endpoint"].as_str()),
                headers: &remote["headers"],
            })
            .collect();
        self.choose(&offers)
    }

    /// Takes the first transport that we speak, and notes the others. A command is never taken.
    fn choose(&mut self, offers: &[Offer<'_>]) -> Result<(), String> {
        let is_spoken = |offer: &Offer<'_>| {
            let name = offer.transport.to_ascii_lowercase().replace(['-', '_', '+'], "");
            matches!(name.as_str(), "http" | "https" | "streamablehttp" | "sse" | "httpsse")
        };
        let names = |skipped: Option<usize>| {
            let others =
                offers.iter().enumerate().filter(|(place, _)| Some(*place) != skipped).take(10);
            others.map(|(_, offer)| escape::quote(offer.transport)).collect::<Vec<_>>().join(", ")
        };
        let place = offers
            .iter()
            .position(is_spoken)
            .ok_or_else(|| format!("it offers no transport over HTTP, only [{}]", names(None)))?;
        let given = offers[place].url.ok_or("it has no endpoint")?;
        let url = self.url(given)?;
        let draft = &mut self.draft;
        draft.target = DraftTarget::endpoint(url.as_str())
            .ok_or("its endpoint is not an http or https URL")?;
        if offers.len() > 1 {
            draft.notes.push(format!("Also offered: {}", names(Some(place))));
        }
        if given.contains('{') {
            draft.notes.push(format!("Fill in the variables of its URL: {}", escape::quote(given)));
        }
        if url.origin() != self.host.origin() {
            draft.notes.push("The endpoint is on another origin than the one that you named. Make sure that you trust it.".to_owned());
        }
        let headers = offers[place].headers.as_array().into_iter().flatten();
        let needed = headers.filter(|it| it["isRequired"] == true || it["isSecret"] == true);
        let variable = |what: &str| variable_name(&self.prefix, what);
        let names = needed.filter_map(|it| it["name"].as_str()?.parse::<HeaderName>().ok());
        for name in names.take(20) {
            match name {
                AUTHORIZATION => draft.set("token-env", variable("token")),
                name => draft.add("header-env", format!("{name}={}", variable(name.as_str()))),
            }
        }
        Ok(())
    }

    fn url(&mut self, given: &str) -> Result<Url, String> {
        let invalid = |error| format!("{} is not a URL: {error}", escape::quote(given));
        let url = self.location.join(given).map_err(invalid)?;
        self.urls.push(url.clone());
        Ok(url)
    }
}

fn only_fields(object: &Value, place: &str, fields: &[&str]) -> Result<(), String> {
    let mut keys = object.as_object().into_iter().flat_map(|members| members.keys());
    let Some(unknown) = keys.find(|key| !fields.contains(&key.as_str())) else { return Ok(()) };
    let hint = words::nearest(unknown, fields.iter().copied()).map_or_else(
        || format!("the fields are {}", fields.join(", ")),
        |field| format!("did its author mean {place}{field}?"),
    );
    Err(format!("it has an unknown field {}; {hint}", escape::quote(&format!("{place}{unknown}"))))
}
