//! Sending a run's spans to an OpenTelemetry collector, over OTLP/HTTP.

use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::post;
use crate::base::escape;

const TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Collector {
    url: Url,
    headers: HeaderMap,
}

impl Collector {
    /// No error repeats an argument, which may hold a key.
    pub(crate) fn new(
        endpoint: &str,
        headers: &[String],
        allow_http: bool,
    ) -> anyhow::Result<Self> {
        let url = Url::parse(endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.context("--otlp-endpoint takes a URL, such as http://localhost:4318")?;
        ensure!(
            headers.is_empty() || super::is_confidential(&url) || allow_http,
            "anyone on the path could read --otlp-header; use an https --otlp-endpoint, or pass --insecure-allow-http-auth"
        );
        super::end_path_with(&mut url, "/v1/traces");
        let headers = headers.iter().map(|text| header(text)).collect::<Option<_>>();
        Ok(Self { url, headers: headers.context("--otlp-header takes \"Name: value\"")? })
    }

    pub(crate) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(crate) async fn export(&self, traces: String) -> anyhow::Result<()> {
        let answer = post::json(&self.url, &self.headers, traces, TIMEOUT).await?;
        let partial = &answer["partialSuccess"];
        let rejected = &partial["rejectedSpans"];
        ensure!(
            rejected.is_null() || rejected == 0 || rejected == "0",
            "it rejected some spans: {}",
            escape::quote(partial["errorMessage"].as_str().unwrap_or_default())
        );
        Ok(())
    }
}

/// `Name: value`, or `name=value` as OpenTelemetry's own settings spell it.
fn header(text: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once([':', '='])?;
    let mut value: HeaderValue = value.trim().parse().ok()?;
    value.set_sensitive(true);
    Some((name.trim().parse().ok()?, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_endpoint_may_be_a_base_or_the_whole_path() {
        for endpoint in ["https://otel.example/a", "https://otel.example/a/v1/traces/"] {
            let collector = Collector::new(endpoint, &["x-key=a:b".to_owned()], false).unwrap();
            assert_eq!(collector.url.as_str(), "https://otel.example/a/v1/traces");
            assert_eq!(collector.headers["x-key"], "a:b");
        }
        assert!(Collector::new("otel.example:4318", &[], false).is_err());
    }

    #[test]
    fn a_header_crosses_a_network_in_the_clear_only_when_allowed() {
        let key = ["x-key: a".to_owned()];
        assert!(Collector::new("http://otel.example:4318", &key, false).is_err());
        assert!(Collector::new("http://otel.example:4318", &key, true).is_ok());
        assert!(Collector::new("http://otel.example:4318", &[], false).is_ok());
        assert!(Collector::new("http://localhost:4318", &key, false).is_ok());
    }
}
