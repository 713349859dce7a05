//! One member of a monorepo, out of the lockfiles of the whole.

use std::{collections::BTreeSet, path::Path};

use super::{BadInput, Graph, ROOT, manifest};
use crate::base::{escape, words};

/// Keeps the lockfiles that hold the member, each cut down to what it needs. `wanted` is its name
/// or its folder, and `top` is where the lockfiles lie.
pub(super) fn select(
    lockfiles: Vec<(String, Graph)>,
    wanted: &str,
    top: Option<&Path>,
) -> Result<Vec<(String, Graph)>, BadInput> {
    let mut selected = Vec::new();
    for (name, graph) in &lockfiles {
        let Some((at, folder)) = find(graph, wanted)? else { continue };
        let mut member = graph.rooted_at(*at);
        let is_described =
            top.is_some_and(|top| manifest::describe_root(&mut member, &top.join(folder), top));
        // Only its manifest could show that a registry's package of that name is the same one.
        member.packages[ROOT].is_private |= !is_described;
        selected.push((name.clone(), member));
    }
    if selected.is_empty() { Err(not_found(&lockfiles, wanted)) } else { Ok(selected) }
}

fn find<'g>(graph: &'g Graph, wanted: &str) -> Result<Option<&'g (usize, String)>, BadInput> {
    let name = graph.ecosystem().normal_name(wanted);
    let path = wanted.replace('\\', "/");
    let path = path.trim_start_matches("./").trim_end_matches('/');
    let mut named =
        graph.members.iter().filter(|(at, _)| !name.is_empty() && graph.packages[*at].name == name);
    match (named.next(), named.next()) {
        (Some((one, _)), Some((other, _))) if one != other => Err(BadInput(format!(
            "several members are named {}; name one by its folder",
            escape::quote(wanted)
        ))),
        (Some(member), _) => Ok(Some(member)),
        _ => Ok(graph.members.iter().find(|(_, folder)| !path.is_empty() && folder == path)),
    }
}

fn not_found(lockfiles: &[(String, Graph)], wanted: &str) -> BadInput {
    let names: BTreeSet<&str> = (lockfiles.iter())
        .flat_map(|(_, graph)| graph.members.iter().map(|(at, _)| &*graph.packages[*at].name))
        .filter(|name| !name.is_empty())
        .collect();
    if names.is_empty() {
        return no_members();
    }
    let names = words::first_of(names.into_iter().map(escape::quote), 20);
    BadInput(format!("it has no workspace member {}; name one of {names}", escape::quote(wanted)))
}

pub(super) fn no_members() -> BadInput {
    let cause = "it shows no workspace members; name the top folder of a monorepo that has a \
        lockfile of npm 7 or later, pnpm, Yarn 2 or later, Bun, uv or Cargo";
    BadInput(cause.to_owned())
}
