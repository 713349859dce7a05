//! Container images: their names, and what a statement says of one.

#[cfg(feature = "client")]
pub(crate) mod blobs;
#[cfg(feature = "client")]
pub(crate) mod manifest;
mod platform;

pub use platform::{InvalidPlatform, Platform};
