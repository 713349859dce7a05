//! The files in which npm, PyPI and GitHub hand out attestations, as the Sigstore bundles in them.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{NotBelieved, bundle, validation};
use crate::base::{files, json, limits};

/// Each costs a verification, and a reading of the artifact.
pub(super) const MOST_BUNDLES: usize = 1_000;

/// The bundles of a file of one or more JSON documents: at least one, and none of them verified.
pub(super) fn parse(bytes: &[u8]) -> Result<Vec<Value>, NotBelieved> {
    let documents = documents(bytes)
        .map_err(|error| NotBelieved::malformed(format!("the bundle cannot be read: {error}")))?;
    let mut found = Vec::new();
    for document in documents {
        found.extend(bundles(document)?);
    }
    match found.len() {
        0 => Err(NotBelieved::malformed("its list of attestations is empty")),
        1..=MOST_BUNDLES => Ok(found),
        _ => Err(too_many()),
    }
}

/// One document, JSON Lines, or whole files that were joined with `cat`.
pub(super) fn documents(bytes: &[u8]) -> Result<Vec<Value>, NotBelieved> {
    let not_one = match validation::parse_json(bytes) {
        Ok(document) => return Ok(vec![document]),
        Err(error) => error,
    };
    let text = match (bytes.len() <= limits::DOCUMENT_BYTES).then(|| files::text(bytes)) {
        Some(Ok(text)) if json::fits(&text, limits::DOCUMENT_VALUES).is_ok() => text,
        _ => return Err(not_one),
    };
    let (mut documents, mut rest) = (Vec::new(), &*text);
    loop {
        // Each of the joined files may have begun with a byte-order mark.
        rest = rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == '\u{feff}');
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let Some(next) = stream.next() else { break };
        let (first, after) = rest.split_at_checked(stream.byte_offset()).unwrap_or((rest, ""));
        match next.and_then(|_| json::parse_strict(first)) {
            Ok(document) if documents.len() <= MOST_BUNDLES => documents.push(document),
            Ok(_) => return Err(too_many()),
            Err(_) if documents.is_empty() => break,
            Err(error) => {
                let line = text[..text.len() - rest.len()].matches('\n').count() + 1;
                let why = format!("the document that starts at line {line} is not JSON: {error}");
                return Err(NotBelieved::malformed(why));
            }
        }
        rest = after;
    }
    if documents.is_empty() { Err(not_one) } else { Ok(documents) }
}

pub(super) fn too_many() -> NotBelieved {
    NotBelieved::malformed(format!(
        "it holds more than {MOST_BUNDLES} bundles; keep those about this file"
    ))
}

/// Whether a file is several bundles, one after another.
pub(crate) fn is_several_bundles(bytes: &[u8]) -> bool {
    documents(bytes).is_ok_and(|all| all.len() > 1 && all.iter().any(bundle::is_bundle))
}

/// Whether it is npm's list of attestations, or the provenance object of PEP 740.
#[cfg(feature = "cli")]
pub(crate) fn is_list(document: &Value) -> bool {
    document["attestations"].is_array() || document["attestation_bundles"].is_array()
}

/// The bundles of one document. One of no known kind is left for [`bundle::read`] to refuse.
pub(super) fn bundles(mut document: Value) -> Result<Vec<Value>, NotBelieved> {
    if bundle::is_bundle(&document) {
        return Ok(vec![document]);
    }
    if let Some(listed) = document.get_mut("attestations").and_then(Value::as_array_mut) {
        let bundle = |it: &mut Value| it.get_mut("bundle").map(Value::take).unwrap_or_default();
        return Ok(listed.iter_mut().map(bundle).collect());
    }
    if let Some(publishers) = document["attestation_bundles"].as_array() {
        require_first_version(&document)?;
        let listed = publishers.iter().filter_map(|it| it["attestations"].as_array());
        return listed.flatten().map(from_pep740).collect();
    }
    if document.get("verification_material").is_some() && document.get("envelope").is_some() {
        return Ok(vec![from_pep740(&document)?]);
    }
    Ok(vec![document])
}

fn require_first_version(object: &Value) -> Result<(), NotBelieved> {
    match &object["version"] {
        version if version == 1 => Ok(()),
        other => Err(NotBelieved::malformed(format!(
            "its PEP 740 version is {other}, and this version of mcpvouch reads only 1"
        ))),
    }
}

/// PEP 740 holds the parts of a bundle under other names, and fixes the payload's type.
fn from_pep740(attestation: &Value) -> Result<Value, NotBelieved> {
    require_first_version(attestation)?;
    let (material, envelope) = (&attestation["verification_material"], &attestation["envelope"]);
    Ok(json!({
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": {
            "certificate": {"rawBytes": material["certificate"]},
            "tlogEntries": material["transparency_entries"],
        },
        "dsseEnvelope": {
            "payload": envelope["statement"],
            "payloadType": bundle::PAYLOAD_TYPE,
            "signatures": [{"sig": envelope["signature"]}],
        },
    }))
}
