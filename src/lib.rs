//! Trust a Model Context Protocol server on evidence.
//!
//! | To | Use | Feature |
//! |---|---|---|
//! | Believe a statement or a bundle | [`attest::Verifier`] | |
//! | Hold it to a policy | [`policy::Policy`] | |
//! | Compare two runs | [`drift::compare`] | |
//! | Judge saved evidence | [`checks::judge`] | |
//! | Make a bill of materials | [`sbom`] | |
//! | Connect, list and call | `client::Client` | `client` |
//! | Check a server | `probe::Run` | `client` |
//!
//! With `default-features = false` the crate is an offline core, with no async runtime and no HTTP
//! client. A gateway that admits only vouched-for servers needs no more than this:
//!
//! ```no_run
//! use mcpvouch::{
//!     model::Target,
//!     policy::{Context, Policy},
//! };
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let policy = Policy::load("production.toml")?.about(&Target::http("https://mcp.example/mcp")?);
//! let believed = policy.verifier()?.believe(&std::fs::read("server.sigstore.json")?)?;
//! let admitted = policy.gate(&believed, &Context::now())?.passed();
//! # Ok(()) }
//! ```
#![warn(missing_docs)]
#![cfg_attr(test, allow(clippy::unwrap_used))]
// Much of the core is private and reached only through the command.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub mod attest;
mod base;
pub mod catalog;
pub mod checks;
mod deprecated;
pub mod drift;
pub mod model;
pub mod policy;
pub mod sbom;
mod selection;

#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "client")]
pub mod probe;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod overlap;
#[cfg(feature = "cli")]
mod profiles;
#[cfg(feature = "cli")]
mod render;
#[cfg(feature = "cli")]
mod services;

#[cfg(any(fuzzing, all(test, feature = "cli")))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(test)]
mod generated_docs;
#[cfg(test)]
mod generated_spec;

pub use base::digest::{Digest, InvalidDigest};
