//! Trust a Model Context Protocol server on evidence.
//!
//! To *believe* a statement is to verify its signature and recompute its counts, score and digests.
//! A *gate* is one rule that it must then meet, such as a minimum score. A gateway that admits only
//! vouched-for servers needs no more than this, and no Cargo feature:
//!
//! ```
//! use mcpvouch::{
//!     model::Target,
//!     policy::Policy,
//!     verify::{Attestation, Verification},
//! };
//!
//! fn admits(policy: &str, bundle: &str, url: &str) -> Result<bool, Box<dyn std::error::Error>> {
//!     let policy = Policy::load(policy)?.about(&Target::http(url)?);
//!     Ok(Verification::new(policy).verify(&Attestation::read(bundle)?)?.passed())
//! }
//!
//! // Whatever the policy says, a signer that it names must have signed.
//! let unsigned = "testdata/formats/statement-1.json";
//! let refusal = admits("policies/development.toml", unsigned, "https://mcp.example/mcp");
//! assert!(format!("{:?}", refusal.unwrap_err()).contains("SignatureRequired"));
//! ```
//!
//! | To | Use | Example | Feature |
//! |---|---|---|---|
//! | Connect, list and call | `client::Client` | `client_credentials` | `client` |
//! | Check a server | `probe::Run`, [`checks::judge`] | `read_only_check` | `client` |
//! | Make a bill of materials | [`sbom::Bom`] | `attest_and_sign` | |
//! | Attest, and bind an artifact and a BOM | [`attest::Statement`], [`attest::Binding`] | `attest_and_sign` | |
//! | Sign, with a key in memory or in a vault | [`sign::Signer`] | `attest_and_sign`, `custom_signer` | |
//! | Verify and gate | [`verify::Verification`] | `gateway` | |
//! | Keep bundles beside an image, and gate by them | `registry`, [`verify::Attestation::beside`] | | `client` |
//! | Hold the running server to its statement | `verify::Verified::live`, `reproduce` | `live_gates` | `client` |
//! | Let through only what was signed, message by message | [`guard::Guard`] | `guard` | |
//! | Audit evidence | [`attest::Believed::audit`] | `audit` | |
//! | Read what changed | [`drift::compare`] | `changes` | |
//!
//! With `default-features = false` the crate is an offline core, with no async runtime and no HTTP
//! client.
#![warn(missing_docs)]
#![cfg_attr(test, allow(clippy::unwrap_used))]

pub mod attest;
mod base;
pub mod catalog;
pub mod checks;
mod deprecated;
pub mod drift;
pub mod guard;
pub mod image;
pub mod model;
pub mod package;
pub mod policy;
pub mod sbom;
mod selection;
pub mod sign;
pub mod verify;

#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "client")]
pub mod probe;
#[cfg(feature = "client")]
pub mod registry;
#[cfg(feature = "client")]
pub mod store;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod demo;
#[cfg(feature = "cli")]
mod overlap;
#[cfg(feature = "cli")]
mod profiles;
#[cfg(feature = "cli")]
mod render;
#[cfg(feature = "cli")]
mod services;
#[cfg(feature = "cli")]
mod terminal;
#[cfg(feature = "cli")]
mod workflow;

#[cfg(any(fuzzing, all(test, feature = "cli")))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(test)]
mod generated_docs;
#[cfg(test)]
mod generated_spec;
#[cfg(all(test, feature = "cli"))]
mod manual;

pub use base::digest::{Digest, InvalidDigest};
