//! Asking the token endpoint, and reading its answer.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::{
    SignInError, TokenAuthMethod,
    fetch::{ChosenBy, Fetcher, OAuthResponse},
    identity::OAuthClient,
    store::exposed,
};
use crate::{
    client::Secret,
    model::{
        Label,
        auth::{SignInStage, TokenRecord},
    },
};

/// The most scopes that are read from any one list of a server's.
pub(super) const SCOPES: usize = 256;

/// Who issues tokens, to whom and for what: all that a renewal needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TokenIssuer {
    pub(super) issuer: String,
    pub(super) resource: String,
    pub(super) token_endpoint: Url,
    pub(super) revocation_endpoint: Option<Url>,
    pub(super) chosen_by: ChosenBy,
    pub(super) client: OAuthClient,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Token {
    #[serde(with = "exposed")]
    pub(super) access_token: Secret,
    #[serde(default, with = "exposed::optional")]
    pub(super) refresh_token: Option<Secret>,
    pub(super) obtained_at: Timestamp,
    #[serde(flatten)]
    pub(super) facts: TokenRecord,
}

/// A finished sign-in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Grant {
    #[serde(flatten)]
    pub(super) issuing: TokenIssuer,
    pub(super) token: Token,
}

impl Grant {
    pub(super) fn is_expiring(&self) -> bool {
        self.token.is_expiring(Timestamp::now())
    }
}

impl Token {
    pub(super) fn rotates(&self, old: &Self) -> bool {
        let [new, old] = [self, old].map(|it| it.refresh_token.as_ref().map(Secret::expose));
        new != old
    }

    /// A token is given up a little early, so that it does not expire on its way.
    fn is_expiring(&self, now: Timestamp) -> bool {
        self.facts.lifetime_s.is_some_and(|lifetime| {
            let lifetime = SignedDuration::from_secs(i64::try_from(lifetime).unwrap_or(i64::MAX));
            let margin = (lifetime / 10).min(SignedDuration::from_secs(30));
            now.duration_since(self.obtained_at) >= lifetime - margin
        })
    }
}

impl TokenIssuer {
    /// `asked_scope` is what the token is meant to have, whether or not `form` states it.
    pub(super) async fn request(
        &self,
        fetcher: &Fetcher,
        mut form: Vec<(&str, &str)>,
        asked_scope: &[String],
    ) -> Result<Token, SignInError> {
        form.push(("resource", &self.resource));
        let obtained_at = Timestamp::now();
        let answer = self.post(fetcher, &self.token_endpoint, form).await?;
        let access_token = fetcher.issued(&answer.json["access_token"]).filter(|token| {
            answer.is_success() && token.expose().bytes().all(|byte| byte.is_ascii_graphic())
        });
        let access_token = access_token.ok_or_else(|| refusal(&answer))?;
        let refresh_token = fetcher.issued(&answer.json["refresh_token"]);
        let said = &answer.exchange.response;
        let facts = TokenRecord {
            issued_by: Some(answer.exchange.number),
            token_type: said["token_type"].as_str().map(str::to_owned),
            lifetime_s: seconds(&said["expires_in"]),
            asked_scope: asked_scope.to_vec(),
            granted_scope: said["scope"].as_str().map(words),
        };
        Ok(Token { access_token, refresh_token, obtained_at, facts })
    }

    /// A refresh token that is not replaced stays good.
    pub(super) async fn refresh(
        &self,
        fetcher: &Fetcher,
        old: &Token,
    ) -> Result<Token, SignInError> {
        let Some(refresh_token) = &old.refresh_token else {
            let reason = "the token has expired or been refused, and came with no refresh token";
            return Err(SignInError::local(reason, "Run `mcpvouch login` again."));
        };
        let form = vec![("grant_type", "refresh_token"), ("refresh_token", refresh_token.expose())];
        let mut token = self.request(fetcher, form, &old.facts.asked_scope).await?;
        token.refresh_token.get_or_insert_with(|| refresh_token.clone());
        token.facts.granted_scope =
            token.facts.granted_scope.or_else(|| old.facts.granted_scope.clone());
        Ok(token)
    }

    /// Whether the authorization server took the token back (RFC 7009).
    #[cfg(feature = "cli")]
    pub(super) async fn revoke(&self, fetcher: &Fetcher, token: &Token) -> bool {
        let Some(endpoint) = &self.revocation_endpoint else { return false };
        let token = token.refresh_token.as_ref().unwrap_or(&token.access_token);
        let answer = self.post(fetcher, endpoint, vec![("token", token.expose())]).await;
        answer.is_ok_and(|answer| answer.is_success())
    }

    async fn post(
        &self,
        fetcher: &Fetcher,
        url: &Url,
        mut form: Vec<(&str, &str)>,
    ) -> Result<OAuthResponse, SignInError> {
        let client = &self.client;
        let secret = client.secret.as_ref().map_or("", Secret::expose);
        let mut basic = None;
        match client.auth_method {
            TokenAuthMethod::ClientSecretBasic => {
                // RFC 6749, section 2.3.1: each half is form-encoded first.
                let encode =
                    |half| String::from_iter(form_urlencoded::byte_serialize(str::as_bytes(half)));
                basic = Some(Secret::basic(&encode(&client.id), &encode(secret)));
            }
            TokenAuthMethod::ClientSecretPost => {
                form.extend([("client_id", client.id.as_str()), ("client_secret", secret)])
            }
            TokenAuthMethod::None => form.push(("client_id", &client.id)),
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        Ok(fetcher.post_form(Label::Token, url, self.chosen_by, body, basic).await?)
    }
}

pub(super) fn words(scope: &str) -> Vec<String> {
    scope.split_whitespace().take(SCOPES).map(str::to_owned).collect()
}

/// Some servers write the number as a string or with a fraction.
fn seconds(expires_in: &Value) -> Option<u64> {
    let seconds = expires_in.as_f64().or_else(|| expires_in.as_str()?.parse().ok())?;
    (seconds >= 1.0).then_some(seconds as u64)
}

fn refusal(answer: &OAuthResponse) -> SignInError {
    let hint = match answer.json["error"].as_str() {
        _ if answer.exchange.failure.is_some() => {
            "Check that the token endpoint can be reached from here, with no redirect."
        }
        None if answer.is_success() => {
            "Its answer must be JSON with an access_token of visible ASCII characters."
        }
        error => hint(error.unwrap_or_default()),
    };
    let lacking = if answer.is_success() { " and no usable token" } else { "" };
    let reason = format!("the token endpoint answered with {}{lacking}", answer.describe());
    let is_refusal = matches!(answer.exchange.status(), Some(400..500));
    SignInError { is_refusal, ..SignInError::new(SignInStage::Token, reason, hint) }
}

/// What to do about an OAuth error code.
pub(super) fn hint(error: &str) -> &'static str {
    match error {
        "invalid_target" => {
            "The authorization server does not know this resource. Register the endpoint's URL there, or pass the identifier that it knows with --resource."
        }
        "invalid_client" => "Check the client's id and secret, or try another --token-auth-method.",
        "invalid_scope" => "Pass the scopes that this client may have with --scope.",
        "invalid_grant" => "The sign-in has expired or was revoked. Run `mcpvouch login` again.",
        "unauthorized_client" | "unsupported_grant_type" => {
            "Allow this grant for the client, or sign in another way: see --auth."
        }
        "access_denied" => "Approve the request with an account that may use this server.",
        _ => {
            "Check the client's registration. Some servers need --scope, or --param audience=NAME."
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_is_spent_shortly_before_it_expires() {
        let spent = |expires_in: Value, after: i64| {
            let facts = TokenRecord { lifetime_s: seconds(&expires_in), ..TokenRecord::default() };
            let (access_token, obtained_at) = ("a".into(), Timestamp::UNIX_EPOCH);
            let token = Token { access_token, refresh_token: None, obtained_at, facts };
            token.is_expiring(Timestamp::from_second(after).unwrap())
        };
        assert!(!spent(json!(3600), 3569) && spent(json!("3600"), 3570));
        assert!(!spent(json!(10.5), 8) && spent(json!(10), 9));
        assert!(!spent(json!(1e300), 1_000_000) && !spent(json!(-1), 9) && !spent(Value::Null, 9));
    }
}
