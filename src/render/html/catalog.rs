//! What the server tells a model.

use maud::{Markup, html};
use serde_json::Value;

use super::shell::badge;
use crate::{
    base::escape,
    catalog::{Catalog, name_of},
    model::Status,
    render::summary,
};

const UNFOLDED_CHARS: usize = 400;

pub(super) fn entries(catalog: &Catalog) -> Markup {
    let others = [("prompt", catalog.prompts()), ("template", catalog.resource_templates())];
    html! {
        p.muted.small { (summary::offers(catalog)) " · sha256:" (catalog.digest()) }
        table.catalog.stack {
            tbody {
                @if let Some(instructions) = catalog.instructions() {
                    tr {
                        td { (badge(Status::Info, "instructions")) }
                        td colspan="2" { (folded(instructions)) }
                    }
                }
                @for tool in catalog.tools() {
                    @let kind = badge(summary::kind_tone(tool.kind()), &tool.kind().to_string());
                    (row(kind, tool.definition(), &summary::arguments(tool)))
                }
                @for (kind, entries) in others {
                    @for entry in entries {
                        (row(badge(Status::Info, kind), entry, entry["uriTemplate"].as_str().unwrap_or_default()))
                    }
                }
            }
        }
    }
}

fn row(kind: Markup, entry: &Value, inputs: &str) -> Markup {
    html! {
        tr {
            td { (kind) }
            td { div.mono { (escape::line(name_of(entry))) } div.muted.small { (escape::line(inputs)) } }
            td {
                @match entry["description"].as_str() {
                    Some(description) => (folded(description)),
                    None => span.muted { "No description." },
                }
            }
        }
    }
}

/// Collapses a long text but never cuts it, since a reviewer must see all that a model reads.
fn folded(text: &str) -> Markup {
    let end = text.char_indices().nth(UNFOLDED_CHARS).map_or(text.len(), |(end, _)| end);
    let pause = text[..end].rfind('\n').or_else(|| text[..end].rfind(' '));
    let end = pause.filter(|_| end < text.len()).unwrap_or(end);
    let (start, rest) = text.split_at(end);
    html! {
        div.quoted { (escape::lines(start)) }
        @if !rest.is_empty() {
            details { summary { "The rest" } div.quoted { (escape::lines(rest.trim_ascii_start())) } }
        }
    }
}
