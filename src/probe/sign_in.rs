//! The discovery and auth phases. Over HTTP they run whenever a later phase does.

use std::sync::Arc;

use super::Context;
use crate::{
    client::{
        credentials::{Found, contact::Contact},
        negotiate, oauth,
        oauth::{Halt, challenge},
    },
    model::{
        Blocked, Label, Phase,
        auth::{Discovery, Renewal, Stop},
    },
};

pub(super) async fn discover(context: &mut Context) -> Result<(), Blocked> {
    let connector = Arc::clone(&context.connector);
    let authorizer = &connector.authorizer;
    let Some(fetcher) = &authorizer.fetcher else { return Ok(()) };
    context.plan.credentials = authorizer.plan.clone();
    context.evidence.plan.credentials = authorizer.plan.clone();
    let is_judged = context.plan.includes(Phase::Discovery) || context.plan.includes(Phase::Auth);
    if !is_judged && authorizer.keeper.is_none() {
        return Ok(());
    }
    let contact = Contact::first(&connector).await;
    let record = &mut context.evidence.auth;
    record.first_contact = Some(contact.exchange.number);
    // Going on would skip every check of how the server is protected, and pass a gate.
    if is_judged && contact.exchange.status() == Some(429) {
        return Err(negotiate::diagnose(&contact.exchange, &connector));
    }
    record.challenge = challenge::from_exchange(&contact.exchange);
    let authority = match &authorizer.keeper {
        _ if contact.exchange.status().is_none() => None,
        Some(keeper) => Some(keeper.authority(&record.challenge, &mut record.discovery).await),
        None if contact.is_refused() || !authorizer.plan.sends_nothing() => {
            let discovery = record.discovery.insert(Discovery::default());
            Some(oauth::discover(fetcher, &record.challenge, None, discovery).await)
        }
        None => None,
    };
    _ = authorizer.found.set(Found { contact, authority });
    Ok(())
}

pub(super) async fn authorize(context: &mut Context) -> Result<(), Blocked> {
    let connector = Arc::clone(&context.connector);
    match sign_in(context).await {
        Ok(()) => {
            connector.authorizer.halt_when_lost();
            Ok(())
        }
        Err(halt) => {
            context.evidence.auth.stopped = Some(stop(context, &halt));
            Err(halt.blocked)
        }
    }
}

async fn sign_in(context: &mut Context) -> Result<(), Halt> {
    let (connector, record) = (&context.connector, &mut context.evidence.auth);
    let authorizer = &connector.authorizer;
    authorizer.admit().await?;
    let Some(Found { contact, authority: Some(authority) }) = authorizer.found.get() else {
        return Ok(());
    };
    if context.plan.includes(Phase::Auth) {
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
pub(super) async fn renew(context: &mut Context) -> Result<(), Blocked> {
    let (Some(keeper), Some(found)) =
        (&context.connector.authorizer.keeper, context.connector.authorizer.found.get())
    else {
        return Ok(());
    };
    context.evidence.auth.renewal = match keeper.try_refresh().await {
        Some(Ok(rotated)) => {
            found.contact.again(&context.connector, Label::RefreshAccepted).await;
            Some(Renewal::Renewed { rotated })
        }
        Some(Err(halt)) => Some(Renewal::Stopped(stop(context, &halt))),
        None => None,
    };
    Ok(())
}

fn stop(context: &Context, halt: &Halt) -> Stop {
    Stop { at: halt.at, reason: context.connector.recorder.redactor.text(&halt.blocked.reason) }
}
