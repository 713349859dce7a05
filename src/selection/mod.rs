//! Which tools a plan allows to be called, for the probe, the checks and the `-i` tool picker.

mod arguments;
#[cfg(test)]
mod tests;
#[cfg(feature = "client")]
mod unmatched;

use std::{collections::HashMap, fmt};

use serde_json::Value;
use wildmatch::WildMatch;

pub(crate) use self::arguments::UserArguments;
#[cfg(feature = "client")]
pub(crate) use self::unmatched::unmatched_names;
use crate::{
    base::json,
    catalog::{
        Tool, ToolKind,
        naming::{may_change_something, write_verb_in_name},
    },
    model::{Listing, Plan},
};

/// The decision about one tool name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ToolChoice<'l> {
    /// Its first definition, in the newest era that lists it.
    pub(crate) tool: Tool<'l>,
    /// The least safe kind that any era, or any duplicate of its name, gives it.
    pub(crate) kind: ToolKind,
    /// Why it is not called.
    pub(crate) withheld: Option<Withheld>,
}

impl ToolChoice<'_> {
    /// Whether it may change something, and so is called at most once in a run.
    pub(crate) fn changes_something(self) -> bool {
        self.kind != ToolKind::ReadOnly || may_change_something(self.tool)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Withheld {
    Denied,
    NotChosen,
    NeedsTask,
    NeedsArguments,
    DishonestName,
    Mutating,
    Unannotated,
    Destructive,
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Denied => "--deny names it",
            Self::NotChosen => "--only does not name it",
            Self::NeedsTask => "it can only be run as a task",
            Self::NeedsArguments => {
                "it needs arguments, and --no-invent-args is set; give them with --arg"
            }
            Self::DishonestName => {
                "it claims to be read-only but its name says otherwise; --allow-mutations calls it"
            }
            Self::Mutating => "it changes something; --allow-mutations calls it",
            Self::Unannotated => {
                "it has no annotations, so it may be destructive; --allow-destructive calls it"
            }
            Self::Destructive => "it is destructive; --allow-destructive calls it",
        })
    }
}

/// One decision for each tool name, in the order listed.
pub(crate) fn choose<'l>(plan: &Plan, listings: &'l [Listing]) -> Vec<ToolChoice<'l>> {
    let mut choices: Vec<ToolChoice<'l>> = Vec::new();
    let mut places = HashMap::new();
    for tool in listings.iter().flat_map(Listing::named_tools) {
        let place = *places.entry(tool.name()).or_insert(choices.len());
        match choices.get_mut(place) {
            Some(choice) => choice.kind = choice.kind.max(tool.kind()),
            None => choices.push(ToolChoice { tool, kind: tool.kind(), withheld: None }),
        }
    }
    let given = UserArguments::new(&plan.tools.arguments, listings);
    for choice in &mut choices {
        choice.withheld = withheld(*choice, plan, &given);
    }
    choices
}

fn withheld(choice: ToolChoice<'_>, plan: &Plan, given: &UserArguments<'_>) -> Option<Withheld> {
    let (tool, name) = (choice.tool, choice.tool.name());
    let among = |patterns: &[String]| patterns.iter().any(|pattern| matches_glob(pattern, name));
    let allowed = &plan.permissions;
    let may_destroy =
        allowed.allow_destructive || allowed.picked_tools.iter().any(|picked| picked == name);
    let may_mutate = may_destroy || allowed.allow_mutations;
    let lacks_arguments = || {
        let (schema, given) = (tool.input_schema().unwrap_or(&Value::Null), given.for_tool(name));
        json::strings(&schema["required"]).any(|field| !given.contains_key(field))
    };
    Some(match choice.kind {
        _ if among(&plan.tools.deny) => Withheld::Denied,
        _ if !plan.tools.only.is_empty() && !among(&plan.tools.only) => Withheld::NotChosen,
        _ if tool.definition()["execution"]["taskSupport"] == "required" => Withheld::NeedsTask,
        ToolKind::Destructive if !may_destroy => Withheld::Destructive,
        ToolKind::Unannotated if !may_destroy => Withheld::Unannotated,
        ToolKind::Mutating if !may_mutate => Withheld::Mutating,
        ToolKind::ReadOnly if !may_mutate && write_verb_in_name(tool).is_some() => {
            Withheld::DishonestName
        }
        _ if !plan.tools.invent_args && lacks_arguments() => Withheld::NeedsArguments,
        _ => return None,
    })
}

/// Whether a value of `--only` or `--deny`, in which `*` stands for any text, names this tool.
fn matches_glob(pattern: &str, name: &str) -> bool {
    pattern == name || (pattern.contains('*') && WildMatch::new(pattern).matches(name))
}
