//! What a server offers a model: its types and its digest.

pub(crate) mod changes;
pub(crate) mod clients;
mod contents;
pub(crate) mod header_params;
pub(crate) mod naming;
pub(crate) mod schema;
pub(crate) mod text;
mod tool;
pub(crate) mod varying;

pub(crate) use contents::name_of;
pub use contents::{Catalog, EntryKind};
pub use tool::{Tool, ToolKind};
pub use varying::{Allowance, InvalidAllowance, StartPaths, Variance, VaryingKind};
