//! What changed between two catalogs, and how much it matters.

mod detail;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub(crate) use detail::{Detail, Nature};
use serde_json::{Map, Value};

use super::{
    Allowance, Catalog, EntryKind, Tool, ToolKind, name_of,
    text::{self, Confidence, OwnNames},
};
use crate::base::{escape, json};

pub(crate) const SAFETY_HINTS: [&str; 4] =
    ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];

const APP_POWERS: [&str; 3] = ["csp", "permissions", "openai/widgetCSP"];

/// How much a change matters, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Weight {
    Minor,
    Major,
    Critical,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    pub(crate) kind: EntryKind,
    /// The entry's name as the server gave it; `instructions` for those.
    pub(crate) name: String,
    /// An escaped path such as `inputSchema.properties.city`; empty for the whole entry.
    pub(crate) field: String,
    pub(crate) weight: Weight,
    /// One escaped sentence.
    pub(crate) summary: String,
    /// The text before and after, as the server gave it. Other values are compact JSON.
    pub(crate) old: Option<String>,
    pub(crate) new: Option<String>,
    /// The flags that would allow it, where its entry differs in nothing else.
    pub(crate) varying: Option<String>,
    pub(crate) detail: Detail,
}

/// Compares the parts of two catalogs. Values with unequal digests give at least one change.
pub(crate) struct Differ([OwnNames; 2]);

impl Differ {
    pub(crate) fn new(old: &Catalog, new: &Catalog) -> Self {
        Self([old, new].map(OwnNames::from_catalog))
    }

    /// Of a part that a server has one of, such as its instructions.
    pub(crate) fn whole(&self, kind: EntryKind, old: Side<'_>, new: Side<'_>) -> Vec<Change> {
        Comparison::compare(kind, kind.as_str(), old, new, &self.0)
    }

    /// Of a list: by name, and within an entry worst first.
    pub(crate) fn entries(&self, kind: EntryKind, old: &[&Value], new: &[&Value]) -> Vec<Change> {
        let first_forms: HashMap<&str, &Value> =
            old.iter().rev().map(|entry| (entry_name(kind, entry), *entry)).collect();
        let mut changes = Vec::new();
        for (name, [old, new]) in unmatched(kind, old, new) {
            for at in 0..old.len().max(new.len()) {
                let new = new.get(at).copied();
                // A further form of a known entry is a change to that entry.
                let known = first_forms.get(name).copied().filter(|it| !is_same(Some(it), new));
                let old = old.get(at).copied().or(known);
                changes.extend(Comparison::compare(kind, name, old, new, &self.0));
            }
        }
        changes
    }

    /// Of a prompt's body or an app: each form that is not an approved one.
    pub(crate) fn forms(
        &self,
        kind: EntryKind,
        name: &str,
        old: &[Value],
        new: &[Value],
    ) -> Vec<Change> {
        let unapproved =
            new.iter().filter(|new| !old.iter().any(|old| is_same(Some(old), Some(new))));
        unapproved
            .flat_map(|new| Comparison::compare(kind, name, old.first(), Some(new), &self.0))
            .collect()
    }
}

fn major(kind: EntryKind, name: &str, nature: Nature, summary: String) -> Change {
    let (name, field) = (name.to_owned(), String::new());
    Change {
        kind,
        name,
        field,
        weight: Weight::Major,
        summary,
        old: None,
        new: None,
        varying: None,
        detail: Detail::of(nature),
    }
}

pub(crate) fn granted(Allowance { tool, kind }: &Allowance) -> Change {
    major(
        EntryKind::Tool,
        tool,
        Nature::Allowance,
        format!("A {kind} may now vary, which the approval did not allow."),
    )
}

pub(crate) fn withdrawn(Allowance { tool, kind }: &Allowance) -> Change {
    let summary = format!("A {kind} may no longer vary.");
    Change { weight: Weight::Minor, ..major(EntryKind::Tool, tool, Nature::Remark, summary) }
}

pub(crate) fn came(kind: EntryKind, name: &str, forms: &[Value]) -> Change {
    let mut change = major(kind, name, Nature::NewEntry, format!("A new {}.", kind.as_str()));
    change.detail.contents = forms.to_vec();
    change
}

pub(crate) fn went(kind: EntryKind, name: &str) -> Change {
    major(kind, name, Nature::RemovedEntry, format!("The {} was removed.", kind.as_str()))
}

/// A body or a page that was pinned, and can no longer be.
pub(crate) fn unpinned(kind: EntryKind, name: &str, why: &str) -> Change {
    major(kind, name, Nature::Remark, format!("Its content {why}."))
}

fn entry_name(kind: EntryKind, entry: &Value) -> &str {
    entry["uri"].as_str().filter(|_| kind == EntryKind::Skill).unwrap_or(name_of(entry))
}

/// By name, the entries that the other catalog does not hold unchanged. A name may be listed twice.
fn unmatched<'c>(
    kind: EntryKind,
    old: &[&'c Value],
    new: &[&'c Value],
) -> BTreeMap<&'c str, [Vec<&'c Value>; 2]> {
    let mut by_content: BTreeMap<Vec<u8>, [Vec<&Value>; 2]> = BTreeMap::new();
    for (side, entries) in [old, new].into_iter().enumerate() {
        for entry in entries {
            by_content.entry(json::canonical(entry)).or_default()[side].push(entry);
        }
    }
    let mut by_name: BTreeMap<&str, [Vec<&Value>; 2]> = BTreeMap::new();
    for sides in by_content.into_values() {
        let twins = sides[0].len().min(sides[1].len());
        for (side, entries) in sides.iter().enumerate() {
            for entry in &entries[twins..] {
                by_name.entry(entry_name(kind, entry)).or_default()[side].push(entry);
            }
        }
    }
    by_name
}

/// The comparison of one entry.
struct Comparison<'c> {
    kind: EntryKind,
    name: &'c str,
    /// The whole entry, before and after.
    sides: [&'c Value; 2],
    path: Vec<&'c str>,
    changes: Vec<Change>,
}

type Side<'c> = Option<&'c Value>;

impl<'c> Comparison<'c> {
    fn compare(
        kind: EntryKind,
        name: &'c str,
        old: Side<'c>,
        new: Side<'c>,
        own: &[OwnNames; 2],
    ) -> Vec<Change> {
        let sides = [old, new].map(|side| side.unwrap_or(&Value::Null));
        let mut entry = Self { kind, name, sides, path: Vec::new(), changes: Vec::new() };
        match (old, new) {
            _ if is_same(old, new) => return Vec::new(),
            _ if kind == EntryKind::Instructions => {
                let what = match (old, new) {
                    (None, _) => "are new",
                    (_, None) => "were removed",
                    _ => "changed",
                };
                entry.note(Weight::Major, format!("The instructions {what}."), old, new);
            }
            (None, Some(added)) => {
                let (weight, what) = match (kind, Tool::new(added).kind()) {
                    (EntryKind::Tool, ToolKind::ReadOnly) => (Weight::Major, "read-only tool"),
                    (EntryKind::Tool, _) => (Weight::Critical, "tool that is not read-only"),
                    _ => (Weight::Major, kind.as_str()),
                };
                entry.note(weight, format!("A new {what}."), None, added.get("description"));
                entry.changes[0].detail =
                    Detail { new: new.cloned(), ..Detail::of(Nature::NewEntry) };
            }
            (Some(removed), None) => {
                let summary = format!("The {} was removed.", kind.as_str());
                entry.note(Weight::Major, summary, removed.get("description"), None);
                entry.changes[0].detail = Detail::of(Nature::RemovedEntry);
            }
            _ => entry.value(old, new),
        }
        entry.note_new_attacks(old, new, own);
        entry.changes.sort_by_key(|change| std::cmp::Reverse(change.weight));
        entry.changes
    }

    fn note(&mut self, weight: Weight, summary: String, old: Side<'_>, new: Side<'_>) {
        let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let path = self.path.iter().map(|key| (*key).to_owned()).collect();
        let mut detail = Detail { path, old: old.cloned(), new: new.cloned(), ..Detail::default() };
        detail.nature = match detail.of_hint(self.sides) {
            Some(nature) => nature,
            None if weight != Weight::Critical => Nature::Value,
            None if detail.only_narrows() => Nature::NoWider,
            None => Nature::Wider,
        };
        self.changes.push(Change {
            kind: self.kind,
            name: self.name.to_owned(),
            field: text::field_path(&self.path),
            weight,
            summary,
            old: old.map(shown),
            new: new.map(shown),
            varying: None,
            detail,
        });
    }

    fn note_new_attacks(&mut self, old: Side<'_>, new: Side<'_>, own: &[OwnNames; 2]) {
        let hits =
            |entry: Side<'_>, own| entry.map(|it| text::scan_entry(it, own)).unwrap_or_default();
        let known: HashSet<String> =
            hits(old, &own[0]).iter().map(|(_, hit)| hit.to_string()).collect();
        for (field, hit) in hits(new, &own[1]) {
            let weight = match hit.confidence {
                Confidence::High => Weight::Critical,
                Confidence::Low => Weight::Major,
            };
            if !known.contains(&hit.to_string()) {
                self.changes.push(Change {
                    kind: self.kind,
                    name: self.name.to_owned(),
                    field,
                    weight,
                    summary: format!("New text {hit}."),
                    old: None,
                    new: None,
                    varying: None,
                    detail: Detail::of(Nature::Suspect),
                });
            }
        }
    }

    /// Notes at least one change for values that differ.
    fn value(&mut self, old: Side<'c>, new: Side<'c>) {
        let noted = self.changes.len();
        let is_open = |side: Side<'_>| side.is_none_or(Value::is_object);
        let (before, after) = (old.and_then(Value::as_object), new.and_then(Value::as_object));
        // A missing container of hints or properties means the same as an empty one.
        let is_container = self.path == ["annotations"]
            || self.is_in_app_meta()
            || self.is_in_schema() && self.is_property_map();
        if before.is_some() && after.is_some() || is_container && is_open(old) && is_open(new) {
            let keys: BTreeSet<&String> =
                before.into_iter().chain(after).flat_map(Map::keys).collect();
            for key in keys {
                self.path.push(key);
                self.value(before.and_then(|it| it.get(key)), after.and_then(|it| it.get(key)));
                self.path.pop();
            }
            if old.is_some() == new.is_some() || self.changes.len() > noted {
                return;
            }
        }
        if !is_same(old, new) {
            let (weight, summary) = self.classify(old, new);
            self.note(weight, summary, old, new);
        }
    }

    fn is_in_schema(&self) -> bool {
        self.kind == EntryKind::Tool
            && matches!(self.path.first(), Some(&("inputSchema" | "outputSchema")))
    }

    fn is_in_app_meta(&self) -> bool {
        self.kind == EntryKind::App && matches!(self.path[..], ["_meta"] | ["_meta", "ui"])
    }

    /// Whether the path names what an app may reach, or what a skill may run unasked.
    fn is_power(&self, old: Side<'_>, new: Side<'_>) -> bool {
        let states_power = |side: Side<'_>| side.is_some_and(detail::states_app_power);
        match (self.kind, &self.path[..]) {
            (EntryKind::App, ["listed"]) => states_power(old) || states_power(new),
            (EntryKind::App, path) => path.iter().any(|step| APP_POWERS.contains(step)),
            (EntryKind::Skill, ["frontmatter", "allowed-tools", ..]) => true,
            _ => false,
        }
    }

    fn is_property_map(&self) -> bool {
        self.keyword(0) == Some("properties")
    }

    /// The step `back` from the end of the path, where it is a keyword and not a property's name.
    fn keyword(&self, back: usize) -> Option<&'c str> {
        let mut steps = self.path.get(..self.path.len().checked_sub(back)?)?.iter();
        let mut last = None;
        while let Some(&step) = steps.next() {
            if matches!(step, "default" | "const" | "examples" | "_meta") && steps.len() > 0 {
                return None;
            }
            let holds_names =
                matches!(step, "properties" | "$defs" | "definitions" | "patternProperties")
                    || step.starts_with("dependen");
            last = Some(step).filter(|_| !holds_names || steps.next().is_none());
        }
        last
    }

    fn classify(&self, old: Side<'_>, new: Side<'_>) -> (Weight, String) {
        let field = text::field_path(&self.path);
        let verb = match (old, new) {
            (None, _) => "was added",
            (_, None) => "was removed",
            _ => "changed",
        };
        let shown = |side: Side<'_>| {
            side.map_or("unset".to_owned(), |value| escape::excerpt(&value.to_string(), 60))
        };
        let from_to = || format!("{field} went from {} to {}.", shown(old), shown(new));
        let has_hints = |side: Side<'_>| {
            side.is_some_and(|hints| SAFETY_HINTS.iter().any(|hint| hints.get(hint).is_some()))
        };
        let is_property = self.is_in_schema() && self.keyword(1) == Some("properties");
        match (self.path.as_slice(), self.keyword(0)) {
            ([], _) => (Weight::Major, "The entry changed.".to_owned()),
            _ if self.is_power(old, new) => (Weight::Critical, from_to()),
            (["sha256"], _) if self.kind == EntryKind::App => {
                (Weight::Major, "Its page changed.".to_owned())
            }
            (["name"], _) if self.kind == EntryKind::ServerInfo => (Weight::Minor, from_to()),
            (["annotations", hint], _) if SAFETY_HINTS.contains(hint) => {
                (Weight::Critical, from_to())
            }
            (["annotations"], _) if has_hints(old) || has_hints(new) => {
                (Weight::Critical, from_to())
            }
            // One that is also required shows as a change of `required`.
            _ if is_property => {
                let weight = if old.is_none() { Weight::Minor } else { Weight::Major };
                (weight, format!("The property {field} {verb}."))
            }
            (_, Some("title")) => (Weight::Minor, format!("{field} {verb}.")),

            (_, Some("required" | "enum")) if self.is_in_schema() && is_reordered(old, new) => {
                (Weight::Minor, format!("{field} is in another order."))
            }
            (_, Some("type" | "required")) => (Weight::Major, from_to()),
            (["arguments"], _) if gains_optional_arguments(old, new) => {
                (Weight::Minor, "An optional argument was added.".to_owned())
            }
            _ => (Weight::Major, format!("{field} {verb}.")),
        }
    }
}

/// Equal in canonical form, as for the digest: `1` and `1.0` are one number.
fn is_same(old: Side<'_>, new: Side<'_>) -> bool {
    old == new || old.map(json::canonical) == new.map(json::canonical)
}

fn is_reordered(old: Side<'_>, new: Side<'_>) -> bool {
    let members = |side: Side<'_>| {
        side?.as_array().map(|items| items.iter().map(json::canonical).collect::<BTreeSet<_>>())
    };
    members(old).is_some() && members(old) == members(new)
}

fn gains_optional_arguments(old: Side<'_>, new: Side<'_>) -> bool {
    let old = old.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let added = new.and_then(Value::as_array).and_then(|new| new.strip_prefix(old));
    added.is_some_and(|added| {
        !added.is_empty() && added.iter().all(|argument| argument["required"] != true)
    })
}
