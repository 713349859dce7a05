//! Where a `$ref` leads, given every `$id` and anchor in its schema.

use std::collections::HashMap;

use serde_json::Value;
use url::Url;

use crate::{base::escape, catalog::schema::resolve};

/// Stands for the address of a schema that has no `$id`.
const NOWHERE: &str = "schema://unnamed/";
/// Each address is copied for each reference that is resolved against it.
const ADDRESS_BYTES: usize = 512;
const MAPS: [&str; 5] = ["$defs", "definitions", "properties", "patternProperties", "dependencies"];
const LISTS: [&str; 4] = ["items", "allOf", "anyOf", "oneOf"];
const DATA: [&str; 2] = ["default", "const"];

pub(super) struct References<'s> {
    named: HashMap<Url, &'s Value>,
    /// The first `$id` or anchor that is not allowed, and the subschema that has it.
    pub(super) fault: Option<(&'s Value, String)>,
}

pub(super) enum Target<'s> {
    /// With the address that its own references start from.
    Schema(&'s Value, Url),
    Elsewhere(Url),
    Nowhere,
}

impl<'s> References<'s> {
    /// With the root's address.
    pub(super) fn new(root: &'s Value) -> (Self, Url) {
        let base = rebased(&Url::parse(NOWHERE).expect("a valid URL"), root);
        let mut references = Self { named: HashMap::from([(base.clone(), root)]), fault: None };
        references.index_children(root, &base);
        (references, base)
    }

    /// JSON is parsed to a bounded depth, which bounds this recursion.
    fn index_children(&mut self, schema: &'s Value, base: &Url) {
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let keyword = keyword.as_str();
            match value {
                Value::Array(list) if LISTS.contains(&keyword) => {
                    list.iter().for_each(|child| self.index(child, base));
                }
                Value::Object(map) if MAPS.contains(&keyword) => {
                    map.values().for_each(|child| self.index(child, base));
                }
                Value::Object(_) if !DATA.contains(&keyword) => self.index(value, base),
                _ => {}
            }
        }
    }

    fn index(&mut self, schema: &'s Value, outer: &Url) {
        let id = schema["$id"].as_str();
        let own = id.map(|_| rebased(outer, schema));
        let base = own.as_ref().unwrap_or(outer);
        if let Some(id) = id {
            self.name(schema, outer, id);
        }
        for anchor in ["$anchor", "$dynamicAnchor"].iter().filter_map(|key| schema[key].as_str()) {
            let is_name = anchor.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && anchor.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
            if !is_name && self.fault.is_none() {
                self.fault = Some((schema, format!("has the anchor {}", escape::quote(anchor))));
            }
            self.name(schema, base, &format!("#{anchor}"));
        }
        self.index_children(schema, base);
    }

    fn name(&mut self, schema: &'s Value, base: &Url, name: &str) {
        let Some(address) = joined(base, name).filter(|address| address != base) else { return };
        if self.named.insert(address, schema).is_some() && self.fault.is_none() {
            self.fault = Some((schema, format!("repeats the identifier {}", escape::quote(name))));
        }
    }

    /// `None` for a reference that cannot be followed here, which says nothing against it.
    pub(super) fn target(&self, base: &Url, reference: &str) -> Option<Target<'s>> {
        let address = joined(base, reference)?;
        let document = without_fragment(address.clone());
        let pointer = address.fragment().filter(|fragment| fragment.starts_with('/'));
        let found = match (self.named.get(&address), self.named.get(&document), pointer) {
            (Some(schema), ..) => return Some(Target::Schema(schema, document)),
            (None, Some(schema), Some(pointer)) => resolve(schema, &format!("#{pointer}")),
            (None, Some(_), None) => None,
            (None, None, _) => return Some(Target::Elsewhere(document)),
        };
        Some(
            found.map_or(Target::Nowhere, |found| Target::Schema(found, rebased(&document, found))),
        )
    }
}

/// The address that the references in a subschema start from.
pub(super) fn rebased(outer: &Url, schema: &Value) -> Url {
    let own = schema["$id"].as_str().filter(|id| id.len() <= ADDRESS_BYTES);
    own.and_then(|id| joined(outer, id)).map_or_else(|| outer.clone(), without_fragment)
}

fn joined(base: &Url, reference: &str) -> Option<Url> {
    let reference =
        reference.strip_suffix("#/").or(reference.strip_suffix('#')).unwrap_or(reference);
    let address = if reference.is_empty() { base.clone() } else { base.join(reference).ok()? };
    (address[..url::Position::AfterQuery].len() <= ADDRESS_BYTES).then_some(address)
}

fn without_fragment(mut address: Url) -> Url {
    address.set_fragment(None);
    address
}
