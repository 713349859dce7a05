//! Images made in memory, for tests and fuzzing.

use std::{
    collections::HashMap,
    io::{self, Read},
};

use serde_json::json;

use super::compression;
use crate::{
    base::digest::Digest,
    image::{
        blobs::{Blobs, Checked},
        manifest::Descriptor,
    },
    sbom::{Bom, Error},
};

/// A tar whose headers may say anything.
#[derive(Clone, Default)]
pub(crate) struct Tar(pub(crate) Vec<u8>);

impl Tar {
    pub(crate) fn header(mut self, flag: u8, path: &str, link: &str, size: u64) -> Self {
        let mut header = tar::Header::new_ustar();
        let fields = header.as_old_mut();
        fields.name[..path.len()].copy_from_slice(path.as_bytes());
        fields.linkname[..link.len()].copy_from_slice(link.as_bytes());
        fields.linkflag = [flag];
        header.set_size(size);
        header.set_mode(0o755);
        header.set_cksum();
        self.0.extend(header.as_bytes());
        self
    }

    pub(crate) fn member(self, flag: u8, path: &str, data: &[u8]) -> Self {
        let mut bytes = self.header(flag, path, "", data.len() as u64).0;
        bytes.extend(data);
        bytes.resize(bytes.len().next_multiple_of(512), 0);
        Self(bytes)
    }

    pub(crate) fn file(self, path: &str, data: impl AsRef<[u8]>) -> Self {
        self.member(b'0', path, data.as_ref())
    }
}

/// Blobs by their digests.
#[derive(Default)]
pub(super) struct Memory(pub(super) HashMap<String, Vec<u8>>);

impl Memory {
    pub(super) fn add(&mut self, bytes: &[u8]) -> serde_json::Value {
        let Descriptor { digest, size, .. } = Descriptor::of("", bytes);
        self.0.insert(digest.clone(), bytes.to_vec());
        json!({"digest": digest, "size": size})
    }

    /// Stores an image whose layers are plain or compressed, and returns its manifest.
    pub(super) fn add_image(&mut self, layers: &[Vec<u8>]) -> serde_json::Value {
        let diff_id = |layer: &Vec<u8>| {
            let plain = compression::decode(&layer[..])
                .and_then(|it| Digest::from_reader(it.1.take(1 << 26)));
            format!("{:?}", plain.unwrap_or_else(|_| Digest::of(layer)))
        };
        let config = json!({
            "os": "linux", "architecture": "amd64", "config": {"WorkingDir": "/app"},
            "rootfs": {"diff_ids": layers.iter().map(diff_id).collect::<Vec<_>>()},
        });
        let layers: Vec<_> = layers.iter().map(|layer| self.add(layer)).collect();
        json!({"config": self.add(config.to_string().as_bytes()), "layers": layers})
    }

    pub(super) fn bom(&mut self, manifest: &serde_json::Value) -> Result<Bom, Error> {
        let text = manifest.to_string();
        self.add(text.as_bytes());
        Bom::from_image(
            "registry.example/team/App",
            &Descriptor::of("", text.as_bytes()),
            self,
            None,
        )
    }
}

impl Blobs for Memory {
    fn manifest(&self, descriptor: &Descriptor) -> io::Result<Vec<u8>> {
        crate::base::files::read_from(self.blob(descriptor)?, 1 << 20)
    }

    fn blob(&self, descriptor: &Descriptor) -> io::Result<Box<dyn Read + Send + '_>> {
        let bytes = self.0.get(&descriptor.digest).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(Checked::new(&bytes[..], descriptor)?))
    }
}

pub(crate) fn bom(layers: &[Vec<u8>]) -> Result<Bom, Error> {
    let mut blobs = Memory::default();
    let manifest = blobs.add_image(layers);
    blobs.bom(&manifest)
}
