//! Calls to parties other than the server under test.

pub(crate) mod explain;
pub(crate) mod keyless;
pub(crate) mod kms;
pub(crate) mod osv;
pub(crate) mod otlp;
mod post;
pub(crate) mod provenance;
mod retry;
pub(crate) mod timestamp;
pub(crate) mod tuf;

use std::time::Duration;

use url::Url;

use crate::model::locality::Locality;

/// Whether the URL is HTTPS, or HTTP on loopback.
fn is_confidential(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

/// The user may give a service's base URL, or its whole path.
fn end_path_with(url: &mut Url, ending: &str) {
    let base = url.path().trim_end_matches('/').trim_end_matches(ending);
    url.set_path(&format!("{base}{ending}"));
}

fn is_loopback(url: &Url) -> bool {
    Locality::from_url(url) == Some(Locality::Loopback)
}

/// A client that follows no redirect, and asks no proxy for a `url` on loopback.
fn client(url: Option<&Url>, timeout: Duration) -> reqwest::ClientBuilder {
    let client = reqwest::Client::builder()
        .user_agent(crate::base::USER_AGENT)
        .redirect(reqwest::redirect::Policy::none())
        .timeout(timeout);
    if url.is_some_and(is_loopback) { client.no_proxy() } else { client }
}
