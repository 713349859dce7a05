//! Finding out whether a server lets a caller in: with no credentials, made-up ones, or the user's.

use std::sync::Arc;

use reqwest::{Method, header::HeaderName};

use super::{Credentials, Scheme};
use crate::{
    client::{
        Server,
        connector::Connector,
        oauth::unguessable,
        redact::is_credential_header,
        request::{Request, plain},
        server::{Address, secret_parameters},
        session::Session,
        stdio::Shutdown,
    },
    model::{Era, Exchange, Label},
};

/// The exchange that showed whether the caller is let in.
pub(crate) struct Contact {
    pub(crate) exchange: Arc<Exchange>,
    /// The request that was refused, in each era that refused one.
    refusals: Vec<Arc<Exchange>>,
}

impl Contact {
    /// Calls on a connector that holds no credentials, at a URL that holds none.
    pub(crate) async fn first(connector: &Connector) -> Self {
        let anonymous = connector.with_server(anonymous(&connector.server));
        // Some servers let anyone open a session, and refuse whatever else they are asked.
        let probe = AccessProbe {
            label: Label::FirstContact,
            list_label: Some(Label::UnauthenticatedTools),
            tries_every_era: true,
        };
        let contact = probe.on(&anonymous, None).await;
        if let Some(fetcher) = &connector.authorizer.fetcher {
            fetcher.note_peer(&contact.exchange).await;
        }
        contact
    }

    /// Repeats the requests of this contact, with the user's credentials.
    pub(crate) async fn again(&self, connector: &Arc<Connector>, label: Label) -> Self {
        AccessProbe::as_far_as(&self.exchange, label).on(connector, None).await
    }

    /// Repeats each era's refused request, with one made-up value wherever the user has a credential.
    pub(crate) async fn again_with_garbage(&self, connector: &Connector) {
        let with_made_up_token = connector.with_server(with_made_up_token(connector));
        for refused in &self.refusals {
            AccessProbe::as_far_as(refused, Label::GarbageToken)
                .on(&with_made_up_token, refused.era)
                .await;
        }
    }

    pub(crate) fn is_refused(&self) -> bool {
        self.exchange.is_refusal()
    }
}

/// One way of asking to be let in.
struct AccessProbe {
    label: Label,
    /// With it, the tools are listed too.
    list_label: Option<Label>,
    /// Whether one era's refusal leads on to the next era.
    tries_every_era: bool,
}

impl AccessProbe {
    fn as_far_as(earlier: &Exchange, label: Label) -> Self {
        Self {
            list_label: is_listing(earlier).then(|| label.clone()),
            label,
            tries_every_era: false,
        }
    }

    /// Tries each era, or `only` one, then the old transport's GET, until the caller is let in.
    async fn on(&self, connector: &Arc<Connector>, only: Option<Era>) -> Contact {
        let only = only.or(connector.pinned_era());
        let mut refusals: Vec<Arc<Exchange>> = Vec::new();
        let mut era = only.unwrap_or(Era::Stateless);
        let last = loop {
            let session = Session::new(connector, era).expect("an HTTP session starts no process");
            let (mut exchange, was_served) = self.ask(&session).await;
            // Another era's refusal stands until this one really serves the caller.
            let was_refused = refusals.iter().any(|refused| is_decisive(refused));
            if session.is_open() && !exchange.is_refusal() && (was_served || !was_refused) {
                return Contact { exchange, refusals };
            }
            if era == Era::Handshake && !was_refused {
                exchange = self.old_transport(&session, &exchange).await.unwrap_or(exchange);
            }
            if exchange.is_refusal() {
                refusals.push(Arc::clone(&exchange));
            }
            let is_final =
                exchange.status().is_none() || (is_decisive(&exchange) && !self.tries_every_era);
            if is_final || only.is_some() || era == Era::Handshake {
                break exchange;
            }
            era = Era::Handshake;
        };
        let decisive = refusals.iter().filter(|refused| is_decisive(refused));
        let telling =
            decisive.max_by_key(|refused| (refused.status() == Some(401), is_listing(refused)));
        Contact { exchange: telling.cloned().unwrap_or(last), refusals }
    }

    /// The exchange that tells most, and whether all that was asked for was given.
    async fn ask(&self, session: &Session) -> (Arc<Exchange>, bool) {
        let mut exchange = session.open(self.label.clone()).await.exchange;
        let mut was_served = session.is_open();
        if session.is_open() {
            if let Some(label) = self.list_label.clone() {
                let listing = session.send(plain(label, "tools/list")).await.exchange;
                was_served = listing.result().is_some();
                if listing.is_refusal() || listing.status() == Some(429) || !self.tries_every_era {
                    exchange = listing;
                }
            }
            session.close(Shutdown::Discard).await;
        }
        (exchange, was_served)
    }

    /// Over HTTP+SSE, it is the stream that is given or refused.
    async fn old_transport(&self, session: &Session, opening: &Exchange) -> Option<Arc<Exchange>> {
        if !matches!(opening.status(), Some(400 | 404 | 405)) {
            return None;
        }
        let stream =
            session.send(Request::bodiless(self.label.clone(), Method::GET)).await.exchange;
        (stream.opened_a_stream() || stream.is_refusal()).then_some(stream)
    }
}

fn is_listing(exchange: &Exchange) -> bool {
    exchange.method() == Some("tools/list")
}

/// A 403 to an opening may only be a gateway's answer to an era that it does not know.
fn is_decisive(exchange: &Exchange) -> bool {
    exchange.status() == Some(401) || (exchange.is_refusal() && is_listing(exchange))
}

fn anonymous(server: &Server) -> Server {
    let url = server.target().endpoint.parse();
    let address = url.map_or_else(|_| Address::Command(Vec::new()), Address::Url);
    Server { address, credentials: Credentials::default(), ..server.clone() }
}

fn with_made_up_token(connector: &Connector) -> Server {
    let made_up = format!("mcpvouch-made-up-{}", unguessable());
    let real = &connector.authorizer.credentials;
    let mut server = anonymous(&connector.server);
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
        for (name, _) in secret_parameters(named) {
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
