//! All that a server tells a model, with what the checks said of each entry beside it.

mod anchors;
mod arguments;
mod marks;

use std::collections::{HashMap, HashSet};

pub(crate) use anchors::Anchors;
use maud::{Markup, html};
use serde_json::Value;

use self::marks::Marks;
use super::{
    filter::{self, Choice},
    shell::{badge, prose},
};
use crate::{
    base::{escape, words},
    catalog::{Catalog, EntryKind, Tool, ToolKind, name_of},
    model::{
        Finding, ListKind, Status,
        contents::{Content, Unpinned},
        details::CatalogDetails,
    },
    render::summary,
};

/// A catalog of more entries starts folded, less those with suspect text.
const UNFOLDED_ENTRIES: usize = 12;
/// Of more entries, a browser is told to lay out only those in view.
const LAID_OUT_AT_ONCE: usize = 200;
const PREVIEW_CHARS: usize = 160;
/// What the filter calls an entry that a check objects to.
const FLAGGED: &str = "flagged";

/// What one check said of one entry.
#[derive(Clone, Copy)]
pub(crate) struct Remark<'r> {
    pub(crate) check: &'r str,
    pub(crate) kind: &'r str,
    pub(crate) name: &'r str,
    pub(crate) status: Status,
    pub(crate) undetermined: bool,
    /// Empty in a statement, which keeps no sentences.
    pub(crate) detail: &'r str,
}

impl<'r> Remark<'r> {
    pub(crate) fn all(findings: &'r [Finding]) -> Vec<Self> {
        let items = findings.iter().flat_map(|it| it.items.iter().map(move |item| (it, item)));
        let remarks = items.map(|(finding, item)| Self {
            check: finding.id.as_str(),
            kind: &item.kind,
            name: &item.name,
            status: item.status,
            undetermined: item.undetermined,
            detail: &item.detail,
        });
        remarks.collect()
    }

    /// A warning that most tools get would flag them all.
    fn is_pressing(&self) -> bool {
        self.status == Status::Fail
            || (self.status == Status::Warn && summary::why_common(self.check).is_none())
    }

    fn is_about_text(&self) -> bool {
        self.status.is_problem() && self.check.starts_with("catalog.text.")
    }

    fn badge(&self) -> Markup {
        match self.undetermined && !self.status.is_problem() {
            true => badge(Status::Info, summary::UNTOLD),
            false => badge(self.status, &self.status.to_string()),
        }
    }
}

struct Entry<'c> {
    kind: EntryKind,
    name: &'c str,
    definition: Value,
    /// A prompt's body, or an app's page.
    content: Option<&'c Content>,
}

/// One era's entries, in the order in which they are shown.
pub(crate) struct CatalogView<'c> {
    /// The id of its section, which also sets its anchors apart from another era's.
    id: &'static str,
    title: &'static str,
    catalog: &'c Catalog,
    details: Option<&'c CatalogDetails>,
    entries: Vec<Entry<'c>>,
}

impl<'c> CatalogView<'c> {
    /// A view of each era that has something of its own. `details` has the newest era first.
    pub(crate) fn of_eras(
        newest: Option<&'c Catalog>,
        legacy: Option<&'c Catalog>,
        details: &'c [CatalogDetails],
    ) -> Vec<Self> {
        let newest = newest.map(|it| Self::new("catalog", "Catalog", it, details.first()));
        let older = legacy.or(newest.as_ref().map(|it| it.catalog).filter(|_| details.len() > 1));
        let older = older
            .map(|it| Self::new("legacy-catalog", "Handshake-era catalog", it, details.get(1)));
        let older = older.filter(|older| newest.as_ref().is_none_or(|it| !it.reads_as(older)));
        newest.into_iter().chain(older).collect()
    }

    fn new(
        id: &'static str,
        title: &'static str,
        catalog: &'c Catalog,
        details: Option<&'c CatalogDetails>,
    ) -> Self {
        use EntryKind::*;
        let entry =
            |kind, name, it: &Value| Entry { kind, name, definition: it.clone(), content: None };
        let whole = |kind: EntryKind, it: &Value| entry(kind, kind.as_str(), it);
        let listed =
            |kind, list: &'c [Value]| list.iter().map(move |it| entry(kind, name_of(it), it));
        let bodies = details.iter().flat_map(|it| &it.prompt_bodies);
        let bodies: HashMap<&str, &Content> = bodies.map(|it| (it.name.as_str(), it)).collect();
        let mut entries =
            Vec::from_iter(catalog.instructions().map(|it| whole(Instructions, &it.into())));
        entries.extend(
            details.iter().flat_map(|it| &it.other_instructions).map(|it| whole(Instructions, it)),
        );
        entries.extend(listed(Tool, &catalog.tools));
        entries.extend(
            listed(Prompt, catalog.prompts())
                .map(|it| Entry { content: bodies.get(it.name).copied(), ..it }),
        );
        entries.extend(listed(Template, catalog.resource_templates()));
        if let Some(details) = details {
            entries.extend(
                details.skills.iter().map(|it| entry(Skill, ListKind::Skills.name_of(it), it)),
            );
            let app =
                |it: &'c Content| Entry { content: Some(it), ..entry(App, &it.name, &Value::Null) };
            entries.extend(details.apps.iter().map(app));
            entries.extend(details.server_info.iter().map(|it| whole(ServerInfo, it)));
            entries.extend(details.capabilities.iter().map(|it| whole(Capabilities, it)));
        }
        Self { id, title, catalog, details, entries }
    }

    /// Capabilities differ between the eras of most servers, and no model reads them.
    fn reads_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|view| {
            let read = view.entries.iter().filter(|it| it.kind != EntryKind::Capabilities);
            read.map(|it| (&it.definition, it.content))
        });
        ours.eq(theirs)
    }

    /// Its id, its title and its body, for [`super::sections`].
    pub(crate) fn section(&self, remarks: &[Remark<'_>]) -> super::Section {
        let mut by_entry: HashMap<(&str, &str), Vec<Remark<'_>>> = HashMap::new();
        for remark in remarks {
            // A check of changes gives no name to the parts of which there is only one.
            let name = if remark.name.is_empty() && is_single(remark.kind) {
                remark.kind
            } else {
                remark.name
            };
            by_entry.entry((remark.kind, name)).or_default().push(*remark);
        }
        by_entry.values_mut().for_each(|it| it.sort_by_key(|it| std::cmp::Reverse(it.status)));
        let about = |entry: &Entry<'c>| {
            by_entry.get(&(entry.kind.as_str(), entry.name)).map_or(&[][..], Vec::as_slice)
        };
        let conditional = self.details.iter().flat_map(|it| &it.conditional);
        let conditional: HashSet<&str> = conditional.map(|it| it.name.as_str()).collect();
        let tags: Vec<String> = self.entries.iter().map(|it| it.tags(about(it))).collect();
        let unread = self.details.map_or(&[][..], |it| &it.unread);
        let body = html! {
            p.muted.small { (summary::offers(self.catalog)) " · sha256:" (self.catalog.digest()) }
            @if !unread.is_empty() {
                p.advice { "There may be more: " (escape::line(&unread.join(", "))) " was not read to its end." }
            }
            (filter::bar(&format!("{}-filter", self.id), "Search the catalog", &choices(&tags), true))
            div.entries.long[self.entries.len() > LAID_OUT_AT_ONCE] {
                @for ((entry, id), tags) in self.entries.iter().zip(self.anchors()).zip(&tags) {
                    @let remarks = about(entry);
                    @let is_for_hosts = matches!(entry.kind, EntryKind::ServerInfo | EntryKind::Capabilities);
                    @let is_open = (self.entries.len() <= UNFOLDED_ENTRIES && !is_for_hosts) || remarks.iter().any(Remark::is_about_text);
                    details.entry id=(id) data-row=(tags) open[is_open] {
                        (entry.heading(remarks))
                        div.inside {
                            @if conditional.contains(entry.name) { p.muted.small { "The run's first listing lacked it." } }
                            (entry.body(remarks))
                            a.permalink href={ "#" (id) } { "Link to this " (entry.noun()) }
                        }
                    }
                }
            }
            p.no-match.muted hidden { "Nothing in the catalog matches." }
        };
        (self.id, self.title, Some(body))
    }
}

fn is_single(kind: &str) -> bool {
    use EntryKind::*;
    [Instructions, ServerInfo, Capabilities].iter().any(|it| it.as_str() == kind)
}

fn choices(tags: &[String]) -> Vec<Choice> {
    let kinds = [
        (FLAGGED, "With findings"),
        ("destructive", "Destructive"),
        ("unannotated", "Unannotated"),
        ("mutating", "Mutating"),
        ("read-only", "Read-only"),
        ("prompt", "Prompts"),
    ];
    let count = |tag| tags.iter().filter(|tags| tags.split(' ').any(|it| it == tag)).count();
    let kinds = kinds.into_iter().map(|(tag, label)| (tag, label, count(tag)));
    [("", "All", tags.len())].into_iter().chain(kinds).collect()
}

impl Entry<'_> {
    fn tool_kind(&self) -> Option<ToolKind> {
        (self.kind == EntryKind::Tool).then(|| Tool::new(&self.definition).kind())
    }

    fn noun(&self) -> String {
        if is_single(self.kind.as_str()) { "entry".to_owned() } else { words::variant(&self.kind) }
    }

    fn tags(&self, remarks: &[Remark<'_>]) -> String {
        let kind = self.tool_kind().map_or(self.kind.as_str().to_owned(), |kind| kind.to_string());
        if remarks.iter().any(Remark::is_pressing) { format!("{kind} {FLAGGED}") } else { kind }
    }

    fn description(&self) -> Option<&str> {
        self.definition.as_str().or(self.definition["description"].as_str())
    }

    fn heading(&self, remarks: &[Remark<'_>]) -> Markup {
        let title =
            self.definition["title"].as_str().or(self.definition["annotations"]["title"].as_str());
        let count =
            |status| remarks.iter().filter(|it| it.status == status && it.is_pressing()).count();
        let preview = self.description().map(|text| {
            let start = escape::clip(text.trim_ascii_start(), PREVIEW_CHARS);
            start.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
        });
        html! {
            summary {
                span.name {
                    @if is_single(self.kind.as_str()) {
                        b { (words::variant(&self.kind)) }
                    } @else {
                        b.mono { (escape::line(self.name)) } " "
                        @if let Some(title) = title { bdi.muted { (escape::line(title)) } " " }
                        @match self.tool_kind() {
                            Some(kind) => (badge(summary::kind_tone(kind), &kind.to_string())),
                            None => (badge(Status::Info, self.kind.as_str())),
                        }
                    }
                    @for (status, noun) in [(Status::Fail, "failure"), (Status::Warn, "warning")] {
                        @if count(status) > 0 {
                            " " span class={ "tally " (status) } { (summary::mark(status)) " " (words::count(count(status), noun)) }
                        }
                    }
                }
                @if let Some(preview) = preview { span.preview { (escape::line(&preview)) } }
            }
        }
    }

    fn body(&self, remarks: &[Remark<'_>]) -> Markup {
        let marks =
            Marks::quoted_in(remarks.iter().filter(|it| it.is_about_text()).map(|it| it.detail));
        let definition = &self.definition;
        let is_listed =
            matches!(self.kind, EntryKind::Tool | EntryKind::Prompt | EntryKind::Template);
        let (arguments, results) = (arguments::inputs(definition), arguments::outputs(definition));
        let whole = definition.is_object().then(|| marks.json(definition));
        // A marked passage is never left folded away.
        let shown = arguments.iter().filter_map(|it| it.description).chain(self.description());
        let is_only_in_json = marks.any_besides(definition, shown);
        html! {
            div.definition {
                @match self.description() {
                    Some(description) => div.quoted { (marks.text(description)) },
                    None => @if is_listed { p.muted { "No description." } },
                }
                @if let Some(template) = definition["uriTemplate"].as_str() { p.mono { (marks.text(template)) } }
                @if !arguments.is_empty() { h4 { "Arguments" } (arguments::list(&arguments, &marks)) }
                @if !results.is_empty() { details { summary { "What it returns" } (arguments::list(&results, &marks)) } }
                @if let Some(content) = self.content { (self.pinned(content, &marks)) }
                @if let Some(whole) = whole {
                    @if is_single(self.kind.as_str()) { (whole) } @else {
                        details.raw open[is_only_in_json] { summary { "The whole definition, as JSON" } (whole) }
                    }
                }
            }
            @if !remarks.is_empty() {
                ul.remarks {
                    @for remark in remarks {
                        li.muted[!remark.status.is_problem()] {
                            (remark.badge()) " " span.mono { (escape::line(remark.check)) }
                            div { (prose(remark.detail)) }
                        }
                    }
                }
            }
        }
    }

    fn pinned(&self, content: &Content, marks: &Marks<'_>) -> Markup {
        let why = content.unpinned.map(|why| match why {
            Unpinned::Varies => "it differed between two requests",
            Unpinned::Refused => "the server answered with an error",
            Unpinned::Unread => "the server did not answer",
            Unpinned::NotAsked => "it was not asked for",
        });
        html! {
            h4 { @if self.kind == EntryKind::App { "Its page and permissions" } @else { "Its messages" } }
            @if let Some(why) = why { p.muted.small { "Not pinned: " (why) "." } }
            @for form in &content.forms { (marks.json(form)) }
        }
    }
}
