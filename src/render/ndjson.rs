//! One JSON object a line: the stream of a run, and its telemetry.

use serde::{Deserialize, Serialize};

use super::json;
use crate::model::{Finding, Phase, Report, report::SCHEMA_VERSION, telemetry::Event};

/// What happened.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Line<'r> {
    PhaseStarted { phase: Phase },
    Request(&'r Event),
    Finding(&'r Finding),
    PhaseFinished { phase: Phase, duration_ms: f64 },
    Report { report: &'r Report },
}

#[derive(Serialize, Deserialize)]
struct Stamped<S, T> {
    schema_version: u32,
    trace_id: S,
    #[serde(flatten)]
    content: T,
}

impl Line<'_> {
    pub(crate) fn render(&self, trace_id: &str) -> String {
        json::line(&Stamped { schema_version: SCHEMA_VERSION, trace_id, content: self })
    }
}

/// `telemetry.ndjson`, whose Nth line is `req#N`.
pub(crate) fn telemetry(report: &Report) -> String {
    let events = report.extras.events().iter();
    events.map(|event| Line::Request(event).render(&report.trace_id)).collect()
}

/// The requests in a `telemetry.ndjson`, if every line of it belongs to this run.
pub(crate) fn parse_telemetry(text: &str, trace_id: &str) -> Option<Vec<Event>> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let events = lines.map(|line| {
        let line: Stamped<String, Event> = serde_json::from_str(line).ok()?;
        (line.schema_version == SCHEMA_VERSION && line.trace_id == trace_id).then_some(line.content)
    });
    events.collect()
}
