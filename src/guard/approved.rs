//! What a statement signed, in both eras, arranged to be looked up.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::Reason;
use crate::{
    base::{json, secrets::MASK},
    catalog::{EntryKind, StartPaths, name_of, varying::Variance},
    model::{
        ListKind,
        baseline::Baseline,
        contents::{self, Content},
    },
};

type Forms = HashMap<String, Vec<Value>>;

#[derive(Clone, Debug, Default)]
pub(super) struct Approved {
    /// Each signed form, by kind and name. What a server has one of goes by the name of its kind.
    entries: HashMap<EntryKind, Forms>,
    pub(super) prompt_bodies: Forms,
    /// The digests that skills give for a URI.
    pub(super) skill_files: Forms,
    /// A statement of check inventory 1 has no `serverInfo` to compare with.
    pub(super) pins_server_info: bool,
    withheld_tools: HashSet<String>,
    varying: Variance,
    pub(super) start: StartPaths,
}

fn add(forms: &mut Forms, name: &str, form: Value) {
    let known = forms.entry(name.to_owned()).or_default();
    if !known.contains(&form) {
        known.push(form);
    }
}

impl Approved {
    pub(super) fn new(pinned: Baseline, withheld_tools: &[String]) -> Self {
        use EntryKind::*;
        let mut entries: HashMap<EntryKind, Forms> = HashMap::new();
        let mut sign = |kind, name: &str, form| add(entries.entry(kind).or_default(), name, form);
        let (mut prompt_bodies, mut skill_files) = (Forms::new(), Forms::new());
        let pins_server_info = !pinned.details.is_empty();
        for catalog in [pinned.catalog].into_iter().chain(pinned.legacy_catalog) {
            catalog
                .instructions
                .into_iter()
                .for_each(|it| sign(Instructions, Instructions.as_str(), it.into()));
            for (kind, listed) in [
                (Tool, catalog.tools),
                (Prompt, catalog.prompts),
                (Template, catalog.resource_templates),
            ] {
                listed.iter().for_each(|entry| sign(kind, name_of(entry), entry.clone()));
            }
        }
        for details in pinned.details {
            for (kind, forms) in
                [(Instructions, details.other_instructions), (ServerInfo, details.server_info)]
            {
                forms.into_iter().for_each(|form| sign(kind, kind.as_str(), form));
            }
            for skill in &details.skills {
                sign(Skill, ListKind::Skills.name_of(skill), skill.clone());
                for file in skill["resources"].as_array().into_iter().flatten() {
                    add(
                        &mut skill_files,
                        ListKind::Resources.name_of(file),
                        file["digest"].clone(),
                    );
                }
            }
            for Content { name, forms, .. } in details.apps {
                forms.into_iter().for_each(|form| sign(App, &name, form));
            }
            for Content { name, forms, .. } in details.prompt_bodies {
                // A body in which something was masked is not the one that the server gives.
                let whole = forms.into_iter().filter(|form| !form.to_string().contains(MASK));
                whole.for_each(|form| add(&mut prompt_bodies, &name, form));
            }
        }
        Self {
            entries,
            prompt_bodies,
            skill_files,
            pins_server_info,
            withheld_tools: withheld_tools.iter().cloned().collect(),
            varying: pinned.varying,
            start: StartPaths::default(),
        }
    }

    pub(super) fn forms(&self, kind: EntryKind, name: &str) -> &[Value] {
        self.entries.get(&kind).and_then(|forms| forms.get(name)).map_or(&[], Vec::as_slice)
    }

    /// Why nothing of this name may be used, whatever its form.
    pub(super) fn bars(&self, kind: EntryKind, name: &str) -> Option<Reason> {
        if kind == EntryKind::Tool && self.withheld_tools.contains(name) {
            Some(Reason::Policy)
        } else {
            self.forms(kind, name).is_empty().then_some(Reason::New)
        }
    }

    pub(super) fn objection(&self, kind: EntryKind, name: &str, served: &Value) -> Option<Reason> {
        let is_signed = || self.is_among(kind, self.forms(kind, name), served);
        self.bars(kind, name).or_else(|| (!is_signed()).then_some(Reason::Differs))
    }

    pub(super) fn is_among(&self, kind: EntryKind, forms: &[Value], served: &Value) -> bool {
        forms.contains(served)
            || forms.iter().any(|form| {
                json::canonical(form) == json::canonical(served)
                    || self.varying.allows(kind, form, served, &self.start)
            })
    }

    pub(super) fn advice(&self, kind: EntryKind, name: &str, served: &Value) -> Option<String> {
        let mut forms = self.forms(kind, name).iter();
        forms.find_map(|form| self.varying.advice(kind, form, served, &self.start))
    }

    /// A body is pinned only for the arguments with which the run asked for it.
    pub(super) fn pins_body(&self, prompt: &str, arguments: &Map<String, Value>) -> bool {
        let mut forms = self.forms(EntryKind::Prompt, prompt).iter();
        self.prompt_bodies.contains_key(prompt)
            && forms.any(|form| contents::pinned_arguments(form) == *arguments)
    }
}
