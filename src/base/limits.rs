//! The bounds on untrusted input that several modules share. docs/limits.md lists all.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

pub(crate) const MESSAGE_BYTES: usize = 32 * MIB;
/// A statement, a bundle, a report or a baseline.
pub(crate) const DOCUMENT_BYTES: usize = 64 * MIB;
pub(crate) const LOCKFILE_BYTES: usize = 256 * MIB;
/// A policy, a configuration file or a key.
pub(crate) const SETTINGS_BYTES: usize = 4 * MIB;
#[cfg(feature = "client")]
pub(crate) const EVIDENCE_BYTES: usize = 256 * MIB;
#[cfg(feature = "client")]
pub(crate) const CAPTURED_BODY_BYTES: usize = 64 * KIB;
pub(crate) const LIST_PAGES: usize = 1_000;
pub(crate) const LIST_ENTRIES: usize = 20_000;
/// Files may nest 128 deep, and they wrap a server's message in a few levels of their own.
#[cfg(feature = "client")]
pub(crate) const MESSAGE_DEPTH: usize = 120;
/// A parsed value takes far more memory than its two bytes of JSON, so their number is bounded too.
pub(crate) const MESSAGE_VALUES: usize = 1_000_000;
pub(crate) const DOCUMENT_VALUES: usize = 4_000_000;
