//! Whether an npm package may be installed under another name than it states.

use std::collections::HashSet;

use serde_json::Value;

use super::tree::Entry;
use crate::sbom::{installed::node::text, lockfile::node::split_name};

/// What a dependency's range, or an override, puts under a name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Target {
    /// The registry's package of that name.
    Itself,
    /// Such as `npm:other@1`.
    Package(String),
    /// A repository, an archive or a folder, which may have any name.
    Location,
}

impl Target {
    pub(super) fn of(wanted: &str) -> Self {
        match wanted.strip_prefix("npm:") {
            Some(alias) => Self::Package(split_name(alias).map_or(alias, |it| it.0).to_owned()),
            None if wanted.contains([':', '/']) => Self::Location,
            None => Self::Itself,
        }
    }
}

/// Each folder in these is an [`Entry::at`].
#[derive(Default)]
pub(super) struct Aliases {
    /// By the folder of the manifest, below which they hold.
    overrides: HashSet<(usize, String, Target)>,
    /// By the folder that the name leads to, and whether a project asks, and not a dependency.
    asked: HashSet<(usize, String, Target, bool)>,
}

impl Aliases {
    /// The overrides of npm, Yarn and pnpm. Returns how many there are.
    pub(super) fn add_overrides(&mut self, folder: Entry<'_>, manifest: &Value) -> usize {
        let before = self.overrides.len();
        let tables =
            [&manifest["overrides"], &manifest["resolutions"], &manifest["pnpm"]["overrides"]];
        let mut pending = Vec::from_iter(tables.into_iter().filter_map(Value::as_object).flatten());
        while let Some((selector, value)) = pending.pop() {
            pending.extend(value.as_object().into_iter().flatten());
            let Some(wanted) = value.as_str().or(value["."].as_str()) else { continue };
            // `$name` stands for the project's own dependency.
            let own = wanted.strip_prefix('$').and_then(|name| {
                let groups = ["dependencies", "devDependencies", "optionalDependencies"];
                groups.iter().map(|it| text(&manifest[it], name)).find(|it| !it.is_empty())
            });
            let target = Target::of(own.unwrap_or(wanted));
            self.overrides.insert((folder.at, selected_name(selector).to_owned(), target));
        }
        self.overrides.len() - before
    }

    pub(super) fn add_need(
        &mut self,
        to: Entry<'_>,
        name: &str,
        target: &Target,
        by_project: bool,
    ) {
        self.asked.insert((to.at, name.to_owned(), target.clone(), by_project));
    }

    /// Whether what lies at `place` was asked for as `name`, and is the package that was asked for.
    /// One dependency's alias does not speak for another that needs the package of that name.
    pub(super) fn allow(&self, place: Entry<'_>, name: &str, stated: &str) -> bool {
        let real = place.followed().unwrap_or(place).at;
        let is_asked = |target: &Target, by_project| {
            self.asked.contains(&(real, name.to_owned(), target.clone(), by_project))
        };
        let is_needed_itself = is_asked(&Target::Itself, true) || is_asked(&Target::Itself, false);
        [Target::Package(stated.to_owned()), Target::Location].iter().any(|target| {
            let overrides =
                |it: Entry<'_>| self.overrides.contains(&(it.at, name.to_owned(), target.clone()));
            place.parent().ancestors().any(overrides)
                || is_asked(target, true)
                || (is_asked(target, false) && !is_needed_itself)
        })
    }
}

/// The last name in npm's `b@1`, Yarn's `**/a/b` or pnpm's `a@1>b`, with its scope.
fn selected_name(selector: &str) -> &str {
    // In a range such as `@>1` or `@1 || >2`, the sign parts no names.
    let mut signs = selector.rmatch_indices('>').map(|it| it.0);
    let parting = signs.find(|&at| !selector[..at].ends_with(['@', ' ', '|']));
    let path = parting.map_or(selector, |at| &selector[at + 1..]);
    let mut starts = path.rmatch_indices('/').map(|it| it.0 + 1).chain([0]);
    let last = starts.next().unwrap_or_default();
    let scope = starts.next().filter(|&at| path[at..].starts_with('@'));
    let named = &path[scope.unwrap_or(last)..];
    split_name(named).map_or(named, |it| it.0)
}
