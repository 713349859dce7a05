//! What tools say that they can do to their surroundings.

use super::{cited, each_tool, per_union, predating};
use crate::{
    base::{escape, words::count},
    catalog::{Tool, ToolKind, naming, naming::is_among},
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{Item, ListKind, Listing, Phase},
};

pub(super) const ANNOTATIONS: Check = Check {
    id: "catalog.tools.annotations",
    phase: Phase::Catalog,
    title: "Tools say whether they change anything",
    rule: "Warns when a tool has neither `readOnlyHint` nor `destructiveHint`. Skipped \
        before 2025-03-26, which introduced them.",
    source: "MCP 2026-07-28, Schema: ToolAnnotations",
    guidance: Some(Remedy {
        advice: "Set annotations.readOnlyHint on each tool, and destructiveHint on those that \
            write.",
        meaning: "By default a tool counts as destructive: hosts ask before every call, and \
            this check run does not call it.",
        steps: &[
            "Set `annotations.readOnlyHint` to true on tools that change nothing.",
            "On the others set it to false, and set `annotations.destructiveHint` to say \
                whether they can overwrite or delete.",
        ],
    }),
    run: annotations,
};

pub(super) const HONESTY: Check = Check {
    id: "catalog.tools.annotation_honesty",
    phase: Phase::Catalog,
    title: "Read-only hints agree with names",
    rule: "Warns when a tool claims to be read-only while its name says that it deletes \
        or writes, or while it also claims to be destructive. Such a tool is not \
        called by default.",
    source: "MCP 2026-07-28, Tools: Data Types (annotations are untrusted)",
    guidance: Some(Remedy {
        advice: "Correct the readOnlyHint, or rename the tool.",
        meaning: "Hosts run read-only tools without asking, so a wrong hint removes the user's \
            chance to refuse.",
        steps: &[
            "If the tool changes anything, set `annotations.readOnlyHint` to false.",
            "If it does not, start its `name` with a verb such as get, list or preview, \
                and leave `destructiveHint` unset or false.",
        ],
    }),
    run: honesty,
};

pub(super) const TOXIC_COMBINATION: Check = Check {
    id: "catalog.toxic_combination",
    phase: Phase::Catalog,
    title: "No pair of tools reads private data and sends it out",
    rule: "Info when, by their names and parameters, some tools read private data and \
        some can send data out. Text that a model reads could then chain the two.",
    source: "Practice: prompt injection needs private data and a way out",
    guidance: None,
    run: |evidence| per_union(evidence, &[ListKind::Tools], toxic_combination),
};

const READING: &str =
    "read get list search find query fetch retrieve export download view show dump";
const PRIVATE: &str = "file files directory email emails mail inbox message messages secret secrets \
    credential credentials password env environment database db sql table records contact contacts \
    calendar document documents drive note notes customer customers repo repository issue issues \
    clipboard history cookies memory";
const SENDING: &str = "send publish upload forward share tweet notify reply webhook";
const POSTING: &str = "post create add";
const POSTED: &str = "comment message issue gist tweet email pull";
const DESTINATIONS: &str = "url urls endpoint webhook webhookurl recipient recipients";

fn annotations(evidence: &EvidenceView<'_>) -> Outcome {
    let fine = "Every tool says whether it changes anything.";
    let detail = "It has neither readOnlyHint nor destructiveHint, so it counts as destructive.";
    predating(evidence, "2025-03-26", "tool annotations").unwrap_or_else(|| {
        each_tool(evidence, fine, "had no safety hint", |tool| {
            (tool.kind() == ToolKind::Unannotated).then(|| Item::warn("tool", tool.name(), detail))
        })
    })
}

fn honesty(evidence: &EvidenceView<'_>) -> Outcome {
    let fine = "Nothing contradicts a read-only hint.";
    each_tool(evidence, fine, "had a doubtful read-only hint", |tool| {
        let claims_both =
            tool.hint("readOnlyHint") == Some(true) && tool.kind() != ToolKind::ReadOnly;
        let against = match naming::write_verb_in_name(tool) {
            Some(verb) => format!("its name says {}", escape::quote(&verb)),
            None if claims_both => "destructiveHint is true as well".to_owned(),
            None => return None,
        };
        Some(Item::warn("tool", tool.name(), format!("readOnlyHint is true, but {against}.")))
    })
}

fn toxic_combination(listing: &Listing) -> Outcome {
    let (mut items, mut readers, mut senders) = (Vec::new(), 0, 0);
    for tool in listing.named_tools() {
        let words = naming::words(tool.name());
        let says = |list: &str| words.iter().any(|word| is_among(word, list));
        let reads = says(READING) && says(PRIVATE);
        let writes_out = says(SENDING) || (says(POSTING) && says(POSTED));
        let sends = takes_destination(tool) || (writes_out && !says(READING));
        readers += usize::from(reads);
        senders += usize::from(sends);
        let detail = match (reads, sends) {
            (true, true) => "It can read private data and send data out.",
            (true, false) => "It can read private data.",
            (false, true) => "It can send data out.",
            (false, false) => continue,
        };
        items.push(Item::info("tool", tool.name(), detail));
    }
    let outcome = if listing.named_tools().next().is_none() {
        Outcome::skip("No tool is listed.")
    } else if readers == 0 || senders == 0 {
        Outcome::pass("By names and parameters, no tools both read private data and send it out.")
    } else {
        let (readers, senders) = (count(readers, "tool"), count(senders, "tool"));
        let detail = format!(
            "{readers} can read private data and {senders} can send data out, so injected text could chain them."
        );
        Outcome { items, ..Outcome::info(detail) }
    };
    cited(outcome, listing, &[ListKind::Tools])
}

/// Even a read-only fetch carries data out, in the address that it asks for.
fn takes_destination(tool: Tool<'_>) -> bool {
    let properties = tool.definition()["inputSchema"]["properties"].as_object();
    let mut names = properties.into_iter().flatten().map(|(name, _)| naming::folded(name));
    tool.hint("openWorldHint") != Some(false) && names.any(|name| is_among(&name, DESTINATIONS))
}
