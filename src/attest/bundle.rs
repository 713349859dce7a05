//! Reading a Sigstore bundle, before its signature is verified.

use serde::Deserialize;
use serde_json::Value;
use sigstore_types::{Bundle, MediaType, PayloadBytes, SignatureContent};

use super::{NotBelieved, validation};
use crate::base::escape;

pub(crate) const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

pub(super) fn is_bundle(document: &Value) -> bool {
    document.get("verificationMaterial").is_some()
}

/// Whether it names a key, where a keyless bundle has a certificate.
pub(super) fn is_keyed(document: &Value) -> bool {
    document["verificationMaterial"].get("publicKey").is_some()
}

/// The `mediaType` of a bundle in a format that this version does not know.
pub(super) fn unknown_media_type(document: &Value) -> Option<&str> {
    let stated = &document["mediaType"];
    stated.as_str().filter(|_| MediaType::deserialize(stated).is_err())
}

pub(super) fn read(document: Value) -> Result<Bundle, NotBelieved> {
    let malformed = |why: &dyn std::fmt::Display| {
        NotBelieved::malformed(format!("not a Sigstore bundle that this version reads: {why}"))
    };
    if !is_bundle(&document) {
        return Err(malformed(
            &"it has no verificationMaterial; cosign 2 writes one only in its new bundle format",
        ));
    }
    // With both members of a protobuf `oneof`, two verifiers could each check a different one.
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

/// The statement inside a bundle whose other parts may be damaged, not yet verified.
pub(crate) fn claimed_payload(document: &Value) -> Option<PayloadBytes> {
    PayloadBytes::deserialize(&document["dsseEnvelope"]["payload"]).ok()
}

/// The `predicateType` that the bundle's statement claims, not yet verified.
pub(super) fn predicate_type(bundle: &Bundle) -> Option<String> {
    let statement = validation::parse_json(payload(bundle).ok()??).ok()?;
    statement["predicateType"].as_str().map(str::to_owned)
}
