//! The address of each entry within a page. It follows from the name, so it lasts from run to run.

use std::collections::HashMap;

use maud::{Markup, html};

use super::{CatalogView, is_single};
use crate::base::{digest::Digest, escape};

/// Where each entry is, by its kind and name.
#[derive(Default)]
pub(crate) struct Anchors<'c>(HashMap<(&'c str, &'c str), String>);

impl<'c> Anchors<'c> {
    pub(crate) fn new(views: &[CatalogView<'c>]) -> Self {
        let mut anchors = HashMap::new();
        for (entry, id) in views.iter().flat_map(|view| view.entries.iter().zip(view.anchors())) {
            anchors.entry((entry.kind.as_str(), entry.name)).or_insert(id);
        }
        Self(anchors)
    }

    /// The name, as a link where the page has that entry.
    pub(crate) fn link(&self, kind: &'c str, name: &'c str) -> Markup {
        let label = html! { code { (escape::line(name)) } };
        html! {
            @match self.0.get(&(kind, name)) {
                Some(id) => a href={ "#" (id) } { (label) },
                None => (label),
            }
        }
    }
}

impl CatalogView<'_> {
    /// One for each entry, and no two alike.
    pub(super) fn anchors(&self) -> impl Iterator<Item = String> {
        let era = self.id.trim_end_matches("catalog");
        let mut uses: HashMap<String, usize> = HashMap::new();
        self.entries.iter().map(move |entry| {
            let id = format!("{era}{}", anchor(entry.kind.as_str(), entry.name));
            let used = uses.entry(id.clone()).or_default();
            *used += 1;
            if *used == 1 { id } else { format!("{id}~{used}") }
        })
    }
}

fn anchor(kind: &str, name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    if is_single(kind) {
        kind.to_owned()
    } else if (1..=128).contains(&name.len()) && name.bytes().all(is_plain) {
        format!("{kind}-{name}")
    } else {
        format!("{kind}_{:.16}", Digest::of(name).to_string())
    }
}
