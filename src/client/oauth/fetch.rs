//! Every request of a sign-in, each past the guards. None carries the MCP server's credentials.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use reqwest::{
    Method,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::guard::{Route, UrlGuard, resolve};
use crate::{
    base::{escape, files, sync::lock},
    client::{
        Secret,
        http::{Http, HttpRequest, Network},
        recorder::Recorder,
        redact::ISSUED_BYTES,
    },
    model::{
        Blocked, Exchange, FailureKind, Label, Locality, Plan,
        exchange::{Failure, HttpRecord},
        plan::Permissions,
    },
};

const ORIGINS_FOLLOWED: usize = 3;

/// Who named a URL. The user may name a private one; a server may not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ChosenBy {
    User,
    Server,
}

#[derive(Clone)]
pub(crate) struct Fetcher {
    /// The MCP server's URL, without secrets.
    endpoint: Url,
    network: Network,
    pub(super) recorder: Arc<Recorder>,
    pub(super) permissions: Permissions,
    timeout: Duration,
    /// The farthest that the target's name has led so far.
    locality: Arc<Mutex<Option<Locality>>>,
    label: Option<Label>,
}

pub(super) struct OAuthResponse {
    pub(super) exchange: Arc<Exchange>,
    /// The body before redaction. Null when it is not JSON.
    pub(super) json: Value,
    /// Where it redirects to, before redaction.
    location: Option<String>,
}

impl OAuthResponse {
    pub(super) fn is_success(&self) -> bool {
        self.exchange.is_success()
    }

    /// The status and any OAuth error, redacted and escaped.
    pub(super) fn describe(&self) -> String {
        let (None, Some(status)) = (&self.exchange.failure, self.exchange.status()) else {
            return self.exchange.describe();
        };
        let said =
            ["error", "error_description"].map(|member| self.exchange.response[member].as_str());
        match said.into_iter().flatten().collect::<Vec<_>>().join(": ") {
            said if said.is_empty() => format!("HTTP {status}"),
            said => format!("HTTP {status} {}", escape::quote(&said)),
        }
    }
}

impl Fetcher {
    pub(crate) fn new(
        endpoint: Url,
        network: Network,
        plan: &Plan,
        recorder: Arc<Recorder>,
    ) -> Self {
        Self {
            locality: Arc::new(Mutex::new(Locality::from_url(&endpoint))),
            endpoint,
            network,
            recorder,
            permissions: plan.permissions.clone(),
            timeout: Duration::from_millis(plan.pacing.timeout_ms),
            label: None,
        }
    }

    /// A copy that records every request under `label`, so that no check takes it for the first sign-in.
    pub(super) fn labelled(&self, label: Label) -> Self {
        Self { label: Some(label), ..self.clone() }
    }

    pub(crate) fn endpoint(&self) -> &Url {
        &self.endpoint
    }

    /// A secret in an authorization server's answer. From now on it is masked.
    pub(super) fn issued(&self, member: &Value) -> Option<Secret> {
        let secret = member.as_str().filter(|secret| (1..=ISSUED_BYTES).contains(&secret.len()))?;
        self.recorder.redactor.add_issued_secret(secret);
        Some(secret.into())
    }

    /// Notes where the target really answered from. A public server cannot then pass for a local
    /// one by changing what its name resolves to.
    pub(crate) async fn note_peer(&self, exchange: &Exchange) {
        if let Some(peer) = Network::peer_locality(&self.endpoint, exchange) {
            let resolved = self.guard().await.target;
            *lock(&self.locality) = Some(resolved.max(peer));
        }
    }

    async fn guard(&self) -> UrlGuard {
        let known = *lock(&self.locality);
        let target = match known {
            Some(locality) => locality,
            None => self.locality_of(&self.endpoint).await,
        };
        UrlGuard {
            target: *lock(&self.locality).get_or_insert(target),
            allow_http: self.permissions.insecure_allow_http_auth,
            allow_private: self.permissions.insecure_allow_private_hosts,
        }
    }

    async fn locality_of(&self, url: &Url) -> Locality {
        let addresses = resolve(&self.network, url, self.timeout).await.unwrap_or_default();
        addresses.into_iter().map(Locality::from_address).max().unwrap_or(Locality::Public)
    }

    /// Whether credentials may go to a URL. There is a route for one that a server chose.
    pub(super) async fn admit(
        &self,
        url: &Url,
        chosen_by: ChosenBy,
    ) -> Result<Option<Route>, Blocked> {
        let guard = self.guard().await;
        if url.origin() == self.endpoint.origin() && url.scheme() == self.endpoint.scheme() {
            guard.encrypted(url, Some(guard.target)).map(|()| None)
        } else if chosen_by == ChosenBy::User {
            guard.encrypted(url, Some(self.locality_of(url).await)).map(|()| None)
        } else {
            guard.route(&self.network, url, self.timeout).await.map(Some)
        }
    }

    pub(crate) async fn admit_target(&self) -> Result<(), Blocked> {
        self.admit(&self.endpoint, ChosenBy::User).await.map(drop)
    }

    /// Fetches a public document. With no credential to lose, it may be redirected to another
    /// origin, which meets the guards in its turn.
    pub(super) async fn get(&self, label: Label, url: &Url) -> Result<OAuthResponse, Blocked> {
        let (mut url, mut origins) = (url.clone(), 1);
        loop {
            // A document on the target itself is no more exposed than the target.
            let route = match url.origin() == self.endpoint.origin() {
                true => None,
                false => self.admit(&url, ChosenBy::Server).await?,
            };
            let answer =
                self.send(label.clone(), HttpRequest::new(Method::GET, url.clone()), route).await;
            let location = answer.location.as_ref().and_then(|to| url.join(to).ok());
            let is_redirect = answer.exchange.failure_kind() == Some(FailureKind::Refused);
            match location.filter(|to| is_redirect && to.origin() != url.origin()) {
                Some(to) if origins < ORIGINS_FOLLOWED => (url, origins) = (to, origins + 1),
                _ => return Ok(answer),
            }
        }
    }

    pub(super) async fn post_json(
        &self,
        label: Label,
        url: &Url,
        body: &Value,
    ) -> Result<OAuthResponse, Blocked> {
        let route = self.admit(url, ChosenBy::Server).await?;
        Ok(self.send(label, post(url, "application/json", body.to_string()), route).await)
    }

    pub(super) async fn post_form(
        &self,
        label: Label,
        url: &Url,
        chosen_by: ChosenBy,
        body: String,
        authorization: Option<Secret>,
    ) -> Result<OAuthResponse, Blocked> {
        let route = self.admit(url, chosen_by).await?;
        let mut request = post(url, "application/x-www-form-urlencoded", body);
        let authorization = authorization.and_then(|value| value.expose().parse().ok());
        request.headers.extend(authorization.map(|value| (AUTHORIZATION, value)));
        Ok(self.send(label, request, route).await)
    }

    async fn send(
        &self,
        label: Label,
        request: HttpRequest,
        route: Option<Route>,
    ) -> OAuthResponse {
        let label = self.label.clone().unwrap_or(label);
        let pinned = match route {
            Some(Route::Pinned(addresses)) => Some(addresses),
            Some(Route::Proxy) | None => None,
            Some(Route::Unresolved(why)) => {
                let mut exchange = self.recorder.begin(label);
                let (method, url) = (request.method.to_string(), request.url.to_string());
                exchange.http = Some(HttpRecord { method, url, ..HttpRecord::default() });
                exchange.failure = Some(Failure::new(FailureKind::Dns, why));
                let exchange = self.recorder.record(exchange);
                return OAuthResponse { exchange, json: Value::Null, location: None };
            }
        };
        let request = request.with_header(ACCEPT, "application/json");
        let http =
            Http::new(&self.network, &request.url, pinned.as_deref(), Arc::clone(&self.recorder));
        let reply = http.send(label, request, self.timeout).await;
        // What was too deep to record is not acted on either.
        let text = files::text(&reply.body).ok().filter(|_| reply.exchange.response.is_object());
        let json = text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        OAuthResponse { exchange: reply.exchange, json, location: reply.location }
    }
}

fn post(url: &Url, content_type: &'static str, body: String) -> HttpRequest {
    HttpRequest { body: Some(body), ..HttpRequest::new(Method::POST, url.clone()) }
        .with_header(CONTENT_TYPE, content_type)
}
