//! Who the client is: registered beforehand, a metadata document, or registered now.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Authority, OAuth, SignInError, TokenAuthMethod, fetch::Fetcher, store::exposed};
use crate::{
    client::Secret,
    model::{
        Label,
        auth::{Identity, SignInStage},
    },
};

const HINT: &str = "Register a client with the authorization server, and pass --client-id.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct OAuthClient {
    pub(super) id: String,
    #[serde(default, with = "exposed::optional")]
    pub(super) secret: Option<Secret>,
    pub(super) auth_method: TokenAuthMethod,
    pub(super) identity: Identity,
}

/// `redirect_uri` is absent for a machine's sign-in.
pub(super) async fn obtain(
    fetcher: &Fetcher,
    settings: &OAuth,
    authority: &Authority,
    redirect_uri: Option<&str>,
) -> Result<OAuthClient, SignInError> {
    let client = |id: &str, secret: Option<Secret>, stated: Option<TokenAuthMethod>, identity| {
        let usual = if secret.is_some() { secret_method(authority) } else { TokenAuthMethod::None };
        let auth_method = settings.token_auth_method.or(stated).unwrap_or(usual);
        OAuthClient { id: id.to_owned(), secret, auth_method, identity }
    };
    if let Some(id) = &settings.client_id {
        return Ok(client(id, settings.client_secret.clone(), None, Identity::Given));
    }
    let accepts_documents = authority.metadata().accepts_metadata_documents();
    if let Some(url) =
        settings.client_metadata_url.as_ref().filter(|_| accepts_documents || authority.is_pinned())
    {
        return Ok(client(url.as_str(), None, None, Identity::MetadataDocument));
    }
    let Some(endpoint) = authority.endpoint("registration_endpoint") else {
        let or = if accepts_documents { " Or pass --client-metadata-url." } else { "" };
        let reason =
            "no client id was given, and the authorization server offers no dynamic registration";
        return Err(SignInError::new(SignInStage::Registration, reason, format!("{HINT}{or}")));
    };
    let methods = authority.metadata().list("token_endpoint_auth_methods_supported");
    let is_public =
        redirect_uri.is_some() && methods.as_ref().is_none_or(|methods| methods.contains(&"none"));
    let method = if is_public { TokenAuthMethod::None } else { secret_method(authority) };
    let mut grants =
        vec![if redirect_uri.is_some() { "authorization_code" } else { "client_credentials" }];
    let offered = authority.metadata().list("grant_types_supported");
    if redirect_uri.is_some() && offered.is_none_or(|offered| offered.contains(&"refresh_token")) {
        grants.push("refresh_token");
    }
    let mut request = json!({
        "client_name": "mcpvouch",
        "application_type": "native",
        "redirect_uris": redirect_uri.as_slice(),
        "response_types": redirect_uri.map(|_| "code").as_slice(),
        "grant_types": grants,
        "token_endpoint_auth_method": settings.token_auth_method.unwrap_or(method),
    });
    let mut answer = fetcher.post_json(Label::Registration, &endpoint, &request).await?;
    // With no list, RFC 8414 promises only Basic, so asking to be a public client was a guess.
    let was_a_guess = is_public && methods.is_none() && settings.token_auth_method.is_none();
    if was_a_guess && answer.json["error"] == "invalid_client_metadata" {
        request["token_endpoint_auth_method"] = json!(TokenAuthMethod::ClientSecretBasic);
        answer = fetcher.post_json(Label::Registration, &endpoint, &request).await?;
    }
    let Some(id) = answer.json["client_id"].as_str().filter(|_| answer.is_success()) else {
        let reason = format!("dynamic registration got {}", answer.describe());
        return Err(SignInError::new(SignInStage::Registration, reason, HINT));
    };
    let secret = fetcher.issued(&answer.json["client_secret"]);
    let stated = TokenAuthMethod::deserialize(&answer.json["token_endpoint_auth_method"]).ok();
    Ok(client(id, secret, stated, Identity::Registered))
}

/// Basic is RFC 8414's default.
fn secret_method(authority: &Authority) -> TokenAuthMethod {
    let offers =
        |method| authority.metadata().lists("token_endpoint_auth_methods_supported", method);
    if offers("client_secret_post") && !offers("client_secret_basic") {
        TokenAuthMethod::ClientSecretPost
    } else {
        TokenAuthMethod::ClientSecretBasic
    }
}
