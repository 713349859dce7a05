//! The observer of a run made from the command line.

use std::{
    collections::{BTreeMap, HashMap},
    io::{self, IsTerminal},
    sync::{Arc, Mutex},
    time::Instant,
};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::{
    checklist::{self, Checklist, Display, Stage},
    console, logging, picker,
};
use crate::{
    base::{sync::lock, words},
    checks,
    model::{
        Blocked, CheckId, Evidence, Finding, Phase, Plan, exchange::Exchange, listing::Listing,
        telemetry::Event,
    },
    probe::{Observer, Run},
    render::{events::Bodies, ndjson::Line},
};

/// What is wanted beyond progress.
#[derive(Clone, Copy)]
pub(crate) struct ProgressOptions {
    /// NDJSON on standard output, as things happen.
    pub(crate) stream: bool,
    pub(crate) pick_tools: bool,
}

pub(crate) struct Progress {
    options: ProgressOptions,
    trace_id: String,
    started_at: Mutex<Timestamp>,
    interrupt: CancellationToken,
    /// Cancelled when the run is over, by an interruption or not.
    over: CancellationToken,
    checklist: Arc<Mutex<Checklist>>,
    /// Locked for as long as the picker has the terminal.
    display: Mutex<Option<Display>>,
    is_live: bool,
    streamed: Mutex<HashMap<CheckId, Finding>>,
    /// Caches the catalog scans made for progress, so that the final report reuses them.
    pub(crate) judge: checks::Judge,
}

impl Progress {
    pub(crate) fn start(run: &Run, options: ProgressOptions) -> Self {
        let checklist = Arc::new(Mutex::new(Checklist {
            target: run.server.target().endpoint,
            planned: run.plan.phases.clone(),
            stages: BTreeMap::new(),
        }));
        // Whatever reads a pipe may want the terminal too, as `sign` does for a password.
        let can_draw = !options.stream
            && io::stdout().is_terminal()
            && logging::wants_progress()
            && super::is_attended()
            && crossterm::terminal::size()
                .is_ok_and(|(_, rows)| usize::from(rows) >= checklist::ROWS);
        let display =
            can_draw.then(|| Display::start(Arc::clone(&checklist), run.interrupt.clone()));
        let display = display.flatten();
        Self {
            options,
            trace_id: run.trace_id.clone(),
            started_at: Mutex::new(Timestamp::now()),
            interrupt: run.interrupt.clone(),
            over: run.interrupt.child_token(),
            checklist,
            is_live: display.is_some(),
            display: Mutex::new(display),
            streamed: Mutex::default(),
            judge: checks::Judge::default(),
        }
    }

    /// Gives the terminal back, and returns the findings that were streamed.
    pub(crate) fn finish(&self) -> HashMap<CheckId, Finding> {
        self.over.cancel();
        lock(&self.display).take();
        std::mem::take(&mut lock(&self.streamed))
    }

    fn stream(&self, line: &Line<'_>) {
        // The report's line follows on the same stream, and any failure to write is reported then.
        if self.options.stream {
            _ = console::print(line.render(&self.trace_id));
        }
    }
}

impl Observer for Progress {
    fn phase_started(&self, phase: Phase) {
        let stage = Stage::Running { since: Instant::now(), requests: 0 };
        lock(&self.checklist).stages.insert(phase, stage);
        self.stream(&Line::PhaseStarted { phase });
    }

    fn exchange(&self, exchange: &Exchange) {
        if let Some(Stage::Running { requests, .. }) =
            lock(&self.checklist).stages.get_mut(&exchange.phase)
        {
            *requests += 1;
        }
        if self.options.stream {
            // Bodies wait for the end of the run, when every secret in them is known.
            let event = Event::new(exchange, *lock(&self.started_at), Bodies::Omitted);
            self.stream(&Line::Request(&event));
        }
    }

    fn phase_finished(&self, phase: Phase, so_far: &Evidence) {
        if !self.options.stream && !tracing::enabled!(tracing::Level::INFO) {
            return;
        }
        *lock(&self.started_at) = so_far.started_at;
        let findings = self.judge.phase(so_far, phase);
        let took_ms = so_far.phases.last().map_or(0.0, |record| record.duration_ms);
        let took = words::millis(took_ms);
        match (self.is_live, &so_far.blocked) {
            (true, None) => {
                _ = lock(&self.checklist).stages.insert(phase, Stage::done(&findings, took_ms))
            }
            (true, Some(_)) => {}
            (false, None) => tracing::info!("{phase}: {} ({took})", checklist::outcome(&findings)),
            (false, Some(_)) => tracing::info!("{phase}: stopped ({took})"),
        }
        // A skip waits for the end, since a later phase may bring its evidence.
        for finding in findings.into_iter().filter(checklist::is_judged) {
            self.stream(&Line::Finding(&finding));
            lock(&self.streamed).insert(finding.id.clone(), finding);
        }
        self.stream(&Line::PhaseFinished { phase, duration_ms: took_ms });
    }

    fn choose_tools(&self, listings: &[Listing], plan: Plan) -> Result<Plan, Blocked> {
        if !self.options.pick_tools {
            return Ok(plan);
        }
        let mut display = lock(&self.display);
        let was_live = display.take().is_some();
        let plan = picker::pick(listings, plan, &self.over)?;
        if was_live {
            *display = Display::start(Arc::clone(&self.checklist), self.interrupt.clone());
        }
        Ok(plan)
    }
}
