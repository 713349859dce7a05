//! Plain data. A *run* examines one server as its [`Plan`] says, and records [`Evidence`]. Checks
//! *judge* that into a [`Report`]. A *catalog* is a server's instructions, tools, prompts and
//! resource templates. An *era* is a generation of MCP: with `initialize` (legacy), or stateless.

pub(crate) mod auth;
pub(crate) mod baseline;
pub(crate) mod connection;
pub(crate) mod contents;
pub(crate) mod details;
pub(crate) mod egress;
mod entries;
pub(crate) mod evidence;
pub(crate) mod exchange;
pub(crate) mod execution;
pub(crate) mod finding;
mod label;
pub(crate) mod listing;
pub(crate) mod locality;
pub(crate) mod offer;
pub(crate) mod outcome;
pub(crate) mod phase;
pub(crate) mod plan;
pub(crate) mod report;
pub(crate) mod supply;
pub(crate) mod target;
pub(crate) mod telemetry;
pub(crate) mod upstream;

pub use evidence::{Blocked, Evidence, InvalidEvidence, Layer};
pub(crate) use exchange::{Exchange, FailureKind};
pub(crate) use execution::CallOutcome;
pub use finding::{CheckId, Conclusion, Finding, Item, Severity, Status};
pub(crate) use label::Label;
pub(crate) use listing::{ListKind, Listing};
pub(crate) use locality::Locality;
pub(crate) use phase::Era;
pub use phase::{InvalidPhase, Phase};
pub use plan::{Containment, Pacing, Permissions, Plan, ToolPlan};
pub use report::{Counts, InvalidReport, Report, Score, Verdict};
pub(crate) use target::TargetId;
pub use target::{InvalidTarget, Target, Transport};
pub use telemetry::Guidance;
