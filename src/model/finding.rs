use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};

use super::Phase;
use crate::base::words;

/// The stable name of a check, such as `protocol.origin`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct CheckId(Cow<'static, str>);

impl CheckId {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&'static str> for CheckId {
    fn from(id: &'static str) -> Self {
        Self(id.into())
    }
}

impl From<String> for CheckId {
    fn from(id: String) -> Self {
        Self(id.into())
    }
}

impl PartialEq<&str> for CheckId {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for CheckId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What a check concluded, from least to most alarming.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// The check was not made.
    Skip,
    /// A fact that is neither good nor bad.
    Info,
    /// The evidence shows the right behaviour.
    Pass,
    /// A SHOULD is broken, or a practice hurts agents.
    Warn,
    /// A MUST is broken.
    Fail,
}

impl Status {
    /// Whether there is something to fix.
    pub fn is_problem(self) -> bool {
        self >= Self::Warn
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&words::variant(self))
    }
}

/// How much a warning or a failure matters, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// A failure takes 15 points from its category.
    Minor,
    /// A failure takes 40 points.
    Major,
    /// A failure takes all.
    Critical,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&words::variant(self))
    }
}

/// A status with its severity, ordered from least to most alarming.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Conclusion {
    /// What the check concluded.
    pub status: Status,
    /// Present on a warning or a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
}

impl Conclusion {
    pub(crate) const WARNING: Self = Self { status: Status::Warn, severity: Some(Severity::Minor) };

    pub(crate) fn is_failure(self) -> bool {
        self.status == Status::Fail
    }
}

impl fmt::Display for Conclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.severity.filter(|_| self.is_failure()) {
            Some(severity) => write!(f, "fail ({severity})"),
            None => self.status.fmt(f),
        }
    }
}

/// The conclusion of one check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// Which check.
    pub id: CheckId,
    /// The phase that it belongs to.
    pub phase: Phase,
    /// What a pass means, in a few words.
    pub title: String,
    /// The conclusion.
    pub status: Status,
    /// Present on a warning or a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// The check applies, and the server's answers did not let it be told, or not all of it. The
    /// status is then `skip`, or the warning or failure that the rest showed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undetermined: bool,
    /// What was seen, or why the check was skipped.
    pub detail: String,
    /// A one-line fix, on a warning or a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// What showed it: `req#N`, or the part of the evidence that is no request.
    pub evidence: Vec<String>,
    /// Where the check is documented.
    pub doc_url: String,
    /// Each offending tool, prompt or resource.
    pub items: Vec<Item>,
}

/// One tool, prompt or resource that a check has something to say about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Item {
    /// `tool`, `prompt`, `resource`, `template`, `skill`, `app`, `instructions`, `server_info`,
    /// `capabilities`, `host`, `list`, `method`, or `server` for a fault of the whole.
    pub kind: String,
    /// Its name or URI, as the server gave it.
    pub name: String,
    /// The conclusion about it.
    pub status: Status,
    /// Present on a warning or a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// The server's answers did not let the check be told for this item.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undetermined: bool,
    /// What was seen.
    pub detail: String,
}

impl Item {
    pub(crate) fn warn(kind: &str, name: &str, detail: impl Into<String>) -> Self {
        Self { status: Status::Warn, ..Self::fail(Severity::Minor, kind, name, detail) }
    }

    pub(crate) fn fail(
        severity: Severity,
        kind: &str,
        name: &str,
        detail: impl Into<String>,
    ) -> Self {
        Self { status: Status::Fail, severity: Some(severity), ..Self::info(kind, name, detail) }
    }

    pub(crate) fn skip(kind: &str, name: &str, detail: impl Into<String>) -> Self {
        Self { status: Status::Skip, ..Self::info(kind, name, detail) }
    }

    pub(crate) fn undetermined(kind: &str, name: &str, detail: impl Into<String>) -> Self {
        Self { undetermined: true, ..Self::skip(kind, name, detail) }
    }

    pub(crate) fn info(kind: &str, name: &str, detail: impl Into<String>) -> Self {
        let (kind, name, detail) = (kind.to_owned(), name.to_owned(), detail.into());
        Self { kind, name, status: Status::Info, severity: None, undetermined: false, detail }
    }
}
