//! Whether a request that lacks a required argument is refused.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;

use super::{
    delivered, describe_with_text, excuses,
    gaps::{self, Untried},
    kind_of, needing, subject, tally,
};
use crate::{
    base::{escape, json, words::count},
    catalog::name_of,
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{
        CallOutcome, Evidence, Exchange, Item, Label, Phase, exchange::code, execution::error_text,
    },
    selection::{UserArguments, choose},
};

pub(super) const TOOLS: Check = Check {
    id: "execution.validation",
    phase: Phase::Execution,
    title: "Tools refuse a call that lacks a required argument",
    rule: "Fails (minor) when a call succeeds or times out without a required argument that has a type and no default, and (major) when it crashes. It is tried only on read-only tools that were not given --arg. Warns when, in place of a refusal, the server says that it could not reach its upstream, was rate limited or lacked credentials. A tool that also refuses the whole call counts only if its error is about the missing argument. Undetermined where either call is turned away, or the whole one times out or crashes. It does not pass when the run stopped before such a tool, or did not try one after such an excuse.",
    source: "MCP 2026-07-28, Tools, Security Considerations: servers MUST validate all tool inputs",
    guidance: Some(Remedy {
        advice: "Validate arguments against the inputSchema before the handler runs.",
        meaning: "Models leave arguments out. A tool that goes on regardless gives a wrong answer that looks right.",
        steps: &[
            "Check `arguments` against the tool's `inputSchema`, and answer with `isError: true` and the name of what is missing.",
            "If the argument is optional after all, take it out of `required` or give it a `default`.",
        ],
    }),
    run: |evidence| {
        let given = UserArguments::new(&evidence.plan.tools.arguments, evidence.listings());
        let choices = choose(&evidence.plan, evidence.listings()).into_iter();
        let tools = choices.filter(|choice| !choice.changes_something()).map(|choice| choice.tool);
        let due = tools.filter(|tool| {
            json::strings(&tool.definition()["inputSchema"]["required"]).next().is_some()
                && given.for_tool(tool.name()).is_empty()
        });
        let due = due.map(|tool| tool.name()).collect();
        judge(evidence, Label::IncompleteCall, Label::Call, &due, Item::minor)
    },
};

pub(super) const PROMPTS: Check = Check {
    id: "execution.prompts.validation",
    phase: Phase::Execution,
    title: "Prompts refuse a request that lacks a required argument",
    rule: "Warns when a prompt renders, times out or blames its upstream without a required argument. Fails (major) when that crashes the server. A prompt that also refuses the whole request counts only if its error is about the missing argument. Undetermined where either request is turned away, or the whole one times out or crashes.",
    source: "MCP 2026-07-28, Prompts, Error Handling: a missing required argument SHOULD give -32602",
    guidance: Some(Remedy {
        advice: "Answer prompts/get with error -32602 when a required argument is missing.",
        meaning: "The user gets a prompt with a hole in it, and no word of what was missing.",
        steps: &[
            "In the `prompts/get` handler, check each argument that is marked `required`, and return error -32602.",
            "If the prompt works without it, set `required: false`.",
        ],
    }),
    run: |evidence| {
        let prompts = evidence.listings().iter().flat_map(|listing| &listing.prompts.entries);
        let due = prompts.filter(|prompt| {
            prompt["arguments"].as_array().into_iter().flatten().any(|it| it["required"] == true)
        });
        judge(
            evidence,
            Label::IncompletePrompt,
            Label::Prompt,
            &due.map(name_of).collect(),
            Item::warn,
        )
    },
};

/// `due` names those that are tried without an argument once the whole request is answered.
fn judge(
    evidence: &EvidenceView<'_>,
    label: Label,
    whole_label: Label,
    due: &HashSet<&str>,
    lax: impl Fn(&str, &str, String) -> Item,
) -> Outcome {
    let kind = kind_of(&label);
    let judge_one = |request: &Exchange| {
        let name = subject(request);
        let whole = whole_request(evidence, request, &whole_label);
        let missing = left_out(request, whole);
        let argument = missing.map_or_else(|| "a required argument".to_owned(), escape::quote);
        let got = || describe_with_text(request);
        match evidence.execution.outcome(request) {
            CallOutcome::Done(_) | CallOutcome::TooLarge => {
                Some(lax(kind, name, format!("Without {argument} it still gave a result.")))
            }
            CallOutcome::TimedOut => {
                Some(lax(kind, name, format!("Without {argument} it timed out.")))
            }
            CallOutcome::Crashed | CallOutcome::Garbled => {
                Some(Item::major(kind, name, format!("Without {argument} it crashed: {}.", got())))
            }
            CallOutcome::Excused(excuse) => {
                let opening = excuses::opening(excuse);
                let detail =
                    format!("{opening}, and said nothing of the missing {argument}: {}.", got());
                Some(Item::warn(kind, name, detail))
            }
            CallOutcome::Refused => {
                let whole = whole.filter(|whole| {
                    let answer = CallOutcome::new(whole);
                    answer == CallOutcome::Refused || answer.excuse().is_some()
                })?;
                let why = if is_refused_alike(whole, request) {
                    "It gave the same error with the argument as without."
                } else if !is_about_argument(request, missing) {
                    "It gave an error with the argument too, and did not say what was missing."
                } else {
                    return None;
                };
                Some(Item::skip(kind, name, why))
            }
            _ => needing(request),
        }
    };
    let problem =
        |n| format!("{} did not refuse to go without a required argument.", count(n, kind));
    let outcome = evidence.per_listing(|listing| {
        let outcome = tally(
            delivered(evidence, listing, label.clone()),
            judge_one,
            &format!("No {kind} with a required argument could be tried without it."),
            |n| format!("{} refused to go without a required argument.", count(n, kind)),
            problem,
        );
        excuses::told_apart(
            outcome,
            kind,
            ", and did not refuse a request that lacks a required argument",
            problem,
        )
    });
    let varied: HashSet<&str> = evidence.labelled(label.clone()).map(subject).collect();
    let unvaried = |name: &str| due.contains(name) && !varied.contains(name);
    let outcome = gaps::excused(outcome, evidence, whole_label.clone(), unvaried);
    let mut lost = gaps::lost(evidence, whole_label.clone());
    lost.retain(|whole| due.contains(subject(whole)));
    lost.extend(gaps::turned_away(evidence, label));
    let outcome = gaps::untold(outcome, lost);
    gaps::untried(outcome, evidence, whole_label, Untried::Skip, |name| due.contains(name))
}

fn is_about_argument(refused: &Exchange, missing: Option<&str>) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?i-u)requir|missing|validation|invalid (?:arg|param|input)")
            .expect("the pattern is fixed")
    });
    let text = error_text(refused).unwrap_or_default();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-'));
    refused.error_code() == Some(code::INVALID_PARAMS)
        || WORDS.is_match(text)
        || words.any(|word| Some(word) == missing)
}

/// The request before it, which had every argument.
fn whole_request<'e>(evidence: &'e Evidence, of: &Exchange, label: &Label) -> Option<&'e Exchange> {
    let mut earlier = evidence.exchanges.iter().take(of.number.0).rev();
    earlier.find(|whole| whole.label == *label && whole.subject == of.subject).map(|it| &**it)
}

fn is_refused_alike(whole: &Exchange, partial: &Exchange) -> bool {
    (whole.error_code(), error_text(whole)) == (partial.error_code(), error_text(partial))
}

fn left_out<'e>(request: &Exchange, whole: Option<&'e Exchange>) -> Option<&'e str> {
    let sent = &request.request["params"]["arguments"];
    let had = whole?.request["params"]["arguments"].as_object()?;
    had.keys().map(String::as_str).find(|name| sent.get(name).is_none())
}
