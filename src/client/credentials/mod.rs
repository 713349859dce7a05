//! What the user signs in with, and how it reaches each request.

mod authorizer;
pub(crate) mod contact;

pub(crate) use authorizer::{Authorizer, Discovered};
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};

use super::{Error, OAuth, Secret, oauth::settings::Flow};
use crate::model::auth::{CredentialPlan, CredentialSource, Mode};

/// What to sign in with. The default is nothing.
///
/// ```
/// use mcpvouch::client::{Credentials, OAuth};
///
/// let with_key = Credentials::default().header("X-Api-Key", "a key")?;
/// let as_machine = Credentials::oauth(OAuth::client_credentials("ci", "a secret").scope("read"));
/// # Ok::<(), mcpvouch::client::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Credentials {
    pub(crate) scheme: Option<Scheme>,
    headers: Vec<(HeaderName, Secret)>,
    /// Where each came from, for the report.
    pub(crate) given: Vec<CredentialSource>,
}

/// What fills the `Authorization` header.
#[derive(Clone, Debug)]
pub(crate) enum Scheme {
    Bearer(Secret),
    Basic { user: Secret, password: Secret },
    OAuth(Box<OAuth>),
}

impl Credentials {
    /// A bearer token that was issued elsewhere.
    pub fn bearer(token: impl Into<Secret>) -> Self {
        Self::from_scheme(Scheme::Bearer(token.into()))
    }

    /// HTTP Basic.
    pub fn basic(user: impl Into<Secret>, password: impl Into<Secret>) -> Self {
        Self::from_scheme(Scheme::Basic { user: user.into(), password: password.into() })
    }

    /// A token from an authorization server, renewed as needed.
    pub fn oauth(settings: OAuth) -> Self {
        Self::from_scheme(Scheme::OAuth(Box::new(settings)))
    }

    /// Also sends this header, such as an API key.
    pub fn header(mut self, name: &str, value: impl Into<Secret>) -> Result<Self, Error> {
        let value = value.into();
        // Text that is no name may be a misplaced secret, so it is not repeated.
        let name: HeaderName = name.parse().map_err(|_| {
            Error::Settings("a header's name holds a character that HTTP does not allow".to_owned())
        })?;
        if HeaderValue::from_str(value.expose()).is_err() {
            return Err(Error::Settings(format!(
                "the header {name} holds a line break or a control character"
            )));
        }
        if name == AUTHORIZATION && self.scheme.is_some() {
            return Err(Error::Settings("an Authorization header would replace the other credentials; give one or the other".to_owned()));
        }
        self.headers.push((name, value));
        Ok(self)
    }

    fn from_scheme(scheme: Scheme) -> Self {
        Self { scheme: Some(scheme), ..Self::default() }
    }

    pub(crate) fn plan(&self) -> CredentialPlan {
        let mode = match &self.scheme {
            None if self.headers.is_empty() => Mode::None,
            None => Mode::Headers,
            Some(Scheme::Bearer(_)) => Mode::Bearer,
            Some(Scheme::Basic { .. }) => Mode::Basic,
            Some(Scheme::OAuth(settings)) if matches!(settings.flow, Flow::ClientCredentials) => {
                Mode::ClientCredentials
            }
            Some(Scheme::OAuth(_)) => Mode::AuthorizationCode,
        };
        let pinned_endpoints =
            matches!(&self.scheme, Some(Scheme::OAuth(settings)) if settings.token_url.is_some());
        CredentialPlan { mode, given: self.given.clone(), pinned_endpoints }
    }

    /// The headers that are the same on every request.
    fn fixed_headers(&self) -> Vec<(HeaderName, Secret)> {
        let authorization = match &self.scheme {
            Some(Scheme::Bearer(token)) => Some(bearer(token)),
            Some(Scheme::Basic { user, password }) => {
                Some((AUTHORIZATION, Secret::basic(user.expose(), password.expose())))
            }
            Some(Scheme::OAuth(_)) | None => None,
        };
        self.headers.iter().cloned().chain(authorization).collect()
    }
}

fn bearer(token: &Secret) -> (HeaderName, Secret) {
    (AUTHORIZATION, format!("Bearer {}", token.expose()).into())
}
