//! Holding a token: getting the first, renewing it, and widening its scope.

use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use super::{
    Authority, Fetcher, OAuth, SignInError, discover,
    fetch::ChosenBy,
    flows::Attempt,
    identity::OAuthClient,
    renewal,
    settings::Flow,
    token::{Grant, words},
};
use crate::{
    base::escape,
    client::{Secret, redact::is_secret_parameter},
    model::{
        Label,
        auth::{AuthRecord, Challenge, Discovery, Identity, SignInStage},
    },
};

/// At most this many refusals in a row are answered with a new token.
const RECOVERIES: usize = 3;
/// Refusals further apart than this are not in a row.
const RECOVERY_WINDOW: Duration = Duration::from_secs(60);

pub(crate) struct TokenSource {
    settings: OAuth,
    fetcher: Fetcher,
    /// Held across a renewal, so that overlapping requests cause only one.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    authority: Option<Authority>,
    client: Option<OAuthClient>,
    grant: Option<Grant>,
    recoveries: usize,
    last_recovery: Option<Instant>,
}

impl State {
    fn may_recover(&mut self) -> bool {
        if self.last_recovery.is_none_or(|last| last.elapsed() > RECOVERY_WINDOW) {
            self.recoveries = 0;
        }
        self.recoveries += 1;
        let may = self.recoveries <= RECOVERIES;
        if may {
            self.last_recovery = Some(Instant::now());
        }
        may
    }
}

impl TokenSource {
    pub(crate) fn new(settings: OAuth, fetcher: Fetcher) -> Self {
        let redactor = &fetcher.recorder.redactor;
        settings.client_secret.iter().for_each(|secret| redactor.add_secret(secret.expose()));
        let secret_params = settings.extra_params().filter(|(name, _)| is_secret_parameter(name));
        secret_params.for_each(|(_, value)| redactor.add_secret(value));
        Self { settings, fetcher, state: Mutex::default() }
    }

    /// Finds where to sign in from the record's challenge, and notes there how.
    pub(crate) async fn authority(
        &self,
        record: &mut AuthRecord,
    ) -> Result<Authority, SignInError> {
        self.locate(&self.fetcher, &record.challenge, &mut record.discovery).await
    }

    /// Whether a token can be had without the server's metadata.
    pub(crate) fn has_stored_sign_in(&self) -> bool {
        !matches!(self.stored(), Ok(None))
    }

    /// Gets the first token, and notes in `record` how. A stored one needs no `authority`, but is
    /// not used once the server names another issuer.
    pub(crate) async fn begin(
        &self,
        authority: Result<Authority, SignInError>,
        record: &mut AuthRecord,
    ) -> Result<(), SignInError> {
        let state = &mut *self.state.lock().await;
        let outcome = match (self.stored()?, authority) {
            (Some(grant), Ok(authority))
                if grant.issuing.chosen_by == ChosenBy::Server
                    && !authority.is_pinned()
                    && !authority.honours(&grant.issuing.issuer) =>
            {
                Err(moved(&grant.issuing.issuer, &authority))
            }
            (Some(grant), Err(error))
                if grant.issuing.chosen_by == ChosenBy::Server
                    && error.rejects_issuer(&grant.issuing.issuer) =>
            {
                Err(error)
            }
            (Some(grant), _) => {
                self.require_fit(&grant)?;
                let is_expiring = grant.is_expiring();
                state.client = Some(grant.issuing.client.clone());
                state.grant = Some(grant);
                if is_expiring {
                    self.refresh(state, &self.fetcher, Renew::IfNeeded).await.map(drop)
                } else {
                    Ok(())
                }
            }
            (None, authority) => {
                let authority = authority?;
                let scope = self.first_scope(&record.challenge, &authority);
                self.obtain(state, &self.fetcher, authority, scope).await
            }
        };
        record.client = state.client.as_ref().map(|client| client.identity);
        record.token =
            state.grant.as_ref().filter(|_| outcome.is_ok()).map(|grant| grant.token.facts.clone());
        outcome
    }

    /// The token to send, renewed first if it is about to expire. `None` before the first sign-in.
    pub(crate) async fn token(&self) -> Result<Option<Secret>, SignInError> {
        let state = &mut *self.state.lock().await;
        if state.grant.as_ref().is_some_and(Grant::is_expiring) {
            self.renew(state, &self.fetcher.labelled(Label::SignInAgain)).await?;
        }
        Ok(state.grant.as_ref().map(|grant| grant.token.access_token.clone()))
    }

    /// Answers a 401 or 403 to a request that carried `sent`. Returns whether to send it again.
    pub(crate) async fn recover(
        &self,
        status: u16,
        challenge: &Challenge,
        sent: Option<&str>,
    ) -> Result<bool, SignInError> {
        let state = &mut *self.state.lock().await;
        let fetcher = &self.fetcher.labelled(Label::SignInAgain);
        let Some(grant) = &state.grant else {
            if !state.may_recover() {
                return Ok(false);
            }
            let authority = self.locate(fetcher, challenge, &mut None).await?;
            let scope = self.first_scope(challenge, &authority);
            return self.obtain(state, fetcher, authority, scope).await.map(|()| true);
        };
        if sent != Some(grant.token.access_token.expose()) {
            // Another request has renewed it meanwhile, or has just failed to.
            return Ok(!grant.is_expiring());
        }
        let (issuer, mut scope) =
            (grant.issuing.issuer.clone(), grant.token.facts.asked_scope.clone());
        if challenge.error.as_deref() == Some("insufficient_scope") {
            let wanted = words(challenge.scope.as_deref().unwrap_or_default());
            let more: Vec<String> =
                wanted.into_iter().filter(|word| !scope.contains(word)).collect();
            // What the user named is a ceiling, which a server cannot raise by asking.
            let may_widen = !more.is_empty() && self.settings.scope.is_empty();
            let authority = state.authority.clone().filter(|_| may_widen);
            let Some(authority) = authority.filter(|_| state.may_recover()) else {
                return Ok(false);
            };
            scope.extend(more);
            return self.obtain(state, fetcher, authority, scope).await.map(|()| true);
        }
        let is_renewable = grant.token.refresh_token.is_some() || state.authority.is_some();
        if status != 401 || !is_renewable || !state.may_recover() {
            return Ok(false);
        }
        if state.authority.is_some()
            && let Ok(authority) = self.locate(fetcher, challenge, &mut None).await
            && !authority.honours(&issuer)
        {
            // A client belongs to the issuer that registered it.
            if state.client.take_if(|client| client.identity != Identity::Given).is_none() {
                return Err(moved(&issuer, &authority));
            }
            let scope = self.first_scope(challenge, &authority);
            return self.obtain(state, fetcher, authority, scope).await.map(|()| true);
        }
        self.renew(state, fetcher).await.map(|()| true)
    }

    /// Uses the refresh token now, and says whether it was rotated. `None` when there is none.
    pub(crate) async fn try_refresh(&self) -> Option<Result<bool, SignInError>> {
        let state = &mut *self.state.lock().await;
        state.grant.as_ref()?.token.refresh_token.as_ref()?;
        let outcome =
            self.refresh(state, &self.fetcher.labelled(Label::Refresh), Renew::Always).await;
        // The run goes on with the token that it has, and no finding says what to mend here.
        if let Err(SignInError { at: SignInStage::Local, blocked, .. }) = &outcome
            && self.fetcher.recorder.kill_switch.reason().is_none()
        {
            tracing::warn!("{}", self.fetcher.recorder.redactor.text(&blocked.in_full()));
        }
        Some(outcome)
    }

    /// Takes the sign-in out of the store, and says whether its issuer also revoked it. `None` when
    /// none was stored.
    #[cfg(feature = "cli")]
    pub(crate) async fn forget(&self) -> Result<Option<bool>, SignInError> {
        let (Some(store), Some(_)) = (&self.settings.store, self.stored()?) else {
            return Ok(None);
        };
        let Some(grant) = store.lock().await?.remove(self.fetcher.endpoint())? else {
            return Ok(None);
        };
        Ok(Some(grant.issuing.revoke(&self.fetcher, &grant.token).await))
    }

    async fn locate(
        &self,
        fetcher: &Fetcher,
        challenge: &Challenge,
        record: &mut Option<Discovery>,
    ) -> Result<Authority, SignInError> {
        if let Some(pinned) = Authority::pinned(&self.settings, fetcher.endpoint()) {
            return Ok(pinned);
        }
        let issuer = self.settings.issuer.as_deref();
        discover(fetcher, challenge, issuer, record.insert(Discovery::default())).await
    }

    fn first_scope(&self, challenge: &Challenge, authority: &Authority) -> Vec<String> {
        let challenged = words(challenge.scope.as_deref().unwrap_or_default());
        let by_priority = [&self.settings.scope, &challenged, &authority.resource_scopes];
        by_priority.into_iter().find(|scope| !scope.is_empty()).cloned().unwrap_or_default()
    }

    fn stored(&self) -> Result<Option<Grant>, SignInError> {
        let (Flow::Stored, Some(store)) = (&self.settings.flow, &self.settings.store) else {
            return Ok(None);
        };
        Ok(store.find(self.fetcher.endpoint())?.inspect(|grant| self.register_secrets(grant)))
    }

    /// Refuses a stored token for another issuer, resource, client or scope than the user asks for.
    fn require_fit(&self, grant: &Grant) -> Result<(), SignInError> {
        let (asked, issuing) = (&self.settings, &grant.issuing);
        let differs = |asked: &Option<String>, stored: &str| {
            asked.as_ref().is_some_and(|asked| asked != stored)
        };
        let differences = [
            ("issuer", differs(&asked.issuer, &issuing.issuer)),
            ("resource", differs(&asked.resource, &issuing.resource)),
            ("client", differs(&asked.client_id, &issuing.client.id)),
            ("scope", asked.scope.iter().any(|word| !grant.token.facts.asked_scope.contains(word))),
        ];
        differences.iter().find(|(_, differs)| *differs).map_or(Ok(()), |(what, _)| {
            let reason = format!("the stored sign-in is for another {what}");
            Err(SignInError::local(reason, "Run `mcpvouch login` again, with these flags."))
        })
    }

    fn register_secrets(&self, grant: &Grant) {
        let (token, client) = (&grant.token, &grant.issuing.client);
        for secret in
            [&token.access_token].into_iter().chain(&token.refresh_token).chain(&client.secret)
        {
            self.fetcher.recorder.redactor.add_secret(secret.expose());
        }
    }

    async fn obtain(
        &self,
        state: &mut State,
        fetcher: &Fetcher,
        authority: Authority,
        scope: Vec<String>,
    ) -> Result<(), SignInError> {
        let (settings, client) = (&self.settings, &mut state.client);
        let grant =
            Attempt { fetcher, settings, authority: &authority, scope, client }.run().await?;
        if let Some(store) = &settings.store {
            store.lock().await?.put(fetcher.endpoint(), grant.clone())?;
        }
        (state.authority, state.grant) = (Some(authority), Some(grant));
        Ok(())
    }

    /// Uses the refresh token, and signs in again when there is none or it fails.
    async fn renew(&self, state: &mut State, fetcher: &Fetcher) -> Result<(), SignInError> {
        let Err(error) = self.refresh(state, fetcher, Renew::IfNeeded).await else { return Ok(()) };
        let (Some(authority), Some(grant)) = (state.authority.clone(), &state.grant) else {
            return Err(error);
        };
        let scope = grant.token.facts.asked_scope.clone();
        self.obtain(state, fetcher, authority, scope).await
    }

    /// Another run may have rotated the refresh token, and using the old one could revoke both. So
    /// the stored one is read, used and replaced under one lock. Returns whether it was rotated.
    async fn refresh(
        &self,
        state: &mut State,
        fetcher: &Fetcher,
        when: Renew,
    ) -> Result<bool, SignInError> {
        let Some(grant) = &mut state.grant else { return Ok(false) };
        let locked = match &self.settings.store {
            Some(store) => Some(store.lock().await?),
            None => None,
        };
        let stored = locked.as_ref().and_then(|locked| locked.get(&grant.issuing)).cloned();
        // What was logged out meanwhile is not put back.
        let locked = locked.filter(|_| stored.is_some());
        if let Some(stored) = stored {
            self.register_secrets(&stored);
            let is_newer = stored.token.access_token.expose() != grant.token.access_token.expose();
            *grant = stored;
            if when == Renew::IfNeeded && is_newer && !grant.is_expiring() {
                return Ok(false);
            }
        }
        let token = match locked {
            Some(store) => renewal::renew(store, grant.clone(), fetcher).await?,
            None => grant.issuing.refresh(fetcher, &grant.token).await?,
        };
        let rotated = token.rotates(&grant.token);
        grant.token = token;
        Ok(rotated)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Renew {
    Always,
    /// Unless another run has just done so.
    IfNeeded,
}

fn moved(issuer: &str, authority: &Authority) -> SignInError {
    let (was, is) = (escape::quote(issuer), escape::quote(authority.name()));
    SignInError::local(
        format!("the credentials belong to the issuer {was}, and the server now names {is}"),
        "If that is expected, run `mcpvouch login` again, or pass credentials for the new issuer.",
    )
}
