//! Finding out whether a server lets a caller in: a stranger, a made-up token, or the user.

use std::sync::Arc;

use reqwest::{Method, header::HeaderName};
use serde_json::Value;

use super::{Credentials, Scheme};
use crate::{
    base::secrets,
    client::{
        Server, connector::Connector, oauth::unguessable, redact::is_credential_header,
        request::Request, server::Address, session::Session, stdio::Stop,
    },
    model::{auth::label, exchange::Exchange, phase::Era},
};

/// The exchange that showed whether the caller is let in.
pub(crate) struct Contact {
    pub(crate) exchange: Arc<Exchange>,
}

impl Contact {
    /// Calls on a connector that holds no credentials, at a URL that holds none.
    pub(crate) async fn first(connector: &Connector) -> Self {
        let stranger = connector.with_server(stranger(&connector.server));
        // Some servers let anyone open a session, and refuse whatever else they are asked.
        let contact = knock(&stranger, label::FIRST_CONTACT, Some(label::OPEN_TOOLS), true).await;
        if let Some(fetcher) = &connector.authorizer.fetcher {
            fetcher.saw(&contact.exchange).await;
        }
        contact
    }

    /// Goes as far as this contact went, with the user's credentials.
    pub(crate) async fn again(&self, connector: &Arc<Connector>, label: &str) -> Self {
        let lists = self.exchange.method() == Some("tools/list");
        knock(connector, label, lists.then_some(label), false).await
    }

    /// Like [`Self::again`], with one made-up value wherever the user has a credential.
    pub(crate) async fn again_with_garbage(&self, connector: &Connector) -> Self {
        self.again(&connector.with_server(impostor(connector)), label::GARBAGE).await
    }

    pub(crate) fn is_refused(&self) -> bool {
        matches!(self.exchange.status(), Some(401 | 403))
    }

    fn is_unauthorized(&self) -> bool {
        self.exchange.status() == Some(401)
    }
}

/// Tries each era, then the old transport's GET, until one opens or, unless it `persists`, one
/// answers 401.
async fn knock(
    connector: &Arc<Connector>,
    label: &str,
    list_label: Option<&str>,
    persists: bool,
) -> Contact {
    let pinned = connector.plan.protocol_version.as_deref().and_then(Era::of_revision);
    let new_session =
        |era| Session::new(connector, era).expect("an HTTP session starts no process");
    let mut refusal: Option<Contact> = None;
    let mut session = new_session(pinned.unwrap_or(Era::Stateless));
    let last = loop {
        let mut contact = Contact { exchange: session.open(session.opening(label)).await.exchange };
        if session.is_open() {
            if let Some(label) = list_label {
                let listing = session.send(Request::new(label, "tools/list", Value::Null)).await;
                let listing = Contact { exchange: listing.exchange };
                if listing.is_refused() || !persists {
                    contact = listing;
                }
            }
            session.close(Stop::Discard).await;
            return contact;
        }
        let is_final =
            contact.exchange.status().is_none() || (contact.is_unauthorized() && !persists);
        if is_final || pinned.is_some() || session.era == Era::Handshake {
            break contact;
        }
        refusal = Some(contact).filter(Contact::is_unauthorized);
        session = new_session(Era::Handshake);
    };
    if last.is_unauthorized() {
        return last;
    }
    if refusal.is_none()
        && matches!(last.exchange.status(), Some(400 | 404 | 405))
        && session.era == Era::Handshake
    {
        let stream = Contact {
            exchange: session.send(Request::bodiless(label, Method::GET)).await.exchange,
        };
        if stream.is_refused()
            || stream.exchange.media_type().as_deref() == Some("text/event-stream")
        {
            return stream;
        }
    }
    refusal.unwrap_or(last)
}

fn stranger(server: &Server) -> Server {
    let address = server
        .target()
        .endpoint
        .parse()
        .map_or_else(|_| Address::Command(Vec::new()), Address::Url);
    Server { address, credentials: Credentials::default(), ..server.clone() }
}

fn impostor(connector: &Connector) -> Server {
    let made_up = format!("mcpvouch-made-up-{}", unguessable());
    let real = &connector.authorizer.credentials;
    let mut server = stranger(&connector.server);
    // A header such as a tenant keeps its value, unless nothing else could be the credential.
    let is_named = |name: &HeaderName| is_credential_header(name.as_str());
    let is_known = real.scheme.is_some() || real.headers.iter().any(|(name, _)| is_named(name));
    server.credentials.headers.clone_from(&real.headers);
    for (name, value) in
        server.credentials.headers.iter_mut().filter(|(name, _)| is_named(name) || !is_known)
    {
        *value = match value.expose().split_once(' ').filter(|_| name == "authorization") {
            Some((scheme, _)) => format!("{scheme} {made_up}").into(),
            None => made_up.as_str().into(),
        };
    }
    let mut has_key = !real.headers.is_empty();
    if let (Some(named), Address::Url(url)) = (connector.server.url(), &mut server.address) {
        for (name, _) in named.query_pairs().filter(|(name, _)| secrets::is_secret_name(name)) {
            url.query_pairs_mut().append_pair(&name, &made_up);
            has_key = true;
        }
    }
    server.credentials.scheme = match &real.scheme {
        Some(Scheme::Basic { .. }) => {
            Some(Scheme::Basic { user: "mcpvouch".into(), password: made_up.into() })
        }
        None if has_key => None,
        _ => Some(Scheme::Bearer(made_up.into())),
    };
    server
}
