//! Parameters that a tool asks clients to mirror into HTTP headers.

use std::collections::HashSet;

use super::tools_outcome;
use crate::{
    base::secrets,
    catalog::{
        Tool,
        header_params::{KEYWORD, annotated, violation},
        schema::Subschemas,
    },
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{Era, Item, ListKind, Phase},
};

pub(super) const HEADER_ANNOTATIONS: Check = Check {
    id: "catalog.tools.header_annotations",
    phase: Phase::Catalog,
    title: "x-mcp-header annotations are valid",
    rule: "Over HTTP in the stateless era, fails (major) when an `x-mcp-header` is no \
        header token, repeats another, is on a parameter that is not a string, integer \
        or boolean, or is not reached through `properties` alone. Elsewhere, where \
        clients may ignore it, that warns. Warns too when the parameter's name says \
        that it is a secret.",
    source: "MCP 2026-07-28, Streamable HTTP: Custom Headers from Tool Parameters",
    guidance: Some(Remedy {
        advice: "Correct or remove each x-mcp-header named.",
        meaning: "A Streamable HTTP client must drop a tool with an invalid annotation, so the \
            model never sees it.",
        steps: &[
            "Make each `x-mcp-header` a name such as `Region`, unique in the tool whatever \
                its case.",
            "Put it only on a string, integer or boolean under `properties`, with no \
                `items`, `$ref` or composition on the way.",
            "Take it off passwords and tokens: every proxy on the way can read and log \
                headers.",
        ],
    }),
    run,
};

fn run(evidence: &EvidenceView<'_>) -> Outcome {
    super::per_union(evidence, &[ListKind::Tools], |listing| {
        let is_binding = evidence.is_http() && listing.era == Some(Era::Stateless);
        let items = listing.named_tools().flat_map(|tool| faults(tool, is_binding));
        tools_outcome(listing, items, "No x-mcp-header is invalid.", "had a faulty x-mcp-header")
    })
}

fn faults(tool: Tool<'_>, is_binding: bool) -> Vec<Item> {
    let subschemas = Subschemas::new(&tool.definition()["inputSchema"]);
    let mut taken = HashSet::new();
    annotated(&subschemas)
        .filter_map(|sub| {
            let path = subschemas.path("inputSchema", sub);
            let detail = |fault: &str| format!("The {KEYWORD} of {path} {fault}.");
            match violation(sub, &mut taken) {
                Some(fault) if is_binding => Some(Item::major("tool", tool.name(), detail(&fault))),
                Some(fault) => Some(Item::warn("tool", tool.name(), detail(&fault))),
                None => secrets::is_secret_name(path.rsplit('.').next()?).then(|| {
                    Item::warn("tool", tool.name(), detail("shows a secret to every proxy"))
                }),
            }
        })
        .collect()
}
