//! Fetching a Sigstore's current trust material, verified by The Update Framework.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use jiff::Timestamp;
use sigstore_trust_root::{
    SIGNING_CONFIG_TARGET, SigningConfig, SigstoreInstance, TRUSTED_ROOT_TARGET,
};
use sigstore_tuf::{Error, HttpRepository, Updater};
use url::Url;

use super::retry::{Failed, retrying};
use crate::{
    attest::{Verifier, error::causes},
    base::{escape, files},
};

const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Repository {
    url: Url,
    /// The TUF root that all later ones must descend from.
    first_root: Vec<u8>,
}

/// Files as their repository signed them.
pub(crate) struct TrustMaterial {
    pub(crate) trusted_root: Vec<u8>,
    pub(crate) signing_config: Option<Vec<u8>>,
}

impl Repository {
    /// That of a known Sigstore, unless a `url` or a `first_root` is given in the place of its own.
    pub(crate) fn new(
        instance: SigstoreInstance,
        url: Option<&str>,
        first_root: Option<Vec<u8>>,
    ) -> anyhow::Result<Self> {
        let url: Url =
            url.unwrap_or(instance.tuf_url()).parse().context("the TUF repository is no URL")?;
        ensure!(
            super::is_confidential(&url),
            "a TUF repository must use HTTPS unless it is on loopback"
        );
        // The TUF client quotes its URLs in errors.
        ensure!(
            url.username().is_empty() && url.password().is_none() && url.query().is_none(),
            "a TUF repository's URL takes no credentials and no query; leave them out"
        );
        Ok(Self { url, first_root: first_root.unwrap_or_else(|| instance.tuf_root().to_vec()) })
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    pub(crate) async fn fetch(&self, with_signing_config: bool) -> anyhow::Result<TrustMaterial> {
        let http = super::client(Some(&self.url), TIMEOUT).build()?;
        let first_root = files::text(&self.first_root).context("cannot read the TUF root")?;
        let material = retrying(|| async {
            let source = HttpRepository::new(self.url.as_str())?.with_http_client(http.clone());
            let mut updater = Updater::new(source, first_root.as_bytes()).map_err(|error| {
                anyhow!("the TUF root is not a repository's signed root.json: {}", said(&error))
            })?;
            let now = Timestamp::now();
            updater.refresh(now).await?;
            let trusted_root = updater.get_target(TRUSTED_ROOT_TARGET, now).await?;
            let signing_config = match with_signing_config {
                true => Some(updater.get_target(SIGNING_CONFIG_TARGET, now).await?),
                false => None,
            };
            Ok(TrustMaterial { trusted_root, signing_config })
        });
        let material = material.await?;
        material.read().context("this version cannot read what it holds; upgrade mcpvouch")?;
        Ok(material)
    }
}

impl TrustMaterial {
    fn read(&self) -> anyhow::Result<()> {
        Verifier::requiring_signature().with_trusted_root(&self.trusted_root)?;
        if let Some(config) = &self.signing_config {
            SigningConfig::from_json(&files::text(config)?)
                .map_err(|error| anyhow!(said(&error)))?;
        }
        Ok(())
    }
}

impl From<Error> for Failed {
    fn from(error: Error) -> Self {
        Self::new(anyhow!(said(&error)), matches!(error, Error::Transport { .. }))
    }
}

fn said(error: &dyn std::error::Error) -> String {
    escape::excerpt(&causes(error), 600)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_built_in_repository_is_on_https_and_has_a_root_that_signs_itself() {
        for instance in [SigstoreInstance::PublicGood, SigstoreInstance::GitHub] {
            let Repository { url, first_root } = Repository::new(instance, None, None).unwrap();
            assert_eq!(url.scheme(), "https");
            assert!(sigstore_tuf::TrustedMetadataSet::from_root(&first_root).is_ok());
        }
    }
}
