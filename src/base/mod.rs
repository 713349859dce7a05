//! Small pieces that every layer needs and that know nothing of MCP.

pub(crate) mod digest;
pub(crate) mod files;
pub(crate) mod inert;
pub(crate) mod json;
pub(crate) mod limits;
pub(crate) mod parallel;
pub(crate) mod secrets;
pub(crate) mod toml;
pub(crate) mod words;
