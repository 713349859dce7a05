//! The requests of a page. One that a problem rests on has its bodies, where they are safe to keep.

use std::collections::HashSet;

use super::{events::Bodies, summary};
use crate::model::{
    Evidence, Exchange, Label, Report,
    telemetry::{Body, Event},
};

/// A list of tools is cited by many checks, and is on the page already.
const BODY_BYTES: usize = 16 << 10;
const PER_FINDING: usize = 12;
/// Their answers describe the server, as its catalog does, and hold none of its data.
const DESCRIBING: [&str; 8] = [
    "initialize",
    "notifications/initialized",
    "server/discover",
    "ping",
    "tools/list",
    "prompts/list",
    "resources/templates/list",
    "skills/list",
];

pub(crate) fn events(report: &Report, evidence: &Evidence) -> Vec<Event> {
    let problems = report.findings.iter().filter(|it| it.status.is_problem() || it.undetermined);
    let cited = problems.flat_map(|finding| {
        finding.evidence.iter().filter_map(|it| summary::cited_request(it)).take(PER_FINDING)
    });
    let cited: HashSet<usize> = cited.collect();
    let has_given_arguments = !report.plan.tools.arguments.is_empty();
    let event = |exchange: &Exchange| {
        if !cited.contains(&exchange.number.0) {
            return Event::new(exchange, evidence.started_at, Bodies::Omitted);
        }
        let mut event = Event::new(exchange, evidence.started_at, Bodies::Captured);
        let is_safe = is_safe_request(exchange, has_given_arguments);
        event.request_body = event.request_body.filter(|_| is_safe).map(shortened);
        event.response_body =
            event.response_body.filter(|_| is_safe_answer(exchange)).map(shortened);
        event
    };
    evidence.all().map(event).collect()
}

/// MCP that we made up. A request to an authorization server is not, nor are a user's arguments.
fn is_safe_request(exchange: &Exchange, has_given_arguments: bool) -> bool {
    match exchange.method() {
        Some("tools/call") => !has_given_arguments || exchange.label == Label::UnknownTool,
        Some(_) => true,
        None => exchange.label == Label::MalformedJson,
    }
}

fn is_safe_answer(exchange: &Exchange) -> bool {
    // A crash page may dump the server's settings.
    if exchange.status() >= Some(500) && exchange.error_code().is_none() {
        return false;
    }
    let is_error =
        exchange.error_code().is_some() || exchange.response["result"]["isError"] == true;
    match exchange.label {
        Label::ResourceMetadata
        | Label::ServerMetadata
        | Label::MalformedJson
        | Label::UnknownMethod => true,
        // These ask for nothing that exists, but a server that grants them may send anything.
        Label::UnknownTool | Label::UnknownResource | Label::InvalidParams => is_error,
        _ => exchange.method().is_some_and(|method| DESCRIBING.contains(&method)),
    }
}

fn shortened(mut body: Body) -> Body {
    body.truncated |= body.text.len() > BODY_BYTES;
    body.text.truncate(body.text.floor_char_boundary(BODY_BYTES));
    body
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn exchange(label: &str, method: Value, response: Value) -> Exchange {
        let request = json!({"method": method});
        let exchange = json!({"number": 1, "phase": "protocol", "label": label, "request": request, "response": response});
        serde_json::from_value(exchange).unwrap()
    }

    #[test]
    fn what_describes_a_server_is_kept_and_its_data_and_tokens_are_not() {
        let (result, error) = (json!({"result": {}}), json!({"error": {"code": -1}}));
        for (label, method, response, kept) in [
            ("protocol.origin", json!("tools/list"), &result, [true, true]),
            ("protocol.origin", json!("resources/list"), &result, [true, false]),
            ("protocol.unknown_resource", json!("resources/read"), &error, [true, true]),
            ("protocol.unknown_resource", json!("resources/read"), &result, [true, false]),
            ("execution.tools", json!("tools/call"), &result, [true, false]),
            ("execution.tools", json!("tools/call"), &error, [true, false]),
            ("execution.prompts", json!("prompts/get"), &result, [true, false]),
            ("auth.token", Value::Null, &result, [false, false]),
        ] {
            let it = exchange(label, method, response.clone());
            assert_eq!([is_safe_request(&it, false), is_safe_answer(&it)], kept, "{it:?}");
        }
        assert!(!is_safe_request(&exchange("execution.tools", json!("tools/call"), result), true));
    }
}
