use std::sync::Arc;

use crate::{
    client::{connector::Connector, egress::Proxy, session::Session},
    model::{Era, Evidence, Plan},
};

/// What a phase works with.
pub(crate) struct RunState {
    pub(crate) connector: Arc<Connector>,
    /// With the real values of arguments. The evidence holds a masked copy.
    pub(crate) plan: Plan,
    /// One for each era that the server speaks, newest first, from the handshake on.
    pub(crate) sessions: Vec<Arc<Session>>,
    /// See [`super::Run::only_shows_lists`].
    pub(crate) only_shows_lists: bool,
    /// The recording proxy, while it runs.
    pub(crate) egress: Option<Proxy>,
    /// Phases fill in their records. Its exchanges are as of the last [`Self::refresh`].
    pub(crate) evidence: Evidence,
}

impl RunState {
    /// Brings the exchanges and the processes up to date. It is done between phases too.
    pub(crate) fn refresh(&mut self) -> &Evidence {
        self.evidence.exchanges = self.connector.recorder.exchanges();
        self.evidence.launch = self.connector.launch_record();
        &self.evidence
    }

    pub(crate) fn session(&self, era: Era) -> Option<&Arc<Session>> {
        self.sessions.iter().find(|session| session.era == era)
    }
}
