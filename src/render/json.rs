//! JSON that is also safe to `cat`.

use serde::{Serialize, Serializer};

use crate::base::{escape, json};

/// An indented document.
pub(crate) fn document(value: &impl Serialize) -> String {
    with_hidden_characters_escaped(json::pretty(value))
}

/// One line of a stream.
pub(crate) fn line(value: &impl Serialize) -> String {
    let text = serde_json::to_string(value).expect("our documents have string keys");
    with_hidden_characters_escaped(text + "\n")
}

/// JSON escapes only the first 32 controls. The others, and the characters that reorder or hide
/// text, become `\u` escapes too, which changes no value.
fn with_hidden_characters_escaped(json: String) -> String {
    let is_hidden = |c: char| c >= '\x7f' && escape::is_hidden(c);
    if json.chars().any(is_hidden) { json::with_unicode_escapes(&json, is_hidden) } else { json }
}

/// An array whose elements are made one at a time. A run's requests, all held as JSON values at
/// once, would take many times the memory of their text.
pub(super) struct LazyArray<I>(pub(super) I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for LazyArray<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// Drops null members, for formats whose schemas want an unknown value left out.
pub(super) fn without_nulls(mut value: serde_json::Value) -> serde_json::Value {
    fn prune(value: &mut serde_json::Value) {
        if let Some(members) = value.as_object_mut() {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(prune);
        } else if let Some(items) = value.as_array_mut() {
            items.iter_mut().for_each(prune);
        }
    }
    prune(&mut value);
    value
}
