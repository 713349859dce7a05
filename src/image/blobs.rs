//! Reading an image's parts, wherever it is kept, and holding each to its digest.

use std::io::{self, Read};

use sha2::{Digest as _, Sha256};

use super::manifest::Descriptor;
use crate::base::digest::Digest;

/// A registry or an archive. Both methods block, and give only bytes that are [`Checked`].
pub(crate) trait Blobs: Sync {
    fn manifest(&self, descriptor: &Descriptor) -> io::Result<Vec<u8>>;

    fn blob(&self, descriptor: &Descriptor) -> io::Result<Box<dyn Read + Send + '_>>;
}

/// Fails unless it yields exactly the described bytes. That is known only at its end, so nothing
/// that was read counts until then.
pub(crate) struct Checked<R> {
    inner: R,
    hasher: Sha256,
    digest: Digest,
    size: u64,
    seen: u64,
}

impl<R: Read> Checked<R> {
    pub(crate) fn new(inner: R, descriptor: &Descriptor) -> io::Result<Self> {
        let digest = descriptor.sha256().map_err(io::Error::other)?;
        Ok(Self { inner, hasher: Sha256::new(), digest, size: descriptor.size, seen: 0 })
    }

    fn fault_at_end(&self) -> Option<String> {
        if self.seen < self.size {
            return Some(format!(
                "is truncated: it ends after {} of {} bytes",
                self.seen, self.size
            ));
        }
        let found = Digest::finish(self.hasher.clone());
        (found != self.digest).then(|| format!("has the wrong digest: its bytes are {found:?}"))
    }
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        self.seen += count as u64;
        let fault = match count {
            _ if self.seen > self.size => Some(format!("is longer than its {} bytes", self.size)),
            0 if !buffer.is_empty() => self.fault_at_end(),
            _ => None,
        };
        match fault {
            Some(fault) => Err(io::Error::other(format!("{:?} {fault}", self.digest))),
            None => Ok(count),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_described_bytes_are_read_to_their_end() {
        let read = |sent: &[u8]| {
            let mut checked = Checked::new(sent, &Descriptor::of("", b"layer")).unwrap();
            io::copy(&mut checked, &mut io::sink()).map_err(|error| error.to_string())
        };
        assert_eq!(read(b"layer"), Ok(5));
        assert!(read(b"lay").unwrap_err().contains("is truncated: it ends after 3 of 5"));
        assert!(read(b"layers").unwrap_err().contains("is longer"));
        assert!(read(b"later").unwrap_err().contains("has the wrong digest"));
    }
}
