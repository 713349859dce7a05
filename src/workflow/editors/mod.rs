//! Putting the servers of editors behind the guard, taking them out again, and checking them all.

pub(crate) mod approvals;
pub(crate) mod own_program;
pub(crate) mod rewrite;
mod search_path;
pub(crate) mod vet;
pub(crate) mod wrap;
