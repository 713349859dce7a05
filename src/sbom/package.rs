//! One package, whatever format named it.

use base64::Engine;

use super::{BadInput, Ecosystem, Property, cyclonedx::Hash, distribution::Origin, property, purl};
use crate::base::escape;

/// Each algorithm's name in lockfiles and in CycloneDX, and the length of its digest.
const ALGORITHMS: [(&str, &str, usize); 5] = [
    ("md5", "MD5", 16),
    ("sha1", "SHA-1", 20),
    ("sha256", "SHA-256", 32),
    ("sha384", "SHA-384", 48),
    ("sha512", "SHA-512", 64),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Registry,
    /// A version-control URL with its revision; empty where the format keeps none.
    Git(String),
    /// An archive from outside any registry.
    Url(String),
    Path,
    Workspace,
    /// A kind of source that only its package manager understands.
    Other,
}

impl Source {
    pub(super) fn git(url: &str, revision: &str) -> Self {
        let (url, fragment) = url.split_once('#').unwrap_or((url, ""));
        let commit = fragment.strip_prefix("commit=").unwrap_or(fragment);
        let revision = if revision.is_empty() && !commit.contains('=') { commit } else { revision };
        match (shareable(url), revision) {
            (None, _) => Self::Path,
            (Some(url), "") => Self::Git(url),
            (Some(url), _) => Self::Git(format!("{url}@{revision}")),
        }
    }

    pub(super) fn url(url: &str) -> Self {
        shareable(url).map_or(Self::Path, Self::Url)
    }

    /// `None` for a registry.
    pub(super) fn label(&self) -> Option<&'static str> {
        match self {
            Self::Registry => None,
            Self::Git(_) => Some("git"),
            Self::Url(_) => Some("url"),
            Self::Path => Some("path"),
            Self::Workspace => Some("workspace"),
            Self::Other => Some("other"),
        }
    }
}

/// A URL without the user, query and fragment, which may hold a token. `None` for a local one.
fn shareable(url: &str) -> Option<String> {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    if url.starts_with(['/', '.', '~']) || url.starts_with("file:") || url.contains("+file:") {
        return None;
    }
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let authority = rest.split('/').next().unwrap_or(rest);
    Some(format!("{scheme}{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..]))
}

#[derive(Clone, Debug)]
pub(super) struct Package {
    pub(super) ecosystem: Ecosystem,
    pub(super) name: String,
    /// Empty when the input pins none.
    pub(super) version: String,
    pub(super) source: Source,
    /// Of its one artifact.
    pub(super) hashes: Vec<Hash>,
    /// Its content is fixed by something other than one file's hash: a hash for each platform, a
    /// package manager's own sum, or the archive that it is bundled in.
    pub(super) is_otherwise_pinned: bool,
    pub(super) license: Option<String>,
    pub(super) author: Option<String>,
    /// It is never published, so a registry's package of its name is someone else's.
    pub(super) is_private: bool,
    pub(super) is_dev: bool,
    /// An install may leave it out.
    pub(super) is_optional: bool,
    /// Its install script is allowed to run, and no hash covers what that makes.
    pub(super) is_built_by_script: bool,
    pub(super) is_bundled: bool,
    /// A distribution ships it, and mends it without changing the version that it states.
    pub(super) is_repackaged: bool,
    /// Of a distribution's own package.
    pub(super) origin: Option<Box<Origin>>,
    pub(super) properties: Vec<Property>,
}

impl Package {
    pub(super) fn new(ecosystem: Ecosystem, name: &str, version: &str, source: Source) -> Self {
        Self {
            ecosystem,
            name: ecosystem.normal_name(name),
            version: version.to_owned(),
            source,
            hashes: Vec::new(),
            is_otherwise_pinned: false,
            license: None,
            author: None,
            is_private: false,
            is_dev: false,
            is_optional: false,
            is_built_by_script: false,
            is_bundled: false,
            is_repackaged: false,
            origin: None,
            properties: Vec::new(),
        }
    }

    /// Adds the hashes of a Subresource Integrity string, such as `sha512-BASE64`.
    pub(super) fn add_integrity(&mut self, integrity: &str) -> Result<(), BadInput> {
        // Nearly always there is one hash, and looking for spaces a letter at a time is slow.
        let is_one = integrity.bytes().fold(true, |is_one, byte| is_one & byte.is_ascii_graphic());
        if is_one && !integrity.is_empty() {
            return self.add_base64(integrity);
        }
        integrity.split_whitespace().try_for_each(|entry| self.add_base64(entry))
    }

    fn add_base64(&mut self, entry: &str) -> Result<(), BadInput> {
        let (algorithm, digest) = entry.split_once('-').unwrap_or((entry, ""));
        let bytes = base64::engine::general_purpose::STANDARD.decode(digest).ok();
        self.hash(algorithm, bytes).map(|hash| self.hashes.extend(hash))
    }

    pub(super) fn add_hex(&mut self, algorithm: &str, digest: &str) -> Result<(), BadInput> {
        self.hash(algorithm, hex::decode(digest).ok()).map(|hash| self.hashes.extend(hash))
    }

    /// Notes the hash of one of several files that a platform may choose among.
    pub(super) fn add_artifact(&mut self, algorithm: &str, digest: &str) -> Result<(), BadInput> {
        if let Some(Hash { alg, content }) = self.hash(algorithm, hex::decode(digest).ok())? {
            self.add_other_checksum(property::ARTIFACT_HASH, &format!("{alg}:{content}"));
        }
        Ok(())
    }

    /// Records a sum that pins it, but is not the hash of the one file that every user downloads.
    pub(super) fn add_other_checksum(&mut self, property: &'static str, sum: &str) {
        self.properties.push(Property::new(property, sum));
        self.is_otherwise_pinned = true;
    }

    /// `None` for a sound digest by an algorithm that is not in the table.
    fn hash(&self, algorithm: &str, digest: Option<Vec<u8>>) -> Result<Option<Hash>, BadInput> {
        let known = ALGORITHMS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(algorithm));
        match (known, digest) {
            (Some(&(_, alg, length)), Some(digest)) if digest.len() == length => {
                // Several times as fast as `hex`, and a lockfile has thousands of hashes.
                let content = data_encoding::HEXLOWER.encode(&digest);
                Ok(Some(Hash { alg: alg.into(), content }))
            }
            (None, Some(digest)) if !digest.is_empty() => Ok(None),
            _ => Err(BadInput::damaged(escape::quote(&self.name) + " has a malformed hash")),
        }
    }

    /// Why its content cannot be checked.
    pub(super) fn unverifiable(&self) -> Option<&'static str> {
        match self.source {
            _ if self.is_built_by_script => Some("built by its install script"),
            Source::Git(_) => Some("git source"),
            Source::Path => Some("path source"),
            Source::Workspace => Some("workspace source"),
            Source::Registry if self.version.is_empty() => Some("not pinned to one version"),
            _ if self.hashes.is_empty() && !self.is_otherwise_pinned => Some("no checksum"),
            _ => None,
        }
    }

    /// A local package is `generic`, so that no reader takes it for the registry's of that name.
    pub(super) fn purl(&self) -> String {
        if let Some(origin) = &self.origin {
            return origin.purl(self);
        }
        let kind = self.ecosystem.purl_type();
        let (kind, url) = match &self.source {
            Source::Registry => (kind, None),
            Source::Git(url) if !url.is_empty() => (kind, Some(("vcs_url", url.as_str()))),
            Source::Url(url) => (kind, Some(("download_url", url.as_str()))),
            _ => ("generic", None),
        };
        purl::write(kind, &self.name, &self.version, url)
    }

    pub(super) fn registry_purl(&self) -> String {
        purl::write(self.ecosystem.purl_type(), &self.name, &self.version, None)
    }
}
