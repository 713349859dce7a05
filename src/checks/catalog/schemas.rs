//! Whether a model can build arguments from a tool's schemas, and a client can validate with them.

use std::collections::HashSet;

use serde_json::Value;

use super::{each_tool, tools_outcome, with_gaps};
use crate::{
    base::{escape, json},
    catalog::{
        Tool,
        schema::{Fit, Subschemas, Unusable, Vetted},
    },
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{Era, Item, ListKind, Listing, Phase},
};

/// Bounds the compiling done for the defaults of one listing, in subschemas.
const DEFAULTS_ALLOWANCE: usize = 40_000;
const PATTERN_COST: usize = 200;

pub(super) const INPUT_SCHEMA: Check = Check {
    id: "catalog.tools.input_schema",
    phase: Phase::Catalog,
    title: "Tools take an object of named arguments",
    rule: "Fails (major) when `inputSchema` is missing or is not a schema of an object, \
        and (minor) when `required` names what no `properties` supplies. Warns when it \
        has no `type`, says nothing of its properties, or requires a name twice.",
    source: "MCP 2026-07-28, Tools: Data Types",
    guidance: Some(Remedy {
        advice: "Give each tool an inputSchema of type object that describes every required \
            argument.",
        meaning: "A model builds its call from this schema, and cannot supply an argument that \
            it does not describe.",
        steps: &[
            "Set `inputSchema.type` to `\"object\"`.",
            "Describe each name of `required` under `properties`, and list it once.",
            "For a tool with no arguments, write `\"properties\": {}` and \
                `\"additionalProperties\": false`.",
        ],
    }),
    run: |evidence| {
        let fine = "Every tool has a usable object schema.";
        each_tool(evidence, fine, "had a faulty inputSchema", input_schema)
    },
};

pub(super) const VALID: Check = Check {
    id: "catalog.tools.schema_valid",
    phase: Phase::Catalog,
    title: "Schemas are valid JSON Schema",
    rule: "Fails (major) when an input or output schema is invalid in its dialect or has \
        a local `$ref` that leads nowhere. Warns on a remote `$ref`, which is never \
        fetched; on an output schema that is no object in the handshake era; \
        on a default that its own schema rejects; and, before 2025-11-25 or \
        in a saved catalog, on an undeclared older dialect. A schema too complex to \
        judge is skipped.",
    source: "MCP 2026-07-28, Overview: JSON Schema Usage",
    guidance: Some(Remedy {
        advice: "Correct the schema at the place that each item names.",
        meaning: "Hosts and model APIs validate schemas, and many refuse every tool of a server \
            for one invalid schema.",
        steps: &[
            "Correct the keyword named, or declare the dialect that you wrote in \
                `$schema`; the default is 2020-12.",
            "Put each `$ref`'s target under `$defs` in the same schema.",
            "Make each `default` valid for its schema; for a default of null, allow \
                `\"null\"` in `type` or leave the default out.",
        ],
    }),
    run: |evidence| {
        let judge = || evidence.per_offer(|offer| valid(evidence, &offer.union));
        let outcome = evidence.scans().schema_validity.get_or_init(judge).clone();
        evidence
            .offers()
            .iter()
            .fold(outcome, |outcome, offer| with_gaps(evidence, offer, &[ListKind::Tools], outcome))
    },
};

fn input_schema(tool: Tool<'_>) -> Vec<Item> {
    let unusable = |detail: &str| vec![Item::major("tool", tool.name(), detail)];
    let Some(schema) = tool.input_schema() else {
        return unusable("It has no inputSchema.");
    };
    if !describes_an_object(schema) {
        return unusable("Its inputSchema is not a schema of type \"object\".");
    }
    let warn = |detail: &str| Item::warn("tool", tool.name(), detail);
    let has_any = |keywords: &str| keywords.split(' ').any(|key| schema.get(key).is_some());
    let mut items = required_names(tool, schema);
    if !has_any("type") {
        items.push(warn("Its inputSchema has no type."));
    }
    if !has_any("properties additionalProperties patternProperties $ref allOf anyOf oneOf") {
        items.push(warn("Its inputSchema says nothing of its properties."));
    }
    items
}

fn describes_an_object(schema: &Value) -> bool {
    schema.is_object() && schema.get("type").is_none_or(|kind| kind == "object")
}

fn required_names(tool: Tool<'_>, schema: &Value) -> Vec<Item> {
    let subschemas = Subschemas::new(schema);
    let mut items = Vec::new();
    // Branches and definitions may supply a name; the members of another property may not.
    let beside = subschemas.iter().filter(|sub| sub.depth == 0 || !sub.through_properties);
    let beside: Vec<&Value> = beside.map(|sub| sub.schema).collect();
    let properties = beside.iter().filter_map(|schema| schema["properties"].as_object());
    let described: HashSet<&str> = properties.flatten().map(|(name, _)| name.as_str()).collect();
    let takes_any = schema["additionalProperties"].is_object()
        || schema.get("$ref").is_some()
        || beside.iter().any(|schema| schema["patternProperties"].is_object());
    for name in required(schema).filter(|name| !takes_any && !described.contains(name)) {
        let detail = format!("It requires {}, which no properties describe.", escape::quote(name));
        items.push(Item::minor("tool", tool.name(), detail));
    }
    for sub in subschemas.iter() {
        let mut seen = HashSet::new();
        if let Some(name) = required(sub.schema).find(|name| !seen.insert(*name)) {
            let path = subschemas.path("inputSchema", sub);
            let detail = format!("{path} requires {} twice.", escape::quote(name));
            items.push(Item::warn("tool", tool.name(), detail));
        }
    }
    items
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    json::strings(json::member(schema, "required"))
}

fn valid(evidence: &EvidenceView<'_>, listing: &Listing) -> Outcome {
    let session = evidence.session_of(listing);
    let has_default_dialect =
        session.is_some_and(|session| session.revision.as_str() >= "2025-11-25");
    let mut allowance = DEFAULTS_ALLOWANCE;
    let mut items = Vec::new();
    for tool in listing.named_tools() {
        let is_unwrapped = tool.output_schema().is_some_and(|schema| schema["type"] != "object");
        if is_unwrapped && listing.era == Some(Era::Handshake) {
            let detail = "outputSchema is not of type \"object\", which clients of the handshake era require.";
            items.push(Item::warn("tool", tool.name(), detail));
        }
        // An input schema that is no object schema is reported by `input_schema`.
        let input = tool.input_schema().filter(|schema| describes_an_object(schema));
        for (member, schema) in [("inputSchema", input), ("outputSchema", tool.output_schema())] {
            let Some(schema) = schema else { continue };
            items.extend(faults(tool.name(), member, schema, has_default_dialect, &mut allowance));
        }
    }
    let fine = match items.len() {
        0 => "Every schema is valid in its dialect.",
        _ => "Every schema that could be judged is valid in its dialect.",
    };
    tools_outcome(listing, items, fine, "had a faulty schema")
}

fn faults(
    name: &str,
    member: &str,
    schema: &Value,
    has_default_dialect: bool,
    allowance: &mut usize,
) -> Vec<Item> {
    let invalid = |detail: String| Item::major("tool", name, detail);
    let warn = |detail: String| Item::warn("tool", name, detail);
    let vetted = match Vetted::new(schema) {
        Ok(vetted) => vetted,
        Err(why) => {
            return vec![match why {
                Unusable::Invalid(_) => invalid(format!("{member} is invalid: {why}.")),
                Unusable::RemoteRef(_) => warn(format!("{member} is incomplete: {why}.")),
                _ => Item::skip("tool", name, format!("{member} was not judged: {why}.")),
            }];
        }
    };
    let mut items = Vec::new();
    if let Some(fault) = &vetted.not_default_dialect {
        let detail = format!(
            "{member} has no $schema and is valid only in a dialect before 2020-12: {fault}."
        );
        items.push(if has_default_dialect { invalid(detail) } else { warn(detail) });
    }
    let subschemas = Subschemas::new(schema);
    for sub in subschemas.iter() {
        let Some(default) = json::get(sub.schema, "default").filter(|_| *allowance > 0) else {
            continue;
        };
        *allowance = allowance.saturating_sub(compiling_cost(sub.schema));
        if let Fit::Invalid(why) = vetted.apply_part(sub.schema, default) {
            let path = subschemas.path(member, sub);
            items.push(warn(format!("The default of {path} breaks its schema: {why}.")));
        }
    }
    items
}

fn compiling_cost(schema: &Value) -> usize {
    let patterns = |schema: &Value| {
        usize::from(schema["pattern"].is_string())
            + schema["patternProperties"].as_object().map_or(0, serde_json::Map::len)
    };
    Subschemas::new(schema).iter().map(|sub| 1 + PATTERN_COST * patterns(sub.schema)).sum()
}
