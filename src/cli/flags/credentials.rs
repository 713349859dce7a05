//! The credential flags. They are parsed here and not by clap, whose errors repeat a bad value.

use anyhow::{Context, anyhow, bail, ensure};
use url::Url;

use crate::{
    catalog::naming::is_among,
    cli::settings::combine,
    client::{
        Credentials, OAuth, Secret, Server, TokenAuthMethod,
        oauth::{settings::Flow, store::Store, usual_store_path},
    },
    model::auth::CredentialSource,
};

/// Parameters that the sign-in itself sets.
const RESERVED_PARAMS: &str = "grant_type response_type client_id client_secret redirect_uri \
    state scope resource code_challenge code_challenge_method";

/// Whether `MCPVOUCH_TOKEN` and its like apply. A command that contacts many servers must not hand
/// one token to them all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ambient {
    Use,
    Ignore,
    /// Only the client's id and secret do: the command is about the stored browser sign-in.
    ForStoredSignIn,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum AuthMode {
    /// Pick from what is set
    #[default]
    Auto,
    /// No token, whatever is set or stored
    None,
    /// A token that was issued elsewhere
    Bearer,
    /// OAuth, as a machine
    ClientCredentials,
    /// OAuth, with what `mcpvouch login` stored
    AuthorizationCode,
}

#[derive(Clone, Default, PartialEq, clap::Args)]
pub(crate) struct CredentialFlags {
    /// How to sign in [default: auto]
    #[arg(long, value_name = "MODE", value_enum)]
    auth: Option<AuthMode>,
    /// A bearer token; others can see it in the process list, so prefer --token-env or MCPVOUCH_TOKEN
    #[arg(long, allow_hyphen_values = true, conflicts_with_all = ["token_env", "basic", "OAuthFlags"])]
    token: Option<String>,
    /// The variable that holds a bearer token
    #[arg(long, value_name = "NAME", conflicts_with_all = ["basic", "OAuthFlags"])]
    token_env: Option<String>,
    /// HTTP Basic credentials, or set MCPVOUCH_BASIC
    #[arg(long, value_name = "USER:PASSWORD", conflicts_with = "OAuthFlags")]
    basic: Option<String>,
    /// A header to send to the server
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// A header whose value is in a variable
    #[arg(long, value_name = "NAME=VARIABLE")]
    pub(super) header_env: Vec<String>,
    #[command(flatten)]
    oauth: OAuthFlags,
}
combine!(CredentialFlags, displace = CredentialFlags::displace; auth, token, token_env, basic, header, header_env, oauth);

#[derive(Clone, Default, PartialEq, clap::Args)]
struct OAuthFlags {
    /// The id of a registered OAuth client, or set MCPVOUCH_CLIENT_ID
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// Its secret; prefer --client-secret-env or MCPVOUCH_CLIENT_SECRET
    #[arg(long, value_name = "SECRET", allow_hyphen_values = true)]
    #[arg(conflicts_with = "client_secret_env")]
    client_secret: Option<String>,
    /// The variable that holds its secret
    #[arg(long, value_name = "NAME")]
    client_secret_env: Option<String>,
    /// The HTTPS URL of a client ID metadata document
    #[arg(long, value_name = "URL")]
    client_metadata_url: Option<String>,
    /// Ask for these scopes and never for more [default: those that the server names]
    #[arg(long)]
    scope: Vec<String>,
    /// A further parameter of the sign-in, such as audience=NAME
    #[arg(long, value_name = "NAME=VALUE")]
    param: Vec<String>,
    /// Sign in only at this authorization server
    #[arg(long, value_name = "URL")]
    issuer: Option<String>,
    /// The token endpoint, in place of discovery
    #[arg(long, value_name = "URL")]
    token_url: Option<String>,
    /// The authorization endpoint that goes with --token-url
    #[arg(long, value_name = "URL")]
    auth_url: Option<String>,
    /// The resource to ask a token for [default: the one in the server's metadata]
    #[arg(long, value_name = "URI")]
    resource: Option<String>,
    /// The loopback port that the browser returns to; 0 is any free one [default: 8976]
    #[arg(long, value_name = "PORT")]
    redirect_port: Option<u16>,
    /// How the client proves itself to the token endpoint [default: as its metadata suggests]
    #[arg(long, value_name = "METHOD", value_enum)]
    token_auth_method: Option<TokenAuthFlag>,
}
combine!(OAuthFlags; client_id, client_secret, client_secret_env, client_metadata_url, scope, param, issuer, token_url, auth_url, resource, redirect_port, token_auth_method);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
enum TokenAuthFlag {
    /// The id and secret in an HTTP Basic header
    #[value(alias = "basic")]
    ClientSecretBasic,
    /// The id and secret in the form
    #[value(alias = "post")]
    ClientSecretPost,
    /// The id alone, for a public client
    None,
}

/// A value, and where it came from.
struct Sourced {
    value: String,
    from: String,
}

impl Sourced {
    fn flag(flag: &str, value: &Option<String>) -> anyhow::Result<Option<Self>> {
        let Some(value) = value.as_deref().map(str::trim) else { return Ok(None) };
        ensure!(
            !value.is_empty(),
            "{flag} is empty; if a variable was to fill it, that variable is not set"
        );
        Ok(Some(Self { value: value.to_owned(), from: flag.to_owned() }))
    }

    /// A secret read from a file into a variable often ends in a line break.
    fn variable(name: &str) -> Option<Self> {
        let value = std::env::var(name).ok()?.trim().to_owned();
        (!value.is_empty()).then(|| Self { value, from: format!("${name}") })
    }

    fn named_by(flag: &str, name: &str) -> anyhow::Result<Self> {
        // What does not look like a name may be the secret itself.
        let is_name = name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        let shown = if is_name { name } else { "it names" };
        Self::variable(name).ok_or_else(|| anyhow!("{flag}: the variable {shown} is empty or not set; give a variable's name, not its value"))
    }

    fn either(
        flag: &str,
        value: &Option<String>,
        variable: &Option<String>,
    ) -> anyhow::Result<Option<Self>> {
        match variable {
            Some(name) => Self::named_by(&format!("{flag}-env"), name).map(Some),
            None => Self::flag(flag, value),
        }
    }
}

fn source(what: &str, from: &str) -> CredentialSource {
    CredentialSource { what: what.to_owned(), from: from.to_owned() }
}

/// The client that the stored sign-in for this endpoint belongs to.
fn stored_client(endpoint: &Url) -> anyhow::Result<Option<String>> {
    let Some(path) = usual_store_path() else { return Ok(None) };
    Store::at(path).client_id(endpoint).map_err(|stopped| stopped.blocked.into())
}

impl CredentialFlags {
    /// Drops the sign-in settings of `weaker`, such as a profile, that conflict with these.
    fn displace(&self, mut weaker: Self) -> Self {
        let is_static = self.has_static_flags();
        if is_static || self.oauth != OAuthFlags::default() {
            (weaker.token, weaker.token_env, weaker.basic) = (None, None, None);
        }
        if is_static {
            weaker.oauth = OAuthFlags::default();
        } else if self.oauth.client_secret.is_some() || self.oauth.client_secret_env.is_some() {
            (weaker.oauth.client_secret, weaker.oauth.client_secret_env) = (None, None);
        }
        weaker
    }

    fn has_static_flags(&self) -> bool {
        self.token.is_some() || self.token_env.is_some() || self.basic.is_some()
    }

    pub(super) fn declines_to_sign_in(&self) -> bool {
        self.auth == Some(AuthMode::None)
    }

    pub(crate) fn credentials(
        &self,
        server: &Server,
        ambient: Ambient,
    ) -> anyhow::Result<Credentials> {
        let has_oauth_flags = self.oauth != OAuthFlags::default();
        let (auth, has_static_flags) = (self.auth.unwrap_or_default(), self.has_static_flags());
        let Some(url) = server.url() else {
            let has_headers = !self.header.is_empty() || !self.header_env.is_empty();
            ensure!(
                !(has_oauth_flags || has_static_flags || has_headers)
                    && matches!(auth, AuthMode::Auto | AuthMode::None),
                "the credential flags are for a URL; give a stdio server its secrets with --stdio-env NAME"
            );
            return Ok(Credentials::default());
        };
        let endpoint: Url = server.target().endpoint.parse()?;
        let headers = self.headers()?;
        // Credentials that were given outright beat those in MCPVOUCH_TOKEN and its like.
        let is_explicit = has_static_flags
            || !url.username().is_empty()
            || headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        let ambient_value =
            |name| Sourced::variable(name).filter(|_| ambient != Ambient::Ignore && !is_explicit);
        let token = || {
            let given = Sourced::either("--token", &self.token, &self.token_env);
            given.map(|given| given.or_else(|| ambient_value("MCPVOUCH_TOKEN")))
        };
        let oauth = |flow| self.oauth.credentials(flow, &endpoint, &ambient_value);
        let mut credentials = match auth {
            _ if ambient == Ambient::ForStoredSignIn => oauth(Some(Flow::Stored))?,
            AuthMode::None => Credentials::default(),
            AuthMode::Bearer => bearer(
                &token()?
                    .context("--auth bearer needs --token-env NAME, --token or MCPVOUCH_TOKEN")?,
            ),
            AuthMode::ClientCredentials => oauth(Some(Flow::ClientCredentials))?,
            AuthMode::AuthorizationCode => oauth(Some(Flow::Stored))?,
            AuthMode::Auto if has_oauth_flags => oauth(None)?,
            AuthMode::Auto => {
                let (token, pair) = (token()?, Sourced::flag("--basic", &self.basic)?);
                match (token, pair.or_else(|| ambient_value("MCPVOUCH_BASIC"))) {
                    (Some(token), _) => bearer(&token),
                    (None, Some(pair)) => basic(&pair)?,
                    (None, None) if is_explicit => Credentials::default(),
                    (None, None) => oauth(None)?,
                }
            }
        };
        for (name, value) in headers {
            credentials = credentials.header(&name, value.value.as_str())?;
            credentials.given.push(source(&format!("header {name}"), &value.from));
        }
        Ok(credentials)
    }

    fn headers(&self) -> anyhow::Result<Vec<(String, Sourced)>> {
        let mut headers = Vec::new();
        for header in &self.header {
            let (name, value) = header.split_once(':').context("--header takes \"NAME: VALUE\"")?;
            let value = Sourced { value: value.trim().to_owned(), from: "--header".to_owned() };
            headers.push((name.trim().to_owned(), value));
        }
        for header in &self.header_env {
            let (name, variable) =
                header.split_once('=').context("--header-env takes NAME=VARIABLE")?;
            let value = Sourced::named_by("--header-env", variable.trim())?;
            headers.push((name.trim().to_owned(), value));
        }
        Ok(headers)
    }
}

fn bearer(token: &Sourced) -> Credentials {
    let mut credentials =
        Credentials::bearer(token.value.strip_prefix("Bearer ").unwrap_or(&token.value));
    credentials.given.push(source("token", &token.from));
    credentials
}

fn basic(pair: &Sourced) -> anyhow::Result<Credentials> {
    let (user, password) =
        pair.value.split_once(':').with_context(|| format!("{} takes USER:PASSWORD", pair.from))?;
    let mut credentials = Credentials::basic(user, password);
    credentials.given.push(source("user and password", &pair.from));
    Ok(credentials)
}

impl OAuthFlags {
    /// With no `flow` it is picked from what is set, and may be none.
    fn credentials(
        &self,
        flow: Option<Flow>,
        endpoint: &Url,
        ambient: &dyn Fn(&'static str) -> Option<Sourced>,
    ) -> anyhow::Result<Credentials> {
        let id = Sourced::flag("--client-id", &self.client_id)?
            .or_else(|| ambient("MCPVOUCH_CLIENT_ID"));
        let secret =
            Sourced::either("--client-secret", &self.client_secret, &self.client_secret_env)?
                .or_else(|| ambient("MCPVOUCH_CLIENT_SECRET"));
        ensure!(
            id.is_some() || secret.is_none(),
            "a client secret needs its --client-id, or MCPVOUCH_CLIENT_ID"
        );
        let flow = match flow {
            Some(flow) => flow,
            None => match (stored_client(endpoint)?, &id, &secret) {
                // A confidential client that logged in keeps using that sign-in.
                (Some(stored), Some(id), _) if stored == id.value => Flow::Stored,
                (_, _, Some(_)) => Flow::ClientCredentials,
                (None, ..) if *self == Self::default() => return Ok(Credentials::default()),
                _ => Flow::Stored,
            },
        };
        let mut given: Vec<CredentialSource> = [(&id, "client id"), (&secret, "client secret")]
            .into_iter()
            .filter_map(|(value, what)| Some(source(what, &value.as_ref()?.from)))
            .collect();
        let mut settings = match flow {
            Flow::Stored => {
                given.push(source("token", "the token store"));
                OAuth::stored(usual_store_path().context(
                    "there is no home folder for the token store; set MCPVOUCH_TOKEN_STORE",
                )?)
            }
            flow => OAuth::new(flow),
        };
        (settings.client_id, settings.client_secret) =
            (id.map(|id| id.value), secret.map(|secret| Secret::from(secret.value)));
        for pair in &self.param {
            let (name, value) = super::pair(pair).context("--param takes NAME=VALUE")?;
            ensure!(
                !is_among(name, RESERVED_PARAMS),
                "--param cannot set {name}: the sign-in sets it, from its own flag where there is one"
            );
            settings = settings.param(name, value);
            given.push(source(&format!("parameter {name}"), "--param"));
        }
        let mut credentials = Credentials::oauth(self.complete(settings)?);
        credentials.given = given;
        Ok(credentials)
    }

    fn complete(&self, mut settings: OAuth) -> anyhow::Result<OAuth> {
        let url = |flag: &str, text: &Option<String>| match text.as_deref().map(Url::parse) {
            None => Ok(None),
            Some(Ok(url)) if ["http", "https"].contains(&url.scheme()) => Ok(Some(url)),
            Some(_) => bail!("{flag} takes a URL that starts with https://"),
        };
        ensure!(
            self.token_url.is_some() || self.auth_url.is_none(),
            "--auth-url needs --token-url"
        );
        settings.token_url = url("--token-url", &self.token_url)?;
        settings.auth_url = url("--auth-url", &self.auth_url)?;
        settings.client_metadata_url = url("--client-metadata-url", &self.client_metadata_url)?;
        let is_usable = |url: &Url| url.scheme() == "https" && url.path() != "/";
        ensure!(
            settings.client_metadata_url.iter().all(is_usable),
            "--client-metadata-url takes an https URL with a path, such as https://app.example/client.json"
        );
        url("--issuer", &self.issuer)?;
        settings.issuer.clone_from(&self.issuer);
        settings.resource.clone_from(&self.resource);
        settings.redirect_port = self.redirect_port.unwrap_or(settings.redirect_port);
        settings.token_auth_method = self.token_auth_method.map(|proof| match proof {
            TokenAuthFlag::ClientSecretBasic => TokenAuthMethod::ClientSecretBasic,
            TokenAuthFlag::ClientSecretPost => TokenAuthMethod::ClientSecretPost,
            TokenAuthFlag::None => TokenAuthMethod::None,
        });
        Ok(settings.scope(&self.scope.join(" ")))
    }
}
