//! What a server offers a model: its types and its digest.

pub(crate) mod changes;
mod contents;
pub(crate) mod header_params;
pub(crate) mod naming;
pub(crate) mod schema;
pub(crate) mod text;
mod tool;

pub use contents::Catalog;
pub(crate) use contents::{EntryKind, name_of};
pub use tool::{Tool, ToolKind};
