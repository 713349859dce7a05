//! Requests about one repository, signed in as the registry asks.

use std::sync::{Mutex, OnceLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use docker_credential::DockerCredential;
use http_auth::{ChallengeParser, ChallengeRef};
use reqwest::{
    Method, StatusCode,
    blocking::{RequestBuilder, Response},
    header::{AUTHORIZATION, HeaderValue, WWW_AUTHENTICATE},
};
use serde_json::Value;
use url::Url;

use super::{
    RegistryError,
    credentials::{self, Stored},
    http::{self, Http},
};
use crate::{base::sync::lock, image::ImageRef};

const TOKEN_BYTES: usize = 1024 * 1024;

pub(super) struct Session {
    pub(super) http: Http,
    pub(super) reference: ImageRef,
    /// What a token is asked for, in the registry's words.
    actions: &'static str,
    authorization: Mutex<Option<HeaderValue>>,
    /// A helper may ask for a fingerprint, so it is run only when the registry wants a sign-in.
    stored: OnceLock<Stored>,
}

impl Session {
    pub(super) fn open(reference: &ImageRef, actions: &'static str) -> Result<Self, RegistryError> {
        let (http, reference) = (Http::open(&reference.registry)?, reference.clone());
        Ok(Self {
            http,
            reference,
            actions,
            authorization: Mutex::default(),
            stored: OnceLock::new(),
        })
    }

    pub(super) fn url(&self, path: &str) -> Url {
        let mut url = self.http.base.clone();
        url.set_path(&format!("/v2/{}/{path}", self.reference.repository));
        url
    }

    /// Credentials go to the registry's own origin, and not to the storage that it redirects to.
    pub(super) fn send(
        &self,
        method: &Method,
        url: &Url,
        prepare: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, RegistryError> {
        let is_ours = |url: &Url| url.origin() == self.http.base.origin();
        let signed_in = |url: &Url, request| match lock(&self.authorization).clone() {
            Some(value) if is_ours(url) => prepare(request).header(AUTHORIZATION, value),
            _ => prepare(request),
        };
        let answer = self.http.send(method, url, &signed_in)?;
        if answer.status() != StatusCode::UNAUTHORIZED || !is_ours(answer.url()) {
            return Ok(answer);
        }
        let Some(authorization) = self.meet_challenge(&answer)? else { return Ok(answer) };
        let mut value = HeaderValue::try_from(authorization)
            .map_err(|_| RegistryError::Failed("with a token that no header can hold".into()))?;
        value.set_sensitive(true);
        *lock(&self.authorization) = Some(value);
        self.http.send(method, url, &signed_in)
    }

    /// The answer, if it is a success.
    pub(super) fn expect(&self, answer: Response) -> Result<Response, RegistryError> {
        match answer.status().is_success() {
            true => Ok(answer),
            false => Err(http::failure(answer, || self.stored().advice.clone())),
        }
    }

    fn stored(&self) -> &Stored {
        self.stored.get_or_init(|| credentials::find(&self.reference.registry))
    }

    fn meet_challenge(&self, refusal: &Response) -> Result<Option<String>, RegistryError> {
        let headers = refusal.headers().get_all(WWW_AUTHENTICATE);
        let texts = headers.iter().filter_map(|value| value.to_str().ok());
        let challenges: Vec<ChallengeRef<'_>> =
            texts.flat_map(|text| ChallengeParser::new(text).map_while(Result::ok)).collect();
        let of = |scheme| challenges.iter().find(|it| it.scheme.eq_ignore_ascii_case(scheme));
        Ok(match (of("bearer"), of("basic"), &self.stored().credential) {
            (Some(challenge), ..) => Some(format!("Bearer {}", self.token(challenge)?)),
            (None, Some(_), Some(DockerCredential::UsernamePassword(user, password))) => {
                Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
            }
            _ => None,
        })
    }

    fn token(&self, challenge: &ChallengeRef<'_>) -> Result<String, RegistryError> {
        let parameter = |name| {
            let found = challenge.params.iter().find(|(it, _)| it.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let lacking = |what: &str| RegistryError::Failed(format!("a sign-in with no {what}"));
        let realm = parameter("realm").ok_or_else(|| lacking("realm"))?;
        let realm = self.http.follow(&self.http.base, &realm)?;
        let scope = format!("repository:{}:{}", self.reference.repository, self.actions);
        let mut fields = vec![("scope", scope)];
        fields.extend(parameter("service").map(|service| ("service", service)));
        let answer = match &self.stored().credential {
            Some(DockerCredential::IdentityToken(token)) => {
                let grant = [
                    ("grant_type", "refresh_token"),
                    ("client_id", "mcpvouch"),
                    ("refresh_token", token),
                ];
                fields.extend(grant.map(|(name, value)| (name, value.to_owned())));
                self.http.send(&Method::POST, &realm, &|_, request| request.form(&fields))?
            }
            credential => {
                self.http.send(&Method::GET, &realm, &|url, request| match credential {
                    Some(DockerCredential::UsernamePassword(user, password))
                        if url.origin() == realm.origin() =>
                    {
                        request.query(&fields).basic_auth(user, Some(password))
                    }
                    _ => request.query(&fields),
                })?
            }
        };
        let granted = http::body(self.expect(answer)?, TOKEN_BYTES)?;
        let granted: Value = serde_json::from_slice(&granted).unwrap_or_default();
        let tokens =
            ["token", "access_token"].map(|name| granted[name].as_str().unwrap_or_default());
        tokens
            .into_iter()
            .find(|it| !it.is_empty())
            .map(str::to_owned)
            .ok_or_else(|| lacking("token"))
    }
}
