//! The two ways to a first token.

use url::Url;

use super::{
    Authority, OAuth, SignInError,
    browser::{self, Callback},
    fetch::{ChosenBy, Fetcher},
    identity::{self, OAuthClient},
    settings::Flow,
    token::{Grant, TokenIssuer},
};
use crate::model::auth::SignInStage;

/// One attempt to sign in.
pub(super) struct Attempt<'a> {
    pub(super) fetcher: &'a Fetcher,
    pub(super) settings: &'a OAuth,
    pub(super) authority: &'a Authority,
    pub(super) scope: Vec<String>,
    /// The client that this issuer knows us as. It is filled in as soon as there is one.
    pub(super) client: &'a mut Option<OAuthClient>,
}

impl Attempt<'_> {
    pub(super) async fn run(self) -> Result<Grant, SignInError> {
        match &self.settings.flow {
            Flow::ClientCredentials => self.by_client_credentials().await,
            Flow::Browser(show) => self.in_browser(show.as_ref()).await,
            Flow::Stored => Err(SignInError::local(
                "no sign-in is stored for this server",
                format!("Run `mcpvouch login {}` first.", self.fetcher.endpoint()),
            )),
        }
    }

    async fn by_client_credentials(mut self) -> Result<Grant, SignInError> {
        let issuing = self.issuing(None).await?;
        let scope = self.scope.join(" ");
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(Some(("scope", scope.as_str())).filter(|_| !scope.is_empty()));
        form.extend(self.settings.extra_params());
        let token = issuing.request(self.fetcher, form, &self.scope).await?;
        Ok(Grant { issuing, token })
    }

    async fn in_browser(
        mut self,
        show: &(dyn Fn(&Url) + Send + Sync),
    ) -> Result<Grant, SignInError> {
        let mut url = self.authorization_endpoint().await?;
        let callback = Callback::listen(self.settings.redirect_port).await?;
        let redirect_uri = callback.uri.clone();
        let issuing = self.issuing(Some(&redirect_uri)).await?;
        // Alone, offline_access would replace the server's default scope.
        let wants_refresh = self.authority.metadata().lists("scopes_supported", "offline_access")
            && !self.scope.is_empty()
            && self.settings.scope.is_empty();
        let has_offline_access =
            |scope: &[String]| scope.iter().any(|word| word == "offline_access");
        if wants_refresh && !has_offline_access(&self.scope) {
            self.scope.push("offline_access".to_owned());
        }
        let verifier = browser::unguessable();
        self.fetcher.recorder.redactor.add_secret(&verifier);
        let (challenge, scope) = (browser::s256(&verifier), self.scope.join(" "));
        // OpenID Connect grants offline_access only with this prompt.
        let prompts = has_offline_access(&self.scope)
            && self.settings.extra_params().all(|(name, _)| name != "prompt");
        url.query_pairs_mut()
            .extend_pairs([
                ("response_type", "code"),
                ("client_id", &issuing.client.id),
                ("redirect_uri", &redirect_uri),
                ("code_challenge", &challenge),
                ("code_challenge_method", "S256"),
                ("resource", &issuing.resource),
            ])
            .extend_pairs(Some(("scope", &scope)).filter(|_| !scope.is_empty()))
            .extend_pairs(prompts.then_some(("prompt", "consent")))
            .extend_pairs(self.settings.extra_params());
        let code = callback.code(url, self.authority, show).await?;
        self.fetcher.recorder.redactor.add_issued_secret(code.expose());
        let form = vec![
            ("grant_type", "authorization_code"),
            ("code", code.expose()),
            ("redirect_uri", &redirect_uri),
            ("code_verifier", &verifier),
        ];
        let token = issuing.request(self.fetcher, form, &self.scope).await?;
        Ok(Grant { issuing, token })
    }

    /// Both endpoints pass the guards before a person is sent to one.
    async fn authorization_endpoint(&self) -> Result<Url, SignInError> {
        let hint = "Name its endpoints with --auth-url and --token-url, or use client credentials.";
        let url = match self.authority.is_pinned() {
            true => self.settings.auth_url.clone(),
            false => self.authority.endpoint("authorization_endpoint"),
        };
        let url = url.ok_or_else(|| {
            SignInError::new(SignInStage::Discovery, "no authorization endpoint is known", hint)
        })?;
        if !self.authority.is_pinned()
            && !self.authority.metadata().lists("code_challenge_methods_supported", "S256")
        {
            let reason = "the authorization server does not promise PKCE with S256, without which a client must not go on";
            return Err(SignInError::new(SignInStage::Discovery, reason, hint));
        }
        for url in [&url, &self.authority.token_endpoint] {
            self.fetcher.admit(url, self.chosen_by()).await?;
        }
        Ok(url)
    }

    async fn issuing(&mut self, redirect_uri: Option<&str>) -> Result<TokenIssuer, SignInError> {
        let (settings, authority) = (self.settings, self.authority);
        let client = match &*self.client {
            Some(client) => client.clone(),
            None => identity::obtain(self.fetcher, settings, authority, redirect_uri).await?,
        };
        *self.client = Some(client.clone());
        Ok(TokenIssuer {
            issuer: authority.name().to_owned(),
            resource: settings.resource.clone().unwrap_or_else(|| authority.resource.clone()),
            token_endpoint: authority.token_endpoint.clone(),
            revocation_endpoint: authority.endpoint("revocation_endpoint"),
            chosen_by: self.chosen_by(),
            client,
        })
    }

    fn chosen_by(&self) -> ChosenBy {
        if self.authority.is_pinned() { ChosenBy::User } else { ChosenBy::Server }
    }
}
