//! What an approval lets differ in a definition. spec/README.md states the same rules in prose.

mod alignment;
mod allowance;
mod paths;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::BTreeSet;

pub use allowance::{Allowance, InvalidAllowance, VaryingKind};
pub use paths::StartPaths;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{allowance::ANY, tokens::Reader};
use super::{EntryKind, name_of};

/// How many forms of one entry another form is tried against. An honest server's first one fits.
pub(crate) const MOST_FORMS: usize = 64;

/// What an approval lets vary in its definitions. By default, nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Variance {
    /// What may differ from this run's definitions.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) allowed: BTreeSet<Allowance>,
    /// Those of this run's arguments, working folder and home folder that its definitions show.
    #[serde(default, skip_serializing_if = "StartPaths::is_empty")]
    pub(crate) paths: StartPaths,
}

impl Variance {
    /// For the plan of a run that is to be approved with these.
    pub fn new(allowances: impl IntoIterator<Item = Allowance>) -> Self {
        Self { allowed: allowances.into_iter().collect(), paths: StartPaths::default() }
    }

    /// What may vary, in order.
    pub fn allowances(&self) -> impl Iterator<Item = &Allowance> {
        self.allowed.iter()
    }

    /// Whether `served` is the `approved` definition, but for what may vary in it. Instructions
    /// are a JSON string. `start` is of the server that gave `served`.
    pub fn allows(
        &self,
        kind: EntryKind,
        approved: &Value,
        served: &Value,
        start: &StartPaths,
    ) -> bool {
        self.is_alike_in(&self.kinds_in(kind, name_of(approved)), approved, served, start)
    }

    /// The flags, such as `--varying get_time=timezone`, with which an approval would allow
    /// `served`. `None` where it is allowed already, or differs in more. It is safe to print.
    pub fn advice(
        &self,
        kind: EntryKind,
        approved: &Value,
        served: &Value,
        start: &StartPaths,
    ) -> Option<String> {
        allowance::flags(&self.lacking(kind, approved, served, start)?)
    }

    /// Like [`Self::advice`], for several forms of one entry: each side's must be among the other's.
    pub(crate) fn advice_on_forms(
        &self,
        kind: EntryKind,
        approved: &[&Value],
        served: &[&Value],
        start: &StartPaths,
    ) -> Option<String> {
        let mut lacking = BTreeSet::new();
        let least = |old: &[&Value], new: &[&Value]| {
            let pairs = old.iter().flat_map(|old| new.iter().map(move |new| (*old, *new)));
            let ways = pairs.take(MOST_FORMS).map(|(old, new)| self.lacking(kind, old, new, start));
            ways.flatten().min_by_key(BTreeSet::len)
        };
        if approved.len().max(served.len()) > MOST_FORMS {
            return None;
        }
        for form in served {
            lacking.extend(least(approved, &[*form])?);
        }
        approved.iter().try_for_each(|form| least(&[*form], served).map(drop))?;
        allowance::flags(&lacking)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.allowed.is_empty() && self.paths.is_empty()
    }

    /// Whether anything may vary in the entry of this name.
    pub(crate) fn covers(&self, kind: EntryKind, name: &str) -> bool {
        !self.kinds_in(kind, name).is_empty()
    }

    /// What this allows and `other` does not.
    pub(crate) fn beyond<'v>(&'v self, other: &'v Self) -> impl Iterator<Item = &'v Allowance> {
        self.allowed.iter().filter(|it| !other.has(&it.tool, it.kind))
    }

    fn has(&self, tool: &str, kind: VaryingKind) -> bool {
        let named = |tool: &str| self.allowed.contains(&Allowance { tool: tool.to_owned(), kind });
        !self.allowed.is_empty() && (named(ANY) || named(tool))
    }

    fn kinds_in(&self, kind: EntryKind, name: &str) -> Vec<VaryingKind> {
        let is_allowed = |it: &_| scope(kind, name).is_some_and(|tool| self.has(tool, *it));
        VaryingKind::ALL.into_iter().filter(is_allowed).collect()
    }

    /// The fewest further allowances with which `served` would be allowed, if any would do.
    fn lacking(
        &self,
        kind: EntryKind,
        approved: &Value,
        served: &Value,
        start: &StartPaths,
    ) -> Option<BTreeSet<Allowance>> {
        // An allowance for a tool of this name would be one for every tool.
        let name = name_of(approved);
        let tool = scope(kind, name).filter(|_| (kind, name) != (EntryKind::Tool, ANY))?;
        let mut needed = VaryingKind::ALL.to_vec();
        if !self.is_alike_in(&needed, approved, served, start) {
            return None;
        }
        // From the last, so that `29.12.2026` is taken for a date and not for a version.
        for spare in VaryingKind::ALL.into_iter().rev().filter(|it| !self.has(tool, *it)) {
            let fewer: Vec<_> = needed.iter().copied().filter(|it| *it != spare).collect();
            if self.is_alike_in(&fewer, approved, served, start) {
                needed = fewer;
            }
        }
        needed.retain(|it| !self.has(tool, *it));
        Some(needed.into_iter().map(|kind| Allowance { tool: tool.to_owned(), kind }).collect())
    }

    fn is_alike_in(
        &self,
        kinds: &[VaryingKind],
        approved: &Value,
        served: &Value,
        start: &StartPaths,
    ) -> bool {
        let readers = [&self.paths, start].map(|paths| Reader { kinds, paths });
        name_of(approved) == name_of(served) && alignment::values(approved, served, &readers)
    }
}

/// The narrowest `tool` of an allowance that covers this entry.
fn scope(kind: EntryKind, name: &str) -> Option<&str> {
    match kind {
        EntryKind::Tool => Some(name),
        EntryKind::Instructions | EntryKind::Prompt | EntryKind::Template => Some(ANY),
        EntryKind::Skill | EntryKind::App | EntryKind::Capabilities | EntryKind::ServerInfo => None,
    }
}
