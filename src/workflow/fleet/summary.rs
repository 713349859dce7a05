//! A fleet's result. It holds no time, so that shards and a single run give the same bytes.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shard::Shard;
use crate::{
    catalog::Catalog,
    model::{Counts, Report, Status, TargetId, Verdict},
    overlap::{self, Overlap},
    render::review::Outline,
    workflow::Answer,
};

/// How a server stands, from least to most pressing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ServerStatus {
    #[default]
    Passed,
    /// Its profile, its policy or its state could not be used.
    Error,
    Unreachable,
    Drifted,
    Failed,
}

impl ServerStatus {
    pub(crate) fn tone(self) -> Status {
        match self {
            Self::Passed => Status::Pass,
            Self::Error | Self::Unreachable => Status::Warn,
            Self::Drifted | Self::Failed => Status::Fail,
        }
    }

    pub(super) fn answer(self) -> Answer {
        match self {
            Self::Passed => Answer::Yes,
            Self::Error | Self::Unreachable => Answer::Unknown,
            Self::Drifted | Self::Failed => Answer::No,
        }
    }
}

impl fmt::Display for ServerStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ServerSummary {
    pub(crate) name: String,
    pub(crate) status: ServerStatus,
    /// Null when there was no answer.
    pub(crate) gate_passed: Option<bool>,
    pub(crate) drifted: bool,
    /// This run became the approved one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) newly_approved: bool,
    /// This run was to become the approved one, and may not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) approval_withheld: bool,
    /// The run before this one became the approved one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) approved_reviewed: bool,
    /// The stored approval is not signed as it should be.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) approval_doubted: bool,
    /// Names this run to a later approval, where it awaits one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) review_id: Option<String>,
    /// What an approval that was asked for accepted, as `diff` gives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) approved_changes: Option<Value>,
    /// Likewise, how it differs from the approved run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) drift: Option<Value>,
    /// Those two for a person, in that order. A shard's record keeps them beside the row.
    #[serde(skip)]
    pub(crate) reviews: Vec<Outline>,
    /// Absent where it was not checked. A shard's record keeps it beside the row.
    #[serde(skip)]
    pub(super) ran_at: Option<Timestamp>,
    /// The parts of `detail` that the server's report and review do not tell.
    #[serde(skip)]
    pub(super) remarks: Vec<String>,
    pub(crate) detail: String,
    target: Option<TargetId>,
    verdict: Option<Verdict>,
    pub(crate) score: Option<f64>,
    pub(crate) grade: Option<String>,
    counts: Option<Counts>,
    /// Relative to the state folder.
    pub(crate) report: Option<String>,
}

impl ServerSummary {
    pub(crate) fn from_report(name: &str, report: &Report) -> Self {
        Self {
            target: Some(TargetId::from(&report.target)),
            verdict: Some(report.verdict),
            score: report.score.as_ref().map(|score| score.total),
            grade: report.score.as_ref().map(|score| score.grade.clone()),
            counts: Some(report.counts),
            ran_at: Some(report.started_at),
            name: name.to_owned(),
            ..Self::default()
        }
    }

    /// Adds a problem. The status is the most pressing one.
    pub(crate) fn add_problem(&mut self, status: ServerStatus, detail: String) {
        self.remarks.push(detail.clone());
        self.add_finding(status, detail);
    }

    pub(super) fn add_error(&mut self, result: anyhow::Result<()>) {
        if let Err(error) = result {
            self.add_problem(ServerStatus::Error, format!("{error:#}"));
        }
    }

    /// Adds a problem that the server's report or review tells in full.
    pub(super) fn add_finding(&mut self, status: ServerStatus, detail: String) {
        self.status = self.status.max(status);
        self.detail =
            if self.detail.is_empty() { detail } else { format!("{}; {detail}", self.detail) };
    }

    /// Adds something to know, which leaves the status as it is.
    pub(crate) fn add_remark(&mut self, remark: &str) {
        self.add_problem(ServerStatus::Passed, remark.to_owned());
    }

    /// Its status, and `drifted` where that does not say so.
    pub(super) fn standing(&self) -> Vec<ServerStatus> {
        let also =
            (self.drifted && self.status != ServerStatus::Drifted).then_some(ServerStatus::Drifted);
        [self.status].into_iter().chain(also).collect()
    }

    /// The flags that approve this run, where it awaits that.
    pub(crate) fn approval_flags(&self) -> Option<String> {
        let (id, profile) = (self.review_id.as_ref()?, shlex::try_quote(&self.name).ok()?);
        Some(format!("--approve-reviewed={id} --profile={profile}"))
    }

    pub(crate) fn shown_score(&self) -> String {
        let graded = self.score.zip(self.grade.as_ref());
        graded.map(|(score, grade)| format!("{score} {grade}")).unwrap_or_default()
    }
}

/// One server's summary, and its catalogs for finding clashes with other servers' tools.
#[derive(Serialize, Deserialize)]
pub(crate) struct ServerOutcome {
    pub(crate) row: ServerSummary,
    catalogs: Vec<Catalog>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    reviews: Vec<Outline>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ran_at: Option<Timestamp>,
}

impl ServerOutcome {
    pub(super) fn new(mut row: ServerSummary, catalogs: Vec<Catalog>) -> Self {
        Self { reviews: std::mem::take(&mut row.reviews), ran_at: row.ran_at, row, catalogs }
    }

    /// A server that was never contacted.
    pub(crate) fn unchecked(name: &str, why: String) -> Self {
        let mut row = ServerSummary { name: name.to_owned(), ..Default::default() };
        row.add_problem(ServerStatus::Error, why);
        Self::new(row, Vec::new())
    }
}

#[derive(Serialize)]
pub(crate) struct Summary {
    schema_version: u32,
    pub(crate) totals: Totals,
    pub(crate) servers: Vec<ServerSummary>,
    pub(crate) missing_shards: Vec<Shard>,
    pub(crate) overlaps: Vec<Overlap>,
}

/// A server that failed its gate and drifted is counted under both.
#[derive(Serialize)]
pub(crate) struct Totals {
    pub(crate) servers: usize,
    passed: usize,
    failed: usize,
    drifted: usize,
    no_answer: usize,
    #[serde(skip)]
    failed_and_drifted: usize,
}

impl Totals {
    /// Each server is in exactly one, so they add up. With a tag for a page's filter, and a label.
    pub(super) fn classes(&self) -> [(&'static str, &'static str, usize); 5] {
        let both = self.failed_and_drifted;
        [
            ("passed", "passed", self.passed),
            ("failed", "failed", self.failed - both),
            ("drifted", "drifted", self.drifted.saturating_sub(both)),
            ("failed-drifted", "failed and drifted", both),
            ("no-answer", "with no answer", self.no_answer),
        ]
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let classes = self
            .classes()
            .into_iter()
            .filter(|(tag, _, count)| *count > 0 || *tag != "failed-drifted");
        let counts = Vec::from_iter(classes.map(|(_, label, count)| format!("{count} {label}")));
        f.write_str(&counts.join(", "))
    }
}

impl Summary {
    pub(crate) fn new(mut outcomes: Vec<ServerOutcome>, missing_shards: Vec<Shard>) -> Self {
        outcomes.sort_by(|a, b| a.row.name.cmp(&b.row.name));
        let overlaps = overlap::find(
            outcomes.iter().map(|it| (it.row.name.as_str(), it.row.target.as_ref(), &it.catalogs)),
        );
        let servers: Vec<ServerSummary> = outcomes
            .into_iter()
            .map(|ServerOutcome { row, reviews, ran_at, .. }| ServerSummary {
                reviews,
                ran_at,
                ..row
            })
            .collect();
        let count =
            |holds: fn(&ServerSummary) -> bool| servers.iter().filter(|row| holds(row)).count();
        let totals = Totals {
            servers: servers.len(),
            passed: count(|row| row.status == ServerStatus::Passed),
            failed: count(|row| row.status == ServerStatus::Failed),
            drifted: count(|row| row.drifted),
            failed_and_drifted: count(|row| row.drifted && row.status == ServerStatus::Failed),
            no_answer: count(|row| row.status.answer() == Answer::Unknown),
        };
        Self { schema_version: 1, totals, servers, missing_shards, overlaps }
    }

    pub(crate) fn answer(&self) -> Answer {
        match self.servers.iter().map(|row| row.status).max() {
            Some(ServerStatus::Failed | ServerStatus::Drifted) => Answer::No,
            None | Some(ServerStatus::Passed) if self.missing_shards.is_empty() => Answer::Yes,
            _ => Answer::Unknown,
        }
    }

    pub(crate) fn worst_first(&self) -> Vec<&ServerSummary> {
        let mut rows: Vec<&ServerSummary> = self.servers.iter().collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.status));
        rows
    }
}
