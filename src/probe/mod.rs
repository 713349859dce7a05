//! The nine phases. A probe does the I/O and decides only what to send next.

pub(crate) mod arguments;
mod catalog;
mod context;
pub(crate) mod execution;
mod live;
pub(crate) mod net;
mod observer;
mod performance;
mod protocol;
mod resilience;
mod run;
mod shown_paths;
mod sign_in;
mod supply;

pub(crate) use context::RunState;
pub(crate) use observer::Observer;
pub use run::Run;
