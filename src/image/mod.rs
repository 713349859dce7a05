//! Container images: their names, and what a statement says of one.

#[cfg(feature = "client")]
pub(crate) mod blobs;
#[cfg(feature = "client")]
pub(crate) mod manifest;
mod pinned;
mod platform;
pub(crate) mod reference;

pub use pinned::{ImageIndex, PinnedImage};
pub use platform::{InvalidPlatform, Platform};
pub use reference::{ImageRef, InvalidImageRef};
