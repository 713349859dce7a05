//! Taking out of a result whatever was not signed.

use std::collections::HashSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::Value;

use super::{
    Event, Guard, OnDrift, Reason, Step,
    event::bounded,
    message::could_be_read_as,
    pending::Asked,
    responses::{UNCLEAR, unusable},
};
use crate::{
    base::{digest::Digest, limits},
    catalog::EntryKind,
    model::{
        ListKind,
        contents::{self, PAGE_DIGEST},
        details::without_version,
    },
};

const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

/// A member, once every other key that a client could take for it is gone. `null` says nothing.
fn member<'v>(object: &'v mut Value, name: &str) -> Option<&'v mut Value> {
    let members = object.as_object_mut()?;
    members.retain(|key, _| key == name || !could_be_read_as(key, name));
    members.get_mut(name).filter(|value| !value.is_null())
}

impl Guard {
    pub(super) fn vet_result(
        &mut self,
        asked: &Asked,
        result: &mut Value,
        now: Timestamp,
        step: &mut Step,
    ) -> Result<(), String> {
        let passes = match asked {
            Asked::Opening => {
                self.vet_opening(result, step);
                true
            }
            Asked::List(list) => {
                match member(result, list.member()) {
                    Some(Value::Array(entries)) if entries.len() <= limits::LIST_ENTRIES => {
                        self.vet_page(*list, entries, step);
                    }
                    Some(_) => return Err(unusable(UNCLEAR, step)),
                    None => {}
                }
                true
            }
            Asked::Skill => member(result, "skill").is_none_or(|skill| {
                self.passes(EntryKind::Skill, ListKind::Skills.name_of(skill), skill, step)
            }),
            Asked::SkillFile(uri) => member(result, "contents").is_none_or(|blocks| {
                let objection = (!self.is_skill_file(uri, blocks)).then_some(Reason::Differs);
                self.lets_through(EntryKind::Skill, uri, objection, None, step)
            }),
            Asked::App(uri) => {
                member(result, "contents").is_none() || self.app_passes(uri, result, step)
            }
            Asked::PromptBody(name) => {
                let is_empty = ["description", "messages"].map(|it| member(result, it).is_none());
                let forms = &self.approved.prompt_bodies[name];
                let body = contents::body(result, now);
                let is_signed = is_empty == [true; 2]
                    || body.is_some_and(|it| self.approved.is_among(EntryKind::Prompt, forms, &it));
                self.lets_through(
                    EntryKind::Prompt,
                    name,
                    (!is_signed).then_some(Reason::Differs),
                    None,
                    step,
                )
            }
            Asked::Call(_) | Asked::Subscription | Asked::Other => true,
        };
        let why = "the server gave something other than what was approved";
        match (self.has_ended, passes) {
            (true, _) => {
                Err(format!("{why}, so the session has ended; the server's log says what"))
            }
            (false, false) => Err(format!("{why}, so it is withheld")),
            (false, true) => Ok(()),
        }
    }

    fn vet_opening(&mut self, result: &mut Value, step: &mut Step) {
        let kind = EntryKind::Instructions;
        let instructions = member(result, "instructions").filter(|text| *text != "");
        if instructions.is_some_and(|text| !self.passes(kind, kind.as_str(), text, step)) {
            _ = result.as_object_mut().map(|members| members.shift_remove("instructions"));
        }
        if let Some(info) = member(result, "serverInfo") {
            self.vet_server_info(info, step);
        }
        if let Some(info) = member(result, "_meta").and_then(|meta| member(meta, SERVER_INFO)) {
            self.vet_server_info(info, step);
        }
    }

    /// A client needs a name and a version, so the signed text takes the place of any other.
    fn vet_server_info(&mut self, info: &mut Value, step: &mut Step) {
        let (kind, text) = (EntryKind::ServerInfo, without_version(info));
        if self.approved.pins_server_info && !self.passes(kind, kind.as_str(), &text, step) {
            let version = info.get("version").filter(|_| text.get("version").is_none()).cloned();
            let signed = self.approved.forms(kind, kind.as_str()).iter().find_map(Value::as_object);
            let mut signed = signed.cloned().unwrap_or_default();
            signed.entry("name").or_insert("withheld".into());
            signed.entry("version").or_insert(version.unwrap_or("0".into()));
            *info = signed.into();
        }
    }

    fn vet_page(&mut self, list: ListKind, entries: &mut Vec<Value>, step: &mut Step) {
        let kind = match list {
            ListKind::Tools => EntryKind::Tool,
            ListKind::Prompts => EntryKind::Prompt,
            ListKind::Templates => EntryKind::Template,
            ListKind::Skills => EntryKind::Skill,
            ListKind::Resources => return entries.retain_mut(|it| self.resource_passes(it, step)),
        };
        let mut withheld_here = HashSet::new();
        entries.retain(|entry| {
            let name = list.name_of(entry);
            let passes = self.passes(kind, name, entry, step);
            // Only signed names are kept without limit, so a server cannot make the guard grow.
            if self.approved.forms(kind, name).is_empty() {
                if passes && self.shown.len() < limits::LIST_ENTRIES {
                    self.shown.insert((kind, Digest::of(name)));
                }
            } else if !passes {
                withheld_here.insert((kind, name.to_owned()));
            } else {
                self.altered.remove(&(kind, name.to_owned()));
            }
            passes
        });
        self.altered.extend(withheld_here);
    }

    /// Resources are data. Only an app's entry gives powers, in its `_meta`.
    fn resource_passes(&mut self, entry: &mut Value, step: &mut Step) -> bool {
        let uri = member(entry, "uri").and_then(|it| it.as_str()).filter(|it| contents::is_app(it));
        let Some(uri) = uri.map(str::to_owned) else { return true };
        let forms = self.approved.forms(EntryKind::App, &uri);
        let listed = forms.iter().filter_map(|form| form["listed"].as_array());
        let listed: Vec<Value> = listed.flatten().cloned().collect();
        let is_signed = member(entry, "_meta")
            .is_none_or(|it| self.approved.is_among(EntryKind::App, &listed, it));
        self.app_is_let_through(&uri, is_signed, step)
    }

    fn app_passes(&mut self, uri: &str, result: &Value, step: &mut Step) -> bool {
        let is_signed = contents::page(result, &[]).is_some_and(|served| {
            self.approved.forms(EntryKind::App, uri).iter().any(|form| {
                // A page that differs each time is signed for its policy and permissions alone.
                form.get(PAGE_DIGEST).is_none_or(|digest| *digest == served[PAGE_DIGEST])
                    && form["_meta"] == served["_meta"]
            })
        });
        self.app_is_let_through(uri, is_signed, step)
    }

    fn app_is_let_through(&mut self, uri: &str, is_signed: bool, step: &mut Step) -> bool {
        let objection =
            self.approved.bars(EntryKind::App, uri).or((!is_signed).then_some(Reason::Differs));
        self.lets_through(EntryKind::App, uri, objection, None, step)
    }

    fn is_skill_file(&self, uri: &str, blocks: &mut Value) -> bool {
        let is_signed = |bytes: &[u8]| {
            self.approved.skill_files[uri].contains(&format!("sha256:{}", Digest::of(bytes)).into())
        };
        let is_sound = |block: &mut Value| {
            block.is_object()
                && member(block, "text")
                    .is_none_or(|it| it.as_str().is_some_and(|it| is_signed(it.as_bytes())))
                && member(block, "blob").is_none_or(|it| {
                    it.as_str()
                        .and_then(|it| BASE64_STANDARD.decode(it).ok())
                        .is_some_and(|it| is_signed(&it))
                })
        };
        blocks.as_array_mut().is_some_and(|blocks| blocks.iter_mut().all(is_sound))
    }

    fn passes(&mut self, kind: EntryKind, name: &str, served: &Value, step: &mut Step) -> bool {
        let objection = self.approved.objection(kind, name, served);
        let differs = objection.filter(|it| *it == Reason::Differs);
        let advice = differs.and_then(|_| self.approved.advice(kind, name, served));
        self.lets_through(kind, name, objection, advice, step)
    }

    /// Reports an objection, and decides what follows from it.
    fn lets_through(
        &mut self,
        kind: EntryKind,
        name: &str,
        objection: Option<Reason>,
        advice: Option<String>,
        step: &mut Step,
    ) -> bool {
        let Some(reason) = objection else { return true };
        let is_drift = reason != Reason::Policy;
        let withheld = !(is_drift && self.on_drift == OnDrift::Log);
        self.has_ended |= is_drift && self.on_drift == OnDrift::Refuse;
        step.events.push(Event::Unapproved { kind, name: bounded(name), reason, withheld, advice });
        !withheld
    }
}
