//! Every integration test, in one binary because linking is slow.
//!
//! Tests that need outside programs are `#[ignore]`d, and `scripts/interop` runs them. Those that
//! also need its `--data` folder have `corpus` in their name.
#![allow(clippy::unwrap_used)]

mod auth;
mod catalog;
mod client;
mod compatibility;
mod execution;
mod fleet;
mod gate;
mod images;
#[cfg(not(target_os = "linux"))]
mod other_systems;
mod product;
mod protocol;
mod pypi;
mod release;
mod reports;
mod sbom;
mod signing;
mod store;
mod support;
mod test_server;
