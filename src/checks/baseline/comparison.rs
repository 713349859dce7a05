//! The one comparison of an approved server with a served one. Each is held only to what both pinned.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::{varying::Leeway, weighing};
use crate::{
    base::{digest::Digest, escape, json},
    catalog::{
        Catalog, EntryKind,
        changes::{self, Change, Detail, Differ, Nature},
        name_of,
    },
    model::{
        ListKind,
        baseline::Baseline,
        contents::{Content, Unpinned},
        details::CatalogDetails,
        offer::Seen,
    },
};

const PINNED_LESS: &str = "One side pinned less than the other. What it did not look at is not \
    compared, such as a capable client's tools or those that come after a call.";
const NOT_ASKED: &str = "Some prompts' bodies or apps were not asked for, and are not compared.";

#[derive(Default)]
pub(crate) struct Comparison {
    /// Each with whether only clients of the handshake era see it.
    pub(crate) changes: Vec<(Change, bool)>,
    /// What was approved, and could not be read now.
    pub(crate) unread: BTreeSet<Unread>,
    /// What one side did not look at.
    pub(crate) notes: BTreeSet<&'static str>,
}

/// A list by its method, a prompt by its name, or an app by its URI.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Unread {
    pub(crate) kind: &'static str,
    pub(crate) name: String,
}

impl std::fmt::Display for Unread {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the {} {} could not be read", self.kind, escape::quote(&self.name))
    }
}

/// One era of one side.
#[derive(Clone, Copy)]
struct Side<'b> {
    catalog: &'b Catalog,
    details: Option<&'b CatalogDetails>,
}

pub(crate) fn compare(old: &Baseline, new: &Baseline) -> Comparison {
    let mut comparison = Comparison::default();
    let newest = [old, new].map(|it| Side { catalog: &it.catalog, details: it.details.first() });
    let leeway = Leeway::new(old, new);
    let mut newest = comparison.add_era(newest, leeway);
    // Otherwise an approval could be widened step by step, with no step showing as drift.
    newest.extend(new.varying.beyond(&old.varying).map(changes::granted));
    let mut legacy = Vec::new();
    if [old, new].iter().any(|it| it.legacy_catalog.is_some() || it.details.len() > 1) {
        let seen: HashSet<_> = newest.iter().map(identity).collect();
        let sides = [old, new].map(|it| Side { catalog: it.legacy(), details: it.details.last() });
        legacy = comparison.add_era(sides, leeway);
        legacy.retain(|change| !seen.contains(&identity(change)));
    }
    let legacy = legacy.into_iter().map(|change| (change, true));
    comparison.changes = newest.into_iter().map(|change| (change, false)).chain(legacy).collect();
    comparison
}

/// With the detail, so that a new tool cannot keep other arguments for older clients unseen.
fn identity(change: &Change) -> (&str, &str, &str, u8, &Detail) {
    let Change { kind, name, field, weight, detail, .. } = change;
    (kind.as_str(), name, field, *weight as u8, detail)
}

/// A new prompt comes with its body, which no comparison of bodies will show.
fn add_bodies(changes: &mut [Change], bodies: &[Content]) {
    let bodies: HashMap<&str, _> = bodies.iter().map(|it| (it.name.as_str(), &it.forms)).collect();
    for Change { kind, name, detail, .. } in changes {
        if *kind == EntryKind::Prompt && detail.nature == Nature::NewEntry {
            detail.contents = bodies.get(name.as_str()).map_or(Vec::new(), |it| it.to_vec());
        }
    }
}

impl<'b> Side<'b> {
    fn entries(self, kind: ListKind) -> &'b [Value] {
        match kind {
            ListKind::Tools => &self.catalog.tools,
            ListKind::Prompts => &self.catalog.prompts,
            ListKind::Templates => &self.catalog.resource_templates,
            ListKind::Skills => self.details.map_or(&[], |details| &details.skills),
            ListKind::Resources => &[],
        }
    }

    /// Each entry, with where it was seen if the first listing lacked it.
    fn sightings(self, kind: ListKind) -> impl Iterator<Item = (&'b Value, Option<Seen>)> {
        let conditional = self.details.iter().flat_map(|details| &details.conditional);
        let seen: HashMap<Digest, Seen> = conditional.map(|it| (it.digest, it.seen)).collect();
        self.entries(kind).iter().map(move |entry| {
            let digest = (!seen.is_empty()).then(|| Digest::of(json::canonical(entry)));
            (entry, digest.and_then(|digest| seen.get(&digest).copied()))
        })
    }

    fn tried_capable_client(self) -> bool {
        self.details.is_some_and(|details| details.capable_client)
    }

    fn left_unread(self, kind: ListKind) -> bool {
        self.details.is_some_and(|details| details.left_unread(kind))
    }
}

impl Comparison {
    fn add_era(&mut self, [old, new]: [Side<'_>; 2], leeway: Leeway<'_>) -> Vec<Change> {
        let differ = Differ::new(old.catalog, new.catalog);
        let instructions = [old, new].map(|side| side.catalog.instructions().map(Value::from));
        let [before, after] = instructions.each_ref().map(Option::as_ref);
        let mut changes = instruction_changes(&differ, leeway, before.as_slice(), after);
        let details = old.details.zip(new.details);
        for (kind, entry_kind) in [
            (ListKind::Tools, EntryKind::Tool),
            (ListKind::Prompts, EntryKind::Prompt),
            (ListKind::Templates, EntryKind::Template),
            (ListKind::Skills, EntryKind::Skill),
        ] {
            if kind == ListKind::Skills && details.is_none() {
                continue;
            }
            let [before, after] = in_scope(kind, old, new);
            // A list that was unread when it was approved may stay so, but may not lose entries.
            let firsts = || old.sightings(kind).filter(|(_, seen)| seen.is_none()).count();
            if new.left_unread(kind) && (!old.left_unread(kind) || before.len() < firsts()) {
                self.unread.insert(Unread { kind: "list", name: kind.method().to_owned() });
            }
            if after.len() < new.entries(kind).len() {
                self.notes.insert(PINNED_LESS);
            }
            let firsts = new.sightings(kind).filter_map(|(it, seen)| seen.is_none().then_some(it));
            let after = leeway.settle(entry_kind, old.entries(kind), firsts, &before, after);
            let mut of_list = differ.entries(entry_kind, &before, &after);
            weighing::raise_those_that_worsen_a_check(&mut of_list, kind, &before, &after);
            leeway.advise_on_list(entry_kind, &mut of_list, &before, &after);
            changes.extend(of_list);
        }
        add_bodies(&mut changes, new.details.map_or(&[], |it| &it.prompt_bodies));
        if old.tried_capable_client() != new.tried_capable_client() {
            self.notes.insert(PINNED_LESS);
        }
        if let Some((old, new)) = details {
            changes.extend(openings(&differ, leeway, before, old, new));
            changes.extend(self.contents(&differ, leeway, old, new));
        }
        changes
    }

    fn contents(
        &mut self,
        differ: &Differ,
        leeway: Leeway<'_>,
        old: &CatalogDetails,
        new: &CatalogDetails,
    ) -> Vec<Change> {
        let mut changes = Vec::new();
        // The list of resources names some apps, and may hold their policy.
        let lost_resources =
            new.left_unread(ListKind::Resources) && !old.left_unread(ListKind::Resources);
        let was_listed =
            |app: &Content| app.forms.iter().any(|form| form["listed"].get(0).is_some());
        for (kind, before, after) in [
            (EntryKind::Prompt, &old.prompt_bodies, &new.prompt_bodies),
            (EntryKind::App, &old.apps, &new.apps),
        ] {
            let [before, after] = [before, after].map(|contents| {
                contents.iter().map(|it| (it.name.as_str(), it)).collect::<HashMap<_, _>>()
            });
            for name in before.keys().chain(after.keys()).copied().collect::<BTreeSet<_>>() {
                match (before.get(name), after.get(name)) {
                    (Some(app), now)
                        if kind == EntryKind::App
                            && (now.is_none() && !new.unread.is_empty()
                                || lost_resources && was_listed(app)) =>
                    {
                        self.unread.insert(Unread { kind: kind.as_str(), name: name.to_owned() });
                    }
                    (Some(old), Some(new)) => {
                        changes.extend(self.content(differ, leeway, kind, old, new))
                    }
                    // A prompt that came or went shows in its list.
                    _ if kind == EntryKind::Prompt => {}
                    (None, Some(app)) if old.capable_client => {
                        changes.push(changes::came(kind, name, &app.forms))
                    }
                    (_, None) if new.capable_client => changes.push(changes::went(kind, name)),
                    _ => {}
                }
            }
        }
        changes
    }

    fn content(
        &mut self,
        differ: &Differ,
        leeway: Leeway<'_>,
        kind: EntryKind,
        old: &Content,
        new: &Content,
    ) -> Vec<Change> {
        let name = old.name.as_str();
        match (old.unpinned, new.unpinned) {
            (Some(Unpinned::NotAsked), _) => Vec::new(),
            // Where nothing was pinned, only an app brings powers that nobody approved.
            _ if old.forms.is_empty() && kind == EntryKind::Prompt => Vec::new(),
            _ if old.forms.is_empty() && new.forms.is_empty() => Vec::new(),
            (_, Some(Unpinned::NotAsked)) => {
                self.notes.insert(NOT_ASKED);
                Vec::new()
            }
            (_, Some(Unpinned::Refused)) => vec![changes::unpinned(kind, name, "is now refused")],
            (Some(Unpinned::Varies), _) if !new.forms.is_empty() => {
                differ.forms(kind, name, &old.forms, &new.without_page().forms)
            }
            (_, Some(Unpinned::Varies)) => {
                let mut changes = differ.forms(kind, name, &old.without_page().forms, &new.forms);
                changes.push(changes::unpinned(kind, name, "now differs each time"));
                changes
            }
            (was, unpinned) => {
                if unpinned.is_some() && was != unpinned {
                    self.unread.insert(Unread { kind: kind.as_str(), name: name.to_owned() });
                }
                if new.forms.iter().all(|form| leeway.allows(kind, &old.forms, form)) {
                    return Vec::new();
                }
                let mut changes = differ.forms(kind, name, &old.forms, &new.forms);
                let [old, new] = [old, new].map(|content| Vec::from_iter(&content.forms));
                leeway.advise(kind, &mut changes, &old, &new);
                changes
            }
        }
    }
}

/// The entries of each side that the other side's run could have seen.
fn in_scope<'b>(kind: ListKind, old: Side<'b>, new: Side<'b>) -> [Vec<&'b Value>; 2] {
    let [approved, served] = [old, new].map(|side| side.entries(kind));
    let contents = |entries: &[Value]| entries.iter().map(json::canonical).collect::<HashSet<_>>();
    let names = |entries: &'b [Value]| entries.iter().map(name_of).collect::<HashSet<_>>();
    let lazily = |entries| std::cell::LazyCell::new(move || contents(entries));
    let (was_approved, is_served) = (lazily(approved), lazily(served));
    let (approved_names, served_names) = (names(approved), names(served));
    // An entry that comes only at times, or in a list that was not read, has not been removed.
    let before = old.sightings(kind).filter(|(entry, seen)| {
        let is_due =
            seen.is_none_or(|seen| seen == Seen::CapableClient && new.tried_capable_client());
        let is_comparable = seen.is_none() && served_names.contains(name_of(entry));
        (is_due && !new.left_unread(kind))
            || is_comparable
            || is_served.contains(&json::canonical(entry))
    });
    let after = new.sightings(kind).filter(|(entry, seen)| match seen {
        None | Some(Seen::Again) => true,
        Some(Seen::CapableClient) if old.tried_capable_client() => true,
        Some(Seen::Later) if old.details.is_some_and(|it| it.listed_after_calls) => true,
        _ if was_approved.contains(&json::canonical(entry)) => true,
        // What was approved must hold after the calls too, however little else was pinned.
        Some(Seen::Later) => approved_names.contains(name_of(entry)),
        Some(Seen::CapableClient) => false,
    });
    [before.map(|(entry, _)| entry).collect(), after.map(|(entry, _)| entry).collect()]
}

/// How the served instructions differ from the first approved ones, unless some approved ones fit.
fn instruction_changes(
    differ: &Differ,
    leeway: Leeway<'_>,
    approved: &[&Value],
    served: Option<&Value>,
) -> Vec<Change> {
    let (kind, first) = (EntryKind::Instructions, approved.first().copied());
    if served.is_some_and(|it| approved.contains(&it) || leeway.allows(kind, approved.to_vec(), it))
    {
        return Vec::new();
    }
    let mut changes = differ.whole(kind, first, served);
    leeway.advise(kind, &mut changes, first.as_slice(), served.as_slice());
    changes
}

/// What the server says of itself as a session opens.
fn openings(
    differ: &Differ,
    leeway: Leeway<'_>,
    instructions: Option<&Value>,
    old: &CatalogDetails,
    new: &CatalogDetails,
) -> Vec<Change> {
    // With no capable client, only the first session of each run is alike.
    let most = if old.capable_client { usize::MAX } else { 1 };
    let unapproved = |kind, before: &[Value], after: &[Value]| {
        let after = after.iter().take(most).filter(|form| !before.contains(form));
        after.flat_map(|form| differ.whole(kind, before.first(), Some(form))).collect::<Vec<_>>()
    };
    let mut changes = unapproved(EntryKind::ServerInfo, &old.server_info, &new.server_info);
    if new.server_info.is_empty() {
        changes.extend(differ.whole(EntryKind::ServerInfo, old.server_info.first(), None));
    }
    // The eras have different capabilities to declare.
    if old.era == new.era {
        changes.extend(unapproved(EntryKind::Capabilities, &old.capabilities, &new.capabilities));
    }
    if old.capable_client {
        let known: Vec<&Value> = instructions.into_iter().chain(&old.other_instructions).collect();
        for other in &new.other_instructions {
            changes.extend(instruction_changes(differ, leeway, &known, Some(other)));
        }
    }
    changes
}
