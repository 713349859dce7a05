//! The browser's part of a sign-in: PKCE, `state`, and the loopback page that it returns to.

use std::{net::Ipv4Addr, time::Duration};

use axum::{
    Router,
    extract::RawQuery,
    http::{StatusCode, header},
    routing::get,
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use tokio::{net::TcpListener, sync::mpsc};
use tokio_util::sync::CancellationToken;
use url::{Url, form_urlencoded};

use super::{Authority, SignInError, token};
use crate::{
    base::{digest::Digest, escape},
    client::Secret,
    model::auth::SignInStage,
};

const PATIENCE: Duration = Duration::from_secs(300);

/// 256 random bits.
pub(crate) fn unguessable() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    URL_SAFE_NO_PAD.encode(bytes)
}

pub(super) fn s256(verifier: &str) -> String {
    URL_SAFE_NO_PAD.encode(Digest::of(verifier).as_bytes())
}

pub(super) struct Callback {
    listener: TcpListener,
    pub(super) uri: String,
}

impl Callback {
    pub(super) async fn listen(port: u16) -> Result<Self, SignInError> {
        let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let bound = bound.and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) = bound.map_err(|error| {
            let reason = format!("cannot listen on 127.0.0.1:{port} for the browser: {error}");
            SignInError::local(reason, "Pass another --redirect-port.")
        })?;
        Ok(Self { listener, uri: format!("http://{address}/callback") })
    }

    /// Shows `url` and waits for the code. Any page can send a browser here, so a request without
    /// our `state` neither ends the wait nor is read.
    pub(super) async fn code(
        self,
        mut url: Url,
        authority: &Authority,
        show: &(dyn Fn(&Url) + Send + Sync),
    ) -> Result<Secret, SignInError> {
        let state = unguessable();
        url.query_pairs_mut().append_pair("state", &state);
        let (sender, mut returned) = mpsc::channel(1);
        let authority = authority.clone();
        let page = move |RawQuery(query): RawQuery| async move {
            let code = read(&query.unwrap_or_default(), &state, &authority);
            let text = match &code {
                None => "This is not the sign-in that mcpvouch is waiting for.",
                Some(Ok(_)) => "mcpvouch has your answer. You can close this tab.",
                Some(Err(_)) => "The sign-in failed. The terminal says why.",
            };
            let status = if code.is_some() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
            if let Some(code) = code {
                _ = sender.try_send(code);
            }
            (status, [(header::CACHE_CONTROL, "no-store")], text)
        };
        let stop = CancellationToken::new();
        let server = axum::serve(self.listener, Router::new().route("/callback", get(page)));
        let server = tokio::spawn(
            server.with_graceful_shutdown(stop.clone().cancelled_owned()).into_future(),
        );
        let stop = stop.drop_guard();
        show(&url);
        let code = tokio::time::timeout(PATIENCE, returned.recv()).await.ok().flatten();
        drop(stop);
        // The page is sent before the port is given up.
        _ = tokio::time::timeout(Duration::from_secs(1), server).await;
        code.unwrap_or_else(|| {
            let hint = "Run it again. If the browser is on another machine, forward the redirect port to this one.";
            Err(SignInError::local("the browser did not come back within five minutes", hint))
        })
    }
}

/// `None` when the query is not the answer to our request.
fn read(query: &str, state: &str, authority: &Authority) -> Option<Result<Secret, SignInError>> {
    let all = |name: &'static str| {
        form_urlencoded::parse(query.as_bytes())
            .filter(move |(key, _)| key == name)
            .map(|(_, value)| value)
    };
    // Comparing digests takes a time that says nothing about the state.
    all("state").next().filter(|returned| Digest::of(returned.as_bytes()) == Digest::of(state))?;
    let failed =
        |reason: String, hint: &str| Some(Err(SignInError::new(SignInStage::Token, reason, hint)));
    // RFC 9207. Nothing else in an answer from the wrong issuer may be used or shown.
    if let Some(issuer) = &authority.issuer {
        let hint = "The code was not used. Tell the authorization server's owner.";
        if let Some(other) = all("iss").find(|stated| stated != issuer) {
            let (other, issuer) = (escape::quote(&other), escape::quote(issuer));
            return failed(format!("the answer came from the issuer {other}, not {issuer}"), hint);
        }
        if authority.metadata["authorization_response_iss_parameter_supported"] == true
            && all("iss").next().is_none()
        {
            let reason = "the answer lacks the iss that the authorization server promises";
            return failed(reason.to_owned(), hint);
        }
    }
    match (all("error").next(), all("code").next()) {
        (None, Some(code)) => Some(Ok(code.as_ref().into())),
        (error, _) => {
            let error = error.unwrap_or("no code".into());
            let said = [&*error, &all("error_description").next().unwrap_or_default()].join(" ");
            let reason =
                format!("the authorization server answered {}", escape::quote(said.trim()));
            failed(reason, token::hint(&error))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outcome(query: &str, promises_iss: bool) -> String {
        let issuer = "https://as.example";
        let url: Url = format!("{issuer}/token").parse().unwrap();
        let metadata = json!({"authorization_response_iss_parameter_supported": promises_iss});
        let authority = Authority::new(Some(issuer.into()), url.clone(), metadata, &url);
        match read(query, "s", &authority) {
            None => "ignored".into(),
            Some(Ok(code)) => code.expose().into(),
            Some(Err(error)) => error.blocked.reason,
        }
    }

    #[test]
    fn the_challenge_is_that_of_rfc_7636_appendix_b() {
        assert_eq!(
            s256("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"),
            "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
        );
    }

    #[test]
    fn an_answer_needs_our_state_and_the_exact_issuer() {
        assert_eq!(outcome("code=c&state=s", false), "c");
        assert_eq!(outcome("code=c&state=s&iss=https%3A%2F%2Fas.example", true), "c");
        assert_eq!(outcome("code=c", false), "ignored");
        assert_eq!(outcome("error=access_denied&state=other", false), "ignored");
        assert!(outcome("code=c&state=s", true).contains("lacks the iss"));
        assert!(outcome("code=c&state=s&iss=https://as.example/", false).contains("came from"));
        assert!(outcome("state=s&error=access_denied", false).contains("access_denied"));
        assert!(!outcome("state=s&error=access_denied&iss=x", false).contains("access_denied"));
    }
}
