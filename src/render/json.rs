//! JSON that is also safe to `cat`.

use serde::{Serialize, Serializer};

use crate::base::json;

/// An indented document.
pub(crate) fn document(value: &impl Serialize) -> String {
    json::pretty(value)
}

/// One line of a stream.
pub(crate) fn line(value: &impl Serialize) -> String {
    let text = serde_json::to_string(value).expect("our documents have string keys");
    json::safe_to_print(text + "\n")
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
