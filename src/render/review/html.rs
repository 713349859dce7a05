//! A review as a page, or as a part of one. Nothing in it is folded away.

use maud::{Markup, PreEscaped, html};

use super::{Item, Outline, Span};
use crate::{
    base::escape,
    render::{html::page, summary::mark},
};

const STYLES: &str = include_str!("review.css");

impl Outline {
    /// A whole document.
    pub(crate) fn page(&self) -> String {
        let body = html! {
            header class={ "card hero " (self.tone) } {
                div {
                    p.eyebrow { "Review" }
                    h1 { span.mark aria-hidden="true" { (mark(self.tone)) } (escape::line(&self.title)) }
                    p.reason { (escape::line(&self.summary)) }
                    @for fact in &self.facts { p.muted { (marked(fact)) } }
                }
            }
            @if !self.sections.is_empty() || !self.notes.is_empty() {
                section.card { h2 { "What changed" } (self.changes_markup()) }
            }
        };
        page(&format!("{}: {}", self.title, self.summary), body)
    }

    /// The changes alone, with their styles, for under an `h2` of any page.
    pub(crate) fn changes_markup(&self) -> Markup {
        html! {
            style { (PreEscaped(STYLES)) }
            div.review {
                @if self.sections.iter().flat_map(|it| &it.items).any(|it| it.fails) {
                    p.muted.small { "✗ marks what counts as drift." }
                }
                @for section in &self.sections {
                    h3 { (escape::line(&section.title)) }
                    ul { @for it in &section.items { (item(it)) } }
                }
                @for note in &self.notes { p.muted { (escape::line(note)) } }
            }
        }
    }
}

fn item(item: &Item) -> Markup {
    let (sign, meaning) =
        if item.fails { ("✗", "Counts as drift") } else { ("·", "Is no drift") };
    html! {
        li.drifts[item.fails] {
            span.sign role="img" title=(meaning) aria-label=(meaning) { (sign) }
            p {
                @if item.is_critical { span.badge.fail { "critical" } " " }
                (marked(&item.head))
            }
            @if !item.quotes.is_empty() {
                blockquote { @for quote in &item.quotes { p { (marked(quote)) } } }
            }
            @if let Some(advice) = &item.advice { p.muted { (escape::line(advice)) } }
        }
    }
}

fn marked(line: &[Span]) -> Markup {
    html! {
        @for span in line {
            @match span {
                Span::Plain(text) => (escape::lines(text)),
                Span::Name(text) => code { (escape::line(text)) },
                Span::Removed(text) => del { (escape::lines(text)) },
                Span::Added(text) => ins { (escape::lines(text)) },
            }
        }
    }
}
