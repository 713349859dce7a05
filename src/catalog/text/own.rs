//! Telling a server's own tools from other servers'.

use std::sync::Arc;

use foldhash::HashSet;

use serde_json::Value;

use crate::catalog::{Catalog, name_of, naming};

/// The names that a server has given to things. Guidance about those is ordinary.
#[derive(Debug, Default)]
pub(crate) struct OwnNames {
    /// Tools, prompts and templates, each as its lower-case words, joined.
    entries: HashSet<String>,
    /// The same without their first word or two, which are often a prefix that text leaves out.
    endings: HashSet<String>,
    /// Parameters and their listed values, folded.
    fields: HashSet<String>,
    /// Tools that other servers are known to own, folded.
    others: Arc<std::collections::HashSet<String>>,
}

impl OwnNames {
    pub(crate) fn new<'e>(entries: impl IntoIterator<Item = &'e Value>) -> Self {
        let mut own = Self::default();
        for entry in entries {
            let words = naming::words(name_of(entry));
            own.entries.insert(words.concat());
            own.endings.extend((1..words.len().min(3)).map(|skipped| words[skipped..].concat()));
            own.add_fields(entry);
        }
        own
    }

    pub(crate) fn from_catalog(catalog: &Catalog) -> Self {
        Self::new(catalog.tools.iter().chain(&catalog.prompts).chain(&catalog.resource_templates))
    }

    /// Also knows these folded names as tools, however they are spelled.
    #[cfg(feature = "cli")]
    pub(crate) fn with_foreign_tools(self, others: Arc<std::collections::HashSet<String>>) -> Self {
        Self { others, ..self }
    }

    pub(super) fn is_foreign_tool(&self, name: &str) -> bool {
        !self.others.is_empty() && self.others.contains(&naming::folded(name))
    }

    fn add_fields(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.add_fields(item)),
            Value::Object(members) => {
                for (key, member) in members {
                    match (key.as_str(), member) {
                        ("properties", Value::Object(named)) => {
                            self.fields.extend(named.keys().map(|name| naming::folded(name)));
                        }
                        ("enum" | "arguments", Value::Array(listed)) => {
                            let names =
                                listed.iter().map(|one| one.as_str().unwrap_or(name_of(one)));
                            self.fields.extend(names.map(naming::folded));
                        }
                        _ => {}
                    }
                    self.add_fields(member);
                }
            }
            _ => {}
        }
    }

    pub(super) fn has_entry(&self, joined_words: &str) -> bool {
        self.entries.contains(joined_words)
    }

    pub(super) fn has_entry_ending(&self, joined_words: &str) -> bool {
        self.endings.contains(joined_words)
    }

    pub(super) fn has_field(&self, name: &str) -> bool {
        self.fields.contains(&naming::folded(name))
    }
}
