//! The arguments that the user gave, matched with what the server lists.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Value};

use crate::{
    base::{escape, json, words},
    catalog::name_of,
    model::Listing,
};

/// The values of `--arg`, by the tool or prompt that each is for.
#[derive(Debug, Default)]
pub(crate) struct UserArguments<'l> {
    tools: HashMap<&'l str, Map<String, Value>>,
    prompts: HashMap<&'l str, Map<String, Value>>,
    /// What is wrong with each key that fits nothing.
    pub(super) mistakes: Vec<String>,
}

/// A tool or prompt that a key could be for.
struct Owner<'l> {
    name: &'l str,
    is_tool: bool,
    fields: Vec<&'l str>,
    /// Whether it may have fields other than these.
    is_open: bool,
}

impl<'l> UserArguments<'l> {
    pub(crate) fn new(arguments: &BTreeMap<String, Value>, listings: &'l [Listing]) -> Self {
        let mut given = Self::default();
        let owners = if arguments.is_empty() { Vec::new() } else { owners(listings) };
        for (key, value) in arguments {
            // Both a name and a field may hold dots, so each split is tried.
            let splits = owners.iter().filter_map(|owner| {
                let field = key.strip_prefix(owner.name)?.strip_prefix('.')?;
                Some((owner, field, owner.fields.contains(&field)))
            });
            let best =
                splits.max_by_key(|(owner, _, known)| (*known, owner.is_tool, owner.name.len()));
            match best {
                Some((owner, field, known)) if known || owner.is_open => {
                    let by_name = if owner.is_tool { &mut given.tools } else { &mut given.prompts };
                    by_name.entry(owner.name).or_default().insert(field.to_owned(), value.clone());
                }
                Some((owner, field, _)) => {
                    let near = suggestion(field, owner.fields.iter().copied());
                    let owner = escape::quote(owner.name);
                    given.note_mistake(key, format!("field of {owner}{near}"));
                }
                None => {
                    let name = key.rsplit_once('.').map_or(key.as_str(), |(name, _)| name);
                    let near = suggestion(name, owners.iter().map(|owner| owner.name));
                    given.note_mistake(key, format!("tool or prompt{near}"));
                }
            }
        }
        given
    }

    fn note_mistake(&mut self, key: &str, lacking: String) {
        self.mistakes.push(format!("the argument {} names no {lacking}", escape::quote(key)));
    }

    pub(crate) fn for_tool(&self, name: &str) -> Map<String, Value> {
        self.tools.get(name).cloned().unwrap_or_default()
    }

    pub(crate) fn for_prompt(&self, name: &str) -> Map<String, Value> {
        self.prompts.get(name).cloned().unwrap_or_default()
    }
}

fn owners(listings: &[Listing]) -> Vec<Owner<'_>> {
    let tools = listings.iter().flat_map(Listing::named_tools).map(|tool| {
        let schema = tool.input_schema().unwrap_or(&Value::Null);
        let properties = schema["properties"].as_object().into_iter().flat_map(Map::keys);
        let required = json::strings(&schema["required"]);
        let widening =
            ["additionalProperties", "patternProperties", "$ref", "allOf", "anyOf", "oneOf", "if"];
        let is_widened =
            widening.iter().any(|key| schema.get(key).is_some_and(|value| *value != false));
        Owner {
            name: tool.name(),
            is_tool: true,
            fields: properties.map(String::as_str).chain(required).collect(),
            is_open: is_widened || schema["properties"].is_null(),
        }
    });
    let prompts =
        listings.iter().flat_map(|listing| &listing.prompts.entries).map(|prompt| Owner {
            name: name_of(prompt),
            is_tool: false,
            fields: prompt["arguments"].as_array().into_iter().flatten().map(name_of).collect(),
            is_open: false,
        });
    tools.chain(prompts).collect()
}

pub(super) fn suggestion<'c>(typed: &str, candidates: impl IntoIterator<Item = &'c str>) -> String {
    let short = candidates.into_iter().filter(|candidate| candidate.len() <= 256);
    words::nearest(typed, short)
        .map_or_else(String::new, |near| format!(" (did you mean {}?)", escape::quote(near)))
}
