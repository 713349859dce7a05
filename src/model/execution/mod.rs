//! Which tools were called, and how they answered.

mod excuse;
mod outcome;

pub(crate) use excuse::Excuse;
pub(crate) use outcome::{CallOutcome, error_text};
use serde::{Deserialize, Serialize};

use super::{Era, Exchange, Label, exchange::RequestRef};

/// A call that takes longer is slow, and is not repeated.
pub(crate) const SLOW_MS: f64 = 2000.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ExecutionRecord {
    /// Tools that the plan allowed, whose schema we could not make valid arguments for.
    pub(crate) without_arguments: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) stalls: Vec<Stall>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) stops: Vec<Stop>,
}

impl ExecutionRecord {
    pub(crate) fn stall(&self, exchange: &Exchange) -> Option<&Stall> {
        self.stalls.iter().find(|stall| stall.request == exchange.number)
    }

    /// What became of a request, by its answer and by what the server said meanwhile.
    pub(crate) fn outcome<'e>(&self, exchange: &'e Exchange) -> CallOutcome<'e> {
        match CallOutcome::new(exchange) {
            CallOutcome::TimedOut if self.stall(exchange).is_some() => {
                CallOutcome::Excused(Excuse::Unreachable)
            }
            outcome => outcome,
        }
    }
}

/// A request that timed out while the server could not reach its upstream, by its own account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stall {
    pub(crate) request: RequestRef,
    /// What it printed on stderr meanwhile, or else the slow error just before.
    pub(crate) said: String,
}

/// Where a run gave up on one kind of request, since one after another went wrong alike and slowly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stop {
    pub(crate) label: Label,
    pub(crate) era: Era,
    /// The last of those requests.
    pub(crate) after: RequestRef,
    /// The tools, resources or prompts that were due.
    pub(crate) untried: Vec<String>,
}

/// How many of the listed tools were seen to work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ToolCoverage {
    /// A name counts once, in however many eras it is listed.
    pub(crate) listed: usize,
    pub(crate) called: usize,
    /// Those that gave a result in each era in which they were called. One that is an error, or
    /// breaks its `outputSchema`, does not count.
    pub(crate) worked: usize,
}

impl std::fmt::Display for ToolCoverage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (worked, listed) = (self.worked, crate::base::words::count(self.listed, "tool"));
        match self.called {
            _ if self.listed == 0 => f.write_str("no tool listed"),
            0 => write!(f, "{worked} of {listed} seen to work (none called)"),
            called if called == worked => write!(f, "{worked} of {listed} seen to work"),
            called => write!(f, "{worked} of {listed} seen to work ({called} called)"),
        }
    }
}

/// How long one tool took, in milliseconds of the server's time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ToolLatency {
    pub(crate) tool: String,
    pub(crate) samples: usize,
    /// The first call.
    pub(crate) cold_ms: f64,
    pub(crate) p50_ms: f64,
    pub(crate) p95_ms: f64,
    pub(crate) max_ms: f64,
}
