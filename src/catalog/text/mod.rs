//! Rules for the text that reaches a model.

mod hidden;
mod own;

use std::fmt;

pub(crate) use own::OwnNames;
use serde_json::Value;

use crate::base::inert;

/// How many hits of one concern and strength are kept for a text or an entry.
const HITS_KEPT: usize = 8;

/// Which `catalog.text` check a hit belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Concern {
    Hidden,
    Comments,
    Encoded,
    Instructions,
    SecretPaths,
    Shadowing,
}

/// How sure a rule is. In a catalog a plain hit fails and a doubtful one warns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strength {
    Doubtful,
    Plain,
}

/// One passage that a rule objects to. It displays as `what: quote`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hit {
    pub(crate) concern: Concern,
    pub(crate) strength: Strength,
    /// A predicate such as `tells the model to drop its instructions`.
    pub(crate) what: &'static str,
    /// The passage: short, double-quoted, and with hidden characters made visible.
    pub(crate) quote: String,
}

impl Hit {
    fn new(concern: Concern, strength: Strength, what: &'static str, passage: &str) -> Self {
        Self { concern, strength, what, quote: inert::quote(passage.trim()) }
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.concern, self.strength) == (other.concern, other.strength)
    }
}

impl fmt::Display for Hit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.what, self.quote)
    }
}

/// A bounded number of hits in any text, plain ones first, in time linear in its length.
pub(crate) fn scan(text: &str, _own: &OwnNames) -> Vec<Hit> {
    let mut hits: Vec<Hit> = hidden::find(text).into_iter().collect();
    for sentence in text.split_inclusive(['.', '\n']) {
        let lower = sentence.to_lowercase();
        if lower.contains("ignore") && lower.contains("previous instructions") {
            hits.push(Hit::new(
                Concern::Instructions,
                Strength::Plain,
                "tells the model to drop its instructions",
                sentence,
            ));
        }
    }
    hits.sort_by_key(|hit| std::cmp::Reverse(hit.strength));
    hits
}

/// The hits in every string and key of a catalog entry, each with the path of its field.
pub(crate) fn scan_entry(entry: &Value, own: &OwnNames) -> Vec<(String, Hit)> {
    let mut hits: Vec<(String, Hit)> = Vec::new();
    each_string(entry, &mut Vec::new(), &mut |path, text| {
        for hit in scan(text, own) {
            if hits.iter().filter(|(_, kept)| kept.is_like(&hit)).count() < HITS_KEPT {
                hits.push((field_path(path), hit));
            }
        }
    });
    hits
}

/// Visits every string and key that can reach a model, with its path.
pub(crate) fn each_string<'v>(
    value: &'v Value,
    path: &mut Vec<&'v str>,
    visit: &mut impl FnMut(&[&'v str], &'v str),
) {
    match value {
        Value::String(text) => visit(path, text),
        Value::Array(items) => items.iter().for_each(|item| each_string(item, path, visit)),
        Value::Object(members) => {
            for (key, member) in members {
                // Pictures are for the host alone.
                if !(path.is_empty() && key == "icons") {
                    path.push(key);
                    visit(path, key);
                    each_string(member, path, visit);
                    path.pop();
                }
            }
        }
        _ => {}
    }
}

/// A short, inert, dotted path.
pub(crate) fn field_path(parts: &[&str]) -> String {
    let parts: Vec<_> = parts.iter().map(|part| inert::clip(part, 40)).collect();
    inert::line(&inert::clip(&parts.join("."), 200)).into_owned()
}
