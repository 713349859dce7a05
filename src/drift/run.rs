//! A run's target and verdicts, in the forms in which they are gated and compared.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::{
    attest::{CheckVerdict, Statement},
    model::{CheckId, Severity, Status, Target, Transport},
};

/// A server's name, in the form in which two are compared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Endpoint {
    pub(crate) transport: Transport,
    pub(crate) endpoint: String,
}

impl Endpoint {
    pub(crate) fn new(transport: Transport, endpoint: &str) -> Self {
        let url = Target::http(endpoint).ok().filter(|_| transport == Transport::Http);
        Self { transport, endpoint: url.map_or_else(|| endpoint.to_owned(), |url| url.endpoint) }
    }
}

impl From<&Target> for Endpoint {
    fn from(target: &Target) -> Self {
        Self::new(target.transport, &target.endpoint)
    }
}

impl From<&Statement> for Endpoint {
    fn from(statement: &Statement) -> Self {
        Self::new(statement.target().transport, &statement.target().endpoint)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.endpoint, self.transport)
    }
}

/// A status and its severity, ordered from least to most alarming.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Grade {
    pub(crate) status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) severity: Option<Severity>,
}

impl Grade {
    pub(crate) fn is_failure(self) -> bool {
        self.status == Status::Fail
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.severity.filter(|_| self.is_failure()) {
            Some(severity) => write!(f, "fail ({severity})"),
            None => self.status.fmt(f),
        }
    }
}

/// The conclusion of one check.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Judged {
    pub(crate) grade: Grade,
    /// By kind and name.
    pub(crate) items: BTreeMap<(String, String), Grade>,
}

/// Each check's conclusion, by id.
pub(crate) fn verdicts_of(statement: &Statement) -> BTreeMap<CheckId, Judged> {
    let judged = |verdict: &CheckVerdict| {
        let mut items = BTreeMap::new();
        for item in &verdict.items {
            let grade = Grade { status: item.status, severity: item.severity };
            let kept = items.entry((item.kind.clone(), item.name.clone())).or_insert(grade);
            *kept = grade.max(*kept);
        }
        let grade = Grade { status: verdict.status, severity: verdict.severity };
        (verdict.id.clone(), Judged { grade, items })
    };
    statement.verdicts().iter().map(judged).collect()
}
