//! Servers that are described elsewhere: in editors' settings, and in a host's well-known documents.

pub(crate) mod ai_catalog;
pub(crate) mod choose;
mod command_line;
pub(crate) mod document;
pub(crate) mod draft;
pub(crate) mod editors;
mod entry;
mod placeholders;
pub(crate) mod resolved;
mod splice;
pub(crate) mod well_known;
pub(crate) mod wrapping;
