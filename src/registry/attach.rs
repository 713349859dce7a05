//! Storing a bundle beside an image, in the layout of cosign's BUNDLE_SPEC.

use std::{thread::sleep, time::Duration};

use reqwest::{
    Method,
    blocking::Response,
    header::{CONTENT_TYPE, LOCATION},
};
use serde_json::{Value, json};

use super::{
    OCI_INDEX, OCI_MANIFEST, RegistryError, RemoteImage, http, referrers, session::Session,
};
use crate::{
    attest::attached::Claim,
    base::digest::Digest,
    image::{
        ImageRef,
        manifest::{Descriptor, Manifest},
    },
};

const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const EMPTY_TYPE: &str = "application/vnd.oci.empty.v1+json";
const EMPTY: &[u8] = b"{}";
const LISTING_ATTEMPTS: usize = 5;

/// Stores a bundle beside the image, and beside each image of its index that the statement is
/// about. Returns those. Where a tag has moved to an image that is no subject, nothing is stored.
pub fn attach(reference: &ImageRef, bundle: &[u8]) -> Result<Vec<ImageRef>, RegistryError> {
    let claim = Claim::of(bundle).map_err(|error| RegistryError::Invalid(error.to_string()))?;
    let image = RemoteImage::resolve_in(Session::open(reference, "pull,push")?)?;
    let entries = match &image.manifest {
        Manifest::Index(entries) => &entries[..],
        Manifest::Image { .. } => &[],
    };
    let subjects: Vec<(&Descriptor, Digest)> = std::iter::once(&image.root)
        .chain(entries)
        .filter_map(|it| Some((it, it.sha256().ok().filter(|it| claim.subjects.contains(it))?)))
        .collect();
    if subjects.is_empty() {
        return Err(RegistryError::OtherImage(image.reference().to_string()));
    }
    let session = &image.session;
    let (config, layer) =
        (upload(session, EMPTY_TYPE, EMPTY)?, upload(session, BUNDLE_TYPE, bundle)?);
    // With no time of its own, the same bundle is stored once however often it is attached.
    let annotations = json!({
        "dev.sigstore.bundle.content": "dsse-envelope",
        "dev.sigstore.bundle.predicateType": claim.predicate_type,
    });
    for (subject, digest) in &subjects {
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": OCI_MANIFEST,
            "artifactType": BUNDLE_TYPE,
            "config": pointer(&config),
            "layers": [pointer(&layer)],
            "subject": pointer(subject),
            "annotations": annotations,
        })
        .to_string();
        let stored = Descriptor::of(OCI_MANIFEST, manifest.as_bytes());
        let answer = put_manifest(session, &stored.digest, OCI_MANIFEST, manifest)?;
        // A registry may list it only later, and some send the header without having the API.
        let is_listed = referrers::by_api(session, *digest)?.is_some_and(|listed| {
            answer.headers().contains_key("oci-subject")
                || listed.iter().any(|it| it.digest == stored.digest)
        });
        if !is_listed {
            let mut entry = pointer(&stored);
            entry["artifactType"] = BUNDLE_TYPE.into();
            entry["annotations"] = annotations.clone();
            list_under_tag(session, *digest, &entry)?;
        }
    }
    Ok(subjects.iter().map(|(_, digest)| reference.at(*digest)).collect())
}

fn pointer(to: &Descriptor) -> Value {
    json!({"mediaType": to.media_type, "digest": to.digest, "size": to.size})
}

fn upload(session: &Session, media_type: &str, bytes: &[u8]) -> Result<Descriptor, RegistryError> {
    let descriptor = Descriptor::of(media_type, bytes);
    let start = session.url("blobs/uploads/");
    let started = session
        .expect(session.send(&Method::POST, &start, |it| it.header("content-length", 0))?)?;
    let place = http::header(&started, LOCATION)
        .ok_or(RegistryError::Failed("an upload with no Location".into()))?;
    let mut url = session.http.follow(&start, place)?;
    url.query_pairs_mut().append_pair("digest", &descriptor.digest);
    let sent = session.send(&Method::PUT, &url, |request| {
        request.header(CONTENT_TYPE, "application/octet-stream").body(bytes.to_vec())
    });
    session.expect(sent?).map(|_| descriptor)
}

fn put_manifest(
    session: &Session,
    name: &str,
    media_type: &str,
    document: String,
) -> Result<Response, RegistryError> {
    let url = session.url(&format!("manifests/{name}"));
    let sent = session.send(&Method::PUT, &url, |request| {
        request.header(CONTENT_TYPE, media_type).body(document.clone())
    });
    session.expect(sent?)
}

/// A registry has no lock, so the list is read again in case another writer has replaced it.
fn list_under_tag(session: &Session, subject: Digest, entry: &Value) -> Result<(), RegistryError> {
    let tag = referrers::fallback_tag(subject);
    for _ in 0..LISTING_ATTEMPTS {
        let mut index = json!({"schemaVersion": 2, "mediaType": OCI_INDEX});
        let mut kept = Vec::new();
        if let Some(bytes) = referrers::tagged_list(session, subject)? {
            if referrers::entries(&bytes)?.iter().any(|it| entry["digest"] == it.digest) {
                return Ok(());
            }
            index = serde_json::from_slice(&bytes).unwrap_or(index);
            kept = still_stored(session, &index["manifests"])?;
        }
        index["manifests"] = kept.into_iter().chain([entry.clone()]).collect();
        put_manifest(session, &tag, OCI_INDEX, index.to_string())?;
        sleep(Duration::from_millis(fastrand::u64(100..300)));
    }
    Err(RegistryError::Failed(format!("each time with a list under {tag} that lacks the bundle")))
}

/// A registry refuses an index that names a deleted manifest.
fn still_stored(session: &Session, entries: &Value) -> Result<Vec<Value>, RegistryError> {
    let mut kept = Vec::new();
    for entry in entries.as_array().into_iter().flatten() {
        let digest = entry["digest"].as_str().unwrap_or_default().to_owned();
        let is_deleted = match (Descriptor { digest, ..Descriptor::default() }).sha256() {
            Ok(digest) => session.named_manifest(&format!("{digest:?}"))?.is_none(),
            Err(_) => false,
        };
        kept.extend((!is_deleted).then(|| entry.clone()));
    }
    Ok(kept)
}
