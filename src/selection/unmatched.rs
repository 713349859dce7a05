//! Names in a plan that match nothing the server lists.

use super::{ToolChoice, UserArguments, arguments::suggestion, matches_glob};
use crate::{
    base::escape,
    model::{Listing, Plan},
};

/// A message for each `--only`, `--deny` or `--arg` that matches nothing the server lists.
///
/// A `--deny` may name a tool that this server lacks, since one list can serve many servers. It is
/// a mistake only within two edits of a tool that would be called and changes something.
pub(crate) fn unmatched_names(
    plan: &Plan,
    listings: &[Listing],
    choices: &[ToolChoice<'_>],
) -> Vec<String> {
    let listed = || choices.iter().map(|choice| choice.tool.name());
    let is_unmatched = |pattern: &&String| !listed().any(|name| matches_glob(pattern, name));
    let mistake = |what: &str, typed: &str, near: String| {
        format!("{what} {} names no tool{near}", escape::quote(typed))
    };
    let only = plan.tools.only.iter().filter(is_unmatched);
    let only = only.map(|typed| mistake("--only", typed, suggestion(typed, listed())));
    let deny = plan.tools.deny.iter().filter(is_unmatched).filter_map(|typed| {
        let at_risk =
            choices.iter().filter(|choice| choice.withheld.is_none() && choice.changes_something());
        let near = at_risk.map(|choice| choice.tool.name()).find(|name| {
            name.len().abs_diff(typed.len()) <= 2
                && strsim::osa_distance(&name.to_lowercase(), &typed.to_lowercase()) <= 2
        })?;
        Some(mistake("the denied name", typed, suggestion(typed, [near])))
    });
    only.chain(deny).chain(UserArguments::new(&plan.tools.arguments, listings).mistakes).collect()
}
