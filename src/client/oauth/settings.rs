//! What the user says about signing in.

use std::{fmt, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use url::Url;

use super::store::Store;
use crate::client::Secret;

pub(crate) const DEFAULT_REDIRECT_PORT: u16 = 8976;

/// How to get a token with OAuth 2.1. What is not set is discovered from the server.
#[derive(Clone, Debug)]
#[must_use]
pub struct OAuth {
    pub(crate) flow: Flow,
    pub(crate) client_id: Option<String>,
    pub(crate) client_secret: Option<Secret>,
    pub(crate) client_metadata_url: Option<Url>,
    pub(crate) scope: Vec<String>,
    pub(crate) params: Vec<(String, Secret)>,
    pub(crate) issuer: Option<String>,
    pub(crate) token_url: Option<Url>,
    pub(crate) auth_url: Option<Url>,
    pub(crate) resource: Option<String>,
    pub(crate) redirect_port: u16,
    pub(crate) token_auth_method: Option<TokenAuthMethod>,
    pub(crate) store: Option<Store>,
}

#[derive(Clone)]
pub(crate) enum Flow {
    ClientCredentials,
    Browser(Arc<dyn Fn(&Url) + Send + Sync>),
    /// What an earlier browser sign-in left in the store.
    Stored,
}

impl fmt::Debug for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ClientCredentials => "ClientCredentials",
            Self::Browser(_) => "Browser",
            Self::Stored => "Stored",
        })
    }
}

/// How a client proves itself to the token endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TokenAuthMethod {
    /// The id and secret in an HTTP Basic header.
    ClientSecretBasic,
    /// The id and secret in the form.
    ClientSecretPost,
    /// The id alone, for a public client.
    None,
}

impl OAuth {
    pub(crate) fn new(flow: Flow) -> Self {
        Self {
            flow,
            client_id: None,
            client_secret: None,
            client_metadata_url: None,
            scope: Vec::new(),
            params: Vec::new(),
            issuer: None,
            token_url: None,
            auth_url: None,
            resource: None,
            redirect_port: DEFAULT_REDIRECT_PORT,
            token_auth_method: None,
            store: None,
        }
    }

    /// Signs in as a machine.
    pub fn client_credentials(id: impl Into<String>, secret: impl Into<Secret>) -> Self {
        Self::new(Flow::ClientCredentials).client_id(id).client_secret(secret)
    }

    /// Signs a person in, with PKCE. `show` gets the URL to open in a browser, and must return at
    /// once. The answer is awaited on `http://127.0.0.1:PORT/callback`.
    pub fn browser(show: impl Fn(&Url) + Send + Sync + 'static) -> Self {
        Self::new(Flow::Browser(Arc::new(show)))
    }

    /// Uses and renews what a browser sign-in kept in this file.
    pub fn stored(file: impl Into<PathBuf>) -> Self {
        Self::new(Flow::Stored).keep_in(file)
    }

    /// Keeps a browser sign-in in this file, which only its owner may read.
    pub fn keep_in(mut self, file: impl Into<PathBuf>) -> Self {
        self.store = Some(Store::at(file.into()));
        self
    }

    /// The id of a client that is already registered.
    pub fn client_id(mut self, id: impl Into<String>) -> Self {
        self.client_id = Some(id.into());
        self
    }

    /// That client's secret.
    pub fn client_secret(mut self, secret: impl Into<Secret>) -> Self {
        self.client_secret = Some(secret.into());
        self
    }

    /// A client ID metadata document, for authorization servers that accept one.
    pub fn client_metadata_url(mut self, url: Url) -> Self {
        self.client_metadata_url = Some(url);
        self
    }

    /// Scopes, separated by spaces. They replace those that the server names, and no more are
    /// asked for later.
    pub fn scope(mut self, scope: &str) -> Self {
        self.scope.extend(scope.split_whitespace().map(str::to_owned));
        self
    }

    /// A further parameter of the request that starts the sign-in, such as `audience`.
    pub fn param(mut self, name: impl Into<String>, value: impl Into<Secret>) -> Self {
        self.params.push((name.into(), value.into()));
        self
    }

    /// The only authorization server to use. Without it, the MCP server chooses who is sent the
    /// client's secret.
    pub fn issuer(mut self, issuer: impl Into<String>) -> Self {
        self.issuer = Some(issuer.into());
        self
    }

    /// The token endpoint, in place of discovery.
    pub fn token_url(mut self, url: Url) -> Self {
        self.token_url = Some(url);
        self
    }

    /// The authorization endpoint that goes with [`token_url`](Self::token_url).
    pub fn auth_url(mut self, url: Url) -> Self {
        self.auth_url = Some(url);
        self
    }

    /// The RFC 8707 resource indicator, in place of the one in the server's metadata.
    pub fn resource(mut self, resource: impl Into<String>) -> Self {
        self.resource = Some(resource.into());
        self
    }

    /// The loopback port for the browser's return: 8976 unless set, and any free one for 0.
    pub fn redirect_port(mut self, port: u16) -> Self {
        self.redirect_port = port;
        self
    }

    /// How to authenticate to the token endpoint, in place of what its metadata suggests.
    pub fn token_auth_method(mut self, method: TokenAuthMethod) -> Self {
        self.token_auth_method = Some(method);
        self
    }

    pub(super) fn extra_params(&self) -> impl Iterator<Item = (&str, &str)> {
        self.params.iter().map(|(name, value)| (name.as_str(), value.expose()))
    }
}
