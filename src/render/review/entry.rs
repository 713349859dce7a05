//! A new tool or other entry, as the model will read it.
//!
//! Each member is taken out of the definition as it is shown, and what remains is shown as JSON, so
//! a member that is unknown or malformed is never lost.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value};

use super::{Item, Line, name, plain, reveal};
use crate::{
    base::digest::Digest,
    catalog::{
        EntryKind, Tool,
        changes::{Detail, Nature},
    },
    drift::{CatalogChange, TextEdit, holds_words},
};

/// Members of a tool that are listed further down, with their like, unless they hold words.
const ROUTINE: [&[&str]; 3] = [&["outputSchema"], &["execution"], &["inputSchema", "$schema"]];

/// A new tool's routine members, each as a change of its own.
pub(super) fn routine_members(change: &CatalogChange) -> Vec<CatalogChange> {
    let definition = change.detail.new.as_ref();
    let Some(definition) = definition.filter(|_| is_new_tool(change)) else { return Vec::new() };
    let member = |(path, value): (&[&str], Value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let path = path.iter().map(|key| (*key).to_owned()).collect();
        let detail = Detail { nature: Nature::Value, path, new: Some(value), ..Detail::default() };
        let mut member = change.clone();
        member.severity = crate::model::Severity::Major;
        (member.words, member.detail) = (vec![TextEdit::Added(text)], detail);
        member
    };
    take_routine(&mut definition.clone()).into_iter().map(member).collect()
}

fn is_new_tool(change: &CatalogChange) -> bool {
    change.kind == EntryKind::Tool && change.detail.nature == Nature::NewEntry
}

fn take_routine(tool: &mut Value) -> Vec<(&'static [&'static str], Value)> {
    let mut take_at = |path: &[&str]| {
        let (key, parents) = path.split_last()?;
        let parent = parents.iter().try_fold(&mut *tool, |it, key| it.get_mut(key))?;
        take(parent, key, |member| !holds_words(member))
    };
    ROUTINE.into_iter().filter_map(|path| Some((path, take_at(path)?))).collect()
}

fn take(parent: &mut Value, key: &str, fits: impl Fn(&Value) -> bool) -> Option<Value> {
    let members = parent.as_object_mut()?;
    members.get(key).is_some_and(fits).then(|| members.shift_remove(key))?
}

fn take_text(parent: &mut Value, key: &str) -> Option<String> {
    take(parent, key, Value::is_string)?.as_str().map(reveal::text)
}

pub(super) fn describe(change: &CatalogChange, item: &mut Item) {
    if let Some(mut entry) = change.detail.new.clone() {
        take(&mut entry, "name", |name| *name == *change.name);
        if is_new_tool(change) {
            take_routine(&mut entry);
            item.head.push(plain(format!(" ({})", take_hints(&mut entry).join(", "))));
        }
        item.head.extend(take_text(&mut entry, "title").map(|it| plain(format!(": {it}"))));
        item.quotes.extend(take_text(&mut entry, "description").map(|it| vec![plain(it)]));
        if let Some(schema) = entry.get_mut("inputSchema") {
            item.quotes.extend(take_arguments(schema));
        }
        for emptied in ["inputSchema", "annotations"] {
            take(&mut entry, emptied, is_empty);
        }
        if let Some(icons) = entry.get_mut("icons") {
            abridge_images(icons);
        }
        item.quotes.extend(members(&entry));
    }
    item.quotes.extend(change.detail.contents.iter().flat_map(members));
}

/// Puts a digest in place of each embedded image. It holds no words, and only a host sees it.
pub(super) fn abridge_images(icons: &mut Value) {
    for source in icons.as_array_mut().into_iter().flatten().filter_map(|it| it.get_mut("src")) {
        let Some((kind, data)) = source.as_str().and_then(|it| it.split_once(";base64,")) else {
            continue;
        };
        if kind.starts_with("data:image/") && BASE64_STANDARD.decode(data).is_ok() {
            *source = format!("{kind} with sha256:{}", Digest::of(data)).into();
        }
    }
}

fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(Map::is_empty)
}

fn take_hints(tool: &mut Value) -> Vec<String> {
    let mut said = vec![Tool::new(tool).kind().to_string()];
    let Some(annotations) = tool.get_mut("annotations") else { return said };
    let mut hint = |key| take(annotations, key, Value::is_boolean)?.as_bool();
    let claims = [hint("readOnlyHint"), hint("destructiveHint")];
    let others = [
        (claims == [Some(true); 2]).then_some("yet claims to be read-only"),
        hint("idempotentHint").map(|is| if is { "idempotent" } else { "not idempotent" }),
        hint("openWorldHint").map(|is| if is { "open world" } else { "closed world" }),
    ];
    said.extend(others.into_iter().flatten().map(str::to_owned));
    said
}

fn take_arguments(schema: &mut Value) -> Vec<Line> {
    take(schema, "type", |it| it == "object");
    let Some(Value::Object(properties)) = take(schema, "properties", Value::is_object) else {
        return Vec::new();
    };
    let is_property = |key: &Value| key.as_str().is_some_and(|key| properties.contains_key(key));
    let names_properties = |it: &Value| it.as_array().is_some_and(|it| it.iter().all(is_property));
    let required = take(schema, "required", names_properties).unwrap_or_default();
    let required: std::collections::HashSet<&str> =
        required.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let line = |(key, property): (String, Value)| {
        let need = if required.contains(key.as_str()) { "required" } else { "optional" };
        vec![name(&key), plain(format!(" {}", argument(property, Some(need))))]
    };
    properties.into_iter().map(line).collect()
}

/// Such as `(string, required): Which note. {"maxLength":9}`.
pub(super) fn argument(mut schema: Value, need: Option<&str>) -> String {
    let kind = take_text(&mut schema, "type");
    let traits = Vec::from_iter(kind.as_deref().into_iter().chain(need)).join(", ");
    let description = take_text(&mut schema, "description").map(|it| format!(": {it}"));
    let rest = (!is_empty(&schema)).then(|| format!(" {}", json(&schema)));
    format!("({traits}){}{}", description.unwrap_or_default(), rest.unwrap_or_default())
}

fn members(value: &Value) -> Vec<Line> {
    let Some(members) = value.as_object() else { return vec![vec![plain(json(value))]] };
    members.iter().map(|(key, it)| vec![name(key), plain(format!(": {}", json(it)))]).collect()
}

fn json(value: &Value) -> String {
    reveal::text(&value.to_string())
}
