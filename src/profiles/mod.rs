//! Servers that are described elsewhere: in editors' settings, and in a host's well-known documents.

pub(crate) mod choose;
pub(crate) mod draft;
pub(crate) mod editors;
mod entry;
mod placeholders;
pub(crate) mod well_known;
