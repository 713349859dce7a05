//! Whether listed resources can be read, and listed prompts rendered.

use serde_json::Value;

use super::{
    delivered, describe_with_text, excuses, is_all_given, needing, subject, tally, with_gaps,
};
use crate::{
    base::words::count,
    checks::{Check, EvidenceView, Outcome, Remedy, egress},
    model::{CallOutcome, Exchange, Item, Label, Phase},
    selection::UserArguments,
};

pub(super) const RESOURCES: Check = Check {
    id: "execution.resources",
    phase: Phase::Execution,
    title: "Listed resources can be read",
    rule: "Fails (minor) when resources/read of a listed resource gives no contents. The first --max-resources are read. One with an http or https URI, which a client may fetch itself, is skipped when the server refuses it. Warns instead when the server says that it could not reach its upstream, was rate limited or lacked credentials. Undetermined for a read that is turned away (HTTP 401, 403, 429, 502, 503, or an error with any 5xx).",
    source: "MCP 2026-07-28, Resources, Reading Resources",
    guidance: Some(Remedy {
        advice: "Serve every URI that resources/list names, or stop listing it.",
        meaning: "A user who picks this resource gets an error in place of its contents.",
        steps: &[
            "Make the `resources/read` handler accept the URI exactly as `resources/list` spells it.",
            "Return a `contents` array whose entries have `uri`, and `text` or `blob`.",
            "Leave out of the list what cannot be read, such as folders.",
        ],
    }),
    run: resources,
};

fn resources(evidence: &EvidenceView<'_>) -> Outcome {
    let judge = |read: &Exchange| {
        let uri = subject(read);
        let is_on_the_web = uri.starts_with("https://") || uri.starts_with("http://");
        let why = match CallOutcome::new(read) {
            CallOutcome::Done(result) if holds_only(&result["contents"], is_content) => {
                return None;
            }
            CallOutcome::Done(_) => {
                "its result has no array of contents, each with uri and text or blob".to_owned()
            }
            CallOutcome::Refused | CallOutcome::Excused(_) if is_on_the_web => {
                let why = "The server leaves it to the client to fetch.";
                return Some(Item::skip("resource", uri, why));
            }
            _ if let Some(skipped) = skipped(evidence, "resource", read) => return Some(skipped),
            _ if let Some(excused) = excuses::excused(evidence, read) => return Some(excused),
            _ => describe_with_text(read),
        };
        Some(Item::minor("resource", uri, format!("It cannot be read: {why}.")))
    };
    let outcome = evidence.per_listing(|listing| {
        let listed = count(listing.resources.entries.len(), "listed resource");
        let problem = |n| format!("{n} of {listed} could not be read.");
        let outcome = tally(
            delivered(evidence, listing, Label::Read),
            judge,
            "No resource was read.",
            |n| format!("Read {n} of {listed}."),
            problem,
        );
        excuses::told_apart(outcome, "resource", "", problem)
    });
    with_gaps(outcome, evidence, Label::Read)
}

fn holds_only(array: &Value, fits: fn(&Value) -> bool) -> bool {
    array.as_array().is_some_and(|entries| entries.iter().all(fits))
}

fn is_content(entry: &Value) -> bool {
    entry["uri"].is_string() && (entry["text"].is_string() || entry["blob"].is_string())
}

fn is_message(entry: &Value) -> bool {
    entry["role"].is_string() && entry["content"].is_object()
}

fn skipped(evidence: &EvidenceView<'_>, kind: &str, request: &Exchange) -> Option<Item> {
    let why = match CallOutcome::new(request) {
        CallOutcome::TooLarge => format!("It passed our limits: {}.", describe_with_text(request)),
        CallOutcome::Refused | CallOutcome::Excused(_) if egress::upstream_was_cut(evidence) => {
            "It gave an error while its upstream was cut off.".to_owned()
        }
        _ => return needing(request),
    };
    Some(Item::skip(kind, subject(request), why))
}

pub(super) const PROMPTS: Check = Check {
    id: "execution.prompts",
    phase: Phase::Execution,
    title: "Listed prompts render",
    rule: "Warns when a prompt refuses invented arguments, or the server says that it could not reach its upstream, was rate limited or lacked credentials. Fails (minor) when it gives no messages for any other reason. Undetermined for a request that is turned away (HTTP 401, 403, 429, 502, 503, or an error with any 5xx), and where the user gave all arguments and the server gave such a reason. The first --max-prompts are rendered.",
    source: "MCP 2026-07-28, Prompts, Getting a Prompt",
    guidance: Some(Remedy {
        advice: "Make prompts/get return messages for every listed prompt; give real values with --arg PROMPT.FIELD=VALUE.",
        meaning: "A user who picks this prompt gets an error. A refusal of invented arguments is often right, but leaves the prompt untested.",
        steps: &[
            "Make the `prompts/get` handler return a `messages` array for the name that `prompts/list` gives.",
            "Mark every argument that it needs with `required: true`.",
            "Offer valid values through `completion/complete`, or pass them with `--arg PROMPT.FIELD=VALUE`.",
        ],
    }),
    run: prompts,
};

fn prompts(evidence: &EvidenceView<'_>) -> Outcome {
    let given = UserArguments::new(&evidence.plan.tools.arguments, evidence.listings());
    let judge = |get: &Exchange| {
        let name = subject(get);
        let has_arguments =
            get.request["params"]["arguments"].as_object().is_some_and(|sent| !sent.is_empty());
        let is_given = is_all_given(get, &given.for_prompt(name));
        let why = match CallOutcome::new(get) {
            CallOutcome::Done(result) if holds_only(&result["messages"], is_message) => {
                return None;
            }
            CallOutcome::Done(_) => {
                "its result has no array of messages, each with role and content".to_owned()
            }
            _ if let Some(skipped) = skipped(evidence, "prompt", get) => return Some(skipped),
            _ if let Some(excused) = excuses::excused(evidence, get) => {
                return Some(Item { undetermined: is_given, ..excused });
            }
            CallOutcome::Refused if has_arguments && !is_given => {
                let got = describe_with_text(get);
                let detail = format!("It refused arguments that were invented: {got}.");
                return Some(Item::warn("prompt", name, detail));
            }
            _ => describe_with_text(get),
        };
        Some(Item::minor("prompt", name, format!("It does not render: {why}.")))
    };
    let outcome = evidence.per_listing(|listing| {
        let listed = count(listing.prompts.entries.len(), "listed prompt");
        let problem = |n| format!("{n} of {listed} did not render.");
        let outcome = tally(
            delivered(evidence, listing, Label::Prompt),
            judge,
            "No prompt was rendered.",
            |n| format!("Rendered {n} of {listed}."),
            problem,
        );
        excuses::told_apart(outcome, "prompt", "", problem)
    });
    with_gaps(outcome, evidence, Label::Prompt)
}
