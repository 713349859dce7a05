//! Asking the registry that served a package for its attestations.

#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures_util::{StreamExt, stream};
use reqwest::{StatusCode, header::ACCEPT, redirect};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::retry::{self, Failed, retrying};
use crate::{
    attest::{Verifier, attestations, provenance::Unproven, validation},
    base::words,
    package::{Lock, Locked, Provenance, Registry},
};

const ANSWER_BYTES: usize = 2 * 1024 * 1024;
const MOST_FILES: usize = 500;
const PARALLEL_REQUESTS: usize = 8;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const DEADLINE: Duration = Duration::from_secs(60);

/// What a registry says of one archive.
enum Answer {
    Served(Value),
    /// It serves provenance, and has none for this.
    HasNone,
    /// It does not say.
    Silent,
}

/// The verified provenance of the lock's own package. It is an error only where the registry
/// serves provenance that does not verify.
pub(crate) async fn fetch(
    registry: Option<&Url>,
    lock: &Lock,
    verifier: &Verifier,
) -> anyhow::Result<Provenance> {
    let Some(base) = registry.filter(|url| matches!(url.scheme(), "http" | "https")) else {
        return Ok(Provenance::Unknown);
    };
    let unknown = |why: &dyn std::fmt::Display| {
        tracing::warn!("the provenance of {} is unknown: {why}", lock.spec());
        Ok(Provenance::Unknown)
    };
    let service = Service::new(base)?;
    let answers = match lock.registry {
        Registry::Npm => vec![service.npm(lock.root()).await],
        Registry::Pypi => service.pypi(lock.root()).await,
    };
    if !answers.is_empty() && answers.iter().all(|it| matches!(it, Ok(Answer::HasNone))) {
        return Ok(Provenance::Absent);
    }
    let (mut served, mut failure) = (Vec::new(), None);
    for answer in answers {
        match answer {
            Ok(Answer::Served(document)) => served.push(document),
            Ok(Answer::HasNone | Answer::Silent) => {}
            Err(error) => failure = Some(format!("the registry could not be asked: {error:#}")),
        }
    }
    if served.is_empty() {
        return failure.map_or(Ok(Provenance::Unknown), |why| unknown(&why));
    }
    match verifier.provenance_from(lock, served) {
        Ok(attested) => Ok(attested),
        Err(Unproven::Unjudged(why)) => unknown(&failure.unwrap_or(why)),
        Err(Unproven::Invalid(why)) => Err(why).with_context(|| {
            format!("the registry serves provenance for {} that does not verify", lock.spec())
        }),
    }
}

struct Service<'a> {
    http: reqwest::Client,
    /// reqwest sends its user and password, if it has them, as Basic credentials.
    base: &'a Url,
    deadline: Instant,
}

impl<'a> Service<'a> {
    fn new(base: &'a Url) -> anyhow::Result<Self> {
        let origin = base.origin();
        let redirects = redirect::Policy::custom(move |attempt| {
            if attempt.url().origin() == origin && attempt.previous().len() <= 5 {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        let http = super::client(Some(base), REQUEST_TIMEOUT).redirect(redirects).build()?;
        Ok(Self { http, base, deadline: Instant::now() + DEADLINE })
    }

    async fn npm(&self, Locked { name, version, .. }: &Locked) -> anyhow::Result<Answer> {
        let release = format!("{name}@{version}");
        let listed = self.get(self.base, &["-", "npm", "v1", "attestations", &release]).await?;
        if listed.0 != StatusCode::NOT_FOUND {
            return answer(listed);
        }
        // A mirror answers 404 too. It may even pass on npm's keys, but then also the manifest,
        // which says whether the release has attestations.
        let (status, keys) = self.get(self.base, &["-", "npm", "v1", "keys"]).await?;
        if !status.is_success() || !keys["keys"][0].is_object() {
            return Ok(Answer::Silent);
        }
        let (status, manifest) = self.get(self.base, &[name, version]).await?;
        let dist = &manifest["dist"];
        let has_none = dist["signatures"][0].is_object() && dist["attestations"].is_null();
        Ok(if status.is_success() && has_none { Answer::HasNone } else { Answer::Silent })
    }

    async fn pypi(&self, package: &Locked) -> Vec<anyhow::Result<Answer>> {
        let Some(above) = self.base.path().trim_end_matches('/').strip_suffix("/simple") else {
            return Vec::new();
        };
        if package.archives.len() > MOST_FILES {
            return vec![Err(anyhow!("the release has more than {MOST_FILES} files"))];
        }
        let mut root = self.base.clone();
        root.set_path(above);
        let files = package.archives.iter().filter_map(|it| it.file.as_deref());
        let asked: Vec<_> = files.map(|file| self.pypi_file(&root, package, file)).collect();
        stream::iter(asked).buffered(PARALLEL_REQUESTS).collect().await
    }

    async fn pypi_file(&self, root: &Url, package: &Locked, file: &str) -> anyhow::Result<Answer> {
        let path = ["integrity", &package.name, &package.version, file, "provenance"];
        let (status, body) = self.get(root, &path).await?;
        // Only these words tell PyPI's "none" from the 404 of an index with no such API.
        let says_none =
            body["message"].as_str().is_some_and(|it| it.starts_with("No provenance available"));
        if status == StatusCode::NOT_FOUND && says_none {
            return Ok(Answer::HasNone);
        }
        answer((status, body))
    }

    /// A body that is not JSON is null. No error quotes the URL.
    async fn get(&self, root: &Url, path: &[&str]) -> anyhow::Result<(StatusCode, Value)> {
        let mut url = root.clone();
        url.path_segments_mut()
            .map_err(|()| anyhow!("it has no path"))?
            .pop_if_empty()
            .extend(path);
        let attempt = || async {
            let request = self.http.get(url.clone());
            let accepted = "application/vnd.pypi.integrity.v1+json, application/json";
            let mut response = request.header(ACCEPT, accepted).send().await?;
            let status = response.status();
            if retry::may_pass(status) && status != StatusCode::NOT_IMPLEMENTED {
                return Err(Failed::new(anyhow!("it answered HTTP {}", status.as_u16()), true));
            }
            let mut bytes = Vec::new();
            while let Some(chunk) = response.chunk().await? {
                bytes.extend(chunk);
                if bytes.len() > ANSWER_BYTES {
                    let limit = words::size(ANSWER_BYTES);
                    return Err(anyhow!("its answer is larger than {limit}").into());
                }
            }
            Ok((status, validation::parse_json(&bytes).unwrap_or_default()))
        };
        timeout_at(self.deadline, retrying(attempt)).await.context("it took over a minute")?
    }
}

fn answer((status, body): (StatusCode, Value)) -> anyhow::Result<Answer> {
    match status.as_u16() {
        200 if body["attestations"].as_array().is_some_and(Vec::is_empty) => Ok(Answer::HasNone),
        200 if attestations::is_list(&body) => Ok(Answer::Served(body)),
        200 => bail!("its answer is no list of attestations"),
        300..=399 => bail!("it redirects to another origin, or too often"),
        code @ (401 | 403) => bail!("it answered HTTP {code}"),
        _ => Ok(Answer::Silent),
    }
}
