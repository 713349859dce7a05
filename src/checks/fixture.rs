//! Evidence for tests, from a few lines of JSON.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{EvidenceView, judge::finding, registry};
use crate::model::{
    Era, Evidence, Finding, Label, ListKind, Phase, Plan, Severity, Status, Target,
    connection::SessionRecord, evidence::PhaseRecord, exchange::RequestRef,
};

pub(crate) fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// The members of an exchange that failed in this way.
pub(crate) fn failure(kind: &str) -> Value {
    json!({"failure": {"kind": kind, "message": kind}})
}

/// A run in which every phase began. Exchanges join the era that was opened last.
#[derive(Clone)]
pub(crate) struct Fixture(pub(crate) Evidence);

impl Fixture {
    pub(crate) fn http(url: &str) -> Self {
        Self::new(Target::http(url).unwrap())
    }

    pub(crate) fn stdio() -> Self {
        Self::new(Target::stdio(["server"]))
    }

    pub(crate) fn new(target: Target) -> Self {
        let trace_id = "0123456789abcdef0123456789abcdef".to_owned();
        let started_at = "2026-08-01T00:00:00Z".parse().unwrap();
        let mut evidence = Evidence::new(target, Plan::default(), trace_id, started_at);
        let began = |&phase| PhaseRecord { phase, started_ms: 0.0, duration_ms: 1.0 };
        evidence.phases = Phase::ALL.iter().map(began).collect();
        Self(evidence)
    }

    /// Opens a session of a well-behaved server.
    pub(crate) fn speaking(self, revision: &str) -> Self {
        let info = json!({"name": "sample", "version": "1.0.0"});
        let capabilities = json!({"tools": {}, "resources": {}, "prompts": {}});
        let opening_result = match Era::from_revision(revision) {
            Some(Era::Stateless) => json!({
                "resultType": "complete", "supportedVersions": [revision], "capabilities": capabilities,
                "ttlMs": 0, "cacheScope": "public", "_meta": {"io.modelcontextprotocol/serverInfo": info},
            }),
            _ => {
                json!({"protocolVersion": revision, "capabilities": capabilities, "serverInfo": info})
            }
        };
        self.opened_with(revision, opening_result)
    }

    /// Opens a session with this `server/discover` or `initialize` result.
    pub(crate) fn opened_with(mut self, revision: &str, result: Value) -> Self {
        let era = Era::from_revision(revision).unwrap_or(Era::Handshake);
        let opened_by = RequestRef(self.0.exchanges.len() + 1);
        let revision = revision.to_owned();
        self.0.sessions.push(SessionRecord { era, revision, opened_by, http_sse: false });
        match era {
            Era::Stateless => self.answered(Label::Discover, "server/discover", result),
            Era::Handshake => self.answered(Label::Initialize, "initialize", result),
        }
    }

    /// Adds an exchange from its JSON form. `number`, `era` and `phase` are filled in.
    pub(crate) fn exchange(mut self, label: impl AsRef<str>, members: Value) -> Self {
        let label = label.as_ref();
        let phase: Phase = label.split('.').next().unwrap().parse().unwrap_or(Phase::Protocol);
        let era = self.0.sessions.last().map(|session| session.era);
        let number = self.0.exchanges.len() + 1;
        let exchange = json!({"number": number, "phase": phase, "label": label, "era": era});
        self.0.exchanges.push(Arc::new(serde_json::from_value(merged(exchange, members)).unwrap()));
        self
    }

    /// Adds a request that got this result.
    pub(crate) fn answered(self, label: impl AsRef<str>, method: &str, result: Value) -> Self {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method});
        let response = json!({"jsonrpc": "2.0", "id": 1, "result": result});
        self.exchange(label, json!({"request": request, "response": response}))
    }

    pub(crate) fn tools(self, tools: Value) -> Self {
        self.listing(ListKind::Tools, tools)
    }

    /// Adds a one-page list.
    pub(crate) fn listing(self, kind: ListKind, entries: Value) -> Self {
        self.answered(kind.label(), kind.method(), json!({kind.member(): entries}))
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Evidence)) -> Self {
        change(&mut self.0);
        self
    }

    /// Judges one check, and holds it to the rule that a pass cites what showed it.
    #[track_caller]
    pub(crate) fn finding(&self, id: impl AsRef<str>) -> Finding {
        let id = id.as_ref();
        let check = registry::find(id).expect("no such check");
        let finding = finding(check, &EvidenceView::new(&self.0, &Default::default()));
        let is_uncited = finding.status == Status::Pass && finding.evidence.is_empty();
        assert!(!is_uncited, "{id} passed and cited nothing");
        finding
    }

    /// `pass`, `info`, `skip`, `undetermined`, `warn`, or for a failure `minor`, `major` or
    /// `critical`.
    #[track_caller]
    pub(crate) fn verdict(&self, id: impl AsRef<str>) -> String {
        match self.finding(id) {
            Finding { status: Status::Fail, severity, .. } => {
                severity.unwrap_or(Severity::Major).to_string()
            }
            Finding { status: Status::Skip, undetermined: true, .. } => "undetermined".to_owned(),
            finding => finding.status.to_string(),
        }
    }
}
