//! HAR 1.2, in which `req#N` is the Nth entry. Members that start with `_` are ours.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    json::{LazyArray, without_nulls},
    uri,
};
use crate::model::{
    Report,
    exchange::Timing,
    report::Instrument,
    telemetry::{Event, Header},
};

/// HAR's mark for what does not apply or was not measured.
const UNKNOWN: i8 = -1;

#[derive(Serialize)]
struct Log<'r, E> {
    version: &'static str,
    creator: &'r Instrument,
    entries: E,
    #[serde(rename = "_traceId")]
    trace_id: &'r str,
}

pub(crate) fn report(report: &Report) -> String {
    let entries =
        LazyArray(report.extras.events().iter().map(|event| without_nulls(entry(report, event))));
    let log = Log { version: "1.2", creator: &report.tool, entries, trace_id: &report.trace_id };
    super::json::document(&BTreeMap::from([("log", log)]))
}

fn entry(report: &Report, event: &Event) -> Value {
    let url = event.url.as_deref().map_or_else(|| uri::for_command(&report.target), uri::for_url);
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let query = url::form_urlencoded::parse(query.as_bytes());
    let query: Vec<_> = query.map(|(name, value)| json!({"name": name, "value": value})).collect();
    let version = event.http_version.as_deref().unwrap_or("unknown");
    let media_type = |headers: &[Header]| match event.url {
        Some(_) => header(headers, "content-type").unwrap_or("x-unknown").to_owned(),
        None => "application/json".to_owned(),
    };
    let address = event.remote_address.as_deref().and_then(|address| {
        let with_port = address.parse::<std::net::SocketAddr>().map(|address| address.ip());
        with_port.or_else(|_| address.parse()).ok()
    });
    json!({
        "startedDateTime": format!("{:.3}", event.started_at),
        "time": event.timing.total_ms,
        "comment": format!("req#{} {}", event.req, event.label),
        "request": {
            "method": event.method.as_deref().unwrap_or("STDIO"),
            "url": url,
            "httpVersion": version,
            "cookies": [],
            "headers": event.request_headers,
            "queryString": query,
            "postData": event.request_body.as_ref().map(|body| json!({
                "mimeType": media_type(&event.request_headers),
                "text": body.text,
                "_truncated": body.truncated,
            })),
            "headersSize": UNKNOWN,
            "bodySize": event.bytes_sent,
        },
        "response": {
            "status": event.status.unwrap_or(0),
            "statusText": "",
            "httpVersion": version,
            "cookies": [],
            "headers": event.response_headers,
            "content": {
                "size": event.bytes_received,
                "mimeType": media_type(&event.response_headers),
                "text": event.response_body.as_ref().map(|body| &body.text),
                "_truncated": event.response_body.as_ref().map(|body| body.truncated),
            },
            "redirectURL": header(&event.response_headers, "location").unwrap_or_default(),
            "headersSize": UNKNOWN,
            "bodySize": event.bytes_received,
        },
        "cache": {},
        "timings": timings(&event.timing),
        "serverIPAddress": address,
        "_phase": event.phase,
        "_label": event.label,
        "_subject": event.subject,
        "_reusedConnection": event.reused_connection,
        "_tls": event.tls,
        "_jsonrpc": event.rpc,
        "_failure": event.failure,
    })
}

fn header<'h>(headers: &'h [Header], name: &str) -> Option<&'h str> {
    let found = headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
    found.map(|header| header.value.as_str())
}

/// The parts add up to the total. HAR does not let `send` be unknown, so it is counted in `wait`.
fn timings(timing: &Timing) -> Value {
    let known = |ms: Option<f64>| ms.map_or(json!(UNKNOWN), |ms| json!(ms));
    let rounded = |ms: f64| (ms.max(0.0) * 1000.0).round() / 1000.0;
    let connected = timing.dns_ms.unwrap_or(0.0) + timing.connect_ms.unwrap_or(0.0);
    let first_byte = timing.first_byte_ms.unwrap_or(timing.total_ms);
    json!({
        "blocked": UNKNOWN,
        "dns": known(timing.dns_ms),
        "connect": known(timing.connect_ms),
        "ssl": UNKNOWN,
        "send": 0,
        "wait": rounded(first_byte - connected),
        "receive": rounded(timing.total_ms - first_byte),
        "_queued": timing.queued_ms,
    })
}
