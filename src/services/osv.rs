//! Asking an OSV service which advisories affect some packages.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use futures_util::{StreamExt, stream};
use reqwest::{RequestBuilder, StatusCode, header::RETRY_AFTER, redirect};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use url::Url;

use super::retry::{self, Failed, retrying};
use crate::{
    base::{escape, limits, words},
    sbom::osv::{Advisory, FoundAdvisory, Query, ensure_covered},
};

pub(crate) const PUBLIC_URL: &str = "https://api.osv.dev";

const BATCH_QUERIES: usize = 1_000;
const PARALLEL_REQUESTS: usize = 8;
/// How many answers in a row may bring no query a page further.
const STALLS: usize = 10;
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

/// Each advisory's id, with the indices of the queries that it affects.
type Matches = BTreeMap<String, BTreeSet<usize>>;

/// A query's index, and the token of its next page.
type Pending = (usize, Option<String>);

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

    /// Every advisory that affects one of the packages, or an error: never a part of them.
    pub(crate) async fn look_up(&self, queries: &[Query]) -> anyhow::Result<Vec<FoundAdvisory>> {
        ensure_covered(queries)?;
        let whole = async { self.details(self.matches(queries).await?).await };
        tokio::time::timeout(DEADLINE, whole).await.context("it did not finish in ten minutes")?
    }

    async fn matches(&self, queries: &[Query]) -> anyhow::Result<Matches> {
        let mut found = Matches::new();
        for start in (0..queries.len()).step_by(BATCH_QUERIES) {
            let end = queries.len().min(start + BATCH_QUERIES);
            let mut pending: Vec<Pending> = (start..end).map(|at| (at, None)).collect();
            let (mut pages, mut stalls) = (0, 0);
            while !pending.is_empty() {
                pages += 1;
                let most = limits::LIST_PAGES;
                ensure!(pages <= most, "its answer has over {most} pages");
                let next = self.page(queries, &pending, &mut found).await?;
                // OSV hands a token back when it runs out of time before it reaches that query.
                stalls = if next == pending { stalls + 1 } else { 0 };
                ensure!(stalls < STALLS, "it sent the same page token {STALLS} times; try later");
                if stalls > 0 {
                    tokio::time::sleep(retry::FIRST_PAUSE).await;
                }
                pending = next;
            }
            tracing::info!("looked up {end} of {}", words::count(queries.len(), "package"));
        }
        Ok(found)
    }

    /// Adds a page of each pending query's answer to `found`, and returns those that have more.
    async fn page(
        &self,
        queries: &[Query],
        pending: &[Pending],
        found: &mut Matches,
    ) -> anyhow::Result<Vec<Pending>> {
        let asked = pending.iter().map(|(at, token)| {
            let mut query = queries[*at].to_json();
            if let Some(token) = token {
                query["page_token"] = json!(token);
            }
            query
        });
        let body = json!({"queries": asked.collect::<Vec<_>>()});
        let request = || self.http.post(self.endpoint(&["querybatch"])).json(&body);
        let Batch { results } = send(request).await?.0;
        let (asked, answered) = (pending.len(), results.len());
        ensure!(asked == answered, "it answered {answered} of {asked} queries");
        let mut unfinished = Vec::new();
        for (&(at, _), page) in pending.iter().zip(results) {
            for Listed { id } in page.vulns.into_iter().flatten() {
                ensure!(id.len() <= 128, "it listed the id {}", escape::quote(&id));
                found.entry(id).or_default().insert(at);
            }
            let next = page.next_page_token.filter(|token| !token.is_empty());
            unfinished.extend(next.map(|token| (at, Some(token))));
        }
        let most = limits::LIST_ENTRIES;
        ensure!(found.len() <= most, "it listed over {most} advisories");
        Ok(unfinished)
    }

    async fn details(&self, found: Matches) -> anyhow::Result<Vec<FoundAdvisory>> {
        let total = found.len();
        let fetch = |(id, queries): (String, BTreeSet<usize>)| async move {
            let request = || self.http.get(self.endpoint(&["vulns", &id]));
            let (advisory, size): (Advisory, _) = send(request)
                .await
                .with_context(|| format!("cannot get {}", escape::quote(&id)))?;
            ensure!(advisory.id == id, "it answered {} with another advisory", escape::quote(&id));
            Ok(((advisory, queries.into_iter().collect()), size))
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

/// The parsed answer and its size.
async fn send<T: DeserializeOwned>(
    request: impl Fn() -> RequestBuilder,
) -> anyhow::Result<(T, usize)> {
    let body = retrying(|| send_once(request())).await?;
    let parsed = serde_json::from_slice(&body)
        .map_err(|error| anyhow!("its answer is not OSV's: {}", escape::quote(&error.to_string())));
    Ok((parsed?, body.len()))
}

async fn send_once(request: RequestBuilder) -> Result<Vec<u8>, Failed> {
    let mut response = request.send().await?;
    let status = response.status();
    if retry::may_pass(status) {
        let stated = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        let wait = stated
            .and_then(|value| crate::client::throttle::retry_after(value, jiff::Timestamp::now()));
        return Err(Failed::ForNow(anyhow!("it answered {status}"), wait));
    }
    let (mut body, most) = (Vec::new(), limits::MESSAGE_BYTES);
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        if body.len() > most {
            return Err(anyhow!("its answer is larger than {}", words::size(most)).into());
        }
    }
    if status != StatusCode::OK {
        let said = escape::quote(&String::from_utf8_lossy(&body));
        return Err(anyhow!("it answered {status}: {said}").into());
    }
    Ok(body)
}
