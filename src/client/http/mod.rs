//! HTTP to one origin: timed, bounded, and never redirected elsewhere.

mod body;
mod network;
mod timing;

use std::{error::Error, io, net::IpAddr, sync::Arc, time::Duration};

pub(super) use body::{Events, excerpt, keep_body, read_body};
pub(crate) use network::{Network, read_certificate};
use reqwest::{
    Method, Response, StatusCode,
    header::{HeaderMap, HeaderName, HeaderValue, LOCATION},
};
use serde_json::Value;
use tokio_rustls::rustls;
use url::{Origin, Url};

use super::recorder::{Recorder, millis};
use crate::{
    base::escape,
    model::{
        Exchange, FailureKind, Label, Target,
        connection::TlsRecord,
        exchange::{Failure, HttpRecord, Redirect},
    },
};

const MAX_REDIRECTS: usize = 5;
/// Metadata and token responses are small.
const PLAIN_BODY_BYTES: usize = 1024 * 1024;

#[derive(Clone)]
pub(crate) struct HttpRequest {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<String>,
}

impl HttpRequest {
    pub(crate) fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: None }
    }

    pub(super) fn with_header(mut self, name: HeaderName, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }
}

/// The recorded exchange, and the body as it came, for code that must read a secret out of it.
pub(crate) struct HttpReply {
    pub(crate) exchange: Arc<Exchange>,
    pub(crate) body: Vec<u8>,
    /// The `Location` header, before redaction.
    pub(crate) location: Option<String>,
}

/// A connection pool that talks to one origin and holds no credentials.
#[derive(Clone)]
pub(crate) struct Http {
    pool: Result<reqwest::Client, String>,
    origin: Origin,
    pub(crate) recorder: Arc<Recorder>,
}

impl Http {
    /// With `pinned`, the URL's host resolves to just those addresses.
    pub(crate) fn new(
        network: &Network,
        url: &Url,
        pinned: Option<&[IpAddr]>,
        recorder: Arc<Recorder>,
    ) -> Self {
        Self { pool: network.pool(url, pinned), origin: url.origin(), recorder }
    }

    /// Sends and records a request that is not MCP.
    pub(crate) async fn send(
        &self,
        label: Label,
        request: HttpRequest,
        timeout: Duration,
    ) -> HttpReply {
        let mut exchange = self.recorder.begin(label);
        let fetch =
            async { read_body(self.start(request, &mut exchange).await?, PLAIN_BODY_BYTES).await };
        let body = within(timeout, fetch).await.unwrap_or_else(|failure| {
            exchange.failure = Some(failure);
            Vec::new()
        });
        _ = keep_body(&body, &mut exchange);
        exchange.timing.total_ms = self.recorder.since(exchange.timing.started_ms);
        let location = exchange.response_header("location").map(str::to_owned);
        HttpReply { exchange: self.recorder.record(exchange), body, location }
    }

    /// Sends a request, up to the headers of its final response, and notes it in `exchange`.
    pub(super) async fn start(
        &self,
        mut request: HttpRequest,
        exchange: &mut Exchange,
    ) -> Result<Response, Failure> {
        if let Ok(id) = HeaderValue::from_str(&self.recorder.trace_id) {
            request.headers.insert("x-mcp-trace-id", id);
        }
        if let Some(body) = &request.body {
            exchange.bytes_sent = body.len();
            exchange.request =
                serde_json::from_str(body).unwrap_or_else(|_| Value::from(body.as_str()));
        }
        let mut redirects = Vec::new();
        loop {
            let response = self.hop(&request, exchange, &redirects).await?;
            let Some(next) = redirect_target(&request, &response) else { return Ok(response) };
            if redirects.len() == MAX_REDIRECTS {
                return refused(format!("more than {MAX_REDIRECTS} redirects"));
            }
            if next.origin() != self.origin {
                // Redacted first, since a secret that is cut short is no longer found.
                let elsewhere =
                    escape::quote(&self.recorder.redactor.url(&Target::from_url(&next).endpoint));
                return refused(format!(
                    "a redirect to another origin, {elsewhere}, which is never followed; name that URL if you trust it"
                ));
            }
            redirects.push(Redirect {
                status: response.status().as_u16(),
                from: request.url.to_string(),
                to: next.to_string(),
            });
            request.url = next;
        }
    }

    async fn hop(
        &self,
        request: &HttpRequest,
        exchange: &mut Exchange,
        redirects: &[Redirect],
    ) -> Result<Response, Failure> {
        let facts = exchange.http.insert(HttpRecord {
            method: request.method.to_string(),
            url: request.url.to_string(),
            request_headers: listed(&request.headers),
            redirects: redirects.to_vec(),
            ..HttpRecord::default()
        });
        if request.url.origin() != self.origin {
            return refused("a request to another origin, which is never sent");
        }
        let pool = self.pool.as_ref().map_err(|error| Failure::new(FailureKind::Tls, error))?;
        // reqwest would turn a user in the URL into a credential on a request that must carry none.
        let mut url = request.url.clone();
        _ = (url.set_username(""), url.set_password(None));
        let mut builder =
            pool.request(request.method.clone(), url).headers(request.headers.clone());
        if let Some(body) = &request.body {
            builder = builder.body(body.clone());
        }
        let (sent, times) = timing::timed(async { builder.send().await }).await;
        let timing = &mut exchange.timing;
        timing.dns_ms = timing.dns_ms.or(times.dns.map(millis));
        let connecting = times.whole.map(|all| all.saturating_sub(times.dns.unwrap_or_default()));
        timing.connect_ms = timing.connect_ms.or(connecting.map(millis));
        let response = sent.map_err(classify)?;
        timing.first_byte_ms = Some(self.recorder.since(timing.started_ms));
        facts.status = Some(response.status().as_u16());
        facts.version = Some(format!("{:?}", response.version()));
        facts.response_headers = listed(response.headers());
        facts.reused_connection = Some(timing.connect_ms.is_none());
        facts.remote_address = response.remote_addr().map(|address| address.to_string());
        facts.tls = response.extensions().get().map(read_tls_info);
        Ok(response)
    }
}

fn refused<T>(what: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::new(FailureKind::Refused, what))
}

/// Gives `work` this long, and calls running out a failure.
pub(super) async fn within<T>(
    timeout: Duration,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::time::timeout(timeout, work).await.unwrap_or_else(|_| {
        let timeout = humantime::format_duration(timeout);
        Err(Failure::new(FailureKind::Timeout, format!("no answer within {timeout}")))
    })
}

fn redirect_target(request: &HttpRequest, response: &Response) -> Option<Url> {
    let follows = match response.status() {
        StatusCode::SEE_OTHER => request.method == Method::GET,
        status => matches!(status.as_u16(), 301 | 302 | 307 | 308),
    };
    request.url.join(response.headers().get(LOCATION).filter(|_| follows)?.to_str().ok()?).ok()
}

fn listed(headers: &HeaderMap) -> Vec<(String, String)> {
    let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect()
}

fn read_tls_info(info: &reqwest::tls::TlsInfo) -> TlsRecord {
    use reqwest::tls::Version;
    let names = [(Version::TLS_1_2, "1.2"), (Version::TLS_1_3, "1.3")];
    let known = names.into_iter().find(|(version, _)| Some(*version) == info.version());
    let version = known.map(|(_, name)| name.to_owned());
    TlsRecord { version, ..info.peer_certificate().map(read_certificate).unwrap_or_default() }
}

/// Finds the layer that failed. The message is the deepest cause, which never holds the URL.
fn classify(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    let mut kind = if error.is_connect() { FailureKind::Connect } else { FailureKind::Closed };
    let mut cause: &(dyn Error + 'static) = &error;
    loop {
        if cause.is::<network::Unresolved>() {
            kind = FailureKind::Dns;
        } else if cause.is::<rustls::Error>() {
            kind = FailureKind::Tls;
        }
        // `io::Error::source` skips the error that it wraps.
        let wrapped = cause.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        match wrapped.map(|inner| inner as &(dyn Error + 'static)).or_else(|| cause.source()) {
            Some(deeper) => cause = deeper,
            None => break,
        }
    }
    let what = match kind {
        FailureKind::Dns => "no address",
        FailureKind::Connect => "no connection",
        FailureKind::Tls => "a failed TLS handshake",
        _ => "a broken connection",
    };
    Failure::new(kind, format!("{what} ({cause})"))
}
