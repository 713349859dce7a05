//! What a wrapped entry must remember in order to be put back.
//!
//! It is a variable of the entry, so it moves with the entry and outlives an editor's rewriting of
//! the file. It holds no argument of the server, no URL and no value of a variable or a header:
//! those stay in the entry, where their owner can change them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{digest::Digest, json};

pub(crate) const VARIABLE: &str = "MCPVOUCH_WRAPPED";
const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    version: u64,
    /// The words that fetched the package, such as `npx -y NAME`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) runner: Vec<String>,
    /// How many words followed the program inside `command`.
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) joined: usize,
    /// The member that held the URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) url: Option<String>,
    /// The member that held the headers, and is now `env`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) table: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) headers: Vec<String>,
    /// The members that named the transport.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) types: BTreeMap<String, String>,
    /// Members that were renamed out of the way, with their values in case the editor drops them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) parked: BTreeMap<String, Value>,
    /// The variables that flags were written for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) variables: Vec<String>,
    /// Members that the entry did not have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) added: Vec<String>,
    /// Members that were empty, with white space between their brackets.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) spaced: Vec<String>,
    /// The [`fingerprint`] of the `PATH` that was added, which shows whether it has been edited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) path: Option<String>,
    /// How a name or a string was written, by how we would write it, where the two differ.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    spelling: BTreeMap<String, String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

pub(super) fn fingerprint(text: &str) -> String {
    Digest::of(text).to_string()[..8].to_owned()
}

impl Record {
    pub(super) fn new() -> Self {
        Self { version: VERSION, ..Self::default() }
    }

    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let damaged = || format!("its {VARIABLE} is damaged; restore the entry by hand");
        let value: Value = serde_json::from_str(text).map_err(|_| damaged())?;
        match value["version"].as_u64() {
            Some(VERSION) => serde_json::from_value(value).map_err(|_| damaged()),
            Some(VERSION..) => {
                Err("a later version of mcpvouch wrapped it; upgrade mcpvouch".to_owned())
            }
            _ => Err(damaged()),
        }
    }

    /// With nothing in it that an editor would take for a placeholder.
    pub(super) fn text(&self) -> String {
        json::with_unicode_escapes(&serde_json::json!(self).to_string(), |c| "$%".contains(c))
    }

    pub(super) fn note_spelling(&mut self, usual: String, written: String) {
        if usual != written {
            self.spelling.insert(usual, written);
        }
    }

    pub(super) fn spelled(&self, usual: String) -> String {
        self.spelling.get(&usual).cloned().unwrap_or(usual)
    }
}
