//! Whether a request that lacks a required argument is refused.

use super::{describe_with_text, last_tries, skip_reason, subject, tally};
use crate::{
    base::{escape, words::count},
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{CallOutcome, Evidence, Exchange, Item, Label, Phase, execution::error_text},
};

pub(super) const TOOLS: Check = Check {
    id: "execution.validation",
    phase: Phase::Execution,
    title: "Tools refuse a call that lacks a required argument",
    rule: "Fails (minor) when a call succeeds or times out without a required argument that has a type and no default, and (major) when it crashes. It is tried only on read-only tools that were not given --arg.",
    source: "MCP 2026-07-28, Tools, Security Considerations: servers MUST validate all tool inputs",
    guidance: Some(Remedy {
        advice: "Validate arguments against the inputSchema before the handler runs.",
        meaning: "Models leave arguments out. A tool that goes on regardless gives a wrong answer that looks right.",
        steps: &[
            "Check `arguments` against the tool's `inputSchema`, and answer with `isError: true` and the name of what is missing.",
            "If the argument is optional after all, take it out of `required` or give it a `default`.",
        ],
    }),
    run: |evidence| judge(evidence, Label::IncompleteCall, Label::Call, "tool", Item::minor),
};

pub(super) const PROMPTS: Check = Check {
    id: "execution.prompts.validation",
    phase: Phase::Execution,
    title: "Prompts refuse a request that lacks a required argument",
    rule: "Warns when a prompt renders or times out without a required argument. Fails (major) when that crashes the server.",
    source: "MCP 2026-07-28, Prompts, Error Handling: a missing required argument SHOULD give -32602",
    guidance: Some(Remedy {
        advice: "Answer prompts/get with error -32602 when a required argument is missing.",
        meaning: "The user gets a prompt with a hole in it, and no word of what was missing.",
        steps: &[
            "In the `prompts/get` handler, check each argument that is marked `required`, and return error -32602.",
            "If the prompt works without it, set `required: false`.",
        ],
    }),
    run: |evidence| judge(evidence, Label::IncompletePrompt, Label::Prompt, "prompt", Item::warn),
};

fn judge(
    evidence: &EvidenceView<'_>,
    label: Label,
    whole_label: Label,
    kind: &str,
    lax: impl Fn(&str, &str, String) -> Item,
) -> Outcome {
    let judge_one = |request: &Exchange| {
        let name = subject(request);
        let whole = whole_request(evidence, request, &whole_label);
        let without = || format!("Without {}", left_out(request, whole));
        match CallOutcome::new(request) {
            _ if let Some(why) = skip_reason(request) => Some(Item::skip(kind, name, why)),
            CallOutcome::Done(_) | CallOutcome::TooLarge => {
                Some(lax(kind, name, format!("{} it still gave a result.", without())))
            }
            CallOutcome::TimedOut => Some(lax(kind, name, format!("{} it timed out.", without()))),
            CallOutcome::Crashed | CallOutcome::Garbled => {
                let detail = format!("{} it crashed: {}.", without(), describe_with_text(request));
                Some(Item::major(kind, name, detail))
            }
            CallOutcome::Refused if whole.is_some_and(|whole| is_refused_alike(whole, request)) => {
                Some(Item::skip(kind, name, "It gave the same error with the argument as without."))
            }
            _ => None,
        }
    };
    evidence.per_listing(|listing| {
        tally(
            last_tries(evidence, listing, label.clone()),
            judge_one,
            &format!("No {kind} with a required argument could be tried without it."),
            |n| format!("{} refused to go without a required argument.", count(n, kind)),
            |n| format!("{} did not refuse to go without a required argument.", count(n, kind)),
        )
    })
}

/// The request before it, which had every argument.
fn whole_request<'e>(evidence: &'e Evidence, of: &Exchange, label: &Label) -> Option<&'e Exchange> {
    let mut earlier = evidence.exchanges.iter().take(of.number.0).rev();
    earlier.find(|whole| whole.label == *label && whole.subject == of.subject).map(|it| &**it)
}

fn is_refused_alike(whole: &Exchange, partial: &Exchange) -> bool {
    CallOutcome::new(whole) == CallOutcome::Refused
        && (whole.error_code(), error_text(whole)) == (partial.error_code(), error_text(partial))
}

fn left_out(request: &Exchange, whole: Option<&Exchange>) -> String {
    let sent = &request.request["params"]["arguments"];
    let had = whole.and_then(|whole| whole.request["params"]["arguments"].as_object());
    had.and_then(|had| had.keys().find(|name| sent.get(name).is_none()))
        .map_or_else(|| "a required argument".to_owned(), |name| escape::quote(name))
}
