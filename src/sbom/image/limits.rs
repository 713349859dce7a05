//! The bounds on an image. docs/sbom-images.md lists them.

use std::{
    fmt, io,
    sync::atomic::{AtomicU64, Ordering},
};

use crate::image::manifest::Descriptor;

const MIB: u64 = 1024 * 1024;
const GIB: u64 = 1024 * MIB;

const LAYERS: usize = 512;
pub(super) const PATH_BYTES: usize = 4096;
pub(super) const DEPTH: usize = 256;
pub(super) const RPM_DATABASE_BYTES: u64 = 256 * MIB;
/// Of any other file that describes packages.
pub(super) const FILE_BYTES: u64 = 32 * MIB;

pub(super) const BYTES: Limit = Limit(32 * GIB, "32 GiB of layers");
pub(super) const ENTRIES: Limit = Limit(2_000_000, "2,000,000 entries");
pub(super) const NAME_BYTES: Limit = Limit(512 * MIB, "512 MiB of paths");
pub(super) const PACKAGES: Limit = Limit(250_000, "250,000 packages");
pub(super) const NEEDS: Limit = Limit(2_000_000, "2,000,000 declared dependencies");
/// Links let one file be read many times, and one path take many steps.
pub(super) const READ_BYTES: Limit = Limit(512 * MIB, "512 MiB of files that describe packages");
pub(super) const STEPS: Limit = Limit(200_000_000, "200,000,000 steps along its paths and links");
/// What is held on the chance that no later layer replaces it. Past this, it is read again.
pub(super) const KEPT_BYTES: Limit = Limit(256 * MIB, "256 MiB held");

/// An amount, and the words for it.
#[derive(Clone, Copy)]
pub(super) struct Limit(u64, &'static str);

impl Limit {
    pub(super) fn admit(self, amount: u64) -> io::Result<()> {
        if amount > self.0 { Err(exceeded(self.1)) } else { Ok(()) }
    }

    pub(super) fn meter(self) -> Meter {
        Meter { limit: self, used: AtomicU64::new(0) }
    }
}

/// How much of a limit all layers have used between them.
pub(super) struct Meter {
    limit: Limit,
    used: AtomicU64,
}

impl Meter {
    pub(super) fn add(&self, amount: u64) -> io::Result<()> {
        let amount = amount.min(self.limit.0 + 1);
        self.limit.admit(self.used.fetch_add(amount, Ordering::Relaxed) + amount)
    }
}

/// Refuses by the manifest alone, before any layer is fetched.
pub(super) fn admit(layers: &[Descriptor]) -> io::Result<()> {
    admit_count(layers.len())?;
    BYTES.admit(layers.iter().map(|layer| layer.size).fold(0, u64::saturating_add))
}

pub(super) fn admit_count(layers: usize) -> io::Result<()> {
    if layers > LAYERS { Err(exceeded(format!("{LAYERS} layers"))) } else { Ok(()) }
}

pub(super) fn exceeded(limit: impl fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, format!("the image is past the limit of {limit}"))
}
