//! The discovery and auth phases. Over HTTP they run whenever a later phase does.

use std::sync::Arc;

use super::RunState;
use crate::{
    client::{
        credentials::{Discovered, contact::Contact},
        negotiate,
        oauth::{self, SignInError, challenge},
    },
    model::{
        Blocked, Label, Phase,
        auth::{Discovery, Renewal, SignInStop},
    },
};

pub(super) async fn discover(state: &mut RunState) -> Result<(), Blocked> {
    let connector = Arc::clone(&state.connector);
    let authorizer = &connector.authorizer;
    let Some(fetcher) = &authorizer.fetcher else { return Ok(()) };
    state.plan.credentials = authorizer.plan.clone();
    state.evidence.plan.credentials = authorizer.plan.clone();
    let is_judged = state.plan.includes(Phase::Discovery) || state.plan.includes(Phase::Auth);
    if !is_judged && authorizer.tokens.is_none() {
        return Ok(());
    }
    let contact = Contact::first(&connector).await;
    let record = &mut state.evidence.auth;
    record.first_contact = Some(contact.exchange.number);
    // Going on would skip every check of how the server is protected, and pass a gate.
    if is_judged && contact.exchange.status() == Some(429) {
        return Err(negotiate::diagnose(&contact.exchange, &connector));
    }
    record.challenge = challenge::from_exchange(&contact.exchange);
    let authority = match &authorizer.tokens {
        _ if contact.exchange.status().is_none() => None,
        Some(tokens) => Some(tokens.authority(record).await),
        None if contact.is_refused() || !authorizer.plan.sends_nothing() => {
            let discovery = record.discovery.insert(Discovery::default());
            Some(oauth::discover(fetcher, &record.challenge, None, discovery).await)
        }
        None => None,
    };
    _ = authorizer.discovered.set(Discovered { contact, authority });
    Ok(())
}

pub(super) async fn authorize(state: &mut RunState) -> Result<(), Blocked> {
    if let Err(error) = sign_in(state).await {
        state.evidence.auth.stopped = Some(stop(state, &error));
        return Err(error.blocked);
    }
    state.connector.authorizer.end_run_when_lost();
    Ok(())
}

async fn sign_in(state: &mut RunState) -> Result<(), SignInError> {
    let (connector, record) = (&state.connector, &mut state.evidence.auth);
    let authorizer = &connector.authorizer;
    authorizer.admit().await?;
    let Some(Discovered { contact, authority: Some(authority) }) = authorizer.discovered.get()
    else {
        return Ok(());
    };
    if state.plan.includes(Phase::Auth) {
        contact.again_with_garbage(connector).await;
    }
    if authorizer.plan.sends_nothing() {
        return Err(authorizer.explain(&contact.exchange));
    }
    authorizer.begin(contact, authority.clone(), record).await?;
    if contact.is_refused() || record.token.is_some() {
        let tried = contact.again(connector, Label::TokenAccepted).await;
        if tried.is_refused() {
            return Err(authorizer.explain(&tried.exchange));
        }
    }
    Ok(())
}

/// The first step of the resilience phase.
pub(super) async fn renew(state: &mut RunState) {
    let authorizer = &state.connector.authorizer;
    let Some((tokens, discovered)) = authorizer.tokens.as_ref().zip(authorizer.discovered.get())
    else {
        return;
    };
    state.evidence.auth.renewal = match tokens.try_refresh().await {
        Some(Ok(rotated)) => {
            discovered.contact.again(&state.connector, Label::RefreshAccepted).await;
            Some(Renewal::Renewed { rotated })
        }
        Some(Err(error)) => Some(Renewal::Stopped(stop(state, &error))),
        None => None,
    };
}

fn stop(state: &RunState, error: &SignInError) -> SignInStop {
    let reason = state.connector.recorder.redactor.text(&error.blocked.reason);
    SignInStop { at: error.at, reason }
}
