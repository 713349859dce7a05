//! What the user signs in with, and the headers that it turns into.

use std::sync::Arc;

use reqwest::header::{HeaderMap, HeaderName};

use super::{Secret, Server, connector::Connector, recorder::Recorder};
use crate::model::{Blocked, Layer, Plan, auth::CredentialPlan, exchange::Exchange};

/// What to sign in with.
#[derive(Clone, Default)]
pub struct Credentials {
    pub(crate) headers: Vec<(HeaderName, Secret)>,
}

impl Credentials {
    pub(crate) fn plan(&self) -> CredentialPlan {
        CredentialPlan::default()
    }
}

/// Gives each MCP request its credentials.
pub(crate) struct Authorizer {
    headers: HeaderMap,
}

impl Authorizer {
    pub(super) fn new(server: &Server, _plan: &Plan, recorder: &Arc<Recorder>) -> Self {
        let given = &server.credentials.headers;
        given.iter().for_each(|(_, value)| recorder.redactor.learn(value.expose()));
        Self {
            headers: given
                .iter()
                .filter_map(|(name, value)| Some((name.clone(), value.expose().parse().ok()?)))
                .collect(),
        }
    }

    /// Obtains what the server needs, outside a run: for `Client`, and so for `call`.
    pub(crate) async fn sign_in(&self, _connector: &Arc<Connector>) -> Result<(), Blocked> {
        Ok(())
    }

    pub(crate) async fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    /// After a 401 or 403, given unredacted: whether the request is worth sending again.
    pub(super) async fn recover(&self, _refused: &Exchange) -> bool {
        false
    }

    /// What to tell the user about a 401 or 403 that stands.
    pub(crate) fn refusal(&self, refused: &Exchange) -> Blocked {
        Blocked::new(
            Layer::Authentication,
            format!("the server answered {}", refused.describe()),
            "Pass --token-env NAME.",
        )
    }
}
