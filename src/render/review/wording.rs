//! One value before and after, with the words that changed marked.

use std::mem::take;

use serde_json::Value;

use super::{Item, Line, Span, entry, plain, reveal};
use crate::{
    catalog::changes::Detail,
    drift::{CatalogChange, TextEdit},
};

/// Unchanged characters kept on each side of a change.
const CONTEXT_CHARS: usize = 50;
/// Unchanged text between two changes is part of them, up to this length.
const BORROWED_BYTES: usize = 20;
/// Values that are no longer than this together share the line of their place.
const INLINE_BYTES: usize = 50;

/// The sentences that were put after a whole text, if that is the only change.
pub(super) fn appended(detail: &Detail) -> Option<&str> {
    let (old, new) = (detail.old.as_ref()?.as_str()?, detail.new.as_ref()?.as_str()?);
    let rest = new.strip_prefix(old)?;
    (old.ends_with(['.', '!', '?']) && rest.starts_with(char::is_whitespace)).then_some(rest)
}

pub(super) fn describe(group: &[&CatalogChange], item: &mut Item) {
    let (change, detail) = (group[0], &group[0].detail);
    let sides = [&detail.old, &detail.new];
    if detail.path == ["icons"] {
        return item.quotes.push(icons(sides));
    }
    let [old, new] = sides.map(|side| side.as_ref().map(Value::to_string));
    let is_short = old.iter().chain(&new).map(String::len).sum::<usize>() <= INLINE_BYTES;
    let texts =
        sides.map(|side| side.as_ref().map(|it| it.as_str().is_some_and(|it| !it.is_empty())));
    let is_new_argument = old.is_none()
        && matches!(&detail.path[..], [schema, map, _] if schema == "inputSchema" && map == "properties");
    let argument = detail.new.as_ref().filter(|it| is_new_argument && it["type"].is_string());
    let line = match (appended(detail), texts) {
        _ if let Some(schema) = argument => {
            vec![Span::Added(entry::argument(schema.clone(), None))]
        }
        (Some(rest), _) if group.len() > 1 => vec![plain("…"), Span::Added(reveal::edit(rest))],
        (_, [Some(true) | None, Some(true) | None]) => marked(&change.words),
        (_, [Some(false), Some(false)]) if !is_short && !has_string(sides) => marked(&change.words),
        // As JSON, so that "true" is not taken for true, nor "" for nothing.
        _ => {
            let removed = old.map(|it| Span::Removed(reveal::text(&it)));
            let added = new.map(|it| Span::Added(reveal::text(&it)));
            let was_unset = removed.is_none() && detail.new.as_ref().is_some_and(Value::is_boolean);
            removed.into_iter().chain(was_unset.then(|| plain("unset → "))).chain(added).collect()
        }
    };
    if is_short && detail.path.last().is_some_and(|key| key != "description") {
        item.head.push(plain(": "));
        item.head.extend(line);
    } else {
        item.quotes.push(line);
    }
}

fn icons(sides: [&Option<Value>; 2]) -> Line {
    let [mut removed, mut added] = sides.map(|side| {
        let Some(mut icons) = side.clone() else { return String::new() };
        entry::abridge_images(&mut icons);
        reveal::text(&icons.to_string())
    });
    take_change(&mut removed, &mut added).collect()
}

fn has_string(sides: [&Option<Value>; 2]) -> bool {
    sides.into_iter().flatten().any(Value::is_string)
}

/// Every removed and added word. Only unchanged text that is far from them is left out.
pub(super) fn marked(pieces: &[TextEdit]) -> Line {
    let (mut line, mut removed, mut added) = (Line::new(), String::new(), String::new());
    for (at, piece) in pieces.iter().enumerate() {
        let (before, is_last) = (pieces[..at].last(), at + 1 == pieces.len());
        match (before, piece) {
            (Some(TextEdit::Removed(old)), TextEdit::Added(new)) => {
                added += &reveal::replacement(old, new);
            }
            (_, TextEdit::Added(text)) => added += &reveal::edit(text),
            (_, TextEdit::Removed(text)) => removed += &reveal::edit(text),
            // A new sentence that borrows a few old words is read whole, and not in scraps.
            (Some(_), TextEdit::Same(text)) if !is_last && text.len() <= BORROWED_BYTES => {
                removed += &reveal::text(text);
                added += &reveal::text(text);
            }
            (_, TextEdit::Same(text)) => {
                line.extend(take_change(&mut removed, &mut added));
                line.push(plain(reveal::text(&context(text, at > 0, !is_last))));
            }
        }
    }
    line.extend(take_change(&mut removed, &mut added));
    line
}

fn take_change(removed: &mut String, added: &mut String) -> impl Iterator<Item = Span> + use<> {
    let [removed, added] = [removed, added].map(|it| Some(take(it)).filter(|it| !it.is_empty()));
    removed.map(Span::Removed).into_iter().chain(added.map(Span::Added))
}

fn context(text: &str, follows_change: bool, precedes_change: bool) -> String {
    let [head, tail] = [follows_change, precedes_change].map(|it| CONTEXT_CHARS * usize::from(it));
    let length = text.chars().count();
    if length <= head + tail + CONTEXT_CHARS {
        return text.to_owned();
    }
    let head: String = text.chars().take(head).collect();
    let tail: String = text.chars().skip(length - tail).collect();
    let head = head.rsplit_once(' ').map_or(&*head, |(whole_words, _)| whole_words);
    let tail = tail.split_once(' ').map_or(&*tail, |(_, whole_words)| whole_words);
    format!("{head}…{tail}")
}
