//! Signing a statement into a Sigstore bundle, with any key that can sign.
//!
//! ```no_run
//! use mcpvouch::{attest::Statement, model::Report, sign::SigningKey};
//!
//! let statement = Statement::from_report(&Report::parse(&std::fs::read("report.json")?)?)?;
//! let key = SigningKey::from_pem(&std::fs::read("ci.key")?, Some("its password"))?;
//! std::fs::write("server.sigstore.json", statement.sign(&key)?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod key;
mod timestamp;
pub(crate) mod uri;

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
#[cfg(feature = "cli")]
pub(crate) use key::public_pem;
pub use key::{KeyError, SigningKey};
use sigstore_types::{
    Bundle, DerPublicKey, DigestBytes, DsseEnvelope, DsseSignature, HashAlgorithm, KeyId,
    MediaType, MessageDigest, MessageSignature, PayloadBytes, PublicKeyIdentifier,
    SignatureContent, VerificationMaterial, VerificationMaterialContent,
};
pub use timestamp::{TimestampError, TimestampRequest};

use crate::{
    attest::{NotBelieved, Statement, Subject, bundle::PAYLOAD_TYPE, summary, validation},
    base::{digest::Digest, files, json, limits, words},
};

/// A private key, wherever it is kept: in memory as a [`SigningKey`], or in a vault or an HSM.
pub trait Signer: Send + Sync {
    /// The public key, as a DER `SubjectPublicKeyInfo`.
    fn public_key(&self) -> &[u8];

    /// Signs a whole message: with ECDSA P-256 and SHA-256, in ASN.1 DER; with RSA PKCS #1 v1.5
    /// and SHA-256; or with Ed25519.
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Box<dyn std::error::Error + Send + Sync>>;
}

/// Why there is no bundle.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SignError {
    /// No verifier would believe the statement, whoever signed it.
    #[error("the statement was not signed")]
    Statement(#[from] NotBelieved),
    /// The statement can be signed only as a [`Form::Blob`].
    #[error("a bundle has room for a statement of {}", words::size(ENVELOPE_BYTES))]
    TooLarge,
    /// The [`Signer`] failed.
    #[error("the signer gave no signature")]
    Signer(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// The [`Signer`]'s signature is not one by its public key.
    #[error("the signer's signature does not verify with its public key; check their encodings")]
    BadSignature,
}

/// The largest statement whose bundle can be read back: base64 adds a third, proofs under 1 MiB.
const ENVELOPE_BYTES: usize = limits::DOCUMENT_BYTES / 4 * 3 - 1024 * 1024;

/// How a statement is signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// The bundle holds the statement, in a DSSE envelope.
    Envelope,
    /// The bundle holds only a signature over the statement's file.
    Blob,
}

/// A valid statement or summary, as the bytes that a signature will cover.
#[derive(Debug)]
pub struct Signable {
    pub(crate) statement: Option<Statement>,
    pub(crate) subjects: Vec<Subject>,
    pub(crate) bytes: Vec<u8>,
    pub(crate) form: Form,
}

impl Signable {
    /// Refuses a file that no verifier would believe.
    pub fn new(file: &[u8], form: Form) -> Result<Self, SignError> {
        let (subjects, statement) = summary::or_statement(validation::parse_json(file)?)?;
        let bytes = match (form, files::text(file)) {
            // Other verifiers read a payload only as UTF-8 with no byte-order mark.
            (Form::Envelope, Ok(text)) => text.into_owned().into_bytes(),
            _ => file.to_vec(),
        };
        if form == Form::Envelope && bytes.len() > ENVELOPE_BYTES {
            return Err(SignError::TooLarge);
        }
        Ok(Self { statement, subjects, bytes, form })
    }

    /// What will be signed. `None` for a [summary](crate::verify::Verified::summary).
    pub fn statement(&self) -> Option<&Statement> {
        self.statement.as_ref()
    }

    /// What it is about: the target, then each artifact.
    pub fn subjects(&self) -> &[Subject] {
        &self.subjects
    }

    /// The text of a Sigstore bundle v0.3, with no log entry and no timestamp.
    pub fn sign(&self, signer: &dyn Signer) -> Result<String, SignError> {
        let sign = |message: &[u8]| {
            let signature = signer.sign(message).map_err(SignError::Signer)?;
            let signature = sigstore_types::SignatureBytes::new(signature);
            // Verify at once: a vault may use another encoding, which would fail only at deploy.
            let key = DerPublicKey::from_bytes(signer.public_key());
            let key = sigstore_crypto::VerificationKey::from_spki(&key).ok();
            key.and_then(|key| key.verify(message, &signature).ok())
                .ok_or(SignError::BadSignature)?;
            Ok::<_, SignError>(signature)
        };
        let bytes = &self.bytes;
        let content = match self.form {
            Form::Envelope => SignatureContent::DsseEnvelope(DsseEnvelope::new(
                PAYLOAD_TYPE,
                PayloadBytes::from_bytes(bytes),
                DsseSignature::new(
                    sign(&sigstore_types::pae(PAYLOAD_TYPE, bytes))?,
                    KeyId::default(),
                ),
            )),
            Form::Blob => {
                let digest = DigestBytes::new(Digest::of(bytes).as_bytes().to_vec());
                let digest = MessageDigest::new(HashAlgorithm::Sha2256, digest);
                let signature = MessageSignature::new(sign(bytes)?).with_message_digest(digest);
                SignatureContent::MessageSignature(signature)
            }
        };
        let hint = BASE64.encode(Digest::of(signer.public_key()).as_bytes());
        let key = VerificationMaterialContent::PublicKey(PublicKeyIdentifier::new(hint));
        let material = VerificationMaterial::new(key);
        Ok(json::pretty(&Bundle::new(MediaType::Bundle0_3, material, content)))
    }
}

impl Statement {
    /// The text of a Sigstore bundle that holds this statement.
    pub fn sign(&self, signer: &dyn Signer) -> Result<String, SignError> {
        Signable::new(self.to_json().as_bytes(), Form::Envelope)?.sign(signer)
    }
}
