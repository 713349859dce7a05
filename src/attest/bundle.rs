//! Sigstore bundles as documents: reading one, and what goes into one.

use serde_json::Value;
use sigstore_types::{Bundle, SignatureContent};

use super::{NotBelieved, Statement, validation};
use crate::base::{escape, files, limits, words};

pub(super) const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

pub(super) fn is_bundle(document: &Value) -> bool {
    document.get("verificationMaterial").is_some()
}

pub(super) fn parse(bytes: &[u8]) -> Result<Bundle, NotBelieved> {
    let document = validation::parse_json(bytes)
        .map_err(|error| NotBelieved::malformed(format!("the bundle cannot be read: {error}")))?;
    read(document)
}

pub(super) fn read(document: Value) -> Result<Bundle, NotBelieved> {
    let malformed = |why: &dyn std::fmt::Display| {
        NotBelieved::malformed(format!("not a Sigstore bundle that this version reads: {why}"))
    };
    if !is_bundle(&document) {
        return Err(malformed(
            &"it has no verificationMaterial; cosign 2 needs --new-bundle-format to write one",
        ));
    }
    // Given two alternatives, readers differ in which they take.
    let present = |holder: &Value, members: &[&str]| {
        members.iter().filter(|member| holder.get(member).is_some()).count()
    };
    let material = &document["verificationMaterial"];
    if present(&document, &["dsseEnvelope", "messageSignature"]) != 1
        || present(material, &["publicKey", "certificate", "x509CertificateChain"]) != 1
    {
        return Err(malformed(&"it must hold one signature, and one key hint or certificate"));
    }
    serde_json::from_value(document).map_err(|error| malformed(&error))
}

/// The statement inside a bundle, not yet verified. `None` for a signature over a file.
pub(super) fn payload(bundle: &Bundle) -> Result<Option<&[u8]>, NotBelieved> {
    match &bundle.content {
        SignatureContent::DsseEnvelope(envelope) if envelope.payload_type == PAYLOAD_TYPE => {
            Ok(Some(envelope.payload.as_bytes()))
        }
        SignatureContent::DsseEnvelope(envelope) => Err(NotBelieved::malformed(format!(
            "the bundle's payloadType is {}, not {PAYLOAD_TYPE}",
            escape::quote(&envelope.payload_type)
        ))),
        _ => Ok(None),
    }
}

/// How a statement is signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// The bundle holds the statement, in a DSSE envelope.
    Envelope,
    /// The bundle holds a signature over the statement's file.
    Blob,
}

/// A valid statement, as the bytes that a signature will cover.
pub(crate) struct Signable {
    pub(crate) statement: Statement,
    pub(crate) bytes: Vec<u8>,
    pub(crate) form: Form,
}

impl Signable {
    pub(crate) fn new(file: &[u8], form: Form) -> Result<Self, NotBelieved> {
        let statement = validation::read(validation::parse_json(file)?)?;
        let bytes = match form {
            Form::Blob => file.to_vec(),
            // Other verifiers read a payload only as UTF-8 with no byte-order mark.
            Form::Envelope => files::text(file).map_err(NotBelieved::malformed)?.as_bytes().into(),
        };
        // Base64 adds a third, and the certificate and proofs take far less than the margin.
        let room = limits::DOCUMENT_BYTES / 4 * 3 - 1024 * 1024;
        if form == Form::Envelope && bytes.len() > room {
            return Err(NotBelieved::malformed(format!(
                "a bundle has room for a statement of {}; sign this one with --blob",
                words::size(room)
            )));
        }
        Ok(Self { statement, bytes, form })
    }
}
