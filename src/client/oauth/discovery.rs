//! From a challenge to an authorization server: RFC 9728, then RFC 8414 or OpenID Connect.

use serde_json::Value;
use url::Url;

use super::{OAuth, SignInError, fetch::Fetcher, token::SCOPES};
use crate::{
    base::escape,
    model::{
        Blocked, Label,
        auth::{Challenge, Discovery, OAuthMetadata, SignInStage, covers, issuer_mismatch},
    },
};

/// How many of the authorization servers that a resource lists are tried.
const ISSUERS_TRIED: usize = 3;

/// Where to sign in, and for what.
#[derive(Clone, Debug)]
pub(crate) struct Authority {
    /// Absent when the user named endpoints and no issuer.
    pub(super) issuer: Option<String>,
    /// Every issuer that the server lists.
    pub(super) listed: Vec<String>,
    pub(super) resource: String,
    pub(super) resource_scopes: Vec<String>,
    pub(super) token_endpoint: Url,
    /// Null when the user named the endpoints.
    pub(super) metadata: Value,
}

impl Authority {
    pub(super) fn pinned(settings: &OAuth, endpoint: &Url) -> Option<Self> {
        Some(Self::new(settings.issuer.clone(), settings.token_url.clone()?, Value::Null, endpoint))
    }

    pub(super) fn new(
        issuer: Option<String>,
        token_endpoint: Url,
        metadata: Value,
        endpoint: &Url,
    ) -> Self {
        let (resource, resource_scopes, listed) = (canonical(endpoint), Vec::new(), Vec::new());
        Self { issuer, listed, resource, resource_scopes, token_endpoint, metadata }
    }

    pub(super) fn is_pinned(&self) -> bool {
        self.metadata.is_null()
    }

    /// What tokens and clients are bound to.
    pub(super) fn name(&self) -> &str {
        self.issuer.as_deref().unwrap_or(self.token_endpoint.as_str())
    }

    /// Whether the server still takes this issuer's tokens.
    pub(super) fn honours(&self, issuer: &str) -> bool {
        self.name() == issuer || self.listed.iter().any(|listed| listed == issuer)
    }

    pub(super) fn metadata(&self) -> OAuthMetadata<'_> {
        OAuthMetadata(&self.metadata)
    }

    pub(super) fn endpoint(&self, member: &str) -> Option<Url> {
        self.metadata().text(member)?.parse().ok()
    }
}

/// Looks for both documents, and notes in `record` what it found. With `wanted`, no other issuer
/// is asked.
pub(crate) async fn discover(
    fetcher: &Fetcher,
    challenge: &Challenge,
    wanted: Option<&str>,
    record: &mut Discovery,
) -> Result<Authority, SignInError> {
    let endpoint = fetcher.endpoint();
    let Some(document) = resource_metadata(fetcher, challenge, record).await? else {
        // Under 2025-03-26 the server's own origin is the issuer.
        let origin = endpoint.origin().ascii_serialization();
        let found = match wanted {
            Some(issuer) => server_metadata(fetcher, issuer, record).await,
            None => origin_metadata(fetcher, &origin, record).await,
        };
        return found.map_err(|error| match record.server_metadata {
            None if wanted.is_none() => {
                record.guarded = None;
                undiscoverable("the server publishes no OAuth metadata")
            }
            _ => error,
        });
    };
    let metadata = OAuthMetadata(&document);
    let resource = metadata.text("resource").unwrap_or_default();
    if !covers(resource, endpoint) && !fetcher.permissions.allow_resource_mismatch {
        let resource = escape::quote(resource);
        let reason = format!(
            "the server's metadata is about {resource}, so it would be handed a token for that"
        );
        let hint =
            "Connect to that URL, or, if both are the same server, pass --allow-resource-mismatch.";
        return Err(SignInError::new(SignInStage::Discovery, reason, hint).accepting(&[]));
    }
    let listed = metadata.list("authorization_servers").unwrap_or_default();
    let mut first_failure = None;
    let is_wanted = |issuer: &&&str| wanted.is_none_or(|wanted| wanted == **issuer);
    for issuer in listed.iter().filter(is_wanted).take(ISSUERS_TRIED) {
        let mut attempt = record.clone();
        match server_metadata(fetcher, issuer, &mut attempt).await {
            Ok(authority) => {
                *record = attempt;
                let scopes = metadata.list("scopes_supported").unwrap_or_default();
                let resource_scopes = scopes.into_iter().take(SCOPES).map(str::to_owned).collect();
                return Ok(Authority {
                    resource: resource.to_owned(),
                    listed: listed.iter().map(|issuer| (*issuer).to_owned()).collect(),
                    resource_scopes,
                    ..authority
                });
            }
            Err(error) => _ = first_failure.get_or_insert((error, attempt)),
        }
    }
    if let Some((error, attempt)) = first_failure {
        *record = attempt;
        return Err(error.accepting(&listed));
    }
    let Some(wanted) = wanted.filter(|_| !listed.is_empty()) else {
        return Err(undiscoverable("the server's metadata names no authorization server"));
    };
    let (named, wanted) = (escape::quote(&listed.join(", ")), escape::quote(wanted));
    let reason = format!("the server names the authorization server {named}, not {wanted}");
    let hint = "If it has moved, run `mcpvouch login` again, or pass its new --issuer and credentials for it.";
    Err(SignInError::local(reason, hint).accepting(&listed))
}

async fn resource_metadata(
    fetcher: &Fetcher,
    challenge: &Challenge,
    record: &mut Discovery,
) -> Result<Option<Value>, SignInError> {
    let mut refusal = None;
    for url in resource_urls(fetcher.endpoint(), challenge.resource_metadata.as_deref()) {
        match fetcher.get(Label::ResourceMetadata, &url).await {
            Ok(answer) if answer.is_success() && answer.json["resource"].is_string() => {
                record.resource_metadata = Some(answer.exchange.number);
                record.advertised_refused = refusal.map(|blocked: Blocked| blocked.reason);
                return Ok(Some(answer.json));
            }
            Ok(_) => {}
            Err(blocked) => refusal = Some(blocked),
        }
    }
    record.guarded = refusal.as_ref().map(|blocked| blocked.reason.clone());
    refusal.map_or(Ok(None), |blocked| Err(blocked.into()))
}

/// A guessed issuer may be written with or without its slash.
async fn origin_metadata(
    fetcher: &Fetcher,
    origin: &str,
    record: &mut Discovery,
) -> Result<Authority, SignInError> {
    let document = issuer_document(fetcher, origin, record).await?;
    let stated =
        document["issuer"].as_str().filter(|stated| stated.strip_suffix('/') == Some(origin));
    let issuer = stated.unwrap_or(origin).to_owned();
    record.issuer = Some(issuer.clone());
    validate(&issuer, document, fetcher.endpoint())
}

async fn server_metadata(
    fetcher: &Fetcher,
    issuer: &str,
    record: &mut Discovery,
) -> Result<Authority, SignInError> {
    validate(issuer, issuer_document(fetcher, issuer, record).await?, fetcher.endpoint())
}

/// The first document that names this issuer, or else the first that names any.
async fn issuer_document(
    fetcher: &Fetcher,
    issuer: &str,
    record: &mut Discovery,
) -> Result<Value, SignInError> {
    record.issuer = Some(fetcher.recorder.redactor.url(issuer));
    let (mut found, mut last) = (None, "it is not an HTTP URL".to_owned());
    for url in issuer_urls(issuer) {
        let answer = fetcher.get(Label::ServerMetadata, &url).await;
        let answer = answer.inspect_err(|blocked| record.guarded = Some(blocked.reason.clone()))?;
        last = answer.describe();
        if answer.exchange.status().is_none() {
            break;
        }
        let is_exact = answer.json["issuer"] == issuer;
        if answer.is_success() && answer.json["issuer"].is_string() && (is_exact || found.is_none())
        {
            record.server_metadata = Some(answer.exchange.number);
            found = Some(answer.json);
            if is_exact {
                break;
            }
        }
    }
    found.ok_or_else(|| {
        let issuer = escape::quote(issuer);
        undiscoverable(format!("no metadata was found for the issuer {issuer} ({last})"))
    })
}

/// Discovery found nothing usable, which the user can get around by naming the endpoint.
fn undiscoverable(reason: impl Into<String>) -> SignInError {
    let hint = "Name the token endpoint with --token-url, or pass a token with --token-env.";
    SignInError::new(SignInStage::Discovery, reason, hint)
}

fn validate(issuer: &str, metadata: Value, endpoint: &Url) -> Result<Authority, SignInError> {
    let stated = metadata["issuer"].as_str().unwrap_or_default();
    if stated != issuer {
        return Err(undiscoverable(issuer_mismatch(issuer, stated)));
    }
    let token_endpoint = metadata["token_endpoint"].as_str().and_then(|url| url.parse().ok());
    let token_endpoint = token_endpoint
        .ok_or_else(|| undiscoverable("the authorization server names no token endpoint"))?;
    Ok(Authority::new(Some(issuer.to_owned()), token_endpoint, metadata, endpoint))
}

/// The endpoint as a resource indicator: an origin alone has no slash.
fn canonical(endpoint: &Url) -> String {
    match (endpoint.path(), endpoint.query()) {
        ("/", None) => endpoint.origin().ascii_serialization(),
        _ => endpoint.to_string(),
    }
}

fn with_path(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(path);
    url.set_query(None);
    url.set_fragment(None);
    url
}

fn resource_urls(endpoint: &Url, hint: Option<&str>) -> Vec<Url> {
    const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";
    let path_aware = format!("{WELL_KNOWN}{}", endpoint.path().trim_end_matches('/'));
    let mut urls: Vec<Url> = hint.and_then(|hint| endpoint.join(hint).ok()).into_iter().collect();
    // RFC 9728, section 3.1, keeps the query and a path's last slash. Most servers drop both.
    let path = if endpoint.path() == "/" { "" } else { endpoint.path() };
    let mut exact = with_path(endpoint, &format!("{WELL_KNOWN}{path}"));
    exact.set_query(endpoint.query());
    for url in [with_path(endpoint, &path_aware), exact, with_path(endpoint, WELL_KNOWN)] {
        if !urls.contains(&url) {
            urls.push(url);
        }
    }
    urls
}

fn issuer_urls(issuer: &str) -> Vec<Url> {
    let Some(issuer) =
        Url::parse(issuer).ok().filter(|url| ["http", "https"].contains(&url.scheme()))
    else {
        return Vec::new();
    };
    let path = issuer.path().trim_end_matches('/');
    let mut paths = vec![
        format!("/.well-known/oauth-authorization-server{path}"),
        format!("/.well-known/openid-configuration{path}"),
        format!("{path}/.well-known/openid-configuration"),
    ];
    paths.dedup();
    paths.iter().map(|path| with_path(&issuer, path)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(urls: &[Url]) -> Vec<&str> {
        urls.iter().map(Url::path).collect()
    }

    #[test]
    fn resource_metadata_is_sought_at_the_hint_then_the_path_then_the_root() {
        let root = "/.well-known/oauth-protected-resource";
        let sought = |endpoint: &str, hint| resource_urls(&endpoint.parse().unwrap(), hint);
        let urls = sought("https://mcp.example/a/mcp/?b=1", Some("https://mcp.example/m"));
        assert_eq!(paths(&urls), ["/m", &format!("{root}/a/mcp"), &format!("{root}/a/mcp/"), root]);
        assert_eq!((urls[1].query(), urls[2].query()), (None, Some("b=1")));
        assert_eq!(sought("https://mcp.example/mcp", None).len(), 2);
        assert_eq!(paths(&sought("https://mcp.example", Some(root))), [root]);
    }

    #[test]
    fn server_metadata_is_sought_in_the_order_of_the_specification() {
        assert_eq!(
            paths(&issuer_urls("https://as.example/t1/")),
            [
                "/.well-known/oauth-authorization-server/t1",
                "/.well-known/openid-configuration/t1",
                "/t1/.well-known/openid-configuration"
            ]
        );
        assert_eq!(
            paths(&issuer_urls("https://as.example")),
            ["/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"]
        );
        assert!(issuer_urls("urn:as").is_empty());
    }
}
