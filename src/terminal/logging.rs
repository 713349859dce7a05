//! Diagnostics on stderr.

use std::{
    fmt::{self, Write as _},
    sync::{Mutex, OnceLock},
};

use serde_json::{Map, Value};
use tracing::{Event, Level, Subscriber, field::Field};
use tracing_subscriber::{filter::Targets, layer::Context, prelude::*};

use super::console;
use crate::{
    base::{escape, sync::lock},
    model::Status,
    render::{
        self,
        text::{DIM, colour, paint},
    },
};

static FORMAT: OnceLock<LogFormat> = OnceLock::new();
static TRACE_ID: Mutex<Option<String>> = Mutex::new(None);

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum LogFormat {
    #[default]
    Human,
    Json,
}

pub(crate) fn install(level: Level, format: LogFormat) {
    // A dependency's events have not been through the redactor, so none is ever written.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let format = *FORMAT.get_or_init(|| format);
    tracing_subscriber::registry().with(Stderr(format).with_filter(ours)).init();
}

/// Names the run that later JSON lines belong to. An event's own `trace_id` field wins.
pub(crate) fn set_trace_id(trace_id: &str) {
    *lock(&TRACE_ID) = Some(trace_id.to_owned());
}

/// Whether stderr is for a person who wants to see progress.
pub(super) fn wants_progress() -> bool {
    FORMAT.get() == Some(&LogFormat::Human) && tracing::enabled!(Level::INFO)
}

struct Stderr(LogFormat);

impl<S: Subscriber> tracing_subscriber::Layer<S> for Stderr {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Map::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let text = escape::lines(&format!("{value:?}")).into_owned();
            fields.insert(field.name().to_owned(), text.into());
        });
        let level = *event.metadata().level();
        let line = match self.0 {
            LogFormat::Human => human_line(level, &fields),
            LogFormat::Json => json_line(level, fields),
        };
        console::eprint(&line);
    }
}

fn human_line(level: Level, fields: &Map<String, Value>) -> String {
    let mut line = match level {
        Level::ERROR => paint(colour(Status::Fail).bold(), "error: "),
        Level::WARN => paint(colour(Status::Warn).bold(), "warning: "),
        Level::INFO => String::new(),
        _ => paint(DIM, "debug: "),
    };
    for (name, value) in fields.iter().filter(|(name, _)| *name != "trace_id") {
        // Further lines are indented, so that quoted text cannot pose as a message of ours.
        let value = value.as_str().unwrap_or_default().trim_end().replace('\n', "\n  ");
        _ = if name == "message" {
            write!(line, "{value}")
        } else {
            write!(line, " {name}={value}")
        };
    }
    line + "\n"
}

fn json_line(level: Level, fields: Map<String, Value>) -> String {
    let mut line = Map::new();
    line.insert("time".to_owned(), format!("{:.3}", jiff::Timestamp::now()).into());
    line.insert("level".to_owned(), level.as_str().to_lowercase().into());
    line.insert("trace_id".to_owned(), lock(&TRACE_ID).clone().into());
    line.extend(fields);
    render::json::line(&line)
}
