//! Fixed reports for tests. They take nothing from the registry, so that snapshots stay still as
//! checks change: the problems carry their guidance, and the other ids are made up.

use serde_json::{Value, json};

use crate::{
    catalog::{Catalog, naming::is_among},
    model::{Blocked, Layer, Plan, Report, Target, Verdict, exchange::Exchange, telemetry::Event},
    render::events::Bodies,
};

pub(crate) const ENDPOINT: &str = "https://mcp.example/mcp?team=docs";

/// Markup and controls of every format, with `probe` wherever it would take effect.
pub(crate) const HOSTILE: &str = "<script>probe()</script><img src=x onerror=probe()> \" ' & \
    [probe](https://probe.example) ![i](x) **probe** | `` @probe www.probe.example \
    \x1b[2J\x1b]0;probe\x07 \u{9b}31m \0 ]]> \u{202e} \u{ffff}\r\n# probe\n\n</details>";

pub(crate) fn report() -> Report {
    quoting("delete_page", "Deletes a page for good.")
}

/// Every string that a server or an editor of the file could choose is [`HOSTILE`].
pub(crate) fn hostile() -> Report {
    fn poison(value: &mut Value, key: &str) {
        let typed = "transport verdict phase status severity digest started_at layer";
        match value {
            Value::String(text) if !is_among(key, typed) && text != "timeout" => {
                text.push_str(HOSTILE)
            }
            Value::Array(items) => items.iter_mut().for_each(|item| poison(item, key)),
            Value::Object(members) => {
                let members = members.iter_mut().filter(|(key, _)| *key != "plan");
                members.for_each(|(key, member)| poison(member, key));
            }
            _ => {}
        }
    }
    let mut report = quoting(HOSTILE, HOSTILE);
    report.blocked = incomplete().blocked;
    let mut document = serde_json::to_value(report).unwrap();
    poison(&mut document, "");
    // This one finds its guidance by id.
    document["findings"][2]["id"] = "protocol.origin".into();
    serde_json::from_value(document).unwrap()
}

pub(crate) fn incomplete() -> Report {
    let mut report = report();
    report.target = Target::stdio(["npx", "-y", "docs server"]);
    let hint = "Check that it is installed and on PATH.";
    report.blocked = Some(Blocked::new(Layer::Process, "npx could not be started.", hint));
    report.verdict = Verdict::Incomplete;
    report.findings.drain(..5);
    report.counts = report.findings.iter().map(|finding| finding.status).collect();
    (report.score, report.server, report.catalog) = (None, None, None);
    (report.latency, report.extras) = Default::default();
    report
}

fn quoting(name: &str, description: &str) -> Report {
    let finding = |id: &str, status: &str, title: &str, detail: &str, evidence: &[&str]| {
        json!({
            "id": id, "phase": id.split('.').next(), "title": title, "status": status, "detail": detail,
            "evidence": evidence, "doc_url": format!("docs/checks.md#{}", id.replace('.', "")), "items": [],
        })
    };
    let origin = "It answered a request whose `Origin` was another site, so any page that its \
        user opens can call its tools.";
    let mut findings = [
        finding("net.reached", "pass", "The host answers", "TLS 1.3 in 12 ms.", &["net"]),
        finding("handshake.noted", "info", "It gives instructions", "22 characters.", &["req#1"]),
        finding("protocol.origin", "fail", "A foreign Origin is refused", origin, &["req#2"]),
        finding(
            "catalog.tools.annotations",
            "warn",
            "Tools say what they change",
            "1 tool has no annotations.",
            &["req#1", "req#3"],
        ),
        finding("execution.called", "pass", "Tools answer", "1 tool answered.", &["req#3"]),
        finding("performance.left", "skip", "It bears a burst", "No burst was asked for.", &[]),
    ];
    findings[2]["severity"] = "major".into();
    findings[2]["advice"] = "Answer 403 to an `Origin` that you do not serve.".into();
    findings[3]["severity"] = "minor".into();
    findings[3]["advice"] = "Set `readOnlyHint` on every tool.".into();
    findings[3]["items"] = json!([{"kind": "tool", "name": name, "status": "warn", "severity": "minor", "detail": "It has none."}]);
    let guidance = |finding: &Value, meaning: &str| {
        json!({
            "rule": "It passes when the title holds.", "source": "MCP 2025-11-25", "advice": finding["advice"],
            "meaning": meaning, "steps": ["Make the change.", "Run the check again."],
        })
    };
    let category = |name: &str, weight: u32, score: Value, deductions: Value| json!({"name": name, "weight": weight, "score": score, "deductions": deductions});
    let tools = vec![
        json!({
            "name": "search", "description": "Searches the pages.", "annotations": {"readOnlyHint": true},
            "inputSchema": {"type": "object", "properties": {"query": {}, "limit": {}}, "required": ["query"]},
        }),
        json!({"name": name, "description": description}),
    ];
    let prompts = vec![json!({"name": "summarise", "description": "Summarises a page."})];
    let mut report: Report = serde_json::from_value(json!({
        "schema_version": 1,
        "tool": {"name": "mcpvouch", "version": "1.2.3"},
        "trace_id": "0123456789abcdef0123456789abcdef",
        "started_at": "2026-08-01T09:30:00Z",
        "duration_ms": 420,
        "target": Target::http(ENDPOINT).unwrap(),
        "server": {"name": "docs", "version": "2.1.0", "protocol_versions": ["2025-11-25"], "capabilities": ["tools"]},
        "verdict": "not_ready",
        "counts": {"pass": 2, "warn": 1, "fail": 1, "skip": 1, "info": 1},
        "score": {"total": 86.5, "grade": "B", "assessed": 4, "categories": [
            category("connectivity", 10, 100.into(), json!([])),
            category("authorization", 20, Value::Null, json!([])),
            category("protocol", 20, 60.into(), json!([{"id": "protocol.origin", "points": 40}])),
            category("catalog", 15, 95.into(), json!([{"id": "catalog.tools.annotations", "points": 5}])),
            category("execution", 20, 100.into(), json!([])),
            category("performance", 15, Value::Null, json!([])),
        ]},
        "findings": findings,
        "catalog": Catalog::new(Some("Search before you ask.".to_owned()), tools, prompts, vec![]),
        "plan": Plan::default(),
        "judged_against": {"spec_revision": "2025-11-25", "rubric": "1", "check_inventory": "1"},
        "phases": [
            {"phase": "handshake", "started_ms": 10.0, "duration_ms": 50.0},
            {"phase": "protocol", "started_ms": 60.0, "duration_ms": 40.0},
            {"phase": "execution", "started_ms": 100.0, "duration_ms": 300.0},
        ],
        "latency": [{"tool": "search", "samples": 5, "cold_ms": 90.0, "p50_ms": 31.0, "p95_ms": 58.0, "max_ms": 64.0}],
        "guidance": {
            "protocol.origin": guidance(&findings[2], "A web page can reach the server."),
            "catalog.tools.annotations": guidance(&findings[3], "A host must assume the worst."),
        },
    }))
    .unwrap();
    let events =
        exchanges().map(|exchange| Event::new(&exchange, report.started_at, Bodies::Captured));
    report.extras.events = Some(events.into());
    report
}

fn exchanges() -> [Exchange; 3] {
    let http = |status: Value, reused: bool| {
        json!({
            "method": "POST", "url": ENDPOINT, "status": status, "version": "HTTP/1.1",
            "request_headers": [["authorization", "REDACTED"], ["content-type", "application/json"]],
            "response_headers": [["content-type", "application/json"]],
            "reused_connection": reused, "remote_address": "192.0.2.7:443", "tls": {"version": "1.3"},
        })
    };
    let request = |id: u32, method: &str| json!({"jsonrpc": "2.0", "id": id, "method": method});
    let exchanges = json!([
        {
            "number": 1, "phase": "handshake", "label": "handshake.initialize", "http": http(200.into(), false),
            "request": request(1, "initialize"), "response": {"id": 1, "result": {}}, "bytes_sent": 46, "bytes_received": 20,
            "timing": {"started_ms": 10.0, "dns_ms": 2.0, "connect_ms": 12.0, "first_byte_ms": 44.5, "total_ms": 45.0},
        },
        {
            "number": 2, "phase": "protocol", "label": "protocol.origin", "http": http(200.into(), true),
            "request": request(2, "nothing"), "response": {"id": 2, "error": {"code": -32601, "message": "No such method"}},
            "timing": {"started_ms": 60.0, "first_byte_ms": 30.0, "total_ms": 31.0},
        },
        {
            "number": 3, "phase": "execution", "label": "execution.tools", "subject": "search",
            "request": request(3, "tools/call"), "failure": {"kind": "timeout", "message": "No answer in 300 ms."},
            "timing": {"started_ms": 100.0, "total_ms": 300.0},
        },
    ]);
    serde_json::from_value(exchanges).unwrap()
}
