//! The latency chart and the waterfall of requests.

use maud::{Markup, html};

use super::shell::{indented, percent_of};
use crate::{
    base::{escape, words},
    model::{
        Status,
        execution::ToolLatency,
        telemetry::{Body, Event, Header},
    },
};

pub(super) fn latency(tools: &[ToolLatency]) -> Option<Markup> {
    let longest = tools.iter().map(|tool| tool.max_ms).reduce(f64::max)?;
    let mut tools: Vec<&ToolLatency> = tools.iter().collect();
    tools.sort_by(|a, b| b.p95_ms.total_cmp(&a.p95_ms));
    // One slow tool would otherwise flatten all the others.
    let is_logarithmic = tools.iter().any(|tool| tool.max_ms * 50.0 < longest);
    let length = |ms: f64| if is_logarithmic { ms.ln_1p() } else { ms };
    Some(html! {
        div.lane.legend {
            span { "Tool" }
            span.keys { i.p50 {} "median" i.p95 {} "95th percentile" i.max {} "slowest" @if is_logarithmic { " · log scale" } }
            span.num { "median" } span.num { "p95" } span.num { "first call" }
        }
        @for tool in tools {
            div.lane title=(words::count(tool.samples, "sample")) {
                span.mono { (escape::line(&tool.tool)) }
                span.plot {
                    @for (class, ms) in [("max", tool.max_ms), ("p95", tool.p95_ms), ("p50", tool.p50_ms)] {
                        i class=(class) style={ "width:" (percent_of(length(ms), length(longest))) } {}
                    }
                }
                @for ms in [tool.p50_ms, tool.p95_ms, tool.cold_ms] { span.num { (words::millis(ms)) } }
            }
        }
    })
}

pub(super) fn waterfall(events: &[Event], is_of_fleet: bool) -> Option<Markup> {
    let ends = events.iter().map(|event| event.timing.started_ms + event.timing.total_ms);
    let whole = ends.reduce(f64::max)?;
    Some(html! {
        p.muted.small { "Many probes are wrong on purpose, so a refusal is often the right answer." }
        div.step.legend {
            span {} span { "Request" } span { "Answer" }
            span.axis { span { "0" } span { (words::millis(whole)) } }
            span.num { "Time" }
        }
        @for (index, event) in events.iter().enumerate() {
            @let (tone, answer) = answer(event);
            @let timing = &event.timing;
            details.request id={ "req-" (index + 1) } {
                summary.step {
                    span.muted { "req#" (index + 1) }
                    span.what {
                        span.mono { (escape::line(event.operation())) } " "
                        span.muted { (escape::line(event.subject.as_ref().unwrap_or(&event.label))) }
                    }
                    span class={ "answer " (tone) } { (answer) }
                    span class={ "plot " (tone) } {
                        i style={ "left:" (percent_of(timing.started_ms, whole)) ";width:" (percent_of(timing.total_ms, whole)) } {}
                    }
                    span.num { (words::millis(timing.total_ms)) }
                }
                (details(event, is_of_fleet))
            }
        }
    })
}

fn answer(event: &Event) -> (Status, String) {
    let code = event.rpc_error().map(|error| error.code);
    match (&event.failure, event.status, code) {
        (Some(_), ..) => (Status::Fail, "no answer".to_owned()),
        (None, Some(status), Some(code)) => (Status::Skip, format!("{status}, {code}")),
        (None, Some(status @ 400..), None) => (Status::Skip, status.to_string()),
        (None, Some(status), None) => (Status::Info, status.to_string()),
        (None, None, Some(code)) => (Status::Skip, code.to_string()),
        (None, None, None) if event.bytes_received == 0 => (Status::Info, "sent".to_owned()),
        (None, None, None) => (Status::Info, "result".to_owned()),
    }
}

fn details(event: &Event, is_of_fleet: bool) -> Markup {
    let timing = &event.timing;
    let parts = [
        ("DNS", timing.dns_ms),
        ("connect", timing.connect_ms),
        ("first byte", timing.first_byte_ms),
    ];
    let parts =
        parts.iter().filter_map(|(part, ms)| Some(format!("{part} {}", words::millis((*ms)?))));
    let reuse =
        event.reused_connection.filter(|reused| *reused).map(|_| "connection reused".to_owned());
    let headers = |headers: &[Header]| {
        let lines = headers.iter().map(|header| format!("{}: {}", header.name, header.value));
        lines.collect::<Vec<_>>().join("\n")
    };

    let tls = event.tls.iter().flat_map(|tls| [&tls.version, &tls.cipher]).flatten();
    let url = event.method.as_ref().zip(event.url.as_ref());
    let (sent, received) = (words::size(event.bytes_sent), words::size(event.bytes_received));
    let rows = [
        ("Probe", Some(format!("{}, in the {} phase", event.label, event.phase))),
        ("URL", url.map(|(method, url)| format!("{method} {url}"))),
        ("Timing", Some(parts.chain(reuse).collect::<Vec<_>>().join(", "))),
        ("TLS", Some(tls.cloned().collect::<Vec<_>>().join(", "))),
        ("Size", Some(format!("{sent} sent, {received} received"))),
        ("Error", event.rpc_error().map(|error| format!("{} {}", error.code, error.message))),
        ("Failure", event.failure.as_ref().map(|failure| failure.message.clone())),
    ];
    let sides = [
        ("Sent", headers(&event.request_headers), &event.request_body, event.bytes_sent),
        ("Received", headers(&event.response_headers), &event.response_body, event.bytes_received),
    ];
    html! {
        dl.facts {
            @for (label, value) in rows {
                @if let Some(value) = value.filter(|value| !value.is_empty()) {
                    dt { (label) } dd.quoted { (escape::lines(&value)) }
                }
            }
            @for (label, headers, body, bytes) in sides {
                @if !headers.is_empty() || body.is_some() || bytes > 0 {
                    dt { (label) }
                    dd {
                        @if !headers.is_empty() { div.quoted.mono.muted { (escape::lines(&headers)) } }
                        @if let Some(body) = body {
                            pre { (escape::lines(&formatted(body))) }
                        } @else if bytes > 0 {
                            "The body is not kept. " code { "--capture-bodies" } " keeps it"
                            @if is_of_fleet { ", as a setting beside the profile's " code { "report-dir" } } "."
                        }
                    }
                }
            }
        }
    }
}

fn formatted(Body { text, truncated }: &Body) -> String {
    let is_json = text.starts_with(['{', '['])
        && (*truncated || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
    let shown = if is_json { indented(text) } else { text.clone() };
    if *truncated { shown + "…\n(cut here; --save-evidence keeps it whole)" } else { shown }
}
