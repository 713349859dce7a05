//! Which server a verified statement lets a guard start or reach.

use super::Verified;
use crate::{
    base::secrets::MASK,
    client::Server,
    model::{InvalidTarget, Transport},
    policy::Unmet,
};

/// Why a server is not the one that was approved.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct NotApproved(pub(crate) Unmet);

/// The statement's command cannot be started as it is written.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoServer {
    #[error("the attested command holds a secret, which the statement leaves out")]
    MaskedCommand,
    #[error(transparent)]
    Url(#[from] InvalidTarget),
}

impl Verified {
    /// The URL or the command that the statement names. Only a trusted signer's may be used.
    pub(crate) fn attested_server(&self) -> Result<Server, NoServer> {
        let target = self.believed.target_id();
        if target.transport == Transport::Http {
            return Ok(Server::http(&target.endpoint)?);
        }
        let words = shlex::split(&target.endpoint).filter(|_| !target.endpoint.contains(MASK));
        words.map(Server::stdio).ok_or(NoServer::MaskedCommand)
    }

    pub(crate) fn approves(&self, server: &Server) -> Result<(), NotApproved> {
        self.refuses_to_contact(server).map(NotApproved).map_or(Ok(()), Err)
    }
}
