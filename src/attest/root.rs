//! Which Sigstore a bundle is verified against, and what that Sigstore's bundles must hold.

use std::{borrow::Cow, error::Error};

use sigstore_trust_root::{SigstoreInstance, TrustedRoot};
use sigstore_types::Bundle;
use sigstore_verify::{
    VerificationPolicy,
    error::{CertificateError, TimestampError, TransparencyLogError},
};

use super::{
    NotBelieved,
    error::{OTHER_ROOT, STALE_ROOT, UNLOGGED},
};

/// An enterprise's own issuer is a path below it.
const GITHUB_ISSUER: &str = "https://token.actions.githubusercontent.com";

/// What a [`Verifier`](super::Verifier) takes Sigstore to be.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roots {
    /// In the place of the built-in ones.
    pub(super) given: Option<TrustedRoot>,
    pub(super) accepts_unlogged: bool,
    /// A policy names signers, which nothing may loosen.
    pub(crate) requires_log: bool,
    /// Only whose key signed is asked, so its timestamps are neither verified nor used.
    pub(crate) ignores_timestamps: bool,
}

/// A certificate with no log entry, as GitHub makes for private repositories.
pub(super) fn is_unlogged(bundle: &Bundle) -> bool {
    bundle.signing_certificate().is_some() && bundle.verification_material.tlog_entries.is_empty()
}

/// Whether it issues the tokens of GitHub Actions.
pub(super) fn is_github(issuer: &str) -> bool {
    issuer.strip_prefix(GITHUB_ISSUER).is_some_and(|path| path.is_empty() || path.starts_with('/'))
}

impl Roots {
    pub(super) fn for_bundle(
        &self,
        bundle: &Bundle,
    ) -> Result<Cow<'_, TrustedRoot>, sigstore_trust_root::Error> {
        match &self.given {
            Some(root) => Ok(Cow::Borrowed(root)),
            None if is_unlogged(bundle) => {
                SigstoreInstance::GitHub.embedded_trusted_root().map(Cow::Owned)
            }
            None => SigstoreInstance::PublicGood.embedded_trusted_root().map(Cow::Owned),
        }
    }

    /// What a certificate must come with. A verified signing time is always among it.
    pub(super) fn certificate_policy(
        &self,
        bundle: &Bundle,
    ) -> Result<VerificationPolicy, NotBelieved> {
        // sigstore-verify takes one exact identity, so patterns and lists are matched afterwards.
        let policy = VerificationPolicy::any_identity();
        if !is_unlogged(bundle) {
            return Ok(policy);
        }
        let root = self.for_bundle(bundle).map_err(NotBelieved::untrusted)?;
        let stamps = &bundle.verification_material.timestamp_verification_data.rfc3161_timestamps;
        let why = if stamps.is_empty() {
            ", and no timestamp to say when it was signed"
        } else if self.requires_log {
            ", which a policy's signers must have"
        } else if !root.tlogs.is_empty() {
            // Or whoever took an identity could sign as it, and stay out of the log that would show so.
            ", although its Sigstore keeps a log"
        } else if !self.accepts_unlogged {
            UNLOGGED
        } else if root.ctlogs.is_empty() {
            return Ok(policy.skip_tlog_unsafe().skip_sct());
        } else {
            return Ok(policy.skip_tlog_unsafe());
        };
        Err(NotBelieved::untrusted(format!("it has no transparency log entry{why}")))
    }

    /// GitHub's built-in root speaks only for GitHub's own identities.
    pub(super) fn speaks_for(&self, bundle: &Bundle, issuer: &str) -> bool {
        self.given.is_some() || !is_unlogged(bundle) || is_github(issuer)
    }

    /// The end of a message, where the error is of a log or an authority that the root may lack.
    pub(super) fn hint(&self, error: &(dyn Error + 'static)) -> &'static str {
        use sigstore_verify::Error::{Certificate, Timestamp, TransparencyLog};
        let is_unknown = matches!(
            error.downcast_ref(),
            Some(
                Certificate(
                    CertificateError::ChainInvalid(_)
                        | CertificateError::NoValidAuthority { .. }
                        | CertificateError::Sct(_)
                ) | TransparencyLog(
                    TransparencyLogError::UnknownLog { .. }
                        | TransparencyLogError::LogKeyNotValidAt { .. }
                ) | Timestamp(
                    TimestampError::Invalid(_) | TimestampError::OutsideAuthorityValidity { .. }
                )
            )
        );
        match (is_unknown, &self.given) {
            (false, _) => "",
            (true, None) => STALE_ROOT,
            (true, Some(_)) => OTHER_ROOT,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn unlogged() -> Bundle {
        let stamps = json!({"rfc3161Timestamps": [{"signedTimestamp": "AA=="}]});
        let bundle = json!({
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": {"certificate": {"rawBytes": "AA=="}, "timestampVerificationData": stamps},
            "messageSignature": {"signature": "AA=="},
        });
        serde_json::from_value(bundle).unwrap()
    }

    #[test]
    fn with_no_root_given_an_unlogged_bundle_must_be_githubs() {
        let (roots, bundle) = (Roots { accepts_unlogged: true, ..Roots::default() }, unlogged());
        let authorities = &roots.for_bundle(&bundle).unwrap().certificate_authorities;
        assert!(authorities.iter().all(|authority| authority.uri.contains("github")));
        assert!(!roots.certificate_policy(&bundle).unwrap().verifies_tlog());
        assert!(Roots::default().certificate_policy(&bundle).is_err());
        let speaks_for = |ending| roots.speaks_for(&bundle, &format!("{GITHUB_ISSUER}{ending}"));
        assert_eq!(["", "/acme", ".example"].map(speaks_for), [true, true, false]);
        assert!(!roots.speaks_for(&bundle, "https://issuer.example"));
    }
}
