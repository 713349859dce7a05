//! The steps of each job, in their order: typed options in, typed outcomes out. A workflow does
//! the I/O, leaves each decision about trust to the offline core, and prints nothing.

pub(crate) mod approve;
pub(crate) mod baseline_file;
pub(crate) mod call;
pub(crate) mod check;
pub(crate) mod diagnose;
pub(crate) mod discover;
pub(crate) mod editors;
pub(crate) mod fleet;
pub(crate) mod guarded;
pub(crate) mod listing;
pub(crate) mod outputs;
pub(crate) mod result_file;
pub(crate) mod saved_catalog;
pub(crate) mod saved_run;
pub(crate) mod serve;
pub(crate) mod sign_in;
pub(crate) mod watch;

pub(crate) use crate::model::outcome::Answer;

impl Answer {
    pub(crate) fn yes_if(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}
