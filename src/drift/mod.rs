//! What changed between two runs or two catalogs.
//!
//! ```no_run
//! use mcpvouch::drift::{Options, Snapshot, compare};
//!
//! // Parsing checks no signature. `Snapshot::from` takes what a `Verifier` believed.
//! let approved = Snapshot::parse(&std::fs::read("baseline.json")?)?;
//! let current = Snapshot::parse(&std::fs::read("report.json")?)?;
//! let drift = compare(&approved, &current, Options::default())?;
//! assert!(!drift.drifted(), "{}", drift.summary());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod approval;
mod bom;
mod code;
#[cfg(feature = "cli")]
pub(crate) mod ledger;
mod renewal;
#[cfg(feature = "cli")]
mod reviewed;
mod snapshot;
mod subject;
#[cfg(test)]
pub(crate) mod tests;
mod topic;
mod varying;
mod verdicts;
mod words;

use serde::Serialize;

pub use approval::{Approval, Review, Unapprovable, review};
pub use bom::{BomDrift, PackageChange, PackageMovement, compare_boms};
pub use code::{CodeChange, CodeDrift};
pub use renewal::{Renewal, renewal};
#[cfg(feature = "cli")]
pub(crate) use reviewed::{accepted, objection_to_reviewed, since_review};
pub(crate) use snapshot::FileKind;
pub use snapshot::{InvalidSnapshot, Snapshot};
pub use subject::{SubjectChange, SubjectPart};
#[cfg(feature = "cli")]
pub(crate) use topic::{Topic, holds_words};
pub use verdicts::{Movement, VerdictChange};
pub use words::TextEdit;
#[cfg(feature = "cli")]
pub(crate) use words::word_edits;

use crate::{
    attest::AttestedScore,
    base::escape,
    catalog::{
        EntryKind,
        changes::{Change, Detail, Weight},
    },
    checks::baseline::comparison,
    model::{Severity, TargetId},
};

const SCHEMA_VERSION: u32 = 1;

/// How to compare.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Also fail on a higher severity, a newly measured failure, a check that is no longer
    /// measured, and any change to the catalog.
    pub strict: bool,
    /// Compare runs of different targets, such as two versions of one server.
    pub allow_target_change: bool,
}

/// Why two snapshots cannot be compared.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Incomparable {
    /// They are about different servers.
    #[error(
        "the older is about {} and the newer about {}",
        escape::line(.0),
        escape::line(.1)
    )]
    #[non_exhaustive]
    Targets(String, String),
    /// One of the runs is incomplete: `older` or `newer`, and why.
    #[error("the {} run is incomplete ({}); check the server again", .0, escape::line(.1))]
    #[non_exhaustive]
    Incomplete(&'static str, String),
    /// One holds only a catalog, and the other none.
    #[error("one holds only a catalog and the other has none; use a run with the catalog phase")]
    NothingShared,
    /// The newer run did not look at the catalog, which may have changed in any way.
    #[error("the newer run has no catalog to compare; use a run with the catalog phase")]
    CatalogNotListed,
    /// Nothing drifted in what was read, and the newer run could not read all that the older pinned.
    #[error("in the newer run, {0}; check the server again")]
    #[non_exhaustive]
    Unread(String),
}

/// What changed. It serializes as `diff --output json` prints it.
#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    schema_version: u32,
    drifted: bool,
    strict: bool,
    pub(crate) old_target: Option<TargetId>,
    pub(crate) new_target: Option<TargetId>,
    /// Only under the same rubric and check inventory.
    pub(crate) score: Option<ScoreChange>,
    verdicts: Vec<VerdictChange>,
    catalog: Vec<CatalogChange>,
    pub(crate) subject: Vec<SubjectChange>,
    #[serde(skip_serializing_if = "CodeDrift::is_empty")]
    code: CodeDrift,
    /// What could not be compared.
    pub(crate) notes: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct ScoreChange {
    pub(crate) old: f64,
    pub(crate) new: f64,
    pub(crate) delta: f64,
}

/// One change to what a model is told. `name`, `old`, `new` and `words` are the server's own text,
/// so escape them to show them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CatalogChange {
    /// What kind of entry changed.
    pub kind: EntryKind,
    /// The entry's name.
    pub name: String,
    /// A path such as `inputSchema.properties.city`; empty for the whole entry.
    pub field: String,
    /// How much it matters.
    pub severity: Severity,
    /// The change in one sentence.
    pub summary: String,
    /// Whether only clients that open with `initialize` see it.
    pub legacy: bool,
    /// The text before, or another value as JSON.
    pub old: Option<String>,
    /// The text after, or another value as JSON.
    pub new: Option<String>,
    /// The two, compared word by word.
    pub words: Vec<TextEdit>,
    /// Whether it counts as drift.
    pub fails: bool,
    /// The flags with which an approval would allow it, where its entry differs in nothing else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub varying: Option<String>,
    #[serde(skip)]
    pub(crate) detail: Detail,
}

impl CatalogChange {
    /// Whether a whole entry is no longer listed.
    #[cfg(feature = "cli")]
    pub(crate) fn is_removal(&self) -> bool {
        self.topic() == Topic::Removal
    }
}

/// Compares verdict by verdict and tool by tool.
pub fn compare(old: &Snapshot, new: &Snapshot, options: Options) -> Result<Drift, Incomparable> {
    let (old_target, new_target) = (old.target.clone(), new.target.clone());
    if let (Some(old), Some(new)) = (&old_target, &new_target)
        && old != new
        && !options.allow_target_change
    {
        return Err(Incomparable::Targets(old.to_string(), new.to_string()));
    }
    old.require_complete("older").and(new.require_complete("newer"))?;
    let Options { strict, .. } = options;
    let (mut verdicts, mut catalog, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    let (mut score, mut unread) = (None, None);
    let runs = old.run.as_ref().zip(new.run.as_ref());
    if let Some((old, new)) = runs {
        verdicts = verdicts::compare(old, new, strict);
        let (before, after) = (old.judged_against(), new.judged_against());
        if old.predicate_type() == new.predicate_type()
            && before.rubric == after.rubric
            && before.check_inventory == after.check_inventory
        {
            score = old.score().zip(new.score()).map(score_change);
        } else {
            notes.push("The scores are not compared: the rubrics or check inventories differ.");
        }
    }
    match (&old.catalogs, &new.catalogs) {
        (Some(old), Some(new)) => {
            let comparison = comparison::compare(old, new);
            catalog = catalog_changes(comparison.changes, strict);
            unread = comparison.unread.into_iter().next();
            notes.extend(comparison.notes);
            if let Some((_, run)) = runs {
                varying::excuse_inconsistency(&mut verdicts, &old.varying, run, &catalog);
            }
        }
        _ if runs.is_none() => return Err(Incomparable::NothingShared),
        (None, None) => notes.push("Neither run has a catalog to compare."),
        (None, Some(_)) => notes.push("The catalogs are not compared: the older run has none."),
        (Some(_), None) => notes.push("The catalogs are not compared: the newer run has none."),
    }
    let lost_catalog = old.catalogs.is_some() && new.catalogs.is_none();
    let code = runs.map(|(old, new)| code::compare(old, new, options)).unwrap_or_default();
    let drifted = code.fails()
        || verdicts.iter().any(|change| change.fails)
        || catalog.iter().any(|change| change.fails)
        || (strict && lost_catalog);
    // passmcp's statements have no place for a catalog.
    if lost_catalog && !drifted && new.run.as_ref().is_some_and(|run| run.is_ours()) {
        return Err(Incomparable::CatalogNotListed);
    }
    if let Some(unread) = unread.filter(|_| !drifted) {
        return Err(Incomparable::Unread(unread.to_string()));
    }
    Ok(Drift {
        subject: runs.map(|(old, new)| subject::compare(old, new)).unwrap_or_default(),
        schema_version: SCHEMA_VERSION,
        code,
        drifted,
        strict,
        old_target,
        new_target,
        score,
        verdicts,
        catalog,
        notes,
    })
}

impl Snapshot {
    fn require_complete(&self, which: &'static str) -> Result<(), Incomparable> {
        let why = self.run.as_ref().and_then(|run| run.blocked());
        why.map_or(Ok(()), |why| {
            Err(Incomparable::Incomplete(which, escape::clip(why, 200).into()))
        })
    }
}

fn score_change((old, new): (&AttestedScore, &AttestedScore)) -> ScoreChange {
    let delta = ((new.total - old.total) * 10.0).round() / 10.0;
    ScoreChange { old: old.total, new: new.total, delta }
}

fn catalog_changes(changes: Vec<(Change, bool)>, strict: bool) -> Vec<CatalogChange> {
    let differ = words::Differ::new();
    let described = |(change, legacy): (Change, bool)| CatalogChange {
        kind: change.kind,
        severity: match change.weight {
            Weight::Minor => Severity::Minor,
            Weight::Major => Severity::Major,
            Weight::Critical => Severity::Critical,
        },
        words: differ.diff(
            change.old.as_deref().unwrap_or_default(),
            change.new.as_deref().unwrap_or_default(),
        ),
        fails: strict || change.weight > Weight::Minor,
        name: change.name,
        field: change.field,
        summary: change.summary,
        old: change.old,
        new: change.new,
        varying: change.varying,
        detail: change.detail,
        legacy,
    };
    let mut changes: Vec<CatalogChange> = changes.into_iter().map(described).collect();
    changes.sort_by_key(|change| std::cmp::Reverse(change.severity));
    changes
}

impl Drift {
    /// Whether something changed that should stop a deploy.
    pub fn drifted(&self) -> bool {
        self.drifted
    }

    /// Each verdict that changed, those that count as drift first.
    pub fn verdicts(&self) -> &[VerdictChange] {
        &self.verdicts
    }

    /// Each change to the catalog, worst first.
    pub fn catalog(&self) -> &[CatalogChange] {
        &self.catalog
    }

    /// Each change to the server's name or version, its artifacts or its BOM.
    pub fn subject(&self) -> &[SubjectChange] {
        &self.subject
    }

    /// What changed in the server's package.
    pub fn code(&self) -> &CodeDrift {
        &self.code
    }

    /// Whether no verdict, and nothing in the catalog or a package's code, changed at all.
    pub fn is_empty(&self) -> bool {
        self.verdicts.is_empty() && self.catalog.is_empty() && self.code.is_empty()
    }
}
