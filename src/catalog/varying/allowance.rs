//! One `TOOL=KIND`.

use std::{collections::BTreeSet, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::base::{escape, words};

/// Every tool, and the instructions, prompts and templates.
pub(super) const ANY: &str = "*";
/// A longer name is not repeated in a flag.
const LONGEST_ADVISED_NAME: usize = 128;

/// A kind of value that an honest server writes into a definition as it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum VaryingKind {
    /// A date, with any time of day.
    Date,
    /// A name in the IANA time zone database.
    Timezone,
    /// One of the [paths of the start](super::StartPaths).
    Path,
    /// A version number.
    Version,
}

impl VaryingKind {
    pub(super) const ALL: [Self; 4] = [Self::Date, Self::Timezone, Self::Path, Self::Version];
}

impl fmt::Display for VaryingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&words::variant(self))
    }
}

/// Lets values of one kind differ in a tool's definition. It parses from `TOOL=KIND`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Allowance {
    /// A tool's name, or `*` for every tool and the instructions, prompts and templates.
    pub tool: String,
    /// What may differ.
    pub kind: VaryingKind,
}

impl Allowance {
    /// Whether it is for one tool, and not for `*`.
    pub fn names_a_tool(&self) -> bool {
        self.tool != ANY
    }

    /// As one word of a shell. The name may be a server's, so an odd one gives none.
    fn as_word(&self) -> Option<String> {
        let Self { tool, kind } = self;
        let word = format!("{tool}={kind}");
        let is_safe = tool.len() <= LONGEST_ADVISED_NAME
            && !tool.starts_with('-')
            && tool.chars().all(|c| c.is_alphanumeric() || "_-.:/@* ".contains(c))
            && escape::line(tool) == *tool
            && word.parse().is_ok_and(|parsed: Self| parsed == *self);
        is_safe.then(|| if tool.contains(['*', ' ']) { format!("'{word}'") } else { word })
    }
}

/// The flags that give these, where there are some and each can be typed.
pub(super) fn flags(allowances: &BTreeSet<Allowance>) -> Option<String> {
    let flags = allowances.iter().map(|it| Some(format!("--varying {}", it.as_word()?)));
    Some(flags.collect::<Option<Vec<_>>>()?.join(" ")).filter(|flags| !flags.is_empty())
}

/// Text that is no `TOOL=KIND`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidAllowance(&'static str);

impl FromStr for Allowance {
    type Err = InvalidAllowance;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.rsplit_once('=').map(|(tool, kind)| (tool.trim(), kind.trim()));
        let (tool, kind) = parts.filter(|(tool, _)| !tool.is_empty()).ok_or(InvalidAllowance(
            "write TOOL=KIND, such as get_time=timezone, or '*=date' for every tool",
        ))?;
        if tool != ANY && tool.contains(['*', ',', '=']) {
            return Err(InvalidAllowance("name one tool in full each time, or * alone for all"));
        }
        let is_named = |it: &VaryingKind| it.to_string().eq_ignore_ascii_case(kind);
        let kind = VaryingKind::ALL.into_iter().find(is_named).ok_or(InvalidAllowance(
            "the kind is one of date, timezone, path and version; give one each time",
        ))?;
        Ok(Self { tool: tool.to_owned(), kind })
    }
}
