//! Requests to the transit engine, and what its refusals mean.

use std::time::Duration;

use anyhow::{Context, anyhow};
use reqwest::{Method, Response, StatusCode, header::LOCATION};
use serde_json::Value;
use url::Url;

use super::Settings;
use crate::{
    base::{escape, secrets::MASK},
    services::{
        self, post,
        retry::{self, Failed, retrying},
    },
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Api {
    http: reqwest::Client,
    settings: Settings,
}

impl Api {
    pub(super) fn new(mut settings: Settings) -> anyhow::Result<Self> {
        // Each signature has its own runtime, and a connection would end with it.
        let mut http =
            services::client(Some(&settings.address), REQUEST_TIMEOUT).pool_max_idle_per_host(0);
        if settings.roots.is_some() || settings.address.scheme() == "http" {
            http = http.tls_certs_only(settings.roots.take().unwrap_or_default());
        }
        Ok(Self { http: http.build().context("cannot load the trusted certificates")?, settings })
    }

    /// The `data` of the answer at `MOUNT/action/key`. With a body it is a POST.
    pub(super) async fn call(
        &self,
        action: &str,
        key: &str,
        body: Option<&Value>,
    ) -> anyhow::Result<Value> {
        let path = format!("{}/{action}/{key}", self.settings.mount);
        let answer = retrying(|| self.call_once(&path, body)).await;
        answer.with_context(|| format!("Vault at {}", origin(&self.settings.address)))
    }

    /// Vault's words, fit to be shown.
    pub(super) fn quote(&self, said: &str) -> String {
        let token = self.settings.token.to_str().unwrap_or_default();
        escape::quote(&said.replace(token, MASK).split_whitespace().collect::<Vec<_>>().join(" "))
    }

    async fn call_once(&self, path: &str, body: Option<&Value>) -> Result<Value, Failed> {
        let Settings { address, token, namespace, .. } = &self.settings;
        let mut url = address.clone();
        url.set_path(&format!("{}/v1/{path}", address.path().trim_end_matches('/')));
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request = (self.http.request(method, url))
            .header("X-Vault-Token", token)
            // Vault's agent and proxy can be set to refuse a request without it.
            .header("X-Vault-Request", "true");
        if let Some(namespace) = namespace {
            request = request.header("X-Vault-Namespace", namespace);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let mut response = request.send().await.map_err(unreached)?;
        let bytes = post::answer(&mut response).await?;
        let mut answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if response.status().is_success() {
            return Ok(answer.get_mut("data").map(Value::take).unwrap_or_default());
        }
        let errors = answer["errors"].as_array();
        let errors = errors.map(|list| Vec::from_iter(list.iter().filter_map(Value::as_str)));
        let said =
            errors.map_or_else(|| String::from_utf8_lossy(&bytes), |it| it.join("; ").into());
        Err(self.refusal(&response, &said, path, body.is_some()))
    }

    fn refusal(&self, response: &Response, said: &str, path: &str, is_write: bool) -> Failed {
        let (status, path) = (response.status(), escape::line(path));
        let answered = match said {
            "" => status.to_string(),
            _ => format!("{status}: {}", self.quote(said)),
        };
        let why = match status {
            StatusCode::SERVICE_UNAVAILABLE if said.contains("is sealed") => {
                "it is sealed; have it unsealed, and try again".to_owned()
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => format!(
                "it refused the token from {} ({answered}); the token must be valid, and its policy must allow {} on {path}",
                self.settings.token_source,
                if is_write { "update" } else { "read" },
            ),
            StatusCode::NOT_FOUND if said.is_empty() => {
                format!("it has no such key; `vault write {path} type=ecdsa-p256` makes one")
            }
            StatusCode::NOT_FOUND => format!(
                "it has no transit engine for {path} ({answered}); check TRANSIT_SECRET_ENGINE_PATH and the namespace"
            ),
            _ if status.is_redirection() => {
                let location = response.headers().get(LOCATION).and_then(|it| it.to_str().ok());
                let target = location.and_then(|it| response.url().join(it).ok());
                format!(
                    "it redirects to {}, and a token follows no redirect; give the active node's address",
                    self.quote(&target.as_ref().map(origin).unwrap_or_default())
                )
            }
            _ if said.contains("exceeds allowed length") => format!(
                "it answered {answered}; an Ed25519 key is sent the whole statement, so use an ECDSA P-256 key for one this large"
            ),
            _ if retry::may_pass(status) => {
                return Failed::ForNow(
                    anyhow!("Vault answered {answered}"),
                    retry::asked_pause(response),
                );
            }
            _ => format!("it answered {answered}"),
        };
        Failed::ForGood(anyhow!(why))
    }
}

fn unreached(error: reqwest::Error) -> Failed {
    let error = anyhow!(error.without_url());
    if format!("{error:#}").contains("certificate") {
        return Failed::ForGood(anyhow!("{error:#}; VAULT_CACERT names the authority to trust"));
    }
    Failed::ForNow(error.context("Vault cannot be reached"), None)
}

/// The rest of a URL may hold a secret.
fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
