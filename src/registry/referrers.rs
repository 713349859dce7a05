//! Finding the bundles beside an image. The newest run decides, so a list that may be short of one
//! is an error.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use reqwest::{blocking::Response, header::LINK};

use super::{RegistryError, http, session::Session};
use crate::{
    base::{digest::Digest, limits, words},
    image::manifest::{Descriptor, MANIFEST_BYTES, Manifest},
};

/// With a version and `+json` after it.
const BUNDLE_TYPES: &str = "application/vnd.dev.sigstore.bundle";
const MOST_REFERRERS: usize = 1_000;
const MOST_BYTES: usize = 512 * 1024 * 1024;
const REQUESTS_AT_ONCE: usize = 8;

/// Where a registry without the referrers API keeps the list.
pub(super) fn fallback_tag(subject: Digest) -> String {
    format!("sha256-{subject}")
}

pub(super) fn bundles(
    session: &Session,
    subjects: impl Iterator<Item = Digest>,
) -> Result<Vec<Vec<u8>>, RegistryError> {
    let mut listed = Vec::new();
    for subject in subjects {
        // A registry that has gained the API may still have bundles under the tag alone.
        listed.extend(by_api(session, subject)?.into_iter().flatten());
        listed.extend(by_tag(session, subject)?);
    }
    // cosign lists its bundles under other types, so only a manifest itself tells what it holds.
    let referrers = distinct(listed);
    if referrers.len() > MOST_REFERRERS {
        return Err(too_many());
    }
    let layers = each(&referrers, |referrer| bundle_layer(session, referrer))?;
    let total = AtomicU64::new(0);
    each(&distinct(layers), |layer| {
        if total.fetch_add(layer.size, Relaxed) + layer.size > MOST_BYTES as u64 {
            let limit = words::size(MOST_BYTES);
            return Err(RegistryError::Failed(format!(
                "with more than {limit} of bundles; delete old ones"
            )));
        }
        unless_deleted(session.small_blob(layer, limits::DOCUMENT_BYTES))
    })
}

/// `None` where the registry has no referrers API.
pub(super) fn by_api(
    session: &Session,
    subject: Digest,
) -> Result<Option<Vec<Descriptor>>, RegistryError> {
    let url = session.url(&format!("referrers/{subject:?}"));
    let mut answer = session.get_manifest(&url)?;
    // The specification says 404. Older registries have other words for a path that they lack, and
    // GitHub's sends it on to a website, whose refusals say nothing of the image.
    let is_sent_away = answer.url().origin() != url.origin() && answer.status().is_client_error();
    if is_sent_away || matches!(answer.status().as_u16(), 400 | 404..=406 | 501) {
        return Ok(None);
    }
    let mut listed = Vec::new();
    for _ in 0..MOST_REFERRERS {
        let page = session.expect(answer)?;
        let next = next_page(&page).map(|it| session.http.follow(page.url(), it)).transpose()?;
        listed.extend(entries(&http::body(page, MANIFEST_BYTES)?)?);
        match next {
            _ if listed.len() > MOST_REFERRERS => break,
            Some(next) => answer = session.get_manifest(&next)?,
            None => return Ok(Some(listed)),
        }
    }
    Err(too_many())
}

fn by_tag(session: &Session, subject: Digest) -> Result<Vec<Descriptor>, RegistryError> {
    tagged_list(session, subject)?.map_or(Ok(Vec::new()), |it| entries(&it))
}

/// Where the tag is missing, some registries take it for the digest and send the image itself.
pub(super) fn tagged_list(
    session: &Session,
    subject: Digest,
) -> Result<Option<Vec<u8>>, RegistryError> {
    let found = session.named_manifest(&fallback_tag(subject))?;
    Ok(found.map(|(_, bytes)| bytes).filter(|bytes| Digest::of(bytes) != subject))
}

/// Go writes an empty list as `null`.
pub(super) fn entries(index: &[u8]) -> Result<Vec<Descriptor>, RegistryError> {
    let is_empty = || {
        let document = serde_json::from_slice::<serde_json::Value>(index);
        document.is_ok_and(|it| it.get("manifests").is_some_and(|it| it.is_null()))
    };
    match Manifest::parse(index) {
        Ok(Manifest::Index(entries)) => Ok(entries),
        Err(_) if is_empty() => Ok(Vec::new()),
        _ => {
            Err(RegistryError::Invalid("the list of the image's referrers is no OCI index".into()))
        }
    }
}

fn next_page(page: &Response) -> Option<&str> {
    let headers = page.headers().get_all(LINK).into_iter().filter_map(|it| it.to_str().ok());
    let mut links = headers.flat_map(|it| it.split('<')).filter_map(|it| it.split_once('>'));
    links.find(|(_, rest)| rest.to_ascii_lowercase().contains("next")).map(|(url, _)| url)
}

/// `None` for whatever else people attach to an image.
fn bundle_layer(
    session: &Session,
    referrer: &Descriptor,
) -> Result<Option<Descriptor>, RegistryError> {
    let Some(bytes) = unless_deleted(session.described_manifest(referrer))? else {
        return Ok(None);
    };
    let Ok(Manifest::Image { layers, .. }) = Manifest::parse(&bytes) else { return Ok(None) };
    let is_bundle = |it: &Descriptor| {
        it.media_type.starts_with(BUNDLE_TYPES) && it.size <= limits::DOCUMENT_BYTES as u64
    };
    Ok(<[Descriptor; 1]>::try_from(layers).ok().map(|[layer]| layer).filter(is_bundle))
}

/// A list under the tag goes on naming what was deleted.
fn unless_deleted<T>(fetched: Result<T, RegistryError>) -> Result<Option<T>, RegistryError> {
    match fetched {
        Err(RegistryError::NotFound(what)) => {
            tracing::warn!("{what} is listed beside the image, and has been deleted");
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// We and cosign use SHA-256 only, so an entry by another hash is none of ours.
fn distinct(mut descriptors: Vec<Descriptor>) -> Vec<Descriptor> {
    let mut seen = BTreeSet::new();
    descriptors.retain(|it| it.sha256().is_ok_and(|digest| seen.insert(digest)));
    descriptors
}

fn each<T: Send>(
    descriptors: &[Descriptor],
    fetch: impl Fn(&Descriptor) -> Result<Option<T>, RegistryError> + Sync,
) -> Result<Vec<T>, RegistryError> {
    let shares = descriptors.chunks(descriptors.len().div_ceil(REQUESTS_AT_ONCE).max(1));
    thread::scope(|scope| {
        let fetch = &fetch;
        let work = |share| scope.spawn(move || <[_]>::iter(share).map(fetch).collect());
        let mut found = Vec::new();
        for worker in Vec::from_iter(shares.map(work)) {
            let share: Result<Vec<Option<T>>, _> = worker.join().expect("a request does not panic");
            found.extend(share?.into_iter().flatten());
        }
        Ok(found)
    })
}

fn too_many() -> RegistryError {
    RegistryError::Failed(format!("with more than {MOST_REFERRERS} referrers; delete old ones"))
}
