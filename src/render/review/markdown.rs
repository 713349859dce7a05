//! A review for a pull request.

use std::fmt::Write;

use super::{Item, Outline, Span};
use crate::render::markdown::{code, text};

impl Outline {
    /// A heading of the second level, and the changes under it.
    pub(crate) fn markdown(&self) -> String {
        let mut out = format!("## {}: {}\n", text(&self.title), text(&self.summary));
        for fact in &self.facts {
            _ = writeln!(out, "\n{}", marked(fact));
        }
        for section in &self.sections {
            _ = writeln!(out, "\n### {}\n", text(&section.title));
            out.extend(section.items.iter().map(item));
        }
        for note in &self.notes {
            _ = writeln!(out, "\n{}", text(note));
        }
        out
    }
}

fn item(item: &Item) -> String {
    let mark = match (item.fails, item.is_critical) {
        (true, true) => "**✗ critical:** ",
        (true, false) => "**✗** ",
        (false, true) => "**critical:** ",
        (false, false) => "",
    };
    let mut out = format!("- {mark}{}\n", marked(&item.head));
    out +=
        &Vec::from_iter(item.quotes.iter().map(|it| format!("  > {}\n", marked(it)))).join("  >\n");
    out.extend(item.advice.iter().map(|advice| format!("\n  {}\n", text(advice))));
    out
}

fn marked(line: &[Span]) -> String {
    let span = |(at, span): (usize, &Span)| match span {
        // Indentation would start a block, in which the escapes mean something else.
        Span::Plain(it) if at == 0 => text(it.trim_start()),
        Span::Plain(it) => text(it),
        Span::Name(it) => code(it),
        Span::Removed(it) => format!("<del>{}</del>", text(it)),
        Span::Added(it) => format!("<ins>{}</ins>", text(it)),
    };
    line.iter().enumerate().map(span).collect()
}
