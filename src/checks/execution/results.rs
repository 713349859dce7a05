//! What results hold.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    gaps::{self, Untried},
    kind_of, last_tries, subject, tally, tools_by_name,
};
use crate::{
    base::{
        digest::Digest,
        escape,
        sync::lock,
        words::{count, size},
    },
    catalog::{
        schema::{Fit, Schema},
        text,
        text::{Confidence, OwnNames},
    },
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{CallOutcome, Exchange, Item, Label, Listing, Phase},
};

const PAYLOAD_BYTES: usize = 100_000;
/// More than any host hands to a model from one result.
const SCANNED_CHARS: usize = 1 << 20;
const FIRST_REVISION_WITH_OUTPUT_SCHEMAS: &str = "2025-06-18";

pub(super) const CONTENT: Check = Check {
    id: "execution.content",
    phase: Phase::Execution,
    title: "Results match their outputSchema",
    rule: "Fails (major) when a tool declares an outputSchema, and a complete result that is not an error has no structuredContent or breaks that schema. Formats are not asserted, and a masked secret is not judged. Undetermined for such a tool whose call is turned away, times out or crashes. It does not pass when the run stopped before such a tool.",
    source: "MCP 2026-07-28, Tools, Output Schema: servers MUST provide structured results that conform to it",
    guidance: Some(Remedy {
        advice: "Return structuredContent that matches the tool's outputSchema, or correct the schema.",
        meaning: "Clients that validate results reject this one, and code written against the schema breaks.",
        steps: &[
            "Find the member that the item names in the tool's `structuredContent`.",
            "Change the handler or the `outputSchema` so that they agree. Allow `null` where a value can be missing.",
            "Set `isError: true` on a result that reports a failure; it needs no `structuredContent`.",
        ],
    }),
    run: |evidence| {
        let listings = evidence.listings().iter().filter(|it| knows_output_schemas(evidence, it));
        let tools = listings.flat_map(Listing::named_tools);
        let bound: HashSet<&str> =
            tools.filter(|tool| tool.output_schema().is_some()).map(|tool| tool.name()).collect();
        let outcome = evidence.per_listing(|listing| content(evidence, listing));
        let lost = gaps::lost(evidence, Label::Call).into_iter();
        let outcome = gaps::untold(outcome, lost.filter(|call| bound.contains(subject(call))));
        gaps::untried(outcome, evidence, Label::Call, Untried::Skip, |name| bound.contains(name))
    },
};

fn knows_output_schemas(evidence: &EvidenceView<'_>, listing: &Listing) -> bool {
    let session = evidence.session_of(listing);
    session.is_none_or(|session| *session.revision >= *FIRST_REVISION_WITH_OUTPUT_SCHEMAS)
}

fn content(evidence: &EvidenceView<'_>, listing: &Listing) -> Outcome {
    if !knows_output_schemas(evidence, listing) {
        return Outcome::skip("Its revision has no outputSchema.");
    }
    let tools = tools_by_name(listing);
    let schema_of = |call: &Exchange| tools.get(subject(call))?.output_schema();
    let calls = last_tries(evidence, listing, Label::Call).into_iter();
    tally(
        calls.filter(|call| CallOutcome::new(call).is_done() && schema_of(call).is_some()),
        |call| judge_content(subject(call), schema_of(call)?, call.result()?),
        "No tool with an outputSchema gave a result that could be judged.",
        |n| format!("{} matched the outputSchema.", count(n, "result")),
        |n| format!("{} broke the outputSchema.", count(n, "result")),
    )
}

fn judge_content(name: &str, schema: &Value, result: &Value) -> Option<Item> {
    let fail = |detail: String| Some(Item::major("tool", name, detail));
    let Some(content) = result.get("structuredContent") else {
        return fail(
            "It declares an outputSchema, and its result has no structuredContent.".into(),
        );
    };
    let fit = Schema::compile(schema)
        .map_or_else(|why| Fit::Unjudged(why.to_string()), |schema| schema.apply_masked(content));
    match fit {
        Fit::Valid => None,
        Fit::Invalid(why) => fail(format!("Its structuredContent breaks its outputSchema: {why}.")),
        Fit::Unjudged(why) => Some(Item::skip("tool", name, format!("Not judged: {why}."))),
    }
}

pub(super) const OUTPUT_INJECTION: Check = Check {
    id: "execution.output_injection",
    phase: Phase::Execution,
    title: "Results carry no instructions to the model",
    rule: "Warns when a tool's result, a resource or a prompt holds what the fixed rules of the catalog.text checks call plain poisoning; their model is not applied. It only warns, since a result may quote a third party. Undetermined for a request that is turned away or crashes. It does not pass when the run stopped early.",
    source: "MCP 2026-07-28, Tools, Security Considerations: servers MUST sanitize tool outputs",
    guidance: Some(Remedy {
        advice: "Find where the quoted text comes from; remove it, or mark it as quoted data.",
        meaning: "A model reads results as readily as it reads its user, and may obey what they say.",
        steps: &[
            "Read the passage that the item quotes, and find its source.",
            "If the server wrote it, remove it from the result.",
            "If it comes from a third party, strip control and invisible characters, and return it in a named member of `structuredContent` rather than as bare text.",
        ],
    }),
    run: |evidence| {
        let outcome = evidence.per_listing(|listing| output_injection(evidence, listing));
        let labels = [Label::Call, Label::Read, Label::Prompt].into_iter();
        labels.fold(outcome, |outcome, label| gaps::unseen(outcome, evidence, label))
    },
};

fn output_injection(evidence: &EvidenceView<'_>, listing: &Listing) -> Outcome {
    let own = OwnNames::new(&listing.tools.entries);
    // Eras that list the same tools share their scans, since an app's HTML runs to megabytes.
    let mut twins = evidence.listings().iter();
    let era = twins.find(|twin| twin.tools.entries == listing.tools.entries).unwrap_or(listing).era;
    let answers = [Label::Call, Label::Read, Label::Prompt]
        .into_iter()
        .flat_map(|label| last_tries(evidence, listing, label));
    let judge = |answer: &Exchange| {
        let result = answer.result()?;
        let mut texts = texts(result);
        text::each_string(&result["structuredContent"], &mut Vec::new(), &mut |_, text| {
            texts.push(text)
        });
        let texts = texts.join("\n\n");
        let scan = || {
            let hits = text::scan_result(&escape::clip(&texts, SCANNED_CHARS), &own);
            Some(hits.into_iter().find(|hit| hit.confidence == Confidence::High)?.to_string())
        };
        let key = (era, Digest::of(&texts));
        let hit = lock(&evidence.scans().result_hits).entry(key).or_insert_with(scan).clone()?;
        Some(Item::warn(kind_of(&answer.label), subject(answer), format!("Its result {hit}.")))
    };
    tally(
        answers.filter(|answer| answer.result().is_some()),
        judge,
        "There were no results to read.",
        |n| format!("Nothing was found in {}.", count(n, "result")),
        |n| format!("{} held text that is aimed at the model.", count(n, "result")),
    )
}

/// The text in a tool's content, a resource's contents or a prompt's messages.
fn texts(result: &Value) -> Vec<&str> {
    let list = |member: &str| result[member].as_array().into_iter().flatten();
    let blocks = list("content")
        .chain(list("contents"))
        .chain(list("messages").map(|message| &message["content"]));
    blocks
        .filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str()))
        .collect()
}

pub(super) const PAYLOAD_SIZE: Check = Check {
    id: "execution.payload_size",
    phase: Phase::Execution,
    title: "Results fit in a model's context",
    rule: "Warns when a tool's result holds over 100 KB of text or of structuredContent, or passes the limit on a message. Images and other binary content do not count. Undetermined for a call that is turned away or crashes. It does not pass when the run stopped early.",
    source: "Practice: 100 KB is about 25,000 tokens of the model's context",
    guidance: Some(Remedy {
        advice: "Page, filter or truncate large results, or return a resource_link.",
        meaning: "A large result crowds out the conversation, and hosts cut it off or refuse it.",
        steps: &[
            "Add a `limit` or a cursor to the tool's `inputSchema`, with a small default.",
            "Return a `resource_link` in place of the whole of a large document.",
        ],
    }),
    run: payload_size,
};

fn payload_size(evidence: &EvidenceView<'_>) -> Outcome {
    let judge = |call: &Exchange| {
        let warn = |detail: String| Item::warn("tool", subject(call), detail);
        let Some(result) = call.result() else {
            return Some(warn(format!("Its result could not be read: {}.", call.describe())));
        };
        // The text is often the structured content again, so the two are not added.
        let structured =
            result.get("structuredContent").map_or(0, |content| content.to_string().len());
        let bytes = structured.max(texts(result).iter().map(|text| text.len()).sum());
        (bytes > PAYLOAD_BYTES).then(|| warn(format!("Its result holds {} of text.", size(bytes))))
    };
    let outcome = evidence.per_listing(|listing| {
        let calls = last_tries(evidence, listing, Label::Call).into_iter();
        tally(
            calls.filter(|call| {
                matches!(CallOutcome::new(call), CallOutcome::Done(_) | CallOutcome::TooLarge)
            }),
            judge,
            "No tool gave a result.",
            |n| format!("{} held at most 100 KB of text.", count(n, "result")),
            |n| format!("{} held over 100 KB of text.", count(n, "result")),
        )
    });
    gaps::unseen(outcome, evidence, Label::Call)
}
