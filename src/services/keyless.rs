//! Signing through Sigstore, with a short-lived certificate for an OIDC identity.

use std::{env, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use serde::Deserialize;
use sigstore_oidc::IdentityToken;
use sigstore_sign::{SigningContext, SigningServices, SigstoreInstance, rekor::RekorApiVersion};
use sigstore_trust_root::{SigningConfig, TrustedRoot};
use url::Url;

use super::retry::{self, Failed, retrying};
use crate::{
    attest::{SignedBy, Trust, TrustedSigner, Verifier, error::causes},
    base::{escape, files, json, secrets::MASK},
    sign::{Form, Signable},
};

const TIMEOUT: Duration = Duration::from_secs(60);
const AUDIENCE: &str = "sigstore";

/// One Sigstore: where to sign, and how to verify what it returns.
pub(crate) struct Keyless {
    services: SigningServices,
    pub(crate) verifier: Verifier,
}

impl Keyless {
    /// The public Sigstore, verified by the built-in root or by a newer one.
    pub(crate) fn public(trusted_root: Option<&[u8]>) -> anyhow::Result<Self> {
        let services = SigningServices::from_embedded(SigstoreInstance::PublicGood)?;
        let verifier = Verifier::requiring_signature();
        let Some(root) = trusted_root else { return Ok(Self { services, verifier }) };
        let verifier = verifier.with_trusted_root(root)?;
        // Whoever gives a private root must not end up in the public log.
        ensure!(
            certifies(&TrustedRoot::from_json(&files::text(root)?)?, &services),
            "the trusted root is not the public Sigstore's; give its signing configuration too"
        );
        Ok(Self { services, verifier })
    }

    pub(crate) fn configured(signing_config: &[u8], trusted_root: &[u8]) -> anyhow::Result<Self> {
        let unusable =
            "cannot use the signing configuration (`cosign signing-config create` writes one)";
        let config = SigningConfig::from_json(&files::text(signing_config).context(unusable)?);
        let services =
            SigningServices::from_signing_config(&config.context(unusable)?).context(unusable)?;
        ensure!(
            services.rekor_url().is_some(),
            "the signing configuration names no transparency log, and `verify` needs a log entry; add one"
        );
        require_encryption(services.fulcio_url())?;
        let verifier = Verifier::requiring_signature().with_trusted_root(trusted_root)?;
        Ok(Self { services, verifier })
    }

    /// The text of a bundle that verifies against this Sigstore's root, and whom it certified.
    pub(crate) async fn sign(
        self,
        token: Option<&str>,
        signable: &Signable,
    ) -> anyhow::Result<(String, Trust)> {
        let http = super::client(None, TIMEOUT).build()?;
        let token = match token {
            Some(token) => parse_token(token)?,
            None => ambient_token(&http).await?,
        };
        self.announce(&token, signable.form);
        let signer =
            SigningContext::new(self.services).with_http_client(http).signer(token.clone());
        // Each attempt has a new key, so a log never sees the same entry twice.
        let signed = retrying(|| async {
            let signed = match signable.form {
                Form::Envelope => signer.sign_raw_statement(&signable.bytes).await,
                Form::Blob => signer.sign(&signable.bytes).await,
            };
            signed.map_err(|error| {
                // A service may quote the request in its refusal.
                let said = causes(&error).replace(token.expose_secret(), MASK);
                Failed::new(anyhow!(escape::excerpt(&said, 600)), may_pass(&error))
            })
        });
        let bundle = signed.await.context("keyless signing failed")?;
        let signed_by = self
            .verifier
            .trusting(Trust::from(TrustedSigner::identity_pattern(".+", token.issuer())?))
            .signature_of(&signable.bytes, &bundle)
            .context("the new bundle does not verify against the trusted root")?
            .signer;
        tracing::info!("{signed_by}");
        let SignedBy::Identity { identity, issuer, .. } = &signed_by else {
            bail!("the new bundle names no identity");
        };
        Ok((json::pretty(&bundle), TrustedSigner::identity(identity, issuer)?.into()))
    }

    fn announce(&self, token: &IdentityToken, form: Form) {
        let services = &self.services;
        let sent = match (form, services.rekor_api_version()) {
            (Form::Envelope, Some(RekorApiVersion::V1)) => {
                "the whole statement (only its hash is kept, and a blob signature sends no more)"
            }
            _ => "the statement's hash",
        };
        let public_root = SigstoreInstance::PublicGood.embedded_trusted_root();
        let is_public = public_root.is_ok_and(|root| certifies(&root, services));
        let log = if is_public { "a public, permanent log" } else { "a permanent log" };
        let (identity, issuer, fulcio) = (token.identity(), token.issuer(), services.fulcio_url());
        let rekor = services.rekor_url().unwrap_or_default();
        let notes = [
            format!("the identity token of {identity} (issuer {issuer}) goes to {fulcio}"),
            format!(
                "a certificate that names that identity, the signature and {sent} go to {rekor}, {log}"
            ),
        ];
        let stamped = services.tsa_url().map(|url| format!("the signature's hash goes to {url}"));
        for note in notes.into_iter().chain(stamped) {
            tracing::warn!("{}", escape::line(&note));
        }
    }
}

fn certifies(root: &TrustedRoot, services: &SigningServices) -> bool {
    root.certificate_authorities.iter().any(|authority| authority.uri == services.fulcio_url())
}

fn may_pass(error: &sigstore_sign::Error) -> bool {
    use sigstore_sign::{
        Error::{Fulcio, Rekor, Tsa},
        fulcio, rekor, tsa,
    };
    match error {
        Fulcio(fulcio::Error::Transport(_))
        | Rekor(rekor::Error::Transport(_))
        | Tsa(tsa::Error::Transport(_)) => true,
        Fulcio(fulcio::Error::Status { status, .. })
        | Rekor(rekor::Error::Status { status, .. })
        | Tsa(tsa::Error::Status { status, .. }) => (*status).try_into().is_ok_and(retry::may_pass),
        _ => false,
    }
}

fn parse_token(text: &str) -> anyhow::Result<IdentityToken> {
    let token = IdentityToken::from_jwt(text.trim())
        .ok()
        .context("the identity token is not a JWT with the claims iss, sub and exp")?;
    ensure!(!token.is_expired(), "the identity token expired at {}", token.expiration());
    Ok(token)
}

/// The job's identity, from variables alone: no cloud metadata address is ever probed.
async fn ambient_token(http: &reqwest::Client) -> anyhow::Result<IdentityToken> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    if let Some(token) = variable("SIGSTORE_ID_TOKEN") {
        return parse_token(&token).context("cannot use SIGSTORE_ID_TOKEN");
    }
    match variable("ACTIONS_ID_TOKEN_REQUEST_URL").zip(variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN")) {
        Some((url, bearer)) => {
            github_token(http, &url, &bearer).await.context("GitHub Actions gave no identity token")
        }
        None if variable("GITHUB_ACTIONS").is_some() => {
            bail!("this job may not ask for its identity; give it `permissions: id-token: write`")
        }
        None if variable("GITLAB_CI").is_some() => bail!(
            "this job has no identity token; give it `id_tokens: {{SIGSTORE_ID_TOKEN: {{aud: {AUDIENCE}}}}}`"
        ),
        None => bail!(
            "no CI identity was found; run in GitHub Actions or GitLab CI, or give an identity token, or sign with a key"
        ),
    }
}

async fn github_token(
    http: &reqwest::Client,
    url: &str,
    bearer: &str,
) -> anyhow::Result<IdentityToken> {
    #[derive(Deserialize)]
    struct Reply {
        value: String,
    }
    require_encryption(url)?;
    let reply = retrying(|| async {
        let request = http.get(url).query(&[("audience", AUDIENCE)]).bearer_auth(bearer);
        Ok(request.send().await?.error_for_status()?.json::<Reply>().await?)
    });
    parse_token(&reply.await?.value)
}

/// Whoever overhears an identity token can sign as its owner.
fn require_encryption(address: &str) -> anyhow::Result<()> {
    let url =
        Url::parse(address).with_context(|| format!("{} is no URL", escape::quote(address)))?;
    let origin = url.origin().ascii_serialization();
    ensure!(super::is_confidential(&url), "a token would go to {origin} unencrypted; use https");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_configuration_names_every_service_over_https() {
        let services = Keyless::public(None).unwrap().services;
        for url in [Some(services.fulcio_url()), services.rekor_url(), services.tsa_url()] {
            assert!(url.unwrap().starts_with("https://"));
        }
    }

    #[test]
    fn a_root_alone_selects_the_public_services_only_if_it_is_theirs() {
        let public = |instance: SigstoreInstance| {
            Keyless::public(Some(instance.embedded_trusted_root_json().as_bytes()))
        };
        assert!(public(SigstoreInstance::PublicGood).is_ok());
        let refusal = public(SigstoreInstance::GitHub).err().unwrap();
        assert!(refusal.to_string().contains("signing configuration"));
    }
}
