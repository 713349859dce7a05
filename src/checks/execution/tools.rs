//! Which tools were called, and whether they worked.

use std::collections::{HashMap, HashSet};

use super::{
    delivered, describe_with_text, excuses, gaps, is_all_given, needing, subject, tally,
    tools_by_name, with_gaps,
};
use crate::{
    base::{escape, words::count},
    catalog::{
        Tool,
        schema::{Fit, Schema},
    },
    checks::{Check, EvidenceView, Outcome, Remedy, egress},
    model::{CallOutcome, Exchange, Item, Label, Phase, Severity},
    selection::{UserArguments, choose},
};

pub(super) const POLICY: Check = Check {
    id: "execution.policy",
    phase: Phase::Execution,
    title: "Which tools were called",
    rule: "Info: how many tools were called, and for each of the others why not.",
    source: "MCP 2026-07-28, Tools, Tool: annotations are hints, and a tool without them may be destructive",
    guidance: None,
    run: policy,
};

fn policy(evidence: &EvidenceView<'_>) -> Outcome {
    let choices = choose(&evidence.plan, evidence.listings());
    if choices.is_empty() {
        return Outcome::skip("No tools were listed.");
    }
    let called: HashSet<&str> = evidence.labelled(Label::Call).map(subject).collect();
    let unmade: HashSet<&str> =
        evidence.execution.without_arguments.iter().map(String::as_str).collect();
    let stops = evidence.execution.stops.iter().filter(|stop| stop.label == Label::Call);
    let untried: HashMap<&str, _> =
        stops.flat_map(|stop| stop.untried.iter().map(move |name| (name.as_str(), stop))).collect();
    let is_dropped = |tool| {
        evidence.listings().iter().any(|listing| listing.must_drop(tool, evidence.target.transport))
    };
    let items: Vec<Item> = choices
        .iter()
        .filter(|choice| !called.contains(choice.tool.name()))
        .map(|choice| {
            let name = choice.tool.name();
            let why = match choice.withheld {
                Some(why) => why.to_string(),
                None if unmade.contains(name) => {
                    "no valid arguments could be made from its schema; give them with --arg"
                        .to_owned()
                }
                None if let Some(stop) = untried.get(name) => gaps::cause(evidence, stop),
                None if is_dropped(choice.tool) => {
                    "its x-mcp-header is invalid, so an HTTP client must drop it".to_owned()
                }
                None => "the run or the server stopped first".to_owned(),
            };
            Item::skip("tool", name, format!("Not called: {why}."))
        })
        .collect();
    let mut detail =
        format!("Called {} of {}.", choices.len() - items.len(), count(choices.len(), "tool"));
    let changing = choices
        .iter()
        .filter(|choice| choice.changes_something() && called.contains(choice.tool.name()));
    if let changing @ 1.. = changing.count() {
        detail += &format!(" {changing} of them may have changed something.");
    }
    Outcome { items, ..Outcome::info(detail) }.cite_record("plan")
}

pub(super) const TOOLS: Check = Check {
    id: "execution.tools",
    phase: Phase::Execution,
    title: "Tools answer their calls",
    rule: "Fails (major) when a call crashes the server or its handler, gets no JSON-RPC response, or gets an error although the user gave all its arguments. Fails (minor) on a time-out. Warns when invented arguments are refused, or an event stream breaks off and a second try works. Warns, in place of any failure for an error or a time-out, when the server says that it could not reach its upstream, was rate limited or lacked credentials; and of the tools left untried after slow errors. A tool that needs a client capability or a task is skipped. Undetermined for a call that is turned away (HTTP 401, 403, 429, 502, 503, or an error with any 5xx), for tools left untried after lost answers, and where the user gave all arguments and the server gave such a reason for having no result.",
    source: "MCP 2026-07-28, Tools, Calling Tools and Error Handling",
    guidance: Some(Remedy {
        advice: "Catch errors in the tool's handler and answer in time; give real values with --arg TOOL.FIELD=VALUE.",
        meaning: "An agent that calls this tool gets an error or waits in vain. A refusal of invented arguments is often right, but leaves the tool untested.",
        steps: &[
            "Repeat the call with `mcpvouch call`, using the arguments that the item quotes.",
            "If the arguments were at fault, pass real ones with `--arg TOOL.FIELD=VALUE`, or add `examples`, `enum` or `default` to the `inputSchema`, which helps models too.",
            "Catch exceptions in the handler, and return a result with `isError: true` and a message.",
            "Put a time limit on what the handler waits for, or raise `--timeout` for a tool that is meant to be slow.",
        ],
    }),
    run: tools,
};

fn tools(evidence: &EvidenceView<'_>) -> Outcome {
    let given = UserArguments::new(&evidence.plan.tools.arguments, evidence.listings());
    let broken = evidence.labelled(Label::BrokeOff).filter(|it| it.method() == Some("tools/call"));
    let broke_off: HashSet<&str> = broken.map(subject).collect();
    let second_try = |name: &str| {
        let detail = "Its event stream ended with no response, and the call had to be sent again.";
        broke_off.contains(name).then(|| Item::warn("tool", name, detail))
    };
    let problem = |n| format!("{} did not give a result.", count(n, "tool"));
    let outcome = evidence.per_listing(|listing| {
        let tools = tools_by_name(listing);
        let outcome = tally(
            delivered(evidence, listing, Label::Call),
            |call| {
                judge_call(evidence, call, tools.get(subject(call)).copied(), &given)
                    .or_else(|| second_try(subject(call)))
            },
            "No call gave a result to judge; execution.policy says which tools were called.",
            |n| format!("{} answered.", count(n, "tool")),
            problem,
        );
        excuses::told_apart(outcome, "tool", "", problem)
    });
    with_gaps(outcome, evidence, Label::Call)
}

fn judge_call(
    evidence: &EvidenceView<'_>,
    call: &Exchange,
    tool: Option<Tool<'_>>,
    given: &UserArguments<'_>,
) -> Option<Item> {
    let name = subject(call);
    // The user has asked that this call works, and a reason why it did not is no proof that it can.
    let is_given = is_all_given(call, &given.for_tool(name));
    if let Some(item) = needing(call) {
        return Some(Item { undetermined: is_given, ..item });
    }
    let arguments = &call.request["params"]["arguments"];
    let seen = || {
        let arguments = escape::excerpt(&arguments.to_string(), 200);
        format!("{}. The arguments were {arguments}.", describe_with_text(call))
    };
    let skip = |why: &str| Item::skip("tool", name, why);
    let fail =
        |severity, what: &str| Item::fail(severity, "tool", name, format!("{what}: {}", seen()));
    let warn = |what: &str| Item::warn("tool", name, format!("{what}: {}", seen()));
    Some(match CallOutcome::new(call) {
        CallOutcome::Done(_) if egress::upstream_was_cut(evidence) => return None,
        CallOutcome::Done(_) => return excuses::excused(evidence, call),
        CallOutcome::TooLarge => skip("Its result passed our limits; see execution.payload_size."),
        CallOutcome::Garbled => fail(Severity::Major, "It gave no JSON-RPC response"),
        CallOutcome::Refused | CallOutcome::Excused(_) if egress::upstream_was_cut(evidence) => {
            skip(&format!("It gave an error while its upstream was cut off: {}", seen()))
        }
        CallOutcome::Crashed | CallOutcome::TimedOut
            if egress::upstream_was_cut(evidence) && evidence.began(Phase::Resilience) =>
        {
            skip("It gave no answer while its upstream was cut off; see resilience.upstream_down.")
        }
        _ if let Some(item) = excuses::excused(evidence, call) => {
            Item { undetermined: is_given, ..item }
        }
        CallOutcome::Crashed => fail(Severity::Major, "It crashed"),
        CallOutcome::TimedOut => fail(Severity::Minor, "It timed out"),
        _ if !is_given => warn("It refused arguments that were invented"),
        _ => {
            let schema =
                tool.and_then(Tool::input_schema).and_then(|schema| Schema::compile(schema).ok());
            match schema.map(|schema| schema.apply_masked(arguments)) {
                Some(Fit::Invalid(why)) => {
                    warn(&format!("The values of --arg break its inputSchema ({why})"))
                }
                _ => fail(Severity::Major, "It refused the values of --arg"),
            }
        }
    })
}
