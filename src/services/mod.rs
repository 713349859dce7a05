//! Calls to parties other than the server under test.

pub(crate) mod explain;
pub(crate) mod keyless;
pub(crate) mod osv;
pub(crate) mod otlp;
mod post;
