//! Trust a Model Context Protocol server on evidence.
#![warn(missing_docs)]
#![cfg_attr(test, allow(clippy::unwrap_used))]
// Much of the core is private and reached only through the command.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub mod attest;
mod base;
pub mod catalog;
pub mod checks;
pub mod drift;
pub mod model;
mod overlap;
pub mod policy;
mod render;
pub mod sbom;

#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "cli")]
mod inventory;
#[cfg(feature = "client")]
pub mod probe;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod services;

#[cfg(test)]
mod generated_docs;
#[cfg(test)]
mod generated_spec;

pub use base::digest::{Digest, InvalidDigest};
