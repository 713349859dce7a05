//! Whether entries say what they are.

use serde_json::Value;

use super::{cited, each_tool, is_blank, noun, per_union};
use crate::{
    base::words::count,
    catalog::name_of,
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{Item, ListKind, Listing, Phase},
};

pub(super) const TOOLS: Check = Check {
    id: "catalog.tools.descriptions",
    phase: Phase::Catalog,
    title: "Tools are described",
    rule: "Warns when a tool has no description.",
    source: "MCP 2026-07-28, Tools: Data Types; practice: a model chooses tools by their \
        descriptions",
    guidance: Some(Remedy {
        advice: "Give each tool a description.",
        meaning: "A model has only the name to go on, so it picks the tool at the wrong time or \
            never.",
        steps: &["Set `description` to say what the tool does, when to use it and what it \
                returns."],
    }),
    run: tools,
};

pub(super) const TITLE: Check = Check {
    id: "catalog.tools.title",
    phase: Phase::Catalog,
    title: "Tools have titles",
    rule: "Info when a tool has neither `title` nor `annotations.title`.",
    source: "MCP 2026-07-28, Tools: Data Types",
    guidance: None,
    run: |evidence| per_union(evidence, &[ListKind::Tools], title),
};

pub(super) const OUTPUT_SCHEMA: Check = Check {
    id: "catalog.tools.output_schema",
    phase: Phase::Catalog,
    title: "Tools declare their output",
    rule: "Warns when a tool has no `outputSchema`. Skipped before 2025-06-18, which \
        introduced it.",
    source: "MCP 2026-07-28, Tools: Output Schema; practice: undeclared output cannot be \
        validated",
    guidance: Some(Remedy {
        advice: "Declare an outputSchema for each tool, and return structuredContent.",
        meaning: "Callers must parse prose, and nothing notices when its shape changes.",
        steps: &[
            "Add `outputSchema` to the tool's definition.",
            "Return a matching `structuredContent` beside `content`.",
        ],
    }),
    run: output_schema,
};

pub(super) const MIME: Check = Check {
    id: "catalog.resources.mime",
    phase: Phase::Catalog,
    title: "Resources state their media type",
    rule: "Info when a resource has no `mimeType`.",
    source: "MCP 2026-07-28, Resources: Data Types",
    guidance: None,
    run: |evidence| per_union(evidence, &[], mime),
};

pub(super) const PROMPTS: Check = Check {
    id: "catalog.prompts.descriptions",
    phase: Phase::Catalog,
    title: "Prompts are described",
    rule: "Warns when a prompt has no description.",
    source: "MCP 2026-07-28, Prompts: Data Types; practice: people choose prompts by their \
        descriptions",
    guidance: Some(Remedy {
        advice: "Give each prompt a description.",
        meaning: "Hosts show prompts in a menu, where a bare name tells the user little.",
        steps: &["Set `description` on the prompt, and on each of its `arguments`."],
    }),
    run: |evidence| per_union(evidence, &[ListKind::Prompts], prompts),
};

fn tools(evidence: &EvidenceView<'_>) -> Outcome {
    each_tool(evidence, "Every tool has a description.", "had no description", |tool| {
        is_blank(&tool.definition()["description"])
            .then(|| Item::warn("tool", tool.name(), "It has no description."))
    })
}

fn title(listing: &Listing) -> Outcome {
    optional(listing, ListKind::Tools, "title", |tool| {
        is_blank(&tool["title"]) && is_blank(&tool["annotations"]["title"])
    })
}

fn mime(listing: &Listing) -> Outcome {
    optional(listing, ListKind::Resources, "mimeType", |resource| is_blank(&resource["mimeType"]))
}

fn optional(listing: &Listing, kind: ListKind, member: &str, lacks: fn(&Value) -> bool) -> Outcome {
    let (entries, noun) = (&listing.list(kind).entries, noun(kind));
    let items: Vec<Item> = entries
        .iter()
        .filter(|entry| lacks(entry))
        .map(|entry| Item::info(noun, kind.name_of(entry), format!("It has no {member}.")))
        .collect();
    let outcome = match (entries.len(), items.len()) {
        (0, _) => return Outcome::skip(format!("No {noun} is listed.")),
        (_, 0) => Outcome::pass(format!("Every {noun} has a {member}.")),
        (total, n) => Outcome::info(format!("{n} of {} had no {member}.", count(total, noun))),
    };
    cited(Outcome { items, ..outcome }, listing, &[kind])
}

fn output_schema(evidence: &EvidenceView<'_>) -> Outcome {
    super::predating(evidence, "2025-06-18", "output schemas").unwrap_or_else(|| {
        each_tool(evidence, "Every tool has an outputSchema.", "had no outputSchema", |tool| {
            tool.output_schema()
                .is_none()
                .then(|| Item::warn("tool", tool.name(), "It has no outputSchema."))
        })
    })
}

fn prompts(listing: &Listing) -> Outcome {
    let prompts = &listing.prompts.entries;
    if prompts.is_empty() {
        return Outcome::skip("No prompt is listed.");
    }
    let items = prompts
        .iter()
        .filter(|prompt| prompt["name"].is_string() && is_blank(&prompt["description"]))
        .map(|prompt| Item::warn("prompt", name_of(prompt), "It has no description."));
    let fine = Outcome::pass("Every prompt has a description.");
    let describe = |n| format!("{n} of {} had no description.", count(prompts.len(), "prompt"));
    cited(Outcome::from_items(items, fine, describe), listing, &[ListKind::Prompts])
}
