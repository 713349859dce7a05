use std::{fmt, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Label, Phase, Plan, Target,
    auth::AuthRecord,
    baseline::Baseline,
    connection::{LaunchRecord, NetRecord, SessionRecord},
    egress::EgressRecord,
    exchange::{Exchange, RequestRef},
    execution::ExecutionRecord,
    listing::{List, ListKind, Listing},
    locality::Locality,
    phase::Era,
    report::Instrument,
    supply::SupplyRecord,
};
use crate::{
    base::{escape, files, json, limits},
    image::PinnedImage,
    package::AttestedPackage,
};

const SCHEMA_VERSION: u32 = 1;

/// Names the set of checks and their rules. It changes whenever the same evidence could be judged
/// differently.
pub(crate) const CHECK_INVENTORY: &str = "2";

/// The redacted record of a run: all that its checks read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    evidence_version: u32,
    pub(crate) tool: Instrument,
    pub(crate) check_inventory: String,
    pub(crate) trace_id: String,
    pub(crate) started_at: Timestamp,
    pub(crate) duration_ms: u64,
    pub(crate) target: Target,
    /// The code that was started, where the server is a package.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) package: Option<AttestedPackage>,
    /// The image that was started, where the server is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) image: Option<PinnedImage>,
    pub(crate) plan: Plan,
    /// The phases that began, including those run only because a later one needs them.
    pub(crate) phases: Vec<PhaseRecord>,
    pub(crate) blocked: Option<Blocked>,
    pub(crate) net: NetRecord,
    pub(crate) launch: LaunchRecord,
    pub(crate) supply: Option<SupplyRecord>,
    pub(crate) auth: AuthRecord,
    /// The eras that the server speaks, newest first.
    pub(crate) sessions: Vec<SessionRecord>,
    pub(crate) execution: ExecutionRecord,
    pub(crate) egress: Option<EgressRecord>,
    pub(crate) baseline: Option<Baseline>,
    /// What `check --catalog` read, in place of a server.
    pub(crate) saved_listing: Option<Listing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) saved_page: Option<SavedPage>,
    pub(crate) exchanges: Vec<Arc<Exchange>>,
}

/// What a saved catalog's file says beside its lists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedPage {
    /// The handshake era, unless the file shows the other.
    pub(crate) era: Era,
    /// Its `nextCursor` and `_meta`, where it has them.
    pub(crate) members: Value,
}

/// When a phase ran, in milliseconds from the start of the run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct PhaseRecord {
    pub(crate) phase: Phase,
    pub(crate) started_ms: f64,
    pub(crate) duration_ms: f64,
}

/// Why a run has no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[error("{layer}: {reason}")]
#[non_exhaustive]
pub struct Blocked {
    /// Where it stopped.
    pub layer: Layer,
    /// What happened there.
    pub reason: String,
    /// What to do next.
    pub hint: String,
}

impl Blocked {
    pub(crate) fn new(layer: Layer, reason: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { layer, reason: reason.into(), hint: hint.into() }
    }

    #[cfg(feature = "client")]
    pub(crate) fn in_full(&self) -> String {
        format!("{self}. {}", self.hint)
    }
}

/// The layers between a client and a working server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Layer {
    /// Starting a stdio server.
    Process,
    /// Resolving the host.
    Dns,
    /// Connecting.
    Tcp,
    /// The TLS handshake and certificate chain.
    Tls,
    /// Getting an HTTP answer from the endpoint.
    Http,
    /// Signing in.
    Authentication,
    /// Agreeing on a protocol revision.
    Initialize,
    /// Staying able to answer until the run ends.
    Readiness,
    /// The run itself: interrupted, or past its deadline or limits.
    Run,
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Process => "process",
            Self::Dns => "DNS",
            Self::Tcp => "TCP",
            Self::Tls => "TLS",
            Self::Http => "HTTP",
            Self::Authentication => "authentication",
            Self::Initialize => "MCP initialize",
            Self::Readiness => "readiness",
            Self::Run => "run",
        })
    }
}

/// A file that is not evidence that this version can read.
#[derive(Debug, thiserror::Error)]
#[error("not an evidence file that this version reads: {0}")]
pub struct InvalidEvidence(String);

impl Evidence {
    /// Evidence that holds only a listing, from the file of this name.
    pub(crate) fn of_saved_listing(
        name: &str,
        listing: Listing,
        trace_id: String,
        now: Timestamp,
    ) -> Self {
        let plan = Plan { phases: vec![Phase::Catalog], ..Plan::default() };
        let phases = vec![PhaseRecord { phase: Phase::Catalog, started_ms: 0.0, duration_ms: 0.0 }];
        let saved_listing = Some(listing);
        Self { phases, saved_listing, ..Self::new(Target::file(name), plan, trace_id, now) }
    }

    pub(crate) fn new(target: Target, plan: Plan, trace_id: String, started_at: Timestamp) -> Self {
        Self {
            evidence_version: SCHEMA_VERSION,
            tool: Instrument::this(),
            check_inventory: CHECK_INVENTORY.to_owned(),
            trace_id,
            started_at,
            duration_ms: 0,
            target,
            package: None,
            image: None,
            plan,
            phases: Vec::new(),
            blocked: None,
            net: NetRecord::default(),
            launch: LaunchRecord::default(),
            supply: None,
            auth: AuthRecord::default(),
            sessions: Vec::new(),
            execution: ExecutionRecord::default(),
            egress: None,
            baseline: None,
            saved_listing: None,
            saved_page: None,
            exchanges: Vec::new(),
        }
    }

    /// Reads an `evidence.json`.
    pub fn parse(bytes: &[u8]) -> Result<Self, InvalidEvidence> {
        #[derive(Deserialize)]
        struct Header {
            evidence_version: Option<u32>,
        }
        let invalid =
            |error: &dyn fmt::Display| InvalidEvidence(escape::excerpt(&error.to_string(), 300));
        let text = files::text(bytes).map_err(|error| invalid(&error))?;
        json::fits(&text, 2 * limits::DOCUMENT_VALUES).map_err(|error| invalid(&error))?;
        let header: Header = serde_json::from_str(&text).map_err(|error| invalid(&error))?;
        match header.evidence_version {
            Some(SCHEMA_VERSION) => serde_json::from_str(&text).map_err(|error| invalid(&error)),
            Some(other) => Err(invalid(&format!("its version is {other}; upgrade mcpvouch"))),
            None => Err(invalid(&"it has no evidence_version")),
        }
    }

    /// The bytes of an `evidence.json`, which a statement names by their digest.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(self).expect("evidence has string keys");
        bytes.push(b'\n');
        bytes
    }

    pub(crate) fn began(&self, phase: Phase) -> bool {
        self.phases.iter().any(|record| record.phase == phase)
    }

    pub(crate) fn exchange(&self, request: RequestRef) -> Option<&Exchange> {
        self.exchanges.get(request.0.checked_sub(1)?).map(Arc::as_ref)
    }

    pub(crate) fn all(&self) -> impl DoubleEndedIterator<Item = &Exchange> + Clone {
        self.exchanges.iter().map(Arc::as_ref)
    }

    /// The exchanges that one probe made, in any era.
    pub(crate) fn labelled(
        &self,
        label: Label,
    ) -> impl DoubleEndedIterator<Item = &Exchange> + Clone {
        self.all().filter(move |exchange| exchange.label == label)
    }

    pub(crate) fn last(&self, label: Label) -> Option<&Exchange> {
        self.labelled(label).next_back()
    }

    /// The exchanges that one probe made in one era.
    pub(crate) fn labelled_in(
        &self,
        era: Era,
        label: Label,
    ) -> impl DoubleEndedIterator<Item = &Exchange> + Clone {
        self.labelled(label).filter(move |exchange| exchange.era == Some(era))
    }

    pub(crate) fn session(&self, era: Era) -> Option<&SessionRecord> {
        self.sessions.iter().find(|session| session.era == era)
    }

    /// `None` for a saved catalog.
    pub(crate) fn session_of(&self, listing: &Listing) -> Option<&SessionRecord> {
        self.session(listing.era?)
    }

    /// The result of `server/discover` or `initialize`; null where it is missing.
    pub(crate) fn opening_result(&self, session: &SessionRecord) -> &Value {
        self.exchange(session.opened_by).and_then(Exchange::result).unwrap_or(&Value::Null)
    }

    /// The server's name and version, from where its era puts them.
    pub(crate) fn server_info(&self, session: &SessionRecord) -> &Value {
        let opening_result = self.opening_result(session);
        match session.era {
            Era::Stateless => &opening_result["_meta"]["io.modelcontextprotocol/serverInfo"],
            Era::Handshake => &opening_result["serverInfo"],
        }
    }

    pub(crate) fn declares(&self, session: &SessionRecord, capability: &str) -> bool {
        !self.opening_result(session)["capabilities"][capability].is_null()
    }

    pub(crate) fn declares_list(&self, session: &SessionRecord, kind: ListKind) -> bool {
        kind.is_declared_in(self.opening_result(session))
    }

    /// The most public of an HTTP target's addresses. `None` when a proxy hides them.
    pub(crate) fn locality(&self) -> Option<Locality> {
        let addresses = self.net.dns.iter().filter_map(|dns| dns.found()).flatten();
        let resolved = addresses.copied().map(Locality::from_address).max();
        resolved.or_else(|| Locality::from_url(&self.target.endpoint.parse().ok()?))
    }

    /// Why a catalog whose list ended at this request may lack entries.
    pub(crate) fn unfinished_at(&self, last_page: RequestRef) -> Option<Blocked> {
        let last_page = self.exchange(last_page)?;
        let (method, got) = (last_page.method().unwrap_or("a list"), last_page.describe());
        Some(Blocked::new(
            Layer::Readiness,
            format!("{method} gave no whole list; its last page was {got}"),
            "It may still be starting, or lack something upstream. Read its log.",
        ))
    }

    /// Why the run is no answer to "which tools does it have?", in the era that a client would use.
    #[cfg(feature = "cli")]
    pub(crate) fn tools_gap(&self) -> Option<Blocked> {
        self.blocked.clone().or_else(|| {
            self.sessions.first().filter(|first| self.declares(first, "tools"))?;
            let tools = self.listings().into_iter().next()?.tools;
            self.unfinished_at(*tools.requests.last().filter(|_| !tools.is_whole())?)
        })
    }

    /// What each era listed first, newest era first. Empty before the catalog phase.
    pub(crate) fn listings(&self) -> Vec<Listing> {
        if let Some(saved) = &self.saved_listing {
            return vec![saved.clone()];
        }
        let listing = |session: &SessionRecord| {
            let opening = self.exchange(session.opened_by);
            let mut listing = opening.map(Listing::from_opening).unwrap_or_default();
            for kind in ListKind::WITH_SKILLS {
                let pages = self.labelled_in(session.era, kind.label());
                *listing.list_mut(kind) = List::from_pages(kind, pages);
            }
            Listing { era: Some(session.era), ..listing }
        };
        self.sessions.iter().filter(|_| self.began(Phase::Catalog)).map(listing).collect()
    }
}
