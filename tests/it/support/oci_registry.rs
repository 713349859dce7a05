//! An OCI registry in memory, with the faults that real ones have. It has one repository.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use mcpvouch::Digest;
use serde_json::{Value, json};

use super::Loopback;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";
pub(crate) const TOKEN: &str = "granted-token-0123456789";

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum SignIn {
    #[default]
    None,
    /// As `me`, with the password `hunter2`.
    Basic,
    /// The same, or the identity token `identity`, exchanged for [`TOKEN`].
    Bearer,
}

#[derive(Default)]
pub(crate) struct Contents {
    /// Blobs and manifests, by digest.
    pub(crate) stored: BTreeMap<String, Vec<u8>>,
    pub(crate) tags: BTreeMap<String, String>,
    /// The referrers API, with one entry a page.
    pub(crate) lists_referrers: bool,
    /// Says `OCI-Subject` of each manifest, whether or not it lists referrers.
    pub(crate) acknowledges_subjects: bool,
    /// Answers for a missing tag `sha256-HEX` with the manifest of that digest.
    pub(crate) takes_tags_for_digests: bool,
    /// An origin that requests for referrers are sent on to.
    pub(crate) website: Option<String>,
    /// Each manifest that has a subject, with that subject.
    referrers: Vec<(String, Value)>,
    pub(crate) sign_in: SignIn,
    /// The status of every request whose path and query hold this text.
    pub(crate) fault: Option<(String, u16)>,
    /// An origin that blobs are fetched from instead.
    pub(crate) storage: Option<String>,
    /// Where tokens are said to come from, if not from here.
    pub(crate) realm: Option<String>,
    /// The `Authorization` of each request.
    pub(crate) authorizations: Vec<String>,
    origin: String,
}

pub(crate) struct Registry {
    contents: Arc<Mutex<Contents>>,
    server: Loopback,
}

pub(crate) fn digest_of(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", Digest::of(bytes))
}

impl Registry {
    pub(crate) fn start(lists_referrers: bool) -> Self {
        let server = Loopback::bind();
        let origin = server.origin.clone();
        let contents =
            Arc::new(Mutex::new(Contents { lists_referrers, origin, ..Contents::default() }));
        let routes = axum::Router::new().fallback(answer).with_state(Arc::clone(&contents));
        Self { contents, server: server.serve(routes.layer(DefaultBodyLimit::disable())) }
    }

    pub(crate) fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap()
    }

    pub(crate) fn origin(&self) -> &str {
        &self.server.origin
    }

    pub(crate) fn host(&self) -> &str {
        self.origin().trim_start_matches("http://")
    }

    /// The repository's name, then `:TAG` or `@DIGEST`.
    pub(crate) fn name(&self, ending: &str) -> String {
        format!("{}/team/notes{ending}", self.host())
    }

    /// Returns the descriptor.
    pub(crate) fn store(&self, media_type: &str, bytes: impl Into<Vec<u8>>) -> Value {
        self.contents().store(media_type, bytes.into())
    }

    /// An image of these uncompressed layers, which `label` tells from others.
    pub(crate) fn image(&self, label: &str, architecture: &str, layers: &[Vec<u8>]) -> Value {
        let config = json!({"os": "linux", "architecture": architecture, "author": label, "rootfs": {"diff_ids": Vec::from_iter(layers.iter().map(digest_of))}});
        let config = self.store("application/vnd.oci.image.config.v1+json", config.to_string());
        let layer = |it: &Vec<u8>| self.store("application/vnd.oci.image.layer.v1.tar", it.clone());
        let layers = Vec::from_iter(layers.iter().map(layer));
        let manifest =
            json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers});
        let mut descriptor = self.store(MANIFEST, manifest.to_string());
        descriptor["platform"] = json!({"os": "linux", "architecture": architecture});
        descriptor
    }

    pub(crate) fn index(&self, images: &[&Value]) -> Value {
        let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": images});
        self.store(INDEX, index.to_string())
    }

    pub(crate) fn tag(&self, tag: &str, descriptor: &Value) {
        self.contents().tags.insert(tag.into(), descriptor["digest"].as_str().unwrap().into());
    }

    /// Lists any file beside an image, as whoever can push could. Returns its digest.
    pub(crate) fn put_beside(&self, subject: &Value, media_type: &str, file: &str) -> String {
        let config = self.store("application/vnd.oci.empty.v1+json", "{}");
        let layers = [self.store(media_type, file)];
        let manifest =
            json!({"mediaType": MANIFEST, "config": config, "layers": layers, "subject": subject});
        self.contents().store(MANIFEST, manifest.to_string().into());
        digest_of(file)
    }
}

impl Contents {
    fn store(&mut self, media_type: &str, bytes: Vec<u8>) -> Value {
        let descriptor =
            json!({"mediaType": media_type, "digest": digest_of(&bytes), "size": bytes.len()});
        let document: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if self.stored.insert(digest_of(&bytes), bytes).is_none()
            && let Some(subject) = document["subject"]["digest"].as_str()
        {
            self.referrers.push((subject.into(), descriptor.clone()));
        }
        descriptor
    }

    pub(crate) fn referrer_count(&self) -> usize {
        self.referrers.len()
    }

    fn refusal(&self, given: &str) -> Option<Response> {
        let realm = self.realm.clone().unwrap_or(format!("{}/token", self.origin));
        let (due, challenge) = match self.sign_in {
            SignIn::None => return None,
            SignIn::Basic => (basic(), r#"Basic realm="registry""#.to_owned()),
            SignIn::Bearer => {
                (format!("Bearer {TOKEN}"), format!(r#"Bearer realm="{realm}",service="ours""#))
            }
        };
        let refusal = (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]);
        (given != due).then(|| refusal.into_response())
    }

    fn referrers_page(&self, uri: &Uri, subject: &str) -> Response {
        let listed =
            Vec::from_iter(self.referrers.iter().filter(|it| it.0 == subject).map(|it| &it.1));
        let page = uri.query().map_or(0, |it| it.trim_start_matches("page=").parse().unwrap());
        let index = json!({"schemaVersion": 2, "manifests": listed.get(page).map(|it| [it])});
        let next = format!(r#"<{}?page={}>; rel="next""#, uri.path(), page + 1);
        ((page + 1 < listed.len()).then_some([("link", next)]), index.to_string()).into_response()
    }
}

fn basic() -> String {
    format!("Basic {}", BASE64_STANDARD.encode("me:hunter2"))
}

async fn answer(
    State(contents): State<Arc<Mutex<Contents>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let mut contents = contents.lock().unwrap();
    let header = |name| headers.get(name).map_or("", |it| it.to_str().unwrap());
    contents.authorizations.push(header("authorization").into());
    if let Some((_, status)) = contents.fault.as_ref().filter(|it| uri.to_string().contains(&it.0))
    {
        let errors = json!({"errors": [{"code": "NO", "message": "not now\u{1b}[2J"}]});
        return (StatusCode::from_u16(*status).unwrap(), errors.to_string()).into_response();
    }
    if uri.path() == "/token" {
        let asked = format!("{uri} {}", String::from_utf8_lossy(&body));
        let is_known =
            header("authorization") == basic() || asked.contains("refresh_token=identity");
        return match is_known && asked.contains("service=ours") && asked.contains("notes%3Apull") {
            true => json!({"access_token": TOKEN}).to_string().into_response(),
            false => StatusCode::UNAUTHORIZED.into_response(),
        };
    }
    if let Some(refusal) = contents.refusal(header("authorization")) {
        return refusal;
    }
    let path = uri.path().trim_start_matches("/v2/team/notes/");
    let (kind, name) = path.split_once('/').unwrap_or_default();
    match (method.as_str(), kind, contents.storage.clone()) {
        ("POST", "blobs", _) => {
            (StatusCode::ACCEPTED, [("location", "one?state=1")]).into_response()
        }
        ("PUT", ..) => {
            let stored = contents.store(header("content-type"), body.to_vec());
            if kind == "manifests" && !name.contains(':') {
                contents.tags.insert(name.into(), stored["digest"].as_str().unwrap().into());
            }
            let subject = contents.acknowledges_subjects.then_some([("oci-subject", "sha256:0")]);
            (StatusCode::CREATED, subject, "").into_response()
        }
        ("GET", "referrers", _) if contents.website.is_some() => {
            let location = format!("{}{uri}", contents.website.as_ref().unwrap());
            (StatusCode::SEE_OTHER, [("location", location)]).into_response()
        }
        ("GET", "referrers", _) if contents.lists_referrers => contents.referrers_page(&uri, name),
        ("GET", "blobs", Some(storage)) => {
            (StatusCode::TEMPORARY_REDIRECT, [("location", format!("{storage}{uri}"))])
                .into_response()
        }
        ("GET", "blobs" | "manifests", _) => {
            let as_digest = name.replace("sha256-", "sha256:");
            let untagged = if contents.takes_tags_for_digests { &as_digest } else { name };
            let digest = contents.tags.get(name).map_or(untagged, String::as_str);
            let Some(bytes) = contents.stored.get(digest) else {
                return StatusCode::NOT_FOUND.into_response();
            };
            let document: Value = serde_json::from_slice(bytes).unwrap_or_default();
            let media_type = document["mediaType"].as_str().unwrap_or("application/octet-stream");
            ([("content-type", media_type), ("docker-content-digest", digest)], bytes.clone())
                .into_response()
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}
