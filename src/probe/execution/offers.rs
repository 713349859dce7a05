//! Reading resources and rendering prompts.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Patience, is_worth_varying, send, send_resuming};
use crate::{
    base::{json, limits, secrets::MASK},
    client::{request::Request, session::Session},
    model::{CallOutcome, Label, Listing, Plan},
    probe::{arguments, arguments::Arguments},
    selection::UserArguments,
};

/// Reading stops here in each era, so that large files do not use up the limit on evidence.
const READ_BYTES: usize = limits::EVIDENCE_BYTES / 8;
/// How many arguments of one prompt the server is asked to suggest values for.
const COMPLETIONS: usize = 8;

/// The entries that can be asked for by this member, each once. The server would not know a masked one.
fn by_key<'l>(entries: &'l [Value], member: &'l str) -> impl Iterator<Item = (&'l str, &'l Value)> {
    let mut seen = HashSet::new();
    let keyed = entries.iter().filter_map(move |entry| Some((entry[member].as_str()?, entry)));
    keyed.filter(move |(key, _)| !key.contains(MASK) && seen.insert(*key))
}

pub(super) async fn read_resources(
    session: &Session,
    listing: &Listing,
    plan: &Plan,
    patience: &mut Patience,
) {
    let is_small = |resource: &Value| {
        resource["size"].as_f64().is_none_or(|size| size < limits::MESSAGE_BYTES as f64 / 2.0)
    };
    let resources =
        by_key(&listing.resources.entries, "uri").filter(|(_, resource)| is_small(resource));
    let uris: Vec<&str> = resources.map(|(uri, _)| uri).take(plan.pacing.max_resources).collect();
    let mut bytes = 0;
    for uri in uris {
        if !patience.allows(session, Label::Read, uri) {
            continue;
        }
        let request = Request::new(Label::Read, "resources/read", json!({"uri": uri})).about(uri);
        bytes += patience.watch(session, send_resuming(session, request)).await.bytes_received;
        if bytes > READ_BYTES {
            break;
        }
    }
}

pub(super) async fn render_prompts(
    session: &Session,
    listing: &Listing,
    plan: &Plan,
    given: &UserArguments<'_>,
    completes: bool,
    patience: &mut Patience,
) {
    let prompts: Vec<_> =
        by_key(&listing.prompts.entries, "name").take(plan.pacing.max_prompts).collect();
    for (name, prompt) in prompts {
        let (schema, given) = (arguments::prompt_schema(prompt), given.for_prompt(name));
        let Some(mut arguments) = arguments::for_tool(&schema, given.clone(), &plan.tools) else {
            continue;
        };
        if json::strings(&schema["required"]).any(|field| !arguments.contains_key(field)) {
            continue;
        }
        if given.is_empty() && !patience.allows(session, Label::Prompt, name) {
            continue;
        }
        let get = |label, arguments: &Arguments| {
            Request::new(label, "prompts/get", json!({"name": name, "arguments": arguments}))
                .about(name)
        };
        let first_try = send_resuming(session, get(Label::Prompt, &arguments));
        let mut got = patience.watch(session, first_try).await;
        if completes
            && CallOutcome::new(&got) == CallOutcome::Refused
            && take_suggestions(session, name, &mut arguments, &given).await
        {
            got = send_resuming(session, get(Label::Prompt, &arguments)).await.exchange;
        }
        let answered = is_worth_varying(&got);
        let needed = arguments::indispensable(&schema).filter(|_| answered);
        if needed.and_then(|name| arguments.shift_remove(name)).is_some() {
            patience.watch(session, send(session, get(Label::IncompletePrompt, &arguments))).await;
        }
    }
}

/// Replaces invented values with the server's own suggestions, and returns whether it had any.
async fn take_suggestions(
    session: &Session,
    prompt: &str,
    arguments: &mut Arguments,
    given: &Arguments,
) -> bool {
    let invented = arguments.keys().filter(|name| !given.contains_key(*name));
    let invented: Vec<String> = invented.take(COMPLETIONS).cloned().collect();
    let as_sent = |name: &String| Some((name.clone(), arguments.get(name)?.clone()));
    let mut settled: Arguments = given.keys().filter_map(as_sent).collect();
    for name in invented {
        let params = json!({
            "ref": {"type": "ref/prompt", "name": prompt},
            "argument": {"name": name, "value": ""},
            "context": {"arguments": settled},
        });
        let request = Request::new(Label::Completion, "completion/complete", params).about(prompt);
        let reply = send(session, request).await;
        if reply.exchange.failure.is_some() {
            break;
        }
        if let Some(value) = reply.unredacted["result"]["completion"]["values"][0].as_str() {
            settled.insert(name, value.into());
        }
    }
    let has_any = settled.len() > given.len();
    arguments.extend(settled);
    has_any
}
