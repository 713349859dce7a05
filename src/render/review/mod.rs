//! A comparison as a person reviews it: one [`Outline`], for a terminal, a pull request or a page.
//!
//! Nothing that changed is cut, and only changes that are equal to the byte share an item.

mod catalog;
mod entry;
mod html;
mod markdown;
mod reveal;
mod run;
#[cfg(test)]
mod tests;
mod text;
mod wording;

use serde::{Deserialize, Serialize};

use crate::{
    drift::{BomDrift, Drift, Review},
    model::Status,
};

/// What changed, with what needs a decision first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outline {
    tone: Status,
    /// A word or two, such as `Drifted`.
    title: String,
    summary: String,
    /// What the two sides are about.
    facts: Vec<Line>,
    sections: Vec<Section>,
    notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Section {
    title: String,
    items: Vec<Item>,
}

/// One change, or the same change in several places.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Item {
    /// Whether it counts as drift.
    fails: bool,
    is_critical: bool,
    head: Line,
    /// The server's own words.
    quotes: Vec<Line>,
    advice: Option<String>,
}

type Line = Vec<Span>;

/// A stretch of a line. Any may hold a server's text, so each rendering escapes them all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Span {
    Plain(String),
    Name(String),
    Removed(String),
    Added(String),
}

fn plain(text: impl Into<String>) -> Span {
    Span::Plain(text.into())
}

fn name(name: &str) -> Span {
    Span::Name(reveal::name(name))
}

/// The lines as one, with commas between them.
fn listed(lines: impl IntoIterator<Item = Line>) -> Line {
    Vec::from_iter(lines).join(&plain(", "))
}

/// The sections, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Heading {
    Suspect,
    Powers,
    Tools,
    Entries,
    Words,
    Code,
    Packages,
    Worse,
    Removed,
    Claims,
    Schemas,
    Other,
    Verdicts,
}

impl Heading {
    fn title(self) -> &'static str {
        match self {
            Self::Suspect => "Suspect text",
            Self::Powers => "New powers",
            Self::Tools => "New tools",
            Self::Entries => "Also new",
            Self::Words => "New words",
            Self::Code => "Code and provenance",
            Self::Packages => "Packages",
            Self::Worse => "Verdicts that got worse",
            Self::Removed => "Removed",
            Self::Claims => "Safety claims, which a host may take on trust",
            Self::Schemas => "Arguments and schemas",
            Self::Other => "Other changes",
            Self::Verdicts => "Other verdicts",
        }
    }
}

impl From<&Drift> for Outline {
    fn from(drift: &Drift) -> Self {
        let items = [catalog::items(drift.catalog()), run::code(drift), run::verdicts(drift)];
        let notes = drift.notes.iter().map(|note| (*note).to_owned()).collect();
        let outline = Self::new(drift.drifted(), drift.summary(), items.concat(), notes);
        Self { facts: run::facts(drift), ..outline }
    }
}

impl From<&BomDrift> for Outline {
    fn from(drift: &BomDrift) -> Self {
        let items = run::packages(drift.packages.iter()).map(|item| (Heading::Packages, item));
        Self::new(drift.drifted, drift.summary(), items.collect(), drift.notes.clone())
    }
}

impl Outline {
    fn new(
        drifted: bool,
        summary: String,
        mut items: Vec<(Heading, Item)>,
        notes: Vec<String>,
    ) -> Self {
        let (tone, title) = match (drifted, items.is_empty()) {
            (true, _) => (Status::Fail, "Drifted"),
            (false, false) => (Status::Info, "Changed"),
            (false, true) => (Status::Pass, "No drift"),
        };
        items.sort_by_key(|(heading, _)| *heading);
        let sections = items.chunk_by_mut(|a, b| a.0 == b.0).map(|items| Section {
            title: items[0].0.title().to_owned(),
            items: items.iter_mut().map(|(_, item)| std::mem::take(item)).collect(),
        });
        let (title, sections) = (title.to_owned(), sections.collect());
        Self { tone, title, summary, facts: Vec::new(), sections, notes }
    }

    /// What a run changed in its baseline, or how it differs from it. `None` where nothing does.
    pub(crate) fn of_baseline(review: &Review) -> Option<Self> {
        match review {
            Review::Approved(Some(drift)) if !drift.is_empty() => {
                Some(Self::from(drift).approved())
            }
            Review::Compared(drift) if !drift.is_empty() => {
                Some(Self::from(drift).titled("Since the baseline"))
            }
            _ => None,
        }
    }

    /// With another title, such as `Since the baseline`.
    pub(crate) fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Its title and summary, for the headline of a report.
    pub(crate) fn sentence(&self) -> String {
        format!("{}: {}.", self.title, self.summary)
    }

    /// As one of many.
    pub(crate) fn of_server(self, name: &str) -> Self {
        let title = format!("{name} · {}", self.title);
        self.titled(title)
    }

    /// As a record of what was accepted, in which nothing counts as drift any more.
    pub(crate) fn approved(mut self) -> Self {
        self.sections.iter_mut().flat_map(|it| &mut it.items).for_each(|item| item.fails = false);
        Self { tone: Status::Info, ..self.titled("Approved") }
    }
}
