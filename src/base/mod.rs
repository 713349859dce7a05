//! Small pieces that every layer needs and that know nothing of MCP.

pub(crate) mod canonical;
pub(crate) mod digest;
pub(crate) mod escape;
pub(crate) mod files;
mod indented;
pub(crate) mod json;
pub(crate) mod limits;
pub(crate) mod log_commands;
pub(crate) mod parallel;
#[cfg(feature = "client")]
pub(crate) mod possible_secrets;
pub(crate) mod secrets;
pub(crate) mod shaped;
#[cfg(feature = "cli")]
pub(crate) mod signals;
pub(crate) mod sync;
#[cfg(feature = "cli")]
pub(crate) mod toml;
pub(crate) mod words;

/// How every HTTP request of ours names its sender.
#[cfg(feature = "client")]
pub(crate) const USER_AGENT: &str = concat!("mcpvouch/", env!("CARGO_PKG_VERSION"));
