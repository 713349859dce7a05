//! Starting and ending the stored browser sign-in to one server.

use std::sync::Arc;

use anyhow::ensure;
use url::Url;

use crate::{
    client::{
        connector::Connector, credentials::Scheme, negotiate, oauth::settings::Flow,
        recorder::Recorder,
    },
    model::Label,
    probe::Run,
};

/// `show` gets the URL to open. Returns whether the server asked for a sign-in at all.
pub(crate) async fn log_in(
    mut run: Run,
    show: impl Fn(&Url) + Send + Sync + 'static,
) -> anyhow::Result<bool> {
    let endpoint: Url = run.server.target().endpoint.parse()?;
    if let Some(Scheme::OAuth(settings)) = &mut run.server.credentials.scheme {
        ensure!(
            settings.token_url.is_some() == settings.auth_url.is_some(),
            "a browser sign-in at a given token endpoint also needs its authorization endpoint"
        );
        // Fail on an unusable token store before the browser opens.
        if let Some(store) = &settings.store {
            store.client_id(&endpoint).map_err(|stopped| stopped.blocked)?;
        }
        settings.flow = Flow::Browser(Arc::new(show));
    }
    let connector = connector(run);
    let (contact, record) = connector.authorizer.first_token(&connector).await?;
    let contact = match record.token {
        Some(_) => contact.again(&connector, Label::TokenAccepted).await,
        None => contact,
    };
    ensure!(contact.exchange.is_success(), negotiate::diagnose(&contact.exchange, &connector));
    Ok(record.token.is_some())
}

/// Returns whether the issuer revoked the token, or `None` if no sign-in was stored.
pub(crate) async fn log_out(run: Run) -> anyhow::Result<Option<bool>> {
    let connector = connector(run);
    let Some(tokens) = &connector.authorizer.tokens else { return Ok(None) };
    Ok(tokens.forget().await.map_err(|stopped| stopped.blocked)?)
}

fn connector(Run { server, plan, throttle, .. }: Run) -> Arc<Connector> {
    Connector::new(server, plan, Recorder::without_history(), throttle)
}
