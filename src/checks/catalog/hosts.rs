//! Valid definitions that a widely used host is known to refuse.

use serde_json::Value;

use super::{cited, names::is_portable, tools_outcome};
use crate::{
    base::{escape, json},
    catalog::{Tool, schema::Subschemas},
    checks::{Check, Outcome, Remedy},
    model::{Item, ListKind, Listing, Phase},
};

pub(super) const HOST_COMPAT: Check = Check {
    id: "catalog.tools.host_compat",
    phase: Phase::Catalog,
    title: "Common hosts accept the tools",
    rule: "Warns when Claude, OpenAI, VS Code or Gemini has been reported to refuse a \
        tool's name or schemas, or the number of tools. Each item names the host \
        and when it was reported.",
    source: "Practice: users' reports about each host",
    guidance: Some(Remedy {
        advice: "Rewrite the parts of each schema that the named host refuses.",
        meaning: "A host that refuses one definition often fails the whole request, so every \
            tool stops working there.",
        steps: &[
            "Move a top-level `oneOf`, `anyOf` or `allOf` under a property, and write out \
                `$defs` where they are used.",
            "Give the top-level object `properties`, even if empty, and every array \
                `items`.",
            "Keep tool and property names to 64 of `A-Z a-z 0-9 _ -`, and offer at most \
                128 tools at once. Only a property's name may also hold a dot.",
            "Write `outputSchema` in JSON Schema 2020-12, and leave out its `$schema` or \
                name that dialect.",
        ],
    }),
    run: |evidence| super::per_union(evidence, &[ListKind::Tools], host_compat),
};

struct HostRule {
    host: &'static str,
    /// The latest report of it that is known. Hosts change, so a rule is only as good as its date.
    reported: &'static str,
    /// What it refuses in this tool, if anything.
    refuses: fn(Tool<'_>, &Subschemas<'_>) -> Option<String>,
}

const VS_CODE_TOOLS: usize = 128;
const COMPOSITIONS: [&str; 3] = ["oneOf", "anyOf", "allOf"];

const RULES: &[HostRule] = &[
    HostRule {
        host: "Claude",
        reported: "2026-09",
        refuses: |tool, _| {
            let keyword = COMPOSITIONS.iter().find(|key| input(tool).get(key).is_some())?;
            Some(format!("{keyword} at the top of inputSchema"))
        },
    },
    HostRule {
        host: "Claude",
        reported: "2026-07",
        refuses: |tool, _| {
            let is_refused =
                |name: &&String| !(1..=64).contains(&name.len()) || !name.chars().all(is_portable);
            let name = input(tool)["properties"].as_object()?.keys().find(is_refused)?;
            Some(format!("the property name {}", escape::quote(name)))
        },
    },
    HostRule {
        host: "Claude",
        reported: "2026-03",
        refuses: |tool, _| {
            (tool.name().chars().count() > 64).then(|| "a name of over 64 characters".to_owned())
        },
    },
    HostRule {
        host: "Claude's API",
        reported: "2026-08",
        refuses: |tool, _| tool.name().contains('.').then(|| "a dot in a tool's name".to_owned()),
    },
    HostRule {
        host: "Claude Desktop",
        reported: "2026-09",
        refuses: |tool, _| {
            let dialect = tool.output_schema()?["$schema"].as_str()?;
            dialect
                .contains("json-schema.org/draft-07/schema")
                .then(|| "an outputSchema that declares draft-07".to_owned())
        },
    },
    HostRule {
        host: "OpenAI",
        reported: "2026-03",
        refuses: |tool, _| {
            (input(tool)["type"] == "object" && input(tool).get("properties").is_none())
                .then(|| "an inputSchema with no properties".to_owned())
        },
    },
    HostRule {
        host: "VS Code",
        reported: "2026-09",
        refuses: |_, subschemas| {
            let array = subschemas.iter().find(|sub| {
                json::member(sub.schema, "type") == "array" && sub.schema.get("items").is_none()
            })?;
            Some(format!("the array with no items at {}", subschemas.path("inputSchema", array)))
        },
    },
    HostRule {
        host: "Gemini",
        reported: "2025-2026",
        refuses: |tool, _| input(tool).get("$defs").map(|_| "$defs in inputSchema".to_owned()),
    },
];

fn input(tool: Tool<'_>) -> &Value {
    json::member(tool.definition(), "inputSchema")
}

fn host_compat(listing: &Listing) -> Outcome {
    let mut items = Vec::new();
    for tool in listing.named_tools() {
        let subschemas = Subschemas::new(input(tool));
        items.extend(RULES.iter().filter_map(|HostRule { host, reported, refuses }| {
            let refused = refuses(tool, &subschemas)?;
            let detail = format!("{host} refuses {refused} (reported {reported}).");
            Some(Item::warn("tool", tool.name(), detail))
        }));
    }
    let total = listing.named_tools().count();
    if total <= VS_CODE_TOOLS {
        let fine = "No known host rule refuses a tool.";
        return tools_outcome(listing, items, fine, "would be refused by a host");
    }
    let crowd = format!(
        "VS Code refuses over {VS_CODE_TOOLS} tools, and there are {total} (reported 2025-08)."
    );
    items.push(Item::warn("host", "VS Code", crowd.clone()));
    let outcome = Outcome::from_items(items, Outcome::warn(&crowd), |n| match n - 1 {
        0 => crowd.clone(),
        n => format!("{n} of {total} tools would be refused by a host. {crowd}"),
    });
    cited(outcome, listing, &[ListKind::Tools])
}
