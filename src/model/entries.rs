//! The entries of a list. Judging copies a listing often, so its copies share them.

use std::{ops::Deref, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Entries(Arc<Vec<Value>>);

impl Deref for Entries {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl<'e> IntoIterator for &'e Entries {
    type Item = &'e Value;
    type IntoIter = std::slice::Iter<'e, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl Extend<Value> for Entries {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, more: I) {
        Arc::make_mut(&mut self.0).extend(more);
    }
}

impl FromIterator<Value> for Entries {
    fn from_iter<I: IntoIterator<Item = Value>>(entries: I) -> Self {
        Self(Arc::new(Vec::from_iter(entries)))
    }
}
