//! What a server listed, put together from the recorded pages.

use std::{collections::HashSet, hash::BuildHasher};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Label, Transport,
    entries::Entries,
    exchange::{Exchange, RequestRef},
    phase::Era,
};
use crate::{
    base::{json, limits},
    catalog::{Catalog, Tool, header_params, name_of},
};

const SKILLS_EXTENSION: &str = "io.modelcontextprotocol/skills";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ListKind {
    #[default]
    Tools,
    Resources,
    Templates,
    Prompts,
    Skills,
}

impl ListKind {
    /// The lists of the base protocol.
    pub(crate) const ALL: [Self; 4] =
        [Self::Tools, Self::Resources, Self::Templates, Self::Prompts];

    pub(crate) const WITH_SKILLS: [Self; 5] =
        [Self::Tools, Self::Resources, Self::Templates, Self::Prompts, Self::Skills];

    /// The lists that are attested. Resources are left out, since they change in normal use.
    pub(crate) const ATTESTED: [Self; 4] =
        [Self::Tools, Self::Templates, Self::Prompts, Self::Skills];

    pub(crate) fn from_method(method: &str) -> Option<Self> {
        Self::WITH_SKILLS.into_iter().find(|kind| kind.method() == method)
    }

    /// Whether the result of `server/discover` or `initialize` promises this list.
    pub(crate) fn is_declared_in(self, opening_result: &Value) -> bool {
        let capabilities = &opening_result["capabilities"];
        match self {
            Self::Skills => !capabilities["extensions"][SKILLS_EXTENSION].is_null(),
            _ => !capabilities[self.capability()].is_null(),
        }
    }

    /// What an item calls an entry: a resource or a skill by its URI, the others by name.
    pub(crate) fn name_of(self, entry: &Value) -> &str {
        let has_uri = matches!(self, Self::Resources | Self::Skills);
        entry["uri"].as_str().filter(|_| has_uri).unwrap_or(name_of(entry))
    }

    pub(crate) fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
            Self::Prompts => "prompts/list",
            Self::Skills => "skills/list",
        }
    }

    /// The member of a page that holds its entries.
    pub(crate) fn member(self) -> &'static str {
        if self == Self::Templates { "resourceTemplates" } else { self.capability() }
    }

    pub(crate) fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources | Self::Templates => "resources",
            Self::Prompts => "prompts",
            Self::Skills => "skills",
        }
    }

    pub(crate) fn label(self) -> Label {
        match self {
            Self::Tools => Label::ListTools,
            Self::Resources => Label::ListResources,
            Self::Templates => Label::ListTemplates,
            Self::Prompts => Label::ListPrompts,
            Self::Skills => Label::ListSkills,
        }
    }
}

/// Why paging stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ListEnd {
    #[default]
    NotAsked,
    Complete,
    /// The last page named a next one, which was not fetched.
    Unfinished,
    /// The last request got no page.
    Failed,
    CursorLoop,
    /// The last page named a next one with something other than a string.
    BadCursor,
    /// It passed the limit on pages or entries.
    TooLong,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct List {
    /// In the order listed, malformed ones included.
    pub(crate) entries: Entries,
    pub(crate) requests: Vec<RequestRef>,
    pub(crate) end: ListEnd,
}

impl List {
    pub(crate) fn from_pages<'e>(
        kind: ListKind,
        pages: impl IntoIterator<Item = &'e Exchange>,
    ) -> Self {
        let mut pager = Pager::new(kind);
        for page in pages {
            pager.add(page.number, page.result());
        }
        pager.list
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.end == ListEnd::Complete
    }

    fn was_not_asked(&self) -> bool {
        self.end == ListEnd::NotAsked
    }

    pub(crate) fn coverage(&self, last_page: Option<&Exchange>) -> Coverage {
        match (self.end, self.requests.len(), last_page.is_some_and(Exchange::is_no_such_method)) {
            (ListEnd::Complete, ..) => Coverage::Whole,
            (ListEnd::NotAsked, ..) => Coverage::NotAsked,
            (ListEnd::Failed, ..=1, true) => Coverage::NoSuchMethod,
            (ListEnd::Failed, ..=1, _) => Coverage::Unread,
            _ => Coverage::Partial,
        }
    }
}

/// How much a list holds of what a client would be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    Whole,
    NotAsked,
    /// The server says that it has no such list.
    NoSuchMethod,
    /// Its first page failed in some other way.
    Unread,
    /// It broke off, so anything could lie past its last page.
    Partial,
}

/// Follows pages. The client and the checks share it, so they agree on where a list ends.
#[derive(Default)]
pub(crate) struct Pager {
    kind: ListKind,
    cursors: HashSet<String>,
    /// A hash of each of the first entries' identities, made only once a cursor repeats.
    hashes: HashSet<u64>,
    hashed: usize,
    pub(crate) list: List,
}

impl Pager {
    pub(crate) fn new(kind: ListKind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// Takes one page's result, and returns whether to ask for another.
    pub(crate) fn add(&mut self, request: RequestRef, result: Option<&Value>) -> bool {
        let list = &mut self.list;
        list.requests.push(request);
        let result = result.unwrap_or(&Value::Null);
        let Some(entries) = result[self.kind.member()].as_array() else {
            list.end = ListEnd::Failed;
            return false;
        };
        // The empty string is a cursor like any other.
        let cursor = result["nextCursor"].as_str();
        let repeats = cursor.is_some_and(|cursor| !self.cursors.insert(cursor.to_owned()));
        // A cursor is opaque: a server may keep one handle for as long as it has more to give.
        let loops = repeats && {
            let key = |entry: &Value| self.cursors.hasher().hash_one(identity(entry));
            self.hashes.extend(list.entries[self.hashed..].iter().map(key));
            self.hashed = list.entries.len();
            entries.iter().all(|entry| self.hashes.contains(&key(entry)))
        };
        // Drop a looping page's entries, or they would also be reported as duplicate names.
        let fresh = if loops { &[] } else { entries.as_slice() };
        let room = limits::LIST_ENTRIES - list.entries.len();
        let overflows = fresh.len() > room;
        list.entries.extend(fresh.iter().take(room).cloned());
        list.end = match cursor {
            _ if overflows => ListEnd::TooLong,
            None if result["nextCursor"].is_null() => ListEnd::Complete,
            None => ListEnd::BadCursor,
            Some(_) if loops => ListEnd::CursorLoop,
            Some(_) if list.requests.len() >= limits::LIST_PAGES => ListEnd::TooLong,
            Some(_) => ListEnd::Unfinished,
        };
        list.end == ListEnd::Unfinished
    }
}

/// An entry's URI or name. Its other members, such as a time, may change from page to page.
fn identity(entry: &Value) -> &Value {
    ["uri", "uriTemplate", "name"].into_iter().find_map(|member| entry.get(member)).unwrap_or(entry)
}

/// All that one era listed, or that a saved catalog holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Listing {
    /// Absent for a saved catalog.
    pub(crate) era: Option<Era>,
    pub(crate) instructions: Option<String>,
    pub(crate) tools: List,
    pub(crate) resources: List,
    pub(crate) templates: List,
    pub(crate) prompts: List,
    #[serde(skip_serializing_if = "List::was_not_asked")]
    pub(crate) skills: List,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(crate) server_info: Value,
}

impl Listing {
    /// What the answer to `server/discover` or `initialize` says, with no list yet.
    pub(crate) fn from_opening(opening: &Exchange) -> Self {
        let result = opening.result().unwrap_or(&Value::Null);
        let server_info = match opening.method() {
            Some("initialize") => &result["serverInfo"],
            _ => &result["_meta"]["io.modelcontextprotocol/serverInfo"],
        };
        let instructions = result["instructions"].as_str().map(str::to_owned);
        Self { era: opening.era, instructions, server_info: server_info.clone(), ..Self::default() }
    }

    pub(crate) fn list(&self, kind: ListKind) -> &List {
        match kind {
            ListKind::Tools => &self.tools,
            ListKind::Resources => &self.resources,
            ListKind::Templates => &self.templates,
            ListKind::Prompts => &self.prompts,
            ListKind::Skills => &self.skills,
        }
    }

    pub(crate) fn list_mut(&mut self, kind: ListKind) -> &mut List {
        match kind {
            ListKind::Tools => &mut self.tools,
            ListKind::Resources => &mut self.resources,
            ListKind::Templates => &mut self.templates,
            ListKind::Prompts => &mut self.prompts,
            ListKind::Skills => &mut self.skills,
        }
    }

    pub(crate) fn named_tools(&self) -> impl Iterator<Item = Tool<'_>> + Clone {
        self.tools
            .entries
            .iter()
            .filter(|entry| json::member(entry, "name").is_string())
            .map(Tool::new)
    }

    /// Whether a client must ignore this tool, because an `x-mcp-header` in its schema is invalid.
    pub(crate) fn must_drop(&self, tool: Tool<'_>, transport: Transport) -> bool {
        (transport, self.era) == (Transport::Http, Some(Era::Stateless))
            && header_params::first_violation(tool).is_some()
    }

    pub(crate) fn to_catalog(&self) -> Catalog {
        Catalog::new(
            self.instructions.clone(),
            self.tools.entries.to_vec(),
            self.prompts.entries.to_vec(),
            self.templates.entries.to_vec(),
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn paged(pages: impl IntoIterator<Item = Value>) -> List {
        let mut pager = Pager::new(ListKind::Tools);
        for page in pages {
            if !pager.add(RequestRef(1), Some(&page)) {
                break;
            }
        }
        pager.list
    }

    #[test]
    fn no_such_method_excuses_only_a_first_page() {
        let refusal = json!({"number": 1, "phase": "catalog", "label": "", "response": {"error": {"code": -32601}}});
        let no_method: Exchange = serde_json::from_value(refusal).unwrap();
        let first_page = json!({"tools": [], "nextCursor": "x"});
        let (failed, broke_off) = (paged([json!({})]), paged([first_page, json!({})]));
        assert_eq!(paged([json!({"tools": []})]).coverage(None), Coverage::Whole);
        assert_eq!(List::default().coverage(None), Coverage::NotAsked);
        assert_eq!(failed.coverage(None), Coverage::Unread);
        assert_eq!(failed.coverage(Some(&no_method)), Coverage::NoSuchMethod);
        assert_eq!(broke_off.coverage(Some(&no_method)), Coverage::Partial);
    }

    #[test]
    fn an_empty_cursor_leads_to_another_page() {
        let list = paged([json!({"tools": [1], "nextCursor": ""}), json!({"tools": [2]})]);
        assert_eq!((list.entries.len(), list.end), (2, ListEnd::Complete));
    }

    #[test]
    fn a_loop_ends_the_list_without_doubling_it() {
        let list = paged(std::iter::repeat(json!({"tools": [{"name": "a"}], "nextCursor": "x"})));
        assert_eq!((list.entries.len(), list.end), (1, ListEnd::CursorLoop));
    }

    #[test]
    fn endless_pages_and_entries_stop_at_the_limits() {
        let list = paged((0..).map(|n| json!({"tools": [], "nextCursor": format!("{n}")})));
        assert_eq!((list.requests.len(), list.end), (limits::LIST_PAGES, ListEnd::TooLong));
        let list = paged([json!({"tools": vec![0; limits::LIST_ENTRIES + 1]})]);
        assert_eq!((list.entries.len(), list.end), (limits::LIST_ENTRIES, ListEnd::TooLong));
    }

    #[test]
    fn one_cursor_may_lead_on_while_it_brings_new_entries() {
        let pages = (0..4).map(|n| json!({"tools": [n], "nextCursor": (n < 3).then_some("x")}));
        let list = paged(pages);
        assert_eq!((list.entries.len(), list.end), (4, ListEnd::Complete));
    }

    #[test]
    fn a_cursor_that_is_no_string_is_not_the_end() {
        assert_eq!(paged([json!({"tools": [], "nextCursor": 1})]).end, ListEnd::BadCursor);
    }

    #[test]
    fn an_entry_that_changes_does_not_hide_a_loop() {
        let pages = (0..).map(|n| json!({"tools": [{"name": "a", "title": n}], "nextCursor": "x"}));
        assert_eq!(paged(pages).end, ListEnd::CursorLoop);
    }
}
