//! The parts of OCI's and Docker's manifests that we read.

use serde::Deserialize;

use super::Platform;
use crate::base::{digest::Digest, escape, json, words};

/// What registries are told to accept, and so the most that a real manifest has.
pub(crate) const MANIFEST_BYTES: usize = 4 * 1024 * 1024;

/// Why a manifest cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct InvalidManifest(pub(crate) String);

/// A pointer to a manifest or a blob.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Descriptor {
    #[serde(default)]
    pub(crate) media_type: String,
    /// As written, so that a stranger's entry with another algorithm does not spoil a list.
    pub(crate) digest: String,
    pub(crate) size: u64,
    pub(crate) platform: Option<Platform>,
}

impl Descriptor {
    pub(crate) fn of(media_type: &str, bytes: &[u8]) -> Self {
        let digest = format!("sha256:{}", Digest::of(bytes));
        Self { media_type: media_type.into(), digest, size: bytes.len() as u64, platform: None }
    }

    pub(crate) fn sha256(&self) -> Result<Digest, InvalidManifest> {
        self.digest.strip_prefix("sha256:").and_then(|hex| hex.parse().ok()).ok_or_else(|| {
            InvalidManifest(format!("{} is not a SHA-256 digest", escape::quote(&self.digest)))
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Manifest {
    Image { config: Descriptor, layers: Vec<Descriptor> },
    Index(Vec<Descriptor>),
}

impl Manifest {
    /// Refuses what two programs could read as different images: a repeated key, a key in another
    /// letter case, which Go takes for the same, or a document that is both kinds at once.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, InvalidManifest> {
        #[derive(Deserialize)]
        struct Members {
            config: Option<Descriptor>,
            layers: Option<Vec<Descriptor>>,
            manifests: Option<Vec<Descriptor>>,
        }
        let invalid = |why: &dyn std::fmt::Display| {
            InvalidManifest(format!(
                "the manifest cannot be read: {}",
                escape::quote(&why.to_string())
            ))
        };
        let text = str::from_utf8(bytes).map_err(|error| invalid(&error))?;
        let document = json::parse_strict(text).map_err(|error| invalid(&error))?;
        if let Some(key) = respelled_key(&document) {
            return Err(invalid(&format!("{key} is in an unusual letter case")));
        }
        match Members::deserialize(&document).map_err(|error| invalid(&error))? {
            Members { config: Some(config), layers, manifests: None } => {
                Ok(Self::Image { config, layers: layers.unwrap_or_default() })
            }
            Members { config: None, layers: None, manifests: Some(listed) } => {
                Ok(Self::Index(listed))
            }
            _ => Err(invalid(&"it must be either an image or an index, of schema version 2")),
        }
    }
}

fn respelled_key(value: &serde_json::Value) -> Option<&str> {
    const READ: [&str; 10] = [
        "config",
        "layers",
        "manifests",
        "digest",
        "size",
        "mediaType",
        "platform",
        "os",
        "architecture",
        "variant",
    ];
    let is_respelled = |key: &str| {
        !READ.contains(&key) && READ.iter().any(|it| it.to_uppercase() == key.to_uppercase())
    };
    match value {
        serde_json::Value::Array(items) => items.iter().find_map(respelled_key),
        serde_json::Value::Object(members) => {
            members.iter().filter(|(key, _)| *key != "annotations").find_map(|(key, value)| {
                if is_respelled(key) { Some(key.as_str()) } else { respelled_key(value) }
            })
        }
        _ => None,
    }
}

/// The entries of an index that an engine could start. BuildKit's attestations are no images.
pub(crate) fn runnable(index: &[Descriptor]) -> impl Iterator<Item = &Descriptor> {
    index.iter().filter(|it| it.platform.as_ref().is_none_or(|platform| platform.os != "unknown"))
}

/// The entry of an index for this platform: the first that fits, and the plainest variant first.
pub(crate) fn choose<'a>(
    index: &'a [Descriptor],
    wanted: &Platform,
) -> Result<&'a Descriptor, InvalidManifest> {
    let fitting =
        runnable(index).filter(|it| it.platform.as_ref().is_none_or(|it| wanted.accepts(it)));
    let rank =
        |it: &&Descriptor| it.platform.as_ref().map_or(2, |it| u8::from(it.level().is_some()));
    fitting.min_by_key(rank).ok_or_else(|| {
        let built = runnable(index).filter_map(|it| it.platform.as_ref());
        let built: Vec<String> = built.map(|it| escape::quote(&it.to_string())).collect();
        let others =
            if built.is_empty() { "none".into() } else { words::first_of(built.iter(), 8) };
        InvalidManifest(format!("the index has no image for {wanted}; it has {others}"))
    })
}
