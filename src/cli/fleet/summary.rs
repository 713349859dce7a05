//! A fleet's result. It holds no time, so that shards and a single run give the same bytes.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::shard::Shard;
use crate::{
    catalog::Catalog,
    cli::Answer,
    model::{Counts, Report, Status, TargetId, Verdict},
    overlap::{self, Overlap},
};

/// How a server stands, from least to most pressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Standing {
    Passed,
    /// Its profile, its policy or its state could not be used.
    Error,
    Unreachable,
    Drifted,
    Failed,
}

impl Standing {
    pub(super) fn tone(self) -> Status {
        match self {
            Self::Passed => Status::Pass,
            Self::Error | Self::Unreachable => Status::Warn,
            Self::Drifted | Self::Failed => Status::Fail,
        }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Error => "error",
            Self::Unreachable => "unreachable",
            Self::Drifted => "drifted",
            Self::Failed => "failed",
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Row {
    pub(super) name: String,
    pub(super) status: Standing,
    /// Null when there was no answer.
    pub(super) gate_passed: Option<bool>,
    pub(super) drifted: bool,
    pub(super) detail: String,
    target: Option<TargetId>,
    verdict: Option<Verdict>,
    pub(super) score: Option<f64>,
    pub(super) grade: Option<String>,
    counts: Option<Counts>,
    /// Relative to the state folder.
    pub(super) report: Option<String>,
}

impl Row {
    fn blank(name: &str) -> Self {
        let (gate_passed, drifted, detail, target, verdict, score, grade, counts, report) =
            Default::default();
        Self {
            name: name.to_owned(),
            status: Standing::Passed,
            gate_passed,
            drifted,
            detail,
            target,
            verdict,
            score,
            grade,
            counts,
            report,
        }
    }

    pub(super) fn from_report(name: &str, report: &Report) -> Self {
        Self {
            target: Some(TargetId::from(&report.target)),
            verdict: Some(report.verdict),
            score: report.score.as_ref().map(|score| score.total),
            grade: report.score.as_ref().map(|score| score.grade.clone()),
            counts: Some(report.counts),
            ..Self::blank(name)
        }
    }

    /// Adds a problem. The status is the most pressing one.
    pub(super) fn note(&mut self, status: Standing, detail: String) {
        self.status = self.status.max(status);
        self.detail =
            if self.detail.is_empty() { detail } else { format!("{}; {detail}", self.detail) };
    }

    pub(super) fn shown_score(&self) -> String {
        self.score
            .zip(self.grade.as_ref())
            .map(|(score, grade)| format!("{score} {grade}"))
            .unwrap_or_default()
    }
}

/// A row, with the catalogs that overlaps are found in.
#[derive(Serialize, Deserialize)]
pub(super) struct Outcome {
    pub(super) row: Row,
    pub(super) catalogs: Vec<Catalog>,
}

impl Outcome {
    /// A server that was never contacted.
    pub(super) fn unchecked(name: &str, why: String) -> Self {
        let mut row = Row::blank(name);
        row.note(Standing::Error, why);
        Self { row, catalogs: Vec::new() }
    }
}

#[derive(Serialize)]
pub(super) struct Summary {
    schema_version: u32,
    pub(super) totals: Totals,
    pub(super) servers: Vec<Row>,
    pub(super) missing_shards: Vec<Shard>,
    pub(super) overlaps: Vec<Overlap>,
}

/// A server that failed its gate and drifted is counted under both.
#[derive(Serialize)]
pub(super) struct Totals {
    pub(super) servers: usize,
    passed: usize,
    failed: usize,
    drifted: usize,
    no_answer: usize,
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { passed, failed, drifted, no_answer, .. } = self;
        write!(f, "{passed} passed, {failed} failed, {drifted} drifted, {no_answer} with no answer")
    }
}

impl Summary {
    pub(super) fn new(mut outcomes: Vec<Outcome>, missing_shards: Vec<Shard>) -> Self {
        outcomes.sort_by(|a, b| a.row.name.cmp(&b.row.name));
        let named: Vec<_> = outcomes
            .iter()
            .map(|outcome| overlap::NamedCatalogs {
                name: &outcome.row.name,
                catalogs: outcome.catalogs.iter().collect(),
            })
            .collect();
        let overlaps = overlap::find(&named);
        let servers: Vec<Row> = outcomes.into_iter().map(|outcome| outcome.row).collect();
        let count = |holds: fn(&Row) -> bool| servers.iter().filter(|row| holds(row)).count();
        let totals = Totals {
            servers: servers.len(),
            passed: count(|row| row.status == Standing::Passed),
            failed: count(|row| row.status == Standing::Failed),
            drifted: count(|row| row.drifted),
            no_answer: count(|row| matches!(row.status, Standing::Error | Standing::Unreachable)),
        };
        Self { schema_version: 1, totals, servers, missing_shards, overlaps }
    }

    pub(super) fn answer(&self) -> Answer {
        match self.servers.iter().map(|row| row.status).max() {
            Some(Standing::Failed | Standing::Drifted) => Answer::No,
            None | Some(Standing::Passed) if self.missing_shards.is_empty() => Answer::Yes,
            _ => Answer::None,
        }
    }

    pub(super) fn worst_first(&self) -> Vec<&Row> {
        let mut rows: Vec<&Row> = self.servers.iter().collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.status));
        rows
    }
}
