//! A run as OTLP spans in JSON: the run, its phases under it, and their requests under them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    json::{LazyArray, without_nulls},
    summary,
};
use crate::{
    base::{digest::Digest, escape},
    model::{Counts, Report, Verdict, evidence::PhaseRecord, report::Instrument, telemetry::Event},
    render::events::after,
};

const INTERNAL: u8 = 1;
const CLIENT: u8 = 3;
const STATUS_ERROR: u8 = 2;
const RUN: &str = "run";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourceSpans<'r, S> {
    resource: Value,
    scope_spans: [ScopeSpans<'r, S>; 1],
}

#[derive(Serialize)]
struct ScopeSpans<'r, S> {
    scope: &'r Instrument,
    spans: S,
}

#[derive(Clone)]
struct Span<'s> {
    name: &'s str,
    /// Unique within the run; the span's id is derived from it.
    key: String,
    parent: Option<&'s str>,
    kind: u8,
    started: Timestamp,
    took_ms: f64,
    attributes: Value,
    error: Option<String>,
}

/// An `ExportTraceServiceRequest`. It holds no header and no body of any request.
pub(crate) fn traces(report: &Report) -> String {
    let phases = report.phases.iter().map(|record| phase(report, record));
    let requests = report.extras.events().iter().map(|event| request(report, event));
    let spans = [run(report)].into_iter().chain(phases).chain(requests);
    let spans = LazyArray(spans.map(|span| without_nulls(span.into_json(&report.trace_id))));
    let service = json!({"service.name": report.tool.name, "service.version": report.tool.version});
    let resource_spans = ResourceSpans {
        resource: json!({"attributes": attributes(&service)}),
        scope_spans: [ScopeSpans { scope: &report.tool, spans }],
    };
    super::json::document(&BTreeMap::from([("resourceSpans", [resource_spans])]))
}

fn run(report: &Report) -> Span<'_> {
    let is_bad =
        matches!(report.verdict, Verdict::NotReady | Verdict::Incomplete | Verdict::Undetermined);
    Span {
        name: "mcpvouch check",
        key: RUN.to_owned(),
        parent: None,
        kind: INTERNAL,
        started: report.started_at,
        took_ms: report.duration_ms as f64,
        attributes: json!({
            "mcpvouch.target": report.target.endpoint,
            "mcpvouch.transport": report.target.transport,
            "mcpvouch.verdict": report.verdict,
            "mcpvouch.score": report.score.as_ref().map(|score| score.total),
            "mcpvouch.checks.fail": report.counts.fail,
            "mcpvouch.checks.warn": report.counts.warn,
        }),
        error: is_bad.then(|| summary::reason(report)),
    }
}

fn phase<'r>(report: &'r Report, record: &PhaseRecord) -> Span<'r> {
    let findings = report.findings.iter().filter(|finding| finding.phase == record.phase);
    let counts: Counts = findings.clone().map(|finding| finding.status).collect();
    Span {
        name: record.phase.name(),
        key: record.phase.name().to_owned(),
        parent: Some(RUN),
        kind: INTERNAL,
        started: after(report.started_at, record.started_ms),
        took_ms: record.duration_ms,
        attributes: json!({"mcpvouch.checks.fail": counts.fail, "mcpvouch.checks.warn": counts.warn}),
        error: (counts.fail > 0).then(|| summary::tally(findings)),
    }
}

/// Many probes ask to be refused, so only a request that got no answer is an error.
fn request<'r>(report: &Report, event: &'r Event) -> Span<'r> {
    let has_phase = report.phases.iter().any(|record| record.phase == event.phase);
    Span {
        name: event.operation(),
        key: format!("req#{}", event.req),
        parent: Some(if has_phase { event.phase.name() } else { RUN }),
        kind: CLIENT,
        started: event.started_at,
        took_ms: event.timing.total_ms,
        attributes: json!({
            "mcpvouch.req": event.req,
            "mcpvouch.label": event.label,
            "mcpvouch.subject": event.subject,
            "mcp.method.name": event.rpc.as_ref().map(|rpc| &rpc.method),
            "rpc.response.status_code": event.rpc_error().map(|error| error.code.to_string()),
            // Its deprecated name, which queries written for an earlier release use.
            "rpc.jsonrpc.error_code": event.rpc_error().map(|error| error.code),
            "http.request.method": event.method,
            "http.response.status_code": event.status,
            "url.full": event.url,
            "error.type": event.failure.as_ref().map(|failure| failure.kind),
        }),
        error: event.failure.as_ref().map(|failure| failure.message.clone()),
    }
}

impl Span<'_> {
    fn into_json(self, trace_id: &str) -> Value {
        let id =
            |key: &str| format!("{:.16}", Digest::of(format!("{trace_id}\n{key}")).to_string());
        json!({
            "traceId": trace_id,
            "spanId": id(&self.key),
            "parentSpanId": self.parent.map(id),
            "name": escape::line(self.name),
            "kind": self.kind,
            "startTimeUnixNano": self.started.as_nanosecond().to_string(),
            "endTimeUnixNano": after(self.started, self.took_ms).as_nanosecond().to_string(),
            "attributes": attributes(&self.attributes),
            "status": self.error.map(|why| json!({"code": STATUS_ERROR, "message": escape::line(&why)})),
        })
    }
}

fn attributes(members: &Value) -> Vec<Value> {
    let typed = |value: &Value| match value {
        Value::String(text) => Some(json!({"stringValue": escape::line(text)})),
        Value::Number(number) if number.is_f64() => Some(json!({"doubleValue": number})),
        Value::Number(number) => Some(json!({"intValue": number.to_string()})),
        _ => None,
    };
    let members = members.as_object().into_iter().flatten();
    members.filter_map(|(key, value)| Some(json!({"key": key, "value": typed(value)?}))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::sample;

    #[test]
    fn an_error_code_has_its_current_name_and_its_released_one() {
        let export: Value = serde_json::from_str(&traces(&sample::report())).unwrap();
        let spans = export["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap();
        let all: Vec<_> =
            spans.iter().flat_map(|it| it["attributes"].as_array().unwrap()).collect();
        for attribute in [
            json!({"key": "rpc.response.status_code", "value": {"stringValue": "-32601"}}),
            json!({"key": "rpc.jsonrpc.error_code", "value": {"intValue": "-32601"}}),
        ] {
            assert!(all.contains(&&attribute), "{attribute}");
        }
    }
}
