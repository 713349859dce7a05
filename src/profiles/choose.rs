//! Which of the editors' servers a user means, and a draft profile of each under a name of its own.

use std::collections::HashSet;

use anyhow::bail;

use super::{
    draft::{Draft, free_name, profile_name},
    editors::{ConfiguredServer, SettingsFolders},
};
use crate::base::escape;

/// With no `wanted` names, it drafts every enabled server that can be used.
pub(crate) fn drafts(
    servers: &[ConfiguredServer],
    wanted: &[String],
    places: &SettingsFolders,
) -> anyhow::Result<Vec<Draft>> {
    let chosen: Vec<&ConfiguredServer> = match wanted {
        [] => servers.iter().filter(|entry| entry.enabled).collect(),
        _ => wanted.iter().map(|name| choose(servers, name)).collect::<Result<_, _>>()?,
    };
    let (mut taken, mut drafts) = (HashSet::new(), Vec::new());
    for entry in chosen {
        let name = profile_name(&entry.name);
        let free = free_name(&name, Some(entry.client), &mut taken);
        let quoted = escape::quote(&entry.name);
        match entry.draft(&free, places) {
            Ok(draft) => drafts.push(draft),
            Err(why) if wanted.is_empty() => tracing::warn!("{quoted} {why}, so it was left out"),
            Err(why) => bail!("{quoted} {why}"),
        }
    }
    Ok(drafts)
}

/// From the shortest to the one that is always unique.
fn names(entry: &ConfiguredServer) -> [String; 3] {
    let ConfiguredServer { name, client, scope, .. } = entry;
    [name.clone(), format!("{client}/{name}"), format!("{client}/{scope}/{name}")]
}

fn choose<'e>(
    entries: &'e [ConfiguredServer],
    typed: &str,
) -> anyhow::Result<&'e ConfiguredServer> {
    let called = |name: &str| {
        let is_called = |entry: &&_| names(entry).iter().any(|own| own.eq_ignore_ascii_case(name));
        entries.iter().filter(is_called).collect::<Vec<_>>()
    };
    let choices = |among: Vec<&ConfiguredServer>| {
        let shortest = among.into_iter().map(|entry| {
            let [short, longer, longest] = names(entry);
            [short, longer].into_iter().find(|name| called(name).len() == 1).unwrap_or(longest)
        });
        escape::line(&shortest.collect::<Vec<_>>().join(", ")).into_owned()
    };
    let quoted = escape::quote(typed);
    match called(typed) {
        found if found.is_empty() => {
            bail!("no server is named {quoted}; choose from {}", choices(entries.iter().collect()))
        }
        // Claude Code can hold one name twice for a project. Its own file comes first, and wins there too.
        found if found.iter().all(|entry| names(entry) == names(found[0])) => Ok(found[0]),
        found => bail!("{quoted} is ambiguous; choose from {}", choices(found)),
    }
}
