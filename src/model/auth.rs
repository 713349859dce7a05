//! What was seen and done while signing in.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::exchange::RequestRef;

/// Replaces a known credential that a server echoed back. It differs from `secrets::MASK` so that a
/// check can tell that the server's text was altered.
pub(crate) const REFLECTED: &str = "REDACTED-BY-VALUE";

/// How the run signed in. It holds names, never values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub(crate) struct CredentialPlan {
    pub(crate) mode: Mode,
    pub(crate) given: Vec<CredentialSource>,
    /// Whether the user named the token endpoint, in place of discovery.
    pub(crate) pinned_endpoints: bool,
}

impl CredentialPlan {
    pub(crate) fn sends_nothing(&self) -> bool {
        self.mode == Mode::None
    }
}

/// One credential, and where it came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Given"))]
pub(crate) struct CredentialSource {
    /// Such as `client secret` or `header X-Api-Key`.
    pub(crate) what: String,
    /// Such as `--token`, `$CI_SECRET` or `the token store`.
    pub(crate) from: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "CredentialMode"))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mode {
    #[default]
    None,
    Bearer,
    Basic,
    /// Only headers that the user named.
    Headers,
    /// Only a secret parameter of the target's URL.
    Url,
    ClientCredentials,
    AuthorizationCode,
}

impl Mode {
    pub(crate) fn is_oauth(self) -> bool {
        matches!(self, Self::ClientCredentials | Self::AuthorizationCode)
    }

    pub(crate) fn is_static(self) -> bool {
        self != Self::None && !self.is_oauth()
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "no credentials",
            Self::Bearer => "a bearer token",
            Self::Basic => "HTTP Basic",
            Self::Headers => "headers",
            Self::Url => "a key in the URL",
            Self::ClientCredentials => "OAuth client credentials",
            Self::AuthorizationCode => "an OAuth browser sign-in",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AuthRecord {
    /// The request with no credentials that showed whether the server wants any.
    pub(crate) first_contact: Option<RequestRef>,
    pub(crate) challenge: Challenge,
    /// Absent when no metadata was looked for.
    pub(crate) discovery: Option<Discovery>,
    pub(crate) client: Option<Identity>,
    pub(crate) token: Option<TokenRecord>,
    /// Why the first sign-in stopped.
    pub(crate) stopped: Option<SignInStop>,
    /// Absent when no renewal was tried.
    pub(crate) renewal: Option<Renewal>,
}

/// What the `WWW-Authenticate` headers of a refusal said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Challenge {
    /// In lower case.
    pub(crate) schemes: Vec<String>,
    pub(crate) resource_metadata: Option<String>,
    pub(crate) scope: Option<String>,
    pub(crate) error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Discovery {
    /// The exchange that brought protected-resource metadata.
    pub(crate) resource_metadata: Option<RequestRef>,
    /// Why `UrlGuard` refused the advertised URL, when a well-known URL had the metadata.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) advertised_refused: Option<String>,
    /// The issuer whose metadata was asked for.
    pub(crate) issuer: Option<String>,
    /// The exchange that brought server metadata, whether or not it names that issuer.
    pub(crate) server_metadata: Option<RequestRef>,
    /// Why `UrlGuard` refused to fetch the metadata that is missing.
    pub(crate) guarded: Option<String>,
}

/// Where the client's id came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Identity {
    Given,
    MetadataDocument,
    Registered,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TokenRecord {
    /// The exchange that issued it. Absent when an earlier run stored it.
    pub(crate) issued_by: Option<RequestRef>,
    pub(crate) token_type: Option<String>,
    pub(crate) lifetime_s: Option<u64>,
    pub(crate) asked_scope: Vec<String>,
    /// Absent when the answer named none, which means all that was asked.
    pub(crate) granted_scope: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SignInStop {
    pub(crate) at: SignInStage,
    pub(crate) reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SignInStage {
    /// On our side: nothing was given, a guard refused, or the token store failed.
    Local,
    Discovery,
    Registration,
    Token,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Renewal {
    Renewed { rotated: bool },
    Stopped(SignInStop),
}

/// RFC 9728 or RFC 8414 metadata. A member of the wrong type reads as absent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OAuthMetadata<'j>(pub(crate) &'j Value);

impl<'j> OAuthMetadata<'j> {
    pub(crate) fn text(self, member: &str) -> Option<&'j str> {
        self.0[member].as_str()
    }

    pub(crate) fn list(self, member: &str) -> Option<Vec<&'j str>> {
        Some(self.0[member].as_array()?.iter().filter_map(Value::as_str).collect())
    }

    pub(crate) fn lists(self, member: &str, value: &str) -> bool {
        self.list(member).is_some_and(|values| values.contains(&value))
    }

    pub(crate) fn accepts_metadata_documents(self) -> bool {
        self.0["client_id_metadata_document_supported"] == true
    }

    /// RFC 8414 gives the default.
    pub(crate) fn grants(self) -> Vec<&'j str> {
        self.list("grant_types_supported").unwrap_or_else(|| vec!["authorization_code", "implicit"])
    }
}

/// Whether a resource identifier names this endpoint, or a path above it on the same origin.
pub(crate) fn covers(resource: &str, endpoint: &Url) -> bool {
    let Ok(resource) = Url::parse(resource) else { return false };
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    // RFC 8707 and RFC 9728 allow no fragment.
    resource.fragment().is_none()
        && resource.origin() == endpoint.origin()
        && folder(endpoint).starts_with(&folder(&resource))
        && resource.query().is_none_or(|query| endpoint.query() == Some(query))
}

/// Describes two issuers that differ, and points out when only a trailing slash does.
pub(crate) fn issuer_mismatch(asked: &str, stated: &str) -> String {
    use crate::base::escape::quote;
    let near_miss = if asked.trim_end_matches('/') == stated.trim_end_matches('/') {
        "; they differ only by a trailing slash, and must be identical"
    } else {
        ""
    };
    format!("the metadata of {} names the issuer {}{near_miss}", quote(asked), quote(stated))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_covers_its_own_path_and_those_below_it() {
        let endpoint = "https://mcp.example/a/mcp?tenant=1".parse().unwrap();
        for resource in
            ["https://MCP.example:443", "https://mcp.example/a/mcp/", "https://mcp.example/a"]
        {
            assert!(covers(resource, &endpoint), "{resource}");
        }
        for resource in [
            "https://mcp.example/a/m",
            "https://mcp.example/a/mcp/x",
            "https://mcp.example/a/mcp?tenant=2",
            "http://mcp.example/a/mcp",
            "https://mcp.example.other.example/a/mcp",
            "https://mcp.example@other.example/a/mcp",
            "https://mcp.example/a/mcp#part",
            "urn:mcp",
            "",
        ] {
            assert!(!covers(resource, &endpoint), "{resource}");
        }
    }
}
