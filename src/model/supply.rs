//! What a stdio server's binary says about how it was built.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "found", rename_all = "snake_case")]
pub(crate) enum SupplyRecord {
    /// An interpreter, a package runner or a container engine, which is not read.
    Launcher,
    /// A script, or a binary that records nothing.
    Nothing,
    Unreadable {
        reason: String,
    },
    Go(BuildRecord),
    /// By cargo-auditable.
    Rust(BuildRecord),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BuildRecord {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) packages: usize,
    pub(crate) unverifiable: usize,
    pub(crate) toolchain: Option<String>,
    pub(crate) platform: Option<String>,
    pub(crate) commit: Option<String>,
    pub(crate) dirty: bool,
    /// The `h1:` sum of a Go program that was built from a published module.
    pub(crate) module_sum: Option<String>,
}
