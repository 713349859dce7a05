//! What each change to a catalog asks of a reviewer, and the phrase that counts them all.

use serde_json::Value;

use super::{CatalogChange, Drift, Movement, PackageMovement};
use crate::{
    base::words::count,
    catalog::{EntryKind, changes::Nature},
    model::{Severity, TargetId},
};

/// From most to least pressing. It orders a review, and has no bearing on what counts as drift.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Topic {
    Suspect,
    Power,
    /// A tool that is not read-only.
    NewWritingTool,
    NewTool,
    NewEntry,
    /// A description, the instructions or a prompt's body.
    Rewording,
    /// Any other value that holds words.
    Text,
    Removal,
    /// An annotation or a policy that allows no more than before.
    Claim,
    Schema,
    Other,
}

impl CatalogChange {
    pub(crate) fn topic(&self) -> Topic {
        let detail = &self.detail;
        let path: Vec<&str> = detail.path.iter().map(String::as_str).collect();
        let is_all_text = detail.old.iter().chain(&detail.new).all(Value::is_string);
        let has_new_key = detail.old.is_none() && path.iter().any(|key| reads_as_words(key));
        match (detail.nature, self.kind, &path[..]) {
            (Nature::Suspect, ..) => Topic::Suspect,
            (Nature::Wider | Nature::Allowance, ..) => Topic::Power,
            (Nature::NewEntry, kind, _) if detail.brings_powers(kind) => Topic::Power,
            (Nature::NewEntry, EntryKind::Tool, _) => match self.severity {
                Severity::Critical => Topic::NewWritingTool,
                _ => Topic::NewTool,
            },
            (Nature::NewEntry, ..) => Topic::NewEntry,
            (Nature::RemovedEntry, ..) => Topic::Removal,
            (Nature::NoWider, ..) => Topic::Claim,
            (Nature::Remark, ..) => Topic::Other,
            (_, EntryKind::Instructions, _) | (_, EntryKind::Prompt, ["messages"]) => {
                Topic::Rewording
            }
            (_, _, ["description"]) => Topic::Rewording,
            (_, _, [.., "description"]) if is_all_text && detail.old.is_some() => Topic::Rewording,
            (_, EntryKind::Capabilities, [_] | ["extensions" | "experimental", _])
                if detail.old.is_none() =>
            {
                Topic::Power
            }
            (_, EntryKind::App, ["sha256"]) | (_, _, ["icons"]) => Topic::Other,
            (_, _, [.., "description" | "title"]) if is_all_text => Topic::Text,
            _ if has_new_key || detail.new.as_ref().is_some_and(holds_words) => Topic::Text,
            (_, _, ["inputSchema" | "outputSchema" | "arguments", ..]) => Topic::Schema,
            _ => Topic::Other,
        }
    }

    /// Whether a review calls it critical. Its `severity` also does for a step towards safety.
    pub(crate) fn is_alarming(&self) -> bool {
        self.severity == Severity::Critical && self.detail.nature != Nature::NoWider
    }
}

/// Whether any key or string in a value could be a phrase, and not just a name.
pub(crate) fn holds_words(value: &Value) -> bool {
    match value {
        Value::String(text) => reads_as_words(text),
        Value::Array(items) => items.iter().any(holds_words),
        Value::Object(members) => {
            members.iter().any(|(key, member)| reads_as_words(key) || holds_words(member))
        }
        _ => false,
    }
}

fn reads_as_words(text: &str) -> bool {
    const DIALECTS: [&str; 2] =
        ["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"];
    const LONGEST_NAME: usize = 24;
    let is_name = text.len() <= LONGEST_NAME && text.bytes().all(|byte| byte.is_ascii_graphic());
    !is_name && !DIALECTS.contains(&text)
}

impl Drift {
    /// A phrase such as `1 new power (critical), 2 new tools, 1 verdict got worse`.
    pub fn summary(&self) -> String {
        let topics: Vec<_> = self.catalog.iter().map(|it| (it.topic(), it.is_alarming())).collect();
        let of_catalog = |(wanted, noun, rest): (&[Topic], &str, &str)| {
            let found = topics.iter().filter(|(topic, _)| wanted.contains(topic));
            let label = critical_if(found.clone().any(|(_, is_alarming)| *is_alarming));
            counted(found.count(), noun, &format!("{rest}{label}"))
        };
        let pressing: [(&[Topic], _, _); 7] = [
            (&[Topic::Suspect], "suspect passage", ""),
            (&[Topic::Power], "new power", ""),
            (&[Topic::NewWritingTool], "new tool", " that may write"),
            (&[Topic::NewTool], "new read-only tool", ""),
            (&[Topic::NewEntry], "addition", " to the catalog"),
            (&[Topic::Rewording], "rewording", ""),
            (&[Topic::Text], "new text", ""),
        ];
        let lesser: [(&[Topic], _, _); 3] = [
            (&[Topic::Removal], "removal", ""),
            (&[Topic::Claim], "safety claim", ""),
            (&[Topic::Schema, Topic::Other], "other change", ""),
        ];
        let parts = (pressing.map(of_catalog).into_iter())
            .chain(self.code_phrases())
            .chain(self.verdict_phrases())
            .chain(lesser.map(of_catalog));
        match Vec::from_iter(parts.flatten()).join(", ") {
            parts if !parts.is_empty() => parts,
            _ if self.drifted => "the catalog is no longer measured".to_owned(),
            _ => "nothing changed".to_owned(),
        }
    }

    /// The older target and the newer, where they are not the same.
    pub(crate) fn other_targets(&self) -> Option<(&TargetId, &TargetId)> {
        self.old_target.as_ref().zip(self.new_target.as_ref()).filter(|(old, new)| old != new)
    }

    fn code_phrases(&self) -> [Option<String>; 4] {
        let (packages, changes) = (&self.code.packages, &self.code.changes);
        let swapped =
            packages.iter().filter(|it| it.change == PackageMovement::HashChanged).count();
        let label = critical_if(changes.iter().any(|it| it.severity == Severity::Critical));
        let target = self.other_targets().map(|_| "target".to_owned());
        let subject = self.subject.iter().map(|it| it.part.to_string());
        let parts: Vec<String> = target.into_iter().chain(subject).collect();
        [
            counted(changes.len(), "change", &format!(" to the build or its origin{label}")),
            counted(swapped, "package", " with a changed hash"),
            counted(packages.len() - swapped, "package", " changed"),
            (!parts.is_empty()).then(|| format!("another {}", parts.join(", "))),
        ]
    }

    fn verdict_phrases(&self) -> [Option<String>; 3] {
        let (untold, told): (Vec<_>, Vec<_>) =
            self.verdicts.iter().partition(|it| it.change == Movement::Undetermined);
        let worse = told.iter().filter(|change| change.fails).count();
        [
            counted(worse, "verdict", " got worse"),
            counted(untold.len(), "verdict", " could not be told"),
            counted(told.len() - worse, "verdict", " moved"),
        ]
    }
}

fn counted(n: usize, noun: &str, rest: &str) -> Option<String> {
    (n > 0).then(|| count(n, noun) + rest)
}

fn critical_if(is_critical: bool) -> &'static str {
    if is_critical { " (critical)" } else { "" }
}
