//! A schema's properties as a list. It is a digest for reading: the JSON beside it has the rest.

use std::collections::HashSet;

use maud::{Markup, html};
use serde_json::Value;

use super::marks::Marks;
use crate::{
    base::{escape, json, words},
    catalog::name_of,
};

/// A path repeats its parents' names, so without this a server could multiply the page's size.
const PARENT_CHARS: usize = 60;
const CHOICES: usize = 12;

pub(super) struct Argument<'s> {
    path: String,
    /// Its type, and what else narrows it.
    shape: String,
    is_required: bool,
    pub(super) description: Option<&'s str>,
}

/// Of a tool or a prompt.
pub(super) fn inputs(entry: &Value) -> Vec<Argument<'_>> {
    let of_prompt = entry["arguments"].as_array().into_iter().flatten().map(|argument| Argument {
        path: name_of(argument).to_owned(),
        shape: String::new(),
        is_required: argument["required"] == true,
        description: argument["description"].as_str(),
    });
    properties(&entry["inputSchema"]).into_iter().chain(of_prompt).collect()
}

pub(super) fn outputs(tool: &Value) -> Vec<Argument<'_>> {
    properties(&tool["outputSchema"])
}

fn properties(schema: &Value) -> Vec<Argument<'_>> {
    let mut found = Vec::new();
    gather(schema, "", &mut found);
    // A reference is not followed, since it may loop. What it names is listed once, here.
    let named = ["$defs", "definitions"].into_iter().filter_map(|key| schema[key].as_object());
    for (name, named) in named.flatten() {
        add(format!("#{name}"), named, false, &mut found);
    }
    found
}

fn add<'s>(path: String, schema: &'s Value, is_required: bool, found: &mut Vec<Argument<'s>>) {
    let parent = escape::clip(&path, PARENT_CHARS).into_owned();
    let description = schema["description"].as_str().or(schema["items"]["description"].as_str());
    found.push(Argument { path, shape: shape(schema), is_required, description });
    gather(schema, &parent, found);
}

fn gather<'s>(schema: &'s Value, parent: &str, found: &mut Vec<Argument<'s>>) {
    let required: HashSet<&str> = json::strings(&schema["required"]).collect();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let path = if parent.is_empty() { name.clone() } else { format!("{parent}.{name}") };
        add(path, property, required.contains(name.as_str()), found);
    }
    if schema["items"].is_object() {
        gather(&schema["items"], &format!("{parent}[]"), found);
    }
    branches(schema).for_each(|branch| gather(branch, parent, found));
}

fn branches(schema: &Value) -> impl Iterator<Item = &Value> {
    ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten()
}

fn shape(schema: &Value) -> String {
    let choices = schema["enum"].as_array().map(|all| words::first_of(all.iter(), CHOICES));
    let parts = [
        Some(kind(schema)).filter(|kind| !kind.is_empty()),
        choices.map(|choices| format!("one of {choices}")),
        schema.get("default").map(|default| format!("default {default}")),
    ];
    escape::excerpt(&parts.into_iter().flatten().collect::<Vec<_>>().join(" · "), 300)
}

fn kind(schema: &Value) -> String {
    let named = schema["$ref"].as_str().and_then(|reference| reference.rsplit('/').next());
    match (&schema["type"], named) {
        (Value::String(it), _) if it == "array" => match kind(&schema["items"]) {
            items if items.is_empty() => "array".to_owned(),
            items => format!("array of {items}"),
        },
        (Value::String(it), _) => it.clone(),
        (Value::Array(_), _) => Vec::from_iter(json::strings(&schema["type"])).join(" or "),
        (_, Some(name)) => format!("#{name}"),
        _ => {
            let mut kinds = Vec::from_iter(branches(schema).map(kind).filter(|it| !it.is_empty()));
            kinds.dedup();
            kinds.join(if schema["allOf"].is_array() { " and " } else { " or " })
        }
    }
}

pub(super) fn list(arguments: &[Argument<'_>], marks: &Marks<'_>) -> Markup {
    html! {
        dl.arguments {
            @for Argument { path, shape, is_required, description } in arguments {
                dt {
                    code { (escape::line(path)) } " " bdi.muted { (shape) }
                    @if *is_required { " " b { "required" } } " "
                }
                @if let Some(description) = description { dd.quoted { (marks.text(description)) } }
            }
        }
    }
}
