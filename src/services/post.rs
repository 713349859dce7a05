//! One JSON request to a service, and its bounded answer.

use std::time::Duration;

use anyhow::{anyhow, ensure};
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use serde_json::Value;
use url::Url;

use crate::base::{escape, secrets::MASK};

const ANSWER_BYTES: usize = 1024 * 1024;

/// Follows no redirect, since `headers` hold keys. No error quotes them or the URL, and the answer
/// has them masked. An answer that is not JSON is null.
pub(super) async fn json(
    url: &Url,
    headers: &HeaderMap,
    body: String,
    timeout: Duration,
) -> anyhow::Result<Value> {
    let request = super::client(Some(url), timeout)
        .build()?
        .post(url.clone())
        .header(CONTENT_TYPE, "application/json");
    let mut response = request.headers(headers.clone()).body(body).send().await.map_err(unnamed)?;
    let bytes = answer(&mut response).await?;
    let secrets = headers.values().filter(|value| value.is_sensitive());
    let secrets = secrets.filter_map(|value| value.to_str().ok()?.rsplit(' ').next());
    let text = secrets
        .filter(|secret| secret.len() >= 8)
        .fold(String::from_utf8_lossy(&bytes).into_owned(), |text, secret| {
            text.replace(secret, MASK)
        });
    let status = response.status();
    ensure!(status.is_success(), "it answered HTTP {} {}", status.as_u16(), escape::quote(&text));
    Ok(serde_json::from_str(&text).unwrap_or_default())
}

pub(super) async fn answer(response: &mut reqwest::Response) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unnamed)? {
        bytes.extend(chunk);
        ensure!(bytes.len() <= ANSWER_BYTES, "the answer is larger than 1 MiB");
    }
    Ok(bytes)
}

fn unnamed(error: reqwest::Error) -> anyhow::Error {
    anyhow!(error.without_url())
}
