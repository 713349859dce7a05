//! The one place through which every exchange passes, and where secrets are taken out of it.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{kill_switch::KillSwitch, redact::Redactor};
use crate::{
    base::{limits, sync::lock, words},
    model::{
        Blocked, Exchange, Label, Layer, Phase,
        exchange::{RequestRef, Timing},
    },
};

type Listener = Box<dyn Fn(&Exchange) + Send + Sync>;

pub(crate) struct Recorder {
    pub(crate) redactor: Redactor,
    pub(crate) trace_id: String,
    started: Instant,
    /// Absent for a long-lived client, which numbers and redacts its exchanges but keeps none.
    listener: Option<Listener>,
    phase: Mutex<Phase>,
    state: Mutex<State>,
    /// Tripped when the evidence nears its limit.
    pub(super) kill_switch: KillSwitch,
}

#[derive(Default)]
struct State {
    count: usize,
    exchanges: Vec<Arc<Exchange>>,
    held_bytes: usize,
}

impl Recorder {
    /// A recorder for a run: it keeps every exchange, and shows each to `listener`.
    pub(crate) fn with_history(
        trace_id: String,
        listener: impl Fn(&Exchange) + Send + Sync + 'static,
    ) -> Self {
        Self { trace_id, listener: Some(Box::new(listener)), ..Self::without_history() }
    }

    /// A recorder for anything that is not judged.
    pub(crate) fn without_history() -> Self {
        Self {
            redactor: Redactor::default(),
            trace_id: new_trace_id(),
            started: Instant::now(),
            listener: None,
            phase: Mutex::new(Phase::Handshake),
            state: Mutex::default(),
            kill_switch: KillSwitch::default(),
        }
    }

    pub(crate) fn enter(&self, phase: Phase) {
        *lock(&self.phase) = phase;
    }

    pub(crate) fn elapsed_ms(&self) -> f64 {
        millis(self.started.elapsed())
    }

    /// An exchange that begins now.
    pub(crate) fn begin(&self, label: Label) -> Exchange {
        Exchange {
            number: RequestRef::default(),
            phase: *lock(&self.phase),
            label,
            subject: None,
            era: None,
            request: Value::Null,
            response: Value::Null,
            response_text: None,
            interim: Vec::new(),
            http: None,
            failure: None,
            timing: Timing { started_ms: self.elapsed_ms(), ..Timing::default() },
            bytes_sent: 0,
            bytes_received: 0,
        }
    }

    /// Milliseconds since an earlier [`Self::elapsed_ms`].
    pub(crate) fn since(&self, started_ms: f64) -> f64 {
        ((self.elapsed_ms() - started_ms) * 1000.0).round() / 1000.0
    }

    /// Redacts, numbers and stores an exchange.
    pub(crate) fn record(&self, mut exchange: Exchange) -> Arc<Exchange> {
        self.redactor.exchange(&mut exchange);
        let weight = exchange.bytes_sent
            + weigh(&exchange.response)
            + exchange.interim.iter().map(weigh).sum::<usize>();
        let mut state = lock(&self.state);
        state.count += 1;
        exchange.number = RequestRef(state.count);
        let exchange = Arc::new(exchange);
        let http_method = exchange.http.as_ref().map(|http| http.method.as_str());
        tracing::debug!(
            "{} {} {}: {} in {}",
            exchange.number,
            exchange.label.as_ref(),
            exchange.method().or(http_method).unwrap_or("-"),
            exchange.describe(),
            words::millis(exchange.timing.total_ms),
        );
        // Still under the lock, so that listeners see exchanges in the order of their numbers.
        if let Some(listener) = &self.listener {
            listener(&exchange);
            state.exchanges.push(Arc::clone(&exchange));
            state.held_bytes += weight;
            // The room left over is for the exchanges that are already on their way.
            if state.held_bytes > limits::EVIDENCE_BYTES - 2 * limits::MESSAGE_BYTES {
                let limit = words::size(limits::EVIDENCE_BYTES);
                let reason = format!("the server's answers near the limit of {limit} a run");
                let hint =
                    "Leave out the largest with --deny or --max-resources, or lower --samples.";
                self.kill_switch.trip(Blocked::new(Layer::Run, reason, hint));
            }
        }
        exchange
    }

    pub(crate) fn exchanges(&self) -> Vec<Arc<Exchange>> {
        lock(&self.state).exchanges.clone()
    }

    /// Hands the exchanges over, so that their new owner can change them without copying.
    pub(crate) fn take_exchanges(&self) -> Vec<Arc<Exchange>> {
        std::mem::take(&mut lock(&self.state).exchanges)
    }
}

/// Roughly the memory that a value takes.
fn weigh(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weigh).sum(),
            Value::Object(members) => {
                members.iter().map(|(key, member)| key.len() + weigh(member)).sum()
            }
            _ => 0,
        }
}

/// 32 hex digits, as W3C Trace Context wants.
pub(crate) fn new_trace_id() -> String {
    format!("{:032x}", fastrand::u128(1..))
}

/// Milliseconds, to the microsecond.
pub(crate) fn millis(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
