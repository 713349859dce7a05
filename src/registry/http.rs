//! Requests to a registry: where they may go, redirects, and trying again.

use std::{collections::HashMap, io::Read, sync::Mutex, thread::sleep, time::Duration};

use reqwest::{
    Method, StatusCode,
    blocking::{Client, RequestBuilder, Response},
    header::{HeaderName, LOCATION, RETRY_AFTER},
};
use serde_json::Value;
use url::{Origin, Url};

use super::{RegistryError, error::causes};
use crate::{
    base::{USER_AGENT, escape, sync::lock, words},
    client::http::Network,
    image::reference::DOCKER_HUB,
    model::Locality,
};

/// For each read, and not for a whole layer.
const SILENCE: Duration = Duration::from_secs(60);
const REDIRECTS: usize = 5;
const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A registry that asks for more has run out of quota, which no pipeline waits for.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const ERROR_BYTES: usize = 16 * 1024;

pub(super) struct Http {
    pub(super) base: Url,
    clients: Mutex<HashMap<Origin, Client>>,
}

impl Http {
    pub(super) fn open(registry: &str) -> Result<Self, RegistryError> {
        let host = if registry == DOCKER_HUB { "registry-1.docker.io" } else { registry };
        let at = |scheme| {
            let base =
                Url::parse(&format!("{scheme}://{host}/v2/")).expect("ImageRef checked the host");
            Self { base, clients: Mutex::default() }
        };
        let plain = at("http");
        if is_loopback(&plain.base) {
            // A TLS server answers a plain request with 400, or with nothing that is HTTP.
            match plain.client(&plain.base)?.get(plain.base.clone()).send() {
                Ok(answer) if answer.status() != StatusCode::BAD_REQUEST => return Ok(plain),
                _ => {}
            }
        }
        Ok(at("https"))
    }

    /// A URL that the registry names. Only one on loopback may lead to plain HTTP, and only there.
    pub(super) fn follow(&self, from: &Url, named: &str) -> Result<Url, RegistryError> {
        let is_allowed = |url: &Url| match url.scheme() {
            "https" => true,
            scheme => scheme == "http" && is_loopback(url) && is_loopback(&self.base),
        };
        from.join(named).ok().filter(is_allowed).ok_or_else(|| {
            let place = escape::quote(named.split('?').next().unwrap_or_default());
            RegistryError::Invalid(format!("the registry leads to {place}, which is not HTTPS"))
        })
    }

    /// `prepare` is given each URL, so that it can keep credentials from those of a redirect.
    pub(super) fn send(
        &self,
        method: &Method,
        url: &Url,
        prepare: &dyn Fn(&Url, RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, RegistryError> {
        let mut url = url.clone();
        for _ in 0..=REDIRECTS {
            let answer = self.send_patiently(method, &url, prepare)?;
            match header(&answer, LOCATION) {
                Some(next) if answer.status().is_redirection() && method == Method::GET => {
                    url = self.follow(&url, next)?;
                }
                _ => return Ok(answer),
            }
        }
        Err(RegistryError::Failed(format!("with more than {REDIRECTS} redirects")))
    }

    fn send_patiently(
        &self,
        method: &Method,
        url: &Url,
        prepare: &dyn Fn(&Url, RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, RegistryError> {
        let client = self.client(url)?;
        let mut made = 0;
        loop {
            made += 1;
            let sent = prepare(url, client.request(method.clone(), url.clone())).send();
            let answer = sent.map_err(|error| unreachable(url, causes(error)))?;
            let may_pass = matches!(answer.status().as_u16(), 429 | 500 | 502..=504);
            let asked = header(&answer, RETRY_AFTER).and_then(|it| it.parse().ok());
            let pause = asked.map_or(FIRST_PAUSE * made, Duration::from_secs);
            if !may_pass || made == ATTEMPTS || pause > LONGEST_PAUSE {
                return Ok(answer);
            }
            sleep(pause);
        }
    }

    fn client(&self, url: &Url) -> Result<Client, RegistryError> {
        let mut clients = lock(&self.clients);
        if let Some(client) = clients.get(&url.origin()) {
            return Ok(client.clone());
        }
        let builder = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(reqwest::redirect::Policy::none())
            .timeout(SILENCE);
        let builder = if is_loopback(url) { builder.no_proxy() } else { builder };
        let builder = match url.scheme() {
            "https" => builder.tls_backend_preconfigured(
                Network::default().tls_config().map_err(|why| unreachable(url, why))?,
            ),
            _ => builder.tls_certs_only([]),
        };
        let client = builder.build().map_err(|error| unreachable(url, causes(error)))?;
        Ok(clients.entry(url.origin()).or_insert(client).clone())
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    Locality::from_url(url) == Some(Locality::Loopback)
}

fn unreachable(url: &Url, why: String) -> RegistryError {
    RegistryError::Unreachable(url.authority().rsplit('@').next().unwrap_or_default().into(), why)
}

pub(super) fn header(answer: &Response, name: HeaderName) -> Option<&str> {
    answer.headers().get(name)?.to_str().ok()
}

pub(super) fn body(answer: Response, limit: usize) -> Result<Vec<u8>, RegistryError> {
    let mut bytes = Vec::new();
    answer.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    match bytes.len() > limit {
        true => Err(RegistryError::Failed(format!("with more than {}", words::size(limit)))),
        false => Ok(bytes),
    }
}

/// The error for a status that was not wanted. `advice` is for a refusal.
pub(super) fn failure(answer: Response, advice: impl FnOnce() -> String) -> RegistryError {
    let (status, wait) = (answer.status(), header(&answer, RETRY_AFTER).map(str::to_owned));
    let document = body(answer, ERROR_BYTES).ok();
    let document: Value =
        document.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
    let message = document["errors"][0]["message"].as_str().or(document["details"].as_str());
    let mut said = format!("HTTP {status}");
    said.extend(message.map(|it| format!(", {}", escape::quote(it))));
    said.extend(wait.map(|it| format!(", Retry-After {}", escape::excerpt(&it, 40))));
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            RegistryError::Unauthorized(said, advice())
        }
        StatusCode::TOO_MANY_REQUESTS => RegistryError::RateLimited(said),
        _ => RegistryError::Failed(said),
    }
}
