//! From bytes to a statement that can be gated.

use std::ops::Deref;

use sigstore_trust_root::TrustedRoot;
use sigstore_types::Bundle;

use super::{
    InvalidTrust, NotBelieved, Signer, Statement, Trust, bundle,
    signature::{self, Covered, Heading},
    validation,
};
use crate::{base::files, model::Report};

/// A statement that holds together, and that is signed as its [`Verifier`] required.
///
/// Only validation builds one. It dereferences to the [`Statement`].
#[derive(Clone, Debug)]
pub struct Believed {
    statement: Statement,
    signer: Signer,
}

impl Believed {
    /// A report as an unsigned statement, to be gated or compared. It may be of a saved catalog.
    pub(crate) fn from_report(report: &Report) -> Result<Self, NotBelieved> {
        let statement = Statement::copied_from(report);
        validation::validate(&statement)?;
        Ok(Self { statement, signer: Signer::Unsigned })
    }

    /// Who signed it.
    pub fn signer(&self) -> &Signer {
        &self.signer
    }
}

impl Deref for Believed {
    type Target = Statement;

    fn deref(&self) -> &Statement {
        &self.statement
    }
}

/// Decides what to believe, with no network.
///
/// One that trusts nobody believes bare statements, calls them unsigned, and refuses bundles.
#[derive(Clone, Debug, Default)]
pub struct Verifier {
    trusts: Vec<Trust>,
    root: Option<TrustedRoot>,
    ignores_signature: bool,
}

/// A file whose signature or attestation was verified.
pub(crate) struct VerifiedArtifact {
    pub(crate) signer: Signer,
    /// Present when the bundle holds an in-toto statement about the file.
    pub(crate) statement: Option<serde_json::Value>,
}

impl Verifier {
    /// A verifier that trusts nobody yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Requires a signature by one of these signers. Every trust that is added must hold.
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
        self.root = Some(TrustedRoot::from_json(&text).map_err(|error| invalid(&error))?);
        Ok(self)
    }

    /// Reads bundles without checking who signed. Beside any trust, nothing is believed.
    #[must_use]
    pub fn ignoring_signature(mut self) -> Self {
        self.ignores_signature = true;
        self
    }

    /// Believes a bare statement, or a bundle that holds one.
    pub fn believe(&self, file: &[u8]) -> Result<Believed, NotBelieved> {
        self.is_coherent()?;
        let document = validation::parse_json(file)?;
        if !bundle::is_bundle(&document) {
            let statement = validation::read(document)?;
            return match self.trusts.first() {
                None => Ok(Believed { statement, signer: Signer::Unsigned }),
                Some(trust) => Err(NotBelieved::untrusted(format!(
                    "it is unsigned, and must be signed by {trust}; give the bundle that `sign` wrote, or name it with --bundle"
                ))),
            };
        }
        let bundle = bundle::read(document)?;
        let payload = bundle::payload(&bundle)?.ok_or_else(|| {
            NotBelieved::malformed(
                "this bundle holds a signature and no statement; give the statement, and name the bundle with --bundle",
            )
        })?;
        self.believe_signed(payload, &bundle, Heading::parse(payload)?.first_subject()?)
    }

    /// Believes a statement whose signature is in a separate bundle.
    pub fn believe_detached(&self, file: &[u8], bundle: &[u8]) -> Result<Believed, NotBelieved> {
        self.is_coherent()?;
        let bundle = bundle::parse(bundle)?;
        match bundle::payload(&bundle)? {
            None => self.believe_signed(file, &bundle, Covered::Bytes(file)),
            Some(payload) if files::text(file).is_ok_and(|text| text.as_bytes() == payload) => {
                self.believe_signed(payload, &bundle, Heading::parse(payload)?.first_subject()?)
            }
            Some(_) => Err(NotBelieved::untrusted(
                "the statement inside the bundle is not this file, byte for byte; verify the bundle alone",
            )),
        }
    }

    /// Verifies any file's signature, or any in-toto attestation that has it as a subject.
    pub(crate) fn verify_artifact(
        &self,
        artifact: Covered<'_>,
        bundle: &[u8],
    ) -> Result<VerifiedArtifact, NotBelieved> {
        let bundle = bundle::parse(bundle)?;
        let signer = signature::signer(&bundle, artifact, &self.trusts, self.root.as_ref())?;
        let statement = bundle::payload(&bundle)?.map(validation::parse_json).transpose()?;
        statement.iter().try_for_each(validation::require_in_toto)?;
        Ok(VerifiedArtifact { signer, statement })
    }

    fn believe_signed(
        &self,
        statement: &[u8],
        bundle: &Bundle,
        covered: Covered<'_>,
    ) -> Result<Believed, NotBelieved> {
        let signer = if self.ignores_signature {
            Signer::Unchecked
        } else {
            signature::signer(bundle, covered, &self.trusts, self.root.as_ref())?
        };
        Ok(Believed { statement: validation::read(validation::parse_json(statement)?)?, signer })
    }

    fn is_coherent(&self) -> Result<(), NotBelieved> {
        if self.ignores_signature && !self.trusts.is_empty() {
            return Err(NotBelieved::TrustIgnored);
        }
        Ok(())
    }
}
