//! A change in full, for a review. The rest of a `Change` is shortened to fit a message.

use serde_json::Value;

use super::{APP_POWERS, SAFETY_HINTS};
use crate::catalog::{EntryKind, Tool, ToolKind};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Detail {
    pub(crate) nature: Nature,
    /// Each key as the server gave it.
    pub(crate) path: Vec<String>,
    pub(crate) old: Option<Value>,
    /// For a new entry, its whole definition.
    pub(crate) new: Option<Value>,
    /// Each form of a new prompt's body, or of a new app.
    pub(crate) contents: Vec<Value>,
    /// The id of a check that it makes worse.
    pub(crate) worsens: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Nature {
    /// The summary says all of it.
    #[default]
    Remark,
    /// A text check objects to a new passage.
    Suspect,
    /// More may vary than the approval allowed.
    Allowance,
    NewEntry,
    RemovedEntry,
    /// A tool, an app or a skill may do more than it could, or it cannot be told that it may not.
    Wider,
    /// It says that it does less, or states what was unset.
    NoWider,
    /// Any other value.
    Value,
}

impl Detail {
    pub(super) fn of(nature: Nature) -> Self {
        Self { nature, ..Self::default() }
    }

    /// Whether a new app says what it may reach, or a new skill what it may run.
    pub(crate) fn brings_powers(&self, kind: EntryKind) -> bool {
        self.new.iter().chain(&self.contents).any(|entry| match kind {
            EntryKind::App => states_app_power(entry),
            EntryKind::Skill => entry["frontmatter"].get("allowed-tools").is_some(),
            _ => false,
        })
    }

    /// The nature of a change to one of a tool's safety annotations.
    pub(super) fn of_hint(&self, [before, after]: [&Value; 2]) -> Option<Nature> {
        let [parent, hint] = &self.path[..] else { return None };
        let is_hint = parent == "annotations" && SAFETY_HINTS.contains(&hint.as_str());
        let widens = admits_risk(after, hint) && !admits_risk(before, hint);
        (is_hint && self.new.iter().all(Value::is_boolean)).then_some(match widens {
            true => Nature::Wider,
            false => Nature::NoWider,
        })
    }

    /// Whether a list of powers only lost members. A whole policy that goes may uncover another.
    pub(super) fn only_narrows(&self) -> bool {
        let Some((_, parents)) = self.path.split_last() else { return false };
        let is_inside = parents.iter().any(|it| it == "frontmatter" || APP_POWERS.contains(&&**it));
        is_inside
            && match (&self.old, &self.new) {
                (_, None) => true,
                (Some(Value::Array(old)), Some(Value::Array(new))) => {
                    let old: std::collections::HashSet<&Value> = old.iter().collect();
                    new.iter().all(|it| old.contains(it))
                }
                _ => false,
            }
    }
}

pub(super) fn states_app_power(value: &Value) -> bool {
    let text = value.to_string();
    APP_POWERS.iter().any(|power| text.contains(power))
}

/// Whether a tool leaves open the risk that this hint is about. One that is unset does.
fn admits_risk(definition: &Value, hint: &str) -> bool {
    let tool = Tool::new(definition);
    match (hint, tool.kind()) {
        ("openWorldHint", _) => tool.hint(hint) != Some(false),
        (_, ToolKind::ReadOnly) => false,
        ("destructiveHint", kind) => kind != ToolKind::Mutating,
        ("idempotentHint", _) => tool.hint(hint) != Some(true),
        _ => true,
    }
}
