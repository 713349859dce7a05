//! Who may have signed, and who did.

use std::fmt;

use regex::Regex;
use serde::Serialize;
use sigstore_crypto::VerificationKey;
use sigstore_types::DerPublicKey;

use super::InvalidTrust;
use crate::base::{digest::Digest, escape, files};

/// Signers of whom one must have signed, or a policy's `min_signers`. It is never empty.
#[derive(Clone, Debug)]
pub struct Trust {
    pub(super) signers: Vec<TrustedSigner>,
    pub(super) needed: usize,
}

impl Trust {
    /// Trusts each of these signers. An empty list is refused, not read as "anyone".
    pub fn any_of(signers: impl IntoIterator<Item = TrustedSigner>) -> Result<Self, InvalidTrust> {
        let signers: Vec<TrustedSigner> = signers.into_iter().collect();
        if signers.is_empty() {
            return Err(InvalidTrust::new("the list of signers is empty; name at least one"));
        }
        Ok(Self { signers, needed: 1 })
    }

    /// Whether a signer that was already verified is one of these, as a policy's `signers` ask:
    /// an identity counts only with its log entry.
    pub(crate) fn includes(&self, signer: &SignedBy) -> bool {
        self.names(signer) && !matches!(signer, SignedBy::Identity { unlogged: true, .. })
    }

    /// Each signer in a form that means the same on any machine: a key by its fingerprint.
    pub(crate) fn identifiers(&self) -> impl Iterator<Item = String> {
        self.signers.iter().map(|signer| match &signer.0 {
            SignerId::Key { key, .. } => format!("the key sha256:{}", Digest::of(key.as_bytes())),
            SignerId::Identity { .. } => signer.to_string(),
        })
    }

    pub(super) fn names(&self, signer: &SignedBy) -> bool {
        self.signers.iter().any(|trusted| trusted.is(signer))
    }
}

impl From<TrustedSigner> for Trust {
    fn from(signer: TrustedSigner) -> Self {
        Self { signers: vec![signer], needed: 1 }
    }
}

impl fmt::Display for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let signers: Vec<String> = self.signers.iter().map(ToString::to_string).collect();
        f.write_str(&signers.join(" or "))
    }
}

/// A public key, or an identity that Sigstore certified.
#[derive(Clone, Debug)]
pub struct TrustedSigner(pub(super) SignerId);

#[derive(Clone, Debug)]
pub(super) enum SignerId {
    Key { name: String, key: DerPublicKey },
    Identity { identity: String, whole_match: Option<Regex>, issuer: String },
}

impl TrustedSigner {
    /// The holder of a PEM public key, as `keygen` and cosign write them. `name` is for messages.
    pub fn key(name: &str, pem: &[u8]) -> Result<Self, InvalidTrust> {
        let invalid = |why: &dyn fmt::Display| {
            InvalidTrust::new(format!("{name} is not a usable public key: {why}"))
        };
        let text = files::text(pem).map_err(|error| invalid(&error))?;
        let key = match pem::parse_many(text.as_bytes()).as_deref() {
            Ok([block]) if block.tag() == "PUBLIC KEY" => {
                DerPublicKey::from_bytes(block.contents())
            }
            Ok(blocks) if blocks.iter().any(|block| block.tag().contains("PRIVATE")) => {
                return Err(invalid(&"it is a private key; give the .pub file"));
            }
            Ok([_, _, ..]) => return Err(invalid(&"it holds several; put each in its own file")),
            Err(_) => return Err(invalid(&"its PEM block is damaged; copy it again")),
            _ => return Err(invalid(&"it has no whole PEM block named PUBLIC KEY")),
        };
        VerificationKey::from_spki(&key).map_err(|error| invalid(&error))?;
        Ok(Self(SignerId::Key { name: name.to_owned(), key }))
    }

    /// Exactly this identity, as vouched for by exactly this OIDC issuer.
    pub fn identity(identity: &str, issuer: &str) -> Result<Self, InvalidTrust> {
        Self::certified(identity, None, issuer)
    }

    /// Any identity that the regular expression matches from its first character to its last.
    pub fn identity_pattern(pattern: &str, issuer: &str) -> Result<Self, InvalidTrust> {
        // Compiled alone first, because `a)|(b` would break out of the anchors.
        let whole = Regex::new(pattern).and_then(|_| Regex::new(&format!(r"\A(?:{pattern})\z")));
        let whole = whole.map_err(|error| {
            let error = error.to_string();
            let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            InvalidTrust::new(format!("the identity pattern is not a regular expression: {why}"))
        })?;
        Self::certified(pattern, Some(whole), issuer)
    }

    fn certified(
        identity: &str,
        whole_match: Option<Regex>,
        issuer: &str,
    ) -> Result<Self, InvalidTrust> {
        if identity.is_empty() || issuer.is_empty() {
            return Err(InvalidTrust::new("neither an identity nor its issuer may be empty"));
        }
        let (identity, issuer) = (identity.to_owned(), issuer.to_owned());
        Ok(Self(SignerId::Identity { identity, whole_match, issuer }))
    }

    pub(super) fn is(&self, signer: &SignedBy) -> bool {
        match (&self.0, signer) {
            (SignerId::Key { key, .. }, SignedBy::Key { fingerprint, .. }) => {
                Digest::of(key.as_bytes()) == *fingerprint
            }
            (_, SignedBy::Identity { identity, issuer, .. }) => {
                self.is_certified_as(identity, issuer)
            }
            _ => false,
        }
    }

    pub(super) fn is_certified_as(&self, found: &str, found_issuer: &str) -> bool {
        match &self.0 {
            SignerId::Key { .. } => false,
            SignerId::Identity { identity, whole_match, issuer } => {
                issuer == found_issuer
                    && whole_match.as_ref().map_or(identity == found, |whole| whole.is_match(found))
            }
        }
    }
}

impl fmt::Display for TrustedSigner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&escape::line(&match &self.0 {
            SignerId::Key { name, .. } => format!("the key {name}"),
            SignerId::Identity { identity, whole_match: None, issuer } => {
                format!("{identity} (issuer {issuer})")
            }
            SignerId::Identity { identity, issuer, .. } => {
                format!("an identity that wholly matches {identity} (issuer {issuer})")
            }
        }))
    }
}

/// Who signed, as far as it was checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum SignedBy {
    /// Nobody: it is a bare statement.
    Unsigned,
    /// It has a signature, which the caller chose to ignore.
    Unchecked,
    /// The holder of a trusted key.
    #[non_exhaustive]
    Key {
        /// The name that the key was trusted under.
        name: String,
        /// The SHA-256 of the public key's DER form.
        fingerprint: Digest,
    },
    /// A trusted identity.
    #[non_exhaustive]
    Identity {
        /// The certificate's subject alternative name.
        identity: String,
        /// The OIDC issuer that vouched for it.
        issuer: String,
        /// Whether the signature is in no transparency log, which the caller chose to accept.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        unlogged: bool,
    },
}

impl SignedBy {
    /// Whether a signature was verified.
    pub fn is_verified(&self) -> bool {
        matches!(self, Self::Key { .. } | Self::Identity { .. })
    }
}

impl fmt::Display for SignedBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&escape::line(&match self {
            Self::Unsigned => "unsigned".to_owned(),
            Self::Unchecked => "signed, but the signature was not checked".to_owned(),
            Self::Key { name, fingerprint } => {
                format!("signed by the key {name} (sha256:{:.16})", fingerprint.to_string())
            }
            Self::Identity { identity, issuer, unlogged } => {
                let caveat = if *unlogged { ", with no log entry" } else { "" };
                format!("signed by {identity} (issuer {issuer}){caveat}")
            }
        }))
    }
}

/// Who signed, as one phrase.
pub(crate) fn all_of(signers: &[SignedBy]) -> String {
    Vec::from_iter(signers.iter().map(ToString::to_string)).join(", and ")
}
