//! Asking an OSV service which advisories affect some purls.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::{Context, anyhow, bail, ensure};
use futures_util::{StreamExt, stream};
use reqwest::{RequestBuilder, StatusCode, header::RETRY_AFTER, redirect};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use url::Url;

use crate::{
    base::{escape, limits, words},
    sbom::osv::{Advisory, FoundAdvisory},
};

pub(crate) const PUBLIC_URL: &str = "https://api.osv.dev";

const BATCH_QUERIES: usize = 1_000;
const PARALLEL_REQUESTS: usize = 8;
const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const DEADLINE: Duration = Duration::from_secs(600);

pub(crate) struct Service {
    http: reqwest::Client,
    url: Url,
}

#[derive(Deserialize)]
struct Batch {
    results: Vec<Page>,
}

#[derive(Deserialize)]
struct Page {
    vulns: Option<Vec<Listed>>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    id: String,
}

/// Each advisory's id, with the indices of the purls that it affects.
type Matches = BTreeMap<String, BTreeSet<usize>>;

impl Service {
    pub(crate) fn new(url: &str) -> anyhow::Result<Self> {
        let url: Url = url.parse().context("--osv-url is not a URL")?;
        ensure!(super::is_confidential(&url), "--osv-url must use HTTPS unless it is on loopback");
        let origin = url.origin();
        let redirects = redirect::Policy::custom(move |attempt| {
            if attempt.url().origin() != origin {
                attempt.error("refused a redirect to another host")
            } else if attempt.previous().len() > 5 {
                attempt.error("too many redirects")
            } else {
                attempt.follow()
            }
        });
        let http = super::client(Some(&url), REQUEST_TIMEOUT).redirect(redirects).build()?;
        Ok(Self { http, url })
    }

    /// Its URL, without anything that may be a secret.
    pub(crate) fn name(&self) -> String {
        self.url.origin().ascii_serialization() + self.url.path().trim_end_matches('/')
    }

    /// Every advisory that affects one of the purls, or an error: never a part of them.
    pub(crate) async fn look_up(&self, purls: &[&str]) -> anyhow::Result<Vec<FoundAdvisory>> {
        let whole = async { self.details(self.matches(purls).await?).await };
        tokio::time::timeout(DEADLINE, whole).await.context("it did not finish in ten minutes")?
    }

    async fn matches(&self, purls: &[&str]) -> anyhow::Result<Matches> {
        let mut found = Matches::new();
        for start in (0..purls.len()).step_by(BATCH_QUERIES) {
            let end = purls.len().min(start + BATCH_QUERIES);
            let mut pending: Vec<(usize, Option<String>)> =
                (start..end).map(|at| (at, None)).collect();
            let mut pages = 0;
            while !pending.is_empty() {
                pages += 1;
                let most = limits::LIST_PAGES;
                ensure!(pages <= most, "its answer has over {most} pages");
                let queries = pending.iter().map(|(at, token)| match token {
                    Some(token) => json!({"package": {"purl": purls[*at]}, "page_token": token}),
                    None => json!({"package": {"purl": purls[*at]}}),
                });
                let body = json!({"queries": queries.collect::<Vec<_>>()});
                let request = || self.http.post(self.endpoint(&["querybatch"])).json(&body);
                let Batch { results } = send(request).await?.0;
                let (asked, answered) = (pending.len(), results.len());
                ensure!(asked == answered, "it answered {answered} of {asked} queries");
                for ((at, sent), page) in std::mem::take(&mut pending).into_iter().zip(results) {
                    for Listed { id } in page.vulns.into_iter().flatten() {
                        ensure!(id.len() <= 128, "it listed the id {}", escape::quote(&id));
                        found.entry(id).or_default().insert(at);
                    }
                    let next = page.next_page_token.filter(|token| !token.is_empty());
                    ensure!(next.is_none() || next != sent, "it sent the same page token twice");
                    pending.extend(next.map(|token| (at, Some(token))));
                }
                let most = limits::LIST_ENTRIES;
                ensure!(found.len() <= most, "it listed over {most} advisories");
            }
            tracing::info!("looked up {end} of {}", words::count(purls.len(), "purl"));
        }
        Ok(found)
    }

    async fn details(&self, found: Matches) -> anyhow::Result<Vec<FoundAdvisory>> {
        let total = found.len();
        let fetch = |(id, purls): (String, BTreeSet<usize>)| async move {
            let request = || self.http.get(self.endpoint(&["vulns", &id]));
            let (advisory, size): (Advisory, _) = send(request)
                .await
                .with_context(|| format!("cannot get {}", escape::quote(&id)))?;
            ensure!(advisory.id == id, "it answered {} with another advisory", escape::quote(&id));
            Ok(((advisory, purls.into_iter().collect()), size))
        };
        let mut fetched = stream::iter(found).map(fetch).buffer_unordered(PARALLEL_REQUESTS);
        let (mut answers, mut bytes) = (Vec::new(), 0);
        while let Some((answer, size)) = fetched.next().await.transpose()? {
            answers.push(answer);
            bytes += size;
            let most = limits::EVIDENCE_BYTES;
            ensure!(bytes <= most, "its advisories are over {} in all", words::size(most));
            if answers.len() % 100 == 0 || answers.len() == total {
                tracing::info!("fetched {} of {total} advisories", answers.len());
            }
        }
        Ok(answers)
    }

    fn endpoint(&self, segments: &[&str]) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(segments);
        }
        url
    }
}

/// A temporary failure, with the service's `Retry-After`.
struct Retryable(anyhow::Error, Option<Duration>);

/// The parsed answer and its size.
async fn send<T: DeserializeOwned>(
    request: impl Fn() -> RequestBuilder,
) -> anyhow::Result<(T, usize)> {
    let mut attempt = 0;
    loop {
        attempt += 1;
        match send_once(request()).await? {
            Ok(body) => {
                let parsed = serde_json::from_slice(&body).map_err(|error| {
                    anyhow!("its answer is not OSV's: {}", escape::quote(&error.to_string()))
                });
                return Ok((parsed?, body.len()));
            }
            Err(Retryable(error, _)) if attempt == ATTEMPTS => {
                return Err(error.context(format!("gave up after {ATTEMPTS} attempts")));
            }
            Err(Retryable(error, asked)) => {
                tracing::warn!("{error:#}; trying again");
                let pause = asked.unwrap_or(FIRST_PAUSE * 2_u32.pow(attempt - 1));
                tokio::time::sleep(pause.min(LONGEST_PAUSE)).await;
            }
        }
    }
}

async fn send_once(request: RequestBuilder) -> anyhow::Result<Result<Vec<u8>, Retryable>> {
    let retry = |error: reqwest::Error| Ok(Err(Retryable(error.without_url().into(), None)));
    let mut response = match request.send().await {
        Ok(response) => response,
        Err(error) if error.is_redirect() => bail!(error.without_url()),
        Err(error) => return retry(error),
    };
    let status = response.status();
    if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() {
        let stated = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        let wait = stated
            .and_then(|value| crate::client::throttle::retry_after(value, jiff::Timestamp::now()));
        return Ok(Err(Retryable(anyhow!("it answered {status}"), wait)));
    }
    let mut body = Vec::new();
    loop {
        match response.chunk().await {
            Ok(Some(chunk)) => body.extend(chunk),
            Ok(None) => break,
            Err(error) => return retry(error),
        }
        let most = limits::MESSAGE_BYTES;
        ensure!(body.len() <= most, "its answer is larger than {}", words::size(most));
    }
    let said = || escape::quote(&String::from_utf8_lossy(&body));
    ensure!(status == StatusCode::OK, "it answered {status}: {}", said());
    Ok(Ok(body))
}
