use std::sync::{
    Arc, Mutex, OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use url::Url;

use super::{Credentials, Scheme, bearer, contact::Contact};
use crate::{
    base::{escape, sync::lock},
    client::{
        Server,
        connector::Connector,
        oauth::{Authority, Fetcher, SignInError, TokenSource, challenge},
        recorder::Recorder,
        server::secret_parameters,
    },
    model::{
        Blocked, Exchange, Layer, Plan,
        auth::{AuthRecord, CredentialPlan, CredentialSource, Mode, SignInStage},
    },
};

/// Gives each MCP request its credentials.
pub(crate) struct Authorizer {
    /// The given credentials, and those in the URL.
    pub(super) credentials: Credentials,
    pub(crate) plan: CredentialPlan,
    /// Absent over stdio.
    pub(crate) fetcher: Option<Fetcher>,
    pub(crate) tokens: Option<TokenSource>,
    recorder: Arc<Recorder>,
    /// Why the last attempt to get a token failed.
    last_error: Mutex<Option<Blocked>>,
    ends_run_when_lost: AtomicBool,
    /// What a run's discovery phase leaves for its later ones.
    pub(crate) discovered: OnceLock<Discovered>,
}

pub(crate) struct Discovered {
    pub(crate) contact: Contact,
    /// Absent when there was no reason to look for one.
    pub(crate) authority: Option<Result<Authority, SignInError>>,
}

impl Authorizer {
    pub(in crate::client) fn new(server: &Server, plan: &Plan, recorder: &Arc<Recorder>) -> Self {
        let (credentials, credential_plan) = with_those_in_url(&server.credentials, server.url());
        let redactor = &recorder.redactor;
        for (name, value) in credentials.fixed_headers() {
            redactor.add_header(name.as_str(), value.expose());
        }
        if let Some(Scheme::Basic { user, password }) = &credentials.scheme {
            // Some services take their key as the user, with no password or a fixed one.
            let is_filler = password.expose().len() < 2
                || ["x-oauth-basic", "api_token"].contains(&password.expose());
            redactor.add_secret(if is_filler { user } else { password }.expose());
            redactor.add_sensitive(user.expose());
        }
        let endpoint = server.url().and_then(|_| server.target().endpoint.parse().ok());
        let fetcher = endpoint
            .map(|url| Fetcher::new(url, server.network.clone(), plan, Arc::clone(recorder)));
        let tokens = match (&credentials.scheme, &fetcher) {
            (Some(Scheme::OAuth(settings)), Some(fetcher)) => {
                Some(TokenSource::new((**settings).clone(), fetcher.clone()))
            }
            _ => None,
        };
        Self {
            credentials,
            plan: credential_plan,
            fetcher,
            tokens,
            recorder: Arc::clone(recorder),
            last_error: Mutex::default(),
            ends_run_when_lost: AtomicBool::new(false),
            discovered: OnceLock::new(),
        }
    }

    /// Obtains what the server needs, outside a run: for `Client`, and so for `call`.
    pub(crate) async fn sign_in(&self, connector: &Arc<Connector>) -> Result<(), Blocked> {
        match self.tokens {
            Some(_) => self.first_token(connector).await.map(drop),
            None => self.admit().await,
        }
    }

    /// First contact, discovery and the token, in one step.
    pub(crate) async fn first_token(
        &self,
        connector: &Connector,
    ) -> Result<(Contact, AuthRecord), Blocked> {
        self.admit().await?;
        let contact = Contact::first(connector).await;
        let challenge = challenge::from_exchange(&contact.exchange);
        let mut record = AuthRecord { challenge, ..AuthRecord::default() };
        if let Some(tokens) = self.tokens.as_ref().filter(|_| contact.exchange.status().is_some()) {
            let authority = tokens.authority(&mut record).await;
            let begun = self.begin(&contact, authority, &mut record).await;
            begun.map_err(|error| self.redacted(error))?;
        }
        Ok((contact, record))
    }

    /// Whether the credentials can be sent, and may be sent to this server.
    pub(crate) async fn admit(&self) -> Result<(), Blocked> {
        let Some(fetcher) = self.fetcher.as_ref().filter(|_| !self.plan.sends_nothing()) else {
            return Ok(());
        };
        let headers = self.credentials.fixed_headers();
        if headers.iter().any(|(_, value)| sensitive(value.expose()).is_none()) {
            let reason = "the token holds a line break or a control character";
            return Err(Blocked::new(Layer::Authentication, reason, "Copy it again, as one line."));
        }
        fetcher.admit_target().await
    }

    /// Gets the first token. A server that has not refused, and says nowhere to sign in, needs none.
    pub(crate) async fn begin(
        &self,
        contact: &Contact,
        authority: Result<Authority, SignInError>,
        record: &mut AuthRecord,
    ) -> Result<(), SignInError> {
        match &self.tokens {
            Some(tokens)
                if contact.is_refused() || authority.is_ok() || tokens.has_stored_sign_in() =>
            {
                tokens.begin(authority, record).await
            }
            _ => Ok(()),
        }
    }

    /// From now on a sign-in that is lost ends the run, which would otherwise blame the server for
    /// every later refusal.
    pub(crate) fn end_run_when_lost(&self) {
        self.ends_run_when_lost.store(true, Relaxed);
    }

    pub(crate) async fn headers(&self) -> HeaderMap {
        let mut headers = self.credentials.fixed_headers();
        if let Some(tokens) = &self.tokens {
            match tokens.token().await {
                Ok(token) => headers.extend(token.as_ref().map(bearer)),
                Err(error) => self.note(error, true),
            }
        }
        let headers = headers.into_iter();
        headers.filter_map(|(name, value)| Some((name, sensitive(value.expose())?))).collect()
    }

    /// After a 401 or 403, given unredacted: whether the request is worth sending again.
    pub(in crate::client) async fn recover(&self, refused: &Exchange) -> bool {
        let (Some(tokens), Some(fetcher), Some(status)) =
            (&self.tokens, &self.fetcher, refused.status())
        else {
            return false;
        };
        let sent =
            refused.request_header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        if sent.is_some() {
            lock(&self.last_error).take();
        }
        fetcher.note_peer(refused).await;
        let challenge = challenge::from_exchange(refused);
        let lacks_scope = challenge.error.as_deref() == Some("insufficient_scope");
        tokens.recover(status, &challenge, sent).await.unwrap_or_else(|error| {
            self.note(error, sent.is_some() && !lacks_scope);
            false
        })
    }

    fn redacted(&self, error: SignInError) -> Blocked {
        Blocked { reason: self.recorder.redactor.text(&error.blocked.reason), ..error.blocked }
    }

    fn note(&self, error: SignInError, is_lost: bool) {
        let blocked = self.redacted(error);
        if is_lost && self.ends_run_when_lost.load(Relaxed) {
            self.recorder.kill_switch.trip(blocked.clone());
        }
        *lock(&self.last_error) = Some(blocked);
    }

    /// What to tell the user about a 401 or 403 that no new token could mend.
    pub(crate) fn refusal(&self, refused: &Exchange) -> Blocked {
        self.explain(refused).blocked
    }

    pub(crate) fn explain(&self, refused: &Exchange) -> SignInError {
        if let Some(blocked) = lock(&self.last_error).clone() {
            return SignInError::from_blocked(SignInStage::Token, blocked);
        }
        let (got, challenge) = (refused.describe(), challenge::from_exchange(refused));
        let error = challenge.error.as_deref();
        let said = error.map(|error| format!(", {}", escape::quote(error))).unwrap_or_default();
        let url = self.fetcher.as_ref().map_or("URL", |fetcher| fetcher.endpoint().as_str());
        let (reason, hint) = match (self.plan.mode, challenge.scope) {
            (Mode::None, _) => {
                let hint = format!("Run `mcpvouch login {url}`, or pass --token-env NAME, or --client-id with --client-secret-env NAME.");
                return SignInError::local(format!("the server answered {got}, and no credentials were given"), hint);
            }
            (_, Some(scope)) if error == Some("insufficient_scope") => (
                format!("the token lacks the scope {}", escape::quote(&scope)),
                "Get a token that has it: pass it, with the scopes that you use now, to --scope, here or on `mcpvouch login`.".to_owned(),
            ),
            (mode, _) if mode.is_oauth() => (
                format!("a token was issued, and the server refused it with {got}{said}"),
                "Check that the server expects the token's audience and issuer. --resource, --scope and --param audience=NAME change what is asked for.".to_owned(),
            ),
            (mode, _) => (
                format!("the server answered {got}{said} to {mode}"),
                "Check that the credential is current, and is meant for this server.".to_owned(),
            ),
        };
        SignInError::new(SignInStage::Token, reason, hint)
    }
}

fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// A user in the URL becomes HTTP Basic. A secret parameter stays where it is, and is accounted for.
fn with_those_in_url(given: &Credentials, url: Option<&Url>) -> (Credentials, CredentialPlan) {
    let mut credentials = given.clone();
    let from_url = |what: String| CredentialSource { what, from: "the URL".to_owned() };
    let has_authorization =
        given.scheme.is_some() || given.headers.iter().any(|(name, _)| name == AUTHORIZATION);
    let has_user = |url: &&Url| !url.username().is_empty() || url.password().is_some();
    if let Some(url) = url.filter(has_user).filter(|_| !has_authorization) {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().as_ref().into();
        let (user, password) = (decode(url.username()), decode(url.password().unwrap_or_default()));
        credentials.scheme = Some(Scheme::Basic { user, password });
        credentials.given.push(from_url("user and password".to_owned()));
    }
    let mut plan = credentials.plan();
    for (name, _) in url.into_iter().flat_map(secret_parameters) {
        plan.given.push(from_url(format!("parameter {name}")));
        if plan.mode == Mode::None {
            plan.mode = Mode::Url;
        }
    }
    (credentials, plan)
}
