//! Small pieces that every layer needs and that know nothing of MCP.

pub(crate) mod digest;
pub(crate) mod escape;
pub(crate) mod files;
pub(crate) mod json;
pub(crate) mod limits;
pub(crate) mod parallel;
pub(crate) mod secrets;
pub(crate) mod sync;
pub(crate) mod toml;
pub(crate) mod words;

/// How every HTTP request of ours names its sender.
pub(crate) const USER_AGENT: &str = concat!("mcpvouch/", env!("CARGO_PKG_VERSION"));
