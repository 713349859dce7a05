//! What a server offers, for a terminal.

use serde_json::Value;

use super::sheet::{BOLD, DIM, PLAIN, WrappedText, colour, paint};
use crate::{
    base::escape,
    catalog::{Catalog, name_of},
    model::Report,
    render::summary::{self, kind_tone},
};

const DESCRIPTION_CHARS: usize = 240;

/// Empty when nothing was listed.
pub(crate) fn tools(report: &Report, width: usize) -> String {
    let Some(catalog) = &report.catalog else { return String::new() };
    let mut out = WrappedText::new(width);
    let (subject, offers) = (summary::subject(report), summary::offers(catalog));
    out.line("", &format!("{}  {}", paint(BOLD, subject), paint(DIM, offers)));
    entries(&mut out, catalog, DESCRIPTION_CHARS);
    out.text
}

/// Each tool, prompt and template, with so many characters of its description.
pub(super) fn entries(out: &mut WrappedText, catalog: &Catalog, chars: usize) {
    if catalog.tools().len() > 0 {
        out.heading("Tools");
    }
    for tool in catalog.tools() {
        let arguments = paint(DIM, format!("({})", summary::arguments(tool)));
        let kind = paint(colour(kind_tone(tool.kind())), tool.kind().to_string());
        let head = format!("{}{arguments}  {kind}", paint(BOLD, tool.name()));
        entry(out, &head, tool.definition(), chars);
    }
    let others =
        [("Prompts", catalog.prompts()), ("Resource templates", catalog.resource_templates())];
    for (heading, entries) in others.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        out.heading(heading);
        for listed in entries {
            let template = listed["uriTemplate"].as_str();
            let template = template.map_or(String::new(), |uri| format!("  {}", paint(DIM, uri)));
            entry(out, &(paint(BOLD, name_of(listed)) + &template), listed, chars);
        }
    }
}

fn entry(out: &mut WrappedText, head: &str, listed: &Value, chars: usize) {
    out.line("  ", head);
    if let Some(description) = listed["description"].as_str() {
        let flowed = description.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
        out.line("    ", &paint(PLAIN, escape::clip(&flowed, chars)));
    }
}
