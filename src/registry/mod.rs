//! Images in a registry: resolving a name to a digest, and keeping bundles beside an image.
//!
//! It signs in with what `docker login` or `podman login` stored, and holds everything that it
//! receives to its digest. Every call blocks, so make none inside an async task.
//!
//! The client is our own because a gate must see every bundle or fail: `oci-client` reads one page
//! of referrers, takes some errors for an empty list, and buffers answers of any size.

mod attach;
mod credentials;
mod error;
pub(crate) mod http;
mod referrers;
mod session;

use std::io::{self, Read};

pub use attach::attach;
pub use error::RegistryError;
use reqwest::{
    Method, StatusCode,
    blocking::Response,
    header::{ACCEPT, CONTENT_TYPE, HeaderName},
};
use session::Session;
use url::Url;

use crate::{
    base::{digest::Digest, words},
    image::{
        ImageRef, PinnedImage, Platform,
        blobs::{Blobs, Checked},
        manifest::{self, Descriptor, MANIFEST_BYTES, Manifest},
    },
    sbom::Bom,
};

const OCI_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const OCI_INDEX: &str = "application/vnd.oci.image.index.v1+json";
const DOCKER_TYPES: &str = "application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";

/// What a name stood for at one moment. A tag is looked up once, so that it cannot move between
/// two steps.
pub struct RemoteImage {
    session: Session,
    root: Descriptor,
    digest: Digest,
    manifest: Manifest,
}

impl RemoteImage {
    /// Fetches the manifest or the index that a name stands for.
    pub fn resolve(reference: &ImageRef) -> Result<Self, RegistryError> {
        Self::resolve_in(Session::open(reference, "pull")?)
    }

    fn resolve_in(session: Session) -> Result<Self, RegistryError> {
        let reference = &session.reference;
        let wanted = reference.digest().map_or(reference.tag().to_owned(), |it| format!("{it:?}"));
        let (root, bytes) = session
            .named_manifest(&wanted)?
            .ok_or(RegistryError::NotFound(reference.to_string()))?;
        Ok(Self { digest: Digest::of(&bytes), manifest: Manifest::parse(&bytes)?, root, session })
    }

    /// The name with the digest that it stood for, which may be an index's.
    pub fn reference(&self) -> ImageRef {
        self.session.reference.at(self.digest)
    }

    /// The image for a platform. With none named, it is the only one there is, or else this machine's.
    pub fn pin(&self, wanted: Option<&Platform>) -> Result<PinnedImage, RegistryError> {
        let entries = match &self.manifest {
            Manifest::Image { config, .. } => return self.pin_one(self.digest, config, wanted),
            Manifest::Index(entries) => entries,
        };
        let (chosen, images) = (self.choose(wanted)?, manifest::runnable(entries).count());
        match Manifest::parse(&self.session.described_manifest(chosen)?)? {
            Manifest::Image { config, .. } => {
                Ok(self.pin_one(chosen.sha256()?, &config, wanted)?.in_index(self.digest, images))
            }
            Manifest::Index(_) => Err(RegistryError::Invalid(format!(
                "the index holds another index; name that one, {}",
                self.session.reference.at(chosen.sha256()?)
            ))),
        }
    }

    /// The bill of materials of the image that [`Self::pin`] chooses. Its layers are streamed.
    pub fn bom(&self, wanted: Option<&Platform>) -> Result<Bom, RegistryError> {
        let name = self.session.reference.name();
        Ok(Bom::from_image(&name, self.choose(wanted)?, self, wanted)?)
    }

    fn choose(&self, wanted: Option<&Platform>) -> Result<&Descriptor, RegistryError> {
        let Manifest::Index(entries) = &self.manifest else { return Ok(&self.root) };
        match (wanted, &Vec::from_iter(manifest::runnable(entries))[..]) {
            (None, [only]) => Ok(only),
            _ => manifest::choose(entries, wanted.unwrap_or(&Platform::host()))
                .map_err(|error| RegistryError::Platform(error.0)),
        }
    }

    fn pin_one(
        &self,
        digest: Digest,
        config: &Descriptor,
        wanted: Option<&Platform>,
    ) -> Result<PinnedImage, RegistryError> {
        let bytes = self.session.small_blob(config, MANIFEST_BYTES)?;
        let stated = serde_json::from_slice::<Platform>(&bytes).ok();
        let platform = stated.filter(Platform::is_well_formed).ok_or_else(|| {
            RegistryError::Invalid(
                "it is no container image: its configuration names no platform".into(),
            )
        })?;
        // A configuration often leaves out the variant that its index states.
        let is_other = |wanted: &&Platform| {
            !Platform { variant: None, ..(*wanted).clone() }.accepts(&platform)
        };
        match wanted.filter(is_other) {
            Some(wanted) => {
                Err(RegistryError::Platform(format!("the image is for {platform}, not {wanted}")))
            }
            None => Ok(PinnedImage::new(&self.session.reference, digest, platform)),
        }
    }

    /// The Sigstore bundles beside it, and beside that image of its index. They may be anyone's,
    /// and about anything.
    pub fn bundles(&self, image: Option<&PinnedImage>) -> Result<Vec<Vec<u8>>, RegistryError> {
        let inner = image.map(|it| it.digest).filter(|it| *it != self.digest);
        referrers::bundles(&self.session, [self.digest].into_iter().chain(inner))
    }
}

impl Blobs for RemoteImage {
    fn manifest(&self, descriptor: &Descriptor) -> io::Result<Vec<u8>> {
        self.session.described_manifest(descriptor).map_err(io::Error::other)
    }

    fn blob(&self, descriptor: &Descriptor) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(Box::new(self.session.blob(descriptor).map_err(io::Error::other)?))
    }
}

impl Session {
    fn get_manifest(&self, url: &Url) -> Result<Response, RegistryError> {
        let accepted = format!("{OCI_MANIFEST}, {OCI_INDEX}, {DOCKER_TYPES}");
        self.send(&Method::GET, url, |request| request.header(ACCEPT, &accepted))
    }

    /// The manifest under a tag or a digest, or `None` where the registry has none.
    fn named_manifest(&self, name: &str) -> Result<Option<(Descriptor, Vec<u8>)>, RegistryError> {
        let answer = self.get_manifest(&self.url(&format!("manifests/{name}")))?;
        if answer.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let answer = self.expect(answer)?;
        let [kind, stated] = [CONTENT_TYPE, HeaderName::from_static("docker-content-digest")]
            .map(|name| http::header(&answer, name).unwrap_or_default().to_ascii_lowercase());
        let bytes = http::body(answer, MANIFEST_BYTES)?;
        let found = Descriptor::of(kind.split(';').next().unwrap_or_default().trim(), &bytes);
        let mut due = [name, &stated].into_iter().filter(|it| it.starts_with("sha256:"));
        match due.find(|it| *it != found.digest) {
            Some(due) => Err(RegistryError::Invalid(format!(
                "the manifest has the wrong digest: the registry sent {} as {}",
                found.digest,
                crate::base::escape::excerpt(due, 80)
            ))),
            None => Ok(Some((found, bytes))),
        }
    }

    fn described_manifest(&self, descriptor: &Descriptor) -> Result<Vec<u8>, RegistryError> {
        let name = format!("{:?}", descriptor.sha256()?);
        let found = self.named_manifest(&name)?.map(|(_, bytes)| bytes);
        found.ok_or(RegistryError::NotFound(format!("manifest {name}")))
    }

    fn blob(&self, descriptor: &Descriptor) -> Result<Checked<Response>, RegistryError> {
        let name = format!("{:?}", descriptor.sha256()?);
        let answer = self.send(&Method::GET, &self.url(&format!("blobs/{name}")), |it| it)?;
        if answer.status() == StatusCode::NOT_FOUND {
            return Err(RegistryError::NotFound(format!("blob {name}")));
        }
        Ok(Checked::new(self.expect(answer)?, descriptor)?)
    }

    fn small_blob(&self, descriptor: &Descriptor, limit: usize) -> Result<Vec<u8>, RegistryError> {
        if descriptor.size > limit as u64 {
            let limit = words::size(limit);
            return Err(RegistryError::Invalid(format!(
                "{:?} is larger than {limit}",
                descriptor.sha256()?
            )));
        }
        let mut bytes = Vec::new();
        self.blob(descriptor)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
