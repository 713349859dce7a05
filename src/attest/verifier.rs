//! From bytes to a statement that can be gated.

use std::ops::Deref;

use sigstore_trust_root::TrustedRoot;
use sigstore_types::Bundle;

use super::{
    ArtifactSource, InvalidTrust, NotBelieved, SignedBy, Statement, Trust, bundle,
    error::{DETACHED, UNSIGNED},
    root::Roots,
    signature::{self, Signed, Subjects},
    validation,
};
use crate::{
    base::{escape, files},
    model::Report,
};

/// A statement whose counts, score and digests recompute, signed as its [`Verifier`] required.
///
/// Only validation builds one. It dereferences to the [`Statement`].
#[derive(Clone, Debug)]
pub struct Believed {
    statement: Statement,
    signer: SignedBy,
}

impl Believed {
    /// A report as an unsigned statement, to be gated or compared. It may be of a saved catalog.
    pub(crate) fn from_report(report: &Report) -> Result<Self, NotBelieved> {
        let statement = Statement::copied_from(report);
        validation::validate(&statement)?;
        Ok(Self { statement, signer: SignedBy::Unsigned })
    }

    /// For tests of what follows from believing, without a key or a published inventory.
    #[cfg(test)]
    pub(crate) fn assumed(report: &Report, signer: SignedBy) -> Self {
        Self { statement: Statement::copied_from(report), signer }
    }

    /// Who signed it.
    pub fn signer(&self) -> &SignedBy {
        &self.signer
    }
}

impl Deref for Believed {
    type Target = Statement;

    fn deref(&self) -> &Statement {
        &self.statement
    }
}

/// Decides what to believe, with no network. Start from [`Verifier::requiring_signature`].
#[derive(Clone, Debug, Default)]
pub struct Verifier {
    trusts: Vec<Trust>,
    pub(crate) roots: Roots,
    pub(crate) requires_signature: bool,
    pub(crate) accepts_unsigned: bool,
    pub(crate) ignores_signature: bool,
}

/// A file whose signature or attestation was verified.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VerifiedArtifact {
    /// Who signed.
    pub signer: SignedBy,
    /// Present when the bundle holds an in-toto statement about the file.
    pub statement: Option<serde_json::Value>,
}

impl VerifiedArtifact {
    /// The statement's `predicateType`, where there is one.
    pub fn predicate_type(&self) -> Option<&str> {
        self.statement.as_ref()?["predicateType"].as_str()
    }
}

impl Verifier {
    /// Believes only what a trusted signer has signed. It trusts nobody yet.
    pub fn requiring_signature() -> Self {
        Self { requires_signature: true, ..Self::default() }
    }

    /// Believes a bare statement, which anyone could have written, unless a signer is named.
    pub fn dangerous_accept_unsigned() -> Self {
        Self { accepts_unsigned: true, ..Self::default() }
    }

    /// Reads a bundle without checking who signed it. If a signature is also asked for, it
    /// believes nothing.
    pub fn dangerous_ignore_signature() -> Self {
        Self { ignores_signature: true, ..Self::default() }
    }

    /// Requires a signature by one of these signers. Called again, it requires both lists to match.
    #[must_use]
    pub fn trusting(mut self, trust: Trust) -> Self {
        self.trusts.push(trust);
        self
    }

    /// Replaces the built-in root of the public Sigstore with a `trusted_root.json`.
    pub fn with_trusted_root(mut self, json: &[u8]) -> Result<Self, InvalidTrust> {
        let invalid = |why: &dyn std::fmt::Display| {
            InvalidTrust::new(format!(
                "not a Sigstore trusted root ({why}); `cosign trusted-root create` writes one"
            ))
        };
        let text = files::text(json).map_err(|error| invalid(&error))?;
        self.roots.given = Some(TrustedRoot::from_json(&text).map_err(|error| invalid(&error))?);
        Ok(self)
    }

    /// Also believes a certificate with a timestamp and no log entry, from a Sigstore that keeps no
    /// log: the given root's, or else GitHub's, which attests for private repositories. No log
    /// would show the misuse of such an identity. It never applies to a policy's `signers`.
    #[must_use]
    pub fn dangerous_accept_unlogged(mut self) -> Self {
        self.roots.accepts_unlogged = true;
        self
    }

    /// Believes a bare statement, or a bundle that holds one.
    pub fn believe(&self, file: &[u8]) -> Result<Believed, NotBelieved> {
        self.refuse_contradiction()?;
        let document = validation::parse_json(file)?;
        if !bundle::is_bundle(&document) {
            let statement = self.read(document)?;
            return match self.trusts.first() {
                None if self.requires_signature => Err(NotBelieved::SignatureRequired),
                None => Ok(Believed { statement, signer: SignedBy::Unsigned }),
                Some(trust) => Err(NotBelieved::untrusted(format!(
                    "it is unsigned, and must be signed by {trust}{UNSIGNED}"
                ))),
            };
        }
        let bundle = bundle::read(document)?;
        let payload = bundle::payload(&bundle)?.ok_or_else(|| {
            NotBelieved::malformed(format!(
                "this bundle holds a signature and no statement{DETACHED}"
            ))
        })?;
        self.believe_signed(payload, &bundle, Subjects::parse(payload)?.first()?)
    }

    /// Believes a statement whose signature is in a separate bundle.
    pub fn believe_detached(&self, file: &[u8], bundle: &[u8]) -> Result<Believed, NotBelieved> {
        self.refuse_contradiction()?;
        let bundle = bundle::parse(bundle)?;
        match bundle::payload(&bundle)? {
            None => self.believe_signed(file, &bundle, Signed::Bytes(file)),
            Some(payload) if files::text(file).is_ok_and(|text| text.as_bytes() == payload) => {
                self.believe_signed(payload, &bundle, Subjects::parse(payload)?.first()?)
            }
            Some(_) => Err(NotBelieved::untrusted(
                "the statement inside the bundle is not this file, byte for byte; verify the bundle alone",
            )),
        }
    }

    /// Verifies any file's signature, or any in-toto attestation that has it as a subject. With a
    /// `predicate_type`, the bundle must hold an attestation of exactly that type.
    ///
    /// `bundle` may also be npm's attestations, PEP 740's provenance or attestation, or JSON Lines
    /// of bundles. One bundle that meets every requirement is then enough.
    pub fn verify_artifact(
        &self,
        artifact: &ArtifactSource,
        bundle: &[u8],
        predicate_type: Option<&str>,
    ) -> Result<VerifiedArtifact, NotBelieved> {
        self.verify_any(artifact, super::attestations::parse(bundle)?, predicate_type)
    }

    pub(super) fn verify_any(
        &self,
        artifact: &ArtifactSource,
        bundles: impl IntoIterator<Item = serde_json::Value>,
        predicate_type: Option<&str>,
    ) -> Result<VerifiedArtifact, NotBelieved> {
        let signed = match artifact {
            ArtifactSource::File(path) => Signed::File(path),
            ArtifactSource::Digest(stated) => Signed::Digest(stated.digest),
            ArtifactSource::Sha512(stated) => {
                Signed::Sha512(sigstore_types::Sha512Hash::new(*stated))
            }
        };
        let mut refusals = Vec::new();
        for document in bundles {
            let could_be_trusted = self.trusts.iter().flat_map(|trust| &trust.0).any(|signer| {
                matches!(signer.0, super::trust::SignerId::Key { .. })
                    == bundle::is_keyed(&document)
            });
            let read = bundle::read(document);
            let is_of_type = read.as_ref().is_ok_and(|it| {
                predicate_type.is_none() || bundle::predicate_type(it).as_deref() == predicate_type
            });
            let refusal = match read.and_then(|it| self.verify_one(&it, signed, predicate_type)) {
                Ok(verified) => return Ok(verified),
                Err(refusal) => refusal,
            };
            let is_read = !matches!(refusal, NotBelieved::Malformed(_));
            let is_about_it = is_read && !signature::is_about_other_file(&refusal);
            refusals.push(([could_be_trusted, is_about_it, is_of_type, is_read], refusal));
        }
        // The bundle that came nearest is the one that the user meant.
        let count = refusals.len();
        let nearest = refusals.into_iter().min_by_key(|(nearness, _)| std::cmp::Reverse(*nearness));
        Err(match nearest.map(|(_, refusal)| refusal) {
            Some(NotBelieved::Untrusted(why)) if count > 1 => NotBelieved::Untrusted(format!(
                "none of its {count} bundles is accepted; of the nearest: {why}"
            )),
            Some(refusal) => refusal,
            None => NotBelieved::malformed("it holds no bundle"),
        })
    }

    fn verify_one(
        &self,
        bundle: &Bundle,
        signed: Signed<'_>,
        predicate_type: Option<&str>,
    ) -> Result<VerifiedArtifact, NotBelieved> {
        let signer = self.verify_signature(bundle, signed)?;
        let statement = bundle::payload(bundle)?.map(validation::parse_json).transpose()?;
        statement.iter().try_for_each(validation::require_in_toto)?;
        let verified = VerifiedArtifact { signer, statement };
        match (predicate_type, verified.predicate_type()) {
            (Some(_), None) => Err(NotBelieved::untrusted("the bundle holds no attestation")),
            (Some(wanted), Some(found)) if found != wanted => Err(NotBelieved::untrusted(format!(
                "its predicate type is {}, not {wanted}",
                escape::quote(found)
            ))),
            _ => Ok(verified),
        }
    }

    fn verify_signature(
        &self,
        bundle: &Bundle,
        signed: Signed<'_>,
    ) -> Result<SignedBy, NotBelieved> {
        signature::signer(bundle, signed, &self.trusts, &self.roots)
    }

    fn believe_signed(
        &self,
        statement: &[u8],
        bundle: &Bundle,
        signed: Signed<'_>,
    ) -> Result<Believed, NotBelieved> {
        let signer = if self.ignores_signature {
            SignedBy::Unchecked
        } else {
            self.verify_signature(bundle, signed)?
        };
        Ok(Believed { statement: self.read(validation::parse_json(statement)?)?, signer })
    }

    /// A signer's word is not taken for provenance: its bundles are verified again.
    fn read(&self, document: serde_json::Value) -> Result<Statement, NotBelieved> {
        let statement = validation::read(document)?;
        statement
            .package()
            .iter()
            .try_for_each(|it| self.check_provenance(&it.lock, &it.provenance))?;
        Ok(statement)
    }

    fn refuse_contradiction(&self) -> Result<(), NotBelieved> {
        if self.ignores_signature && (self.requires_signature || !self.trusts.is_empty()) {
            return Err(NotBelieved::TrustIgnored);
        }
        Ok(())
    }
}
