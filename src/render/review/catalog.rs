//! The changes to a catalog, with like ones grouped.

use std::collections::HashMap;

use super::{Heading, Item, Line, Span, entry, listed, name, plain, reveal, wording};
use crate::{
    catalog::{
        EntryKind,
        changes::{Detail, Nature},
    },
    drift::{CatalogChange, Topic},
};

pub(super) fn items(changes: &[CatalogChange]) -> Vec<(Heading, Item)> {
    let routine: Vec<CatalogChange> = changes.iter().flat_map(entry::routine_members).collect();
    let (mut groups, mut places) = (Vec::<(Topic, Vec<_>)>::new(), HashMap::new());
    for change in changes.iter().chain(&routine) {
        let topic = change.topic();
        let at = *places.entry(Likeness::of(change, topic)).or_insert(groups.len());
        match groups.get_mut(at) {
            Some((_, group)) => group.push(change),
            None => groups.push((topic, vec![change])),
        }
    }
    groups.sort_by_cached_key(|(topic, group)| {
        // Words that differ from a hundred like them come before the hundred.
        let crowd = if *topic <= Topic::Text { group.len() } else { 0 };
        let path = &group[0].detail.path;
        (*topic, !group[0].is_alarming(), path == &["title"], crowd, path.clone())
    });
    groups.iter().map(|(topic, group)| (heading(*topic), item(group))).collect()
}

fn heading(topic: Topic) -> Heading {
    match topic {
        Topic::Suspect => Heading::Suspect,
        Topic::Power => Heading::Powers,
        Topic::NewWritingTool | Topic::NewTool => Heading::Tools,
        Topic::NewEntry => Heading::Entries,
        Topic::Rewording | Topic::Text => Heading::Words,
        Topic::Removal => Heading::Removed,
        Topic::Claim => Heading::Claims,
        Topic::Schema => Heading::Schemas,
        Topic::Other => Heading::Other,
    }
}

/// All that an item says of a change, but for its entry's name.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'c> {
    place: (Topic, EntryKind, bool, &'c [String]),
    weight: (bool, bool, &'c Option<String>, &'c Option<String>),
    content: Content<'c>,
}

#[derive(PartialEq, Eq, Hash)]
enum Content<'c> {
    Summary(&'c str, &'c str),
    Appended(&'c str),
    Whole(&'c Detail),
}

impl<'c> Likeness<'c> {
    fn of(change: &'c CatalogChange, topic: Topic) -> Self {
        let detail = &change.detail;
        let content = match (detail.nature, wording::appended(detail)) {
            (Nature::Remark | Nature::Suspect | Nature::Allowance, _) => {
                Content::Summary(&change.field, &change.summary)
            }
            (_, Some(sentences)) => Content::Appended(sentences),
            _ => Content::Whole(detail),
        };
        Self {
            place: (topic, change.kind, change.legacy, &detail.path),
            weight: (change.fails, change.is_alarming(), &change.varying, &detail.worsens),
            content,
        }
    }
}

fn item(group: &[&CatalogChange]) -> Item {
    let (change, detail) = (group[0], &group[0].detail);
    let mut item = Item {
        fails: change.fails,
        is_critical: change.is_alarming(),
        head: place(group),
        ..Item::default()
    };
    match detail.nature {
        Nature::Remark | Nature::Suspect | Nature::Allowance => {
            item.head.push(plain(format!(": {}", reveal::text(&change.summary))));
            return item;
        }
        Nature::NewEntry => entry::describe(change, &mut item),
        Nature::RemovedEntry if group.len() == 1 => item.head.push(plain(" was removed")),
        Nature::RemovedEntry => {}
        Nature::Wider | Nature::NoWider | Nature::Value => wording::describe(group, &mut item),
    }
    let worsens = detail.worsens.iter().map(|id| format!("It makes {id} worse."));
    let varying = change.varying.iter();
    let varying =
        varying.map(|flags| format!("If that is meant to vary, approve it with {flags}."));
    item.advice = worsens.chain(varying).reduce(|first, second| format!("{first} {second}"));
    item
}

/// Such as `tool a, title`, or `title, in 2 tools (a, b)`. Every name is given.
fn place(group: &[&CatalogChange]) -> Line {
    let (change, kind) = (group[0], group[0].kind.as_str());
    let field = match &change.detail.path[..] {
        [] => (!change.field.is_empty()).then(|| Span::Name(reveal::text(&change.field))),
        path => Some(Span::Name(reveal::path(path))),
    };
    let names = listed(group.iter().map(|change| vec![name(&change.name)]));
    let is_single = [EntryKind::Instructions, EntryKind::Capabilities, EntryKind::ServerInfo];
    let mut line = match (group.len(), field) {
        (_, field) if is_single.contains(&change.kind) => {
            listed([vec![plain(kind)]].into_iter().chain(field.map(|it| vec![it])))
        }
        (1, None) => [vec![plain(format!("{kind} "))], names].concat(),
        (1, Some(field)) => {
            [vec![plain(format!("{kind} "))], names, vec![plain(", "), field]].concat()
        }
        (n, None) => [vec![plain(format!("{n} {kind}s: "))], names].concat(),
        (n, Some(field)) => {
            [vec![field, plain(format!(" of {n} {kind}s ("))], names, vec![plain(")")]].concat()
        }
    };
    line.extend(change.legacy.then(|| plain(", in the handshake era")));
    line
}
