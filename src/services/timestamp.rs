//! Asking an RFC 3161 authority for a timestamp.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use reqwest::header::CONTENT_TYPE;
use url::Url;

use super::retry::{self, Failed, retrying};
use crate::{
    attest::{Trust, Verifier},
    sign::{Signable, TimestampRequest},
};

const TIMEOUT: Duration = Duration::from_secs(30);

/// Where to ask, and the root that is to list it.
pub(crate) struct Authority {
    url: Url,
    verifier: Verifier,
    has_own_root: bool,
}

impl Authority {
    /// Plain HTTP will do: a hash goes out, and the reply is signed.
    pub(crate) fn new(url: &str, trusted_root: Option<&[u8]>) -> anyhow::Result<Self> {
        let url = Url::parse(url.trim()).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
        let url = url.context("the timestamp authority's address is not an http or https URL")?;
        ensure!(
            url.password().is_none() || super::is_confidential(&url),
            "a password would go to the timestamp authority unencrypted; use https"
        );
        let mut roots = trusted_root.into_iter();
        let verifier =
            roots.try_fold(Verifier::requiring_signature(), Verifier::with_trusted_root)?;
        Ok(Self { url, verifier, has_own_root: trusted_root.is_some() })
    }

    /// The text of `bundle` with a timestamp. Where a root was given, it verifies against that.
    pub(crate) async fn stamp(
        self,
        signable: &Signable,
        bundle: &str,
        signer: Trust,
    ) -> anyhow::Result<String> {
        let origin = self.url.origin().ascii_serialization();
        let request = TimestampRequest::new(bundle)?;
        let reply = self.ask(request.body()).await;
        let stamped =
            reply.and_then(|reply| request.complete(&reply).context("its answer is refused"));
        let stamped = stamped.with_context(|| format!("{origin} gave no timestamp"))?;
        let verifier = self.verifier.trusting(signer);
        match verifier.signature_of(&signable.bytes, &serde_json::from_str(&stamped)?) {
            Ok(_) => tracing::info!("{origin} gave a timestamp, which verifies"),
            Err(error) if self.has_own_root => {
                return Err(error)
                    .context("the new bundle does not verify against the trusted root");
            }
            Err(_) => tracing::warn!(
                "the timestamp of {origin} is not the public Sigstore's, so the bundle verifies only against a trusted root that lists that authority"
            ),
        }
        Ok(stamped)
    }

    async fn ask(&self, query: &[u8]) -> anyhow::Result<Vec<u8>> {
        let http = super::client(Some(&self.url), TIMEOUT).build()?;
        let attempt = || async {
            let request = http.post(self.url.clone()).body(query.to_vec());
            let mut response =
                request.header(CONTENT_TYPE, "application/timestamp-query").send().await?;
            let refusal = anyhow!("it answered HTTP {}", response.status().as_u16());
            match response.status() {
                status if status.is_success() => Ok(super::post::answer(&mut response).await?),
                status if retry::may_pass(status) => {
                    Err(Failed::ForNow(refusal, retry::asked_pause(&response)))
                }
                _ => Err(Failed::ForGood(refusal)),
            }
        };
        retrying(attempt).await
    }
}
