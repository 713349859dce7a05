//! The client's requests that the server may still answer, each once.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;

use super::{CallEnd, Event, Id, event::bounded};
use crate::model::ListKind;

/// Most cancelled requests are never answered, so only the latest are remembered.
const MOST_CANCELLED: usize = 256;

/// What a request asks for, which decides how its answer is vetted.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Asked {
    /// `initialize` or `server/discover`.
    Opening,
    List(ListKind),
    Skill,
    SkillFile(String),
    App(String),
    /// A prompt, with the arguments for which its body is pinned.
    PromptBody(String),
    Call(String),
    /// A stream of notifications, which has no end of its own.
    Subscription,
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct Request {
    /// As the client wrote it.
    pub(super) id: String,
    pub(super) asked: Asked,
    pub(super) started: Timestamp,
}

impl Request {
    /// `None` unless it calls a tool.
    pub(super) fn ended(&self, outcome: CallEnd, now: Timestamp) -> Option<Event> {
        let Asked::Call(tool) = &self.asked else { return None };
        let took_ms = now.duration_since(self.started).as_micros().max(0) as f64 / 1000.0;
        Some(Event::Call { tool: bounded(tool), started: self.started, took_ms, outcome })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Pending {
    open: HashMap<Id, Request>,
    cancelled: VecDeque<(Id, Request)>,
}

impl Pending {
    pub(super) fn awaits(&self, id: &Id) -> bool {
        self.open.contains_key(id)
    }

    #[cfg(feature = "cli")]
    pub(super) fn is_busy(&self) -> bool {
        self.open.values().any(|request| request.asked != Asked::Subscription)
    }

    pub(super) fn add(&mut self, id: Id, request: Request) {
        self.cancelled.retain(|(cancelled, _)| *cancelled != id);
        self.open.insert(id, request);
    }

    pub(super) fn cancel(&mut self, id: Id, now: Timestamp) -> Option<Event> {
        let mut request = self.open.remove(&id)?;
        let event = request.ended(CallEnd::Cancelled, now);
        if event.is_some() {
            // Its late answer is not reported as a second end.
            request.asked = Asked::Other;
        }
        if self.cancelled.len() == MOST_CANCELLED {
            self.cancelled.pop_front();
        }
        self.cancelled.push_back((id, request));
        event
    }

    pub(super) fn take(&mut self, id: &Id) -> Option<Request> {
        self.open.remove(id).or_else(|| {
            let at = self.cancelled.iter().position(|(cancelled, _)| cancelled == id)?;
            self.cancelled.remove(at).map(|(_, request)| request)
        })
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = Request> {
        self.open.drain().map(|(_, request)| request)
    }
}
