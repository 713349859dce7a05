//! Judging: every check is a pure function of the evidence, with no socket, clock or file.

mod auth;
pub(crate) mod baseline;
pub(crate) mod catalog;
mod discovery;
mod egress;
mod execution;
#[cfg(test)]
pub(crate) mod fixture;
mod handshake;
mod judge;
mod net;
mod outcome;
mod performance;
mod protocol;
pub(crate) mod registry;
mod resilience;
pub(crate) mod rubric;
mod stdio;
mod supply;
mod unanswered;
mod view;

pub(crate) use judge::Judge;
pub use judge::judge;
#[cfg(any(test, feature = "cli"))]
pub(crate) use judge::verdict;
pub(crate) use outcome::Outcome;
pub use registry::guidance;
pub(crate) use registry::{Check, Remedy};
pub(crate) use view::EvidenceView;
