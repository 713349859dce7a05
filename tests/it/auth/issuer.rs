//! An authorization server, and a gateway that wants its tokens in front of a test server. Both
//! are on one loopback origin.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Form, Query, State},
    http::{HeaderMap, Method, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
    routing::{any, get, post},
};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{support::Loopback, test_server::TestServer};

pub(super) const CLIENT_SECRET: &str = "client-secret+9f/3a";

type Params = HashMap<String, String>;

/// What a test may change, and what it may look at afterwards.
#[derive(Default)]
pub(super) struct Books {
    /// Members that replace those of the two metadata documents.
    pub(super) resource_metadata: Value,
    pub(super) server_metadata: Value,
    /// The OAuth error that every token request gets.
    pub(super) token_error: Option<&'static str>,
    pub(super) refuses_every_token: bool,
    /// While set, a token request takes effect and its answer waits.
    pub(super) holds_answers: bool,
    pub(super) refuses_public_clients: bool,
    /// The scope that `tools/call` needs.
    pub(super) call_scope: Option<&'static str>,
    /// Each token request's form, with its `authorization` header.
    pub(super) token_requests: Vec<Params>,
    pub(super) issued: Vec<String>,
    /// Each access token that works, and its scope.
    pub(super) live: HashMap<String, String>,
    pub(super) refresh_tokens: HashSet<String>,
    pub(super) stale_refreshes: usize,
    codes: HashMap<String, String>,
}

impl Books {
    fn issue(&mut self, kind: &str) -> String {
        self.issued.push(format!("{kind}-{:04}-e5b1+c7/d9", self.issued.len()));
        self.issued.last().unwrap().clone()
    }
}

struct Shared {
    origin: String,
    upstream: String,
    http: reqwest::Client,
    books: Mutex<Books>,
}

pub(super) struct Issuer {
    shared: Arc<Shared>,
    pub(super) upstream: TestServer,
    _server: Loopback,
}

impl Issuer {
    /// `{token}` in an answer of the scripted server becomes the caller's token.
    pub(super) fn before(script: Value) -> Self {
        let server = Loopback::bind();
        let upstream = TestServer::http(script);
        let shared = Arc::new(Shared {
            origin: server.origin.clone(),
            upstream: upstream.url().to_owned(),
            http: loopback_client(),
            books: Mutex::default(),
        });
        let routes = Router::new()
            .route("/.well-known/oauth-protected-resource/mcp", get(resource_metadata))
            .route("/.well-known/oauth-authorization-server", get(server_metadata))
            .route("/register", post(register))
            .route("/authorize", get(authorize))
            .route("/token", post(token))
            .route("/revoke", post(revoke))
            .route("/mcp", any(gateway))
            .with_state(Arc::clone(&shared));
        Self { shared, upstream, _server: server.serve(routes) }
    }

    pub(super) fn at(&self, path: &str) -> String {
        format!("{}{path}", self.shared.origin)
    }

    pub(super) fn books(&self) -> MutexGuard<'_, Books> {
        self.shared.books.lock().unwrap()
    }
}

pub(super) fn loopback_client() -> reqwest::Client {
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    builder.redirect(reqwest::redirect::Policy::none()).pool_max_idle_per_host(0).build().unwrap()
}

fn changed(mut document: Value, changes: &Value) -> Json<Value> {
    document.as_object_mut().unwrap().extend(changes.as_object().cloned().unwrap_or_default());
    Json(document)
}

async fn resource_metadata(State(shared): State<Arc<Shared>>) -> Json<Value> {
    let origin = &shared.origin;
    let document = json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]});
    changed(document, &shared.books.lock().unwrap().resource_metadata)
}

async fn server_metadata(State(shared): State<Arc<Shared>>) -> Json<Value> {
    let at = |path| format!("{}{path}", shared.origin);
    let document = json!({
        "issuer": at(""), "authorization_endpoint": at("/authorize"), "token_endpoint": at("/token"),
        "registration_endpoint": at("/register"), "revocation_endpoint": at("/revoke"),
        "code_challenge_methods_supported": ["S256"],
        "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
    });
    changed(document, &shared.books.lock().unwrap().server_metadata)
}

async fn register(State(shared): State<Arc<Shared>>, Json(client): Json<Value>) -> Response {
    match (
        shared.books.lock().unwrap().refuses_public_clients,
        client["token_endpoint_auth_method"] == "none",
    ) {
        (true, true) => {
            (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_client_metadata"})))
                .into_response()
        }
        (true, false) => {
            Json(json!({"client_id": "ci", "client_secret": CLIENT_SECRET})).into_response()
        }
        (false, _) => Json(json!({"client_id": "registered"})).into_response(),
    }
}

async fn authorize(State(shared): State<Arc<Shared>>, Query(query): Query<Params>) -> Redirect {
    let mut books = shared.books.lock().unwrap();
    let code = books.issue("code");
    books.codes.insert(code.clone(), query["code_challenge"].clone());
    let answer = [("code", &code), ("state", &query["state"]), ("iss", &shared.origin)];
    Redirect::to(url::Url::parse_with_params(&query["redirect_uri"], answer).unwrap().as_str())
}

async fn token(
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
    Form(form): Form<Params>,
) -> Response {
    // Long enough for two runs to overlap.
    tokio::time::sleep(Duration::from_millis(30)).await;
    let answer = exchange(&shared, &headers, form);
    while shared.books.lock().unwrap().holds_answers {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    answer
}

fn exchange(shared: &Shared, headers: &HeaderMap, mut form: Params) -> Response {
    let mut books = shared.books.lock().unwrap();
    form.extend(
        headers
            .get("authorization")
            .map(|value| ("authorization".into(), value.to_str().unwrap().into())),
    );
    books.token_requests.push(form.clone());
    let sent = |name: &str| form.get(name).map_or("", String::as_str);
    let basic = format!("Basic {}", STANDARD.encode("ci:client-secret%2B9f%2F3a"));
    let error = match sent("grant_type") {
        _ if books.token_error.is_some() => books.token_error,
        "client_credentials" => (sent("authorization") != basic
            && sent("client_secret") != CLIENT_SECRET)
            .then_some("invalid_client"),
        "authorization_code" => {
            let proof = URL_SAFE_NO_PAD.encode(Sha256::digest(sent("code_verifier")));
            (books.codes.remove(sent("code")) != Some(proof)).then_some("invalid_grant")
        }
        _ if books.refresh_tokens.remove(sent("refresh_token")) => None,
        _ => {
            books.stale_refreshes += 1;
            Some("invalid_grant")
        }
    };
    if let Some(error) = error {
        let said = json!({"error": error, "error_description": format!("you sent {}", sent("client_secret"))});
        return (StatusCode::BAD_REQUEST, Json(said)).into_response();
    }
    let access = books.issue("access");
    books.live.insert(access.clone(), sent("scope").to_owned());
    let mut answer = json!({"access_token": access, "token_type": "Bearer", "expires_in": 3600});
    if sent("grant_type") != "client_credentials" {
        let refresh = books.issue("refresh");
        books.refresh_tokens.insert(refresh.clone());
        answer["refresh_token"] = refresh.into();
    }
    // Some servers do call their JSON text.
    ([(header::CONTENT_TYPE, "text/plain")], answer.to_string()).into_response()
}

async fn revoke(State(shared): State<Arc<Shared>>, Form(form): Form<Params>) {
    shared.books.lock().unwrap().refresh_tokens.remove(&form["token"]);
}

async fn gateway(
    State(shared): State<Arc<Shared>>,
    method: Method,
    mut headers: HeaderMap,
    body: Bytes,
) -> Response {
    let authorization = headers.remove("authorization");
    let token = authorization
        .as_ref()
        .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "))
        .unwrap_or_default();
    let refuse = |status, challenge: String| {
        (status, [(header::WWW_AUTHENTICATE, challenge)]).into_response()
    };
    {
        let books = shared.books.lock().unwrap();
        let Some(scope) = books.live.get(token).filter(|_| !books.refuses_every_token) else {
            return refuse(StatusCode::UNAUTHORIZED, r#"Bearer scope="read""#.into());
        };
        let is_call = String::from_utf8_lossy(&body).contains("tools/call");
        if let Some(needed) = books.call_scope.filter(|needed| is_call && !scope.contains(needed)) {
            return refuse(
                StatusCode::FORBIDDEN,
                format!(r#"Bearer error="insufficient_scope", scope="{needed}""#),
            );
        }
    }
    if method == Method::GET {
        return StatusCode::METHOD_NOT_ALLOWED.into_response();
    }
    headers.remove("host");
    let answer = shared
        .http
        .request(method, &shared.upstream)
        .headers(headers)
        .body(body)
        .send()
        .await
        .unwrap();
    let (status, mut headers) = (answer.status(), answer.headers().clone());
    headers.remove("content-length");
    headers.remove("transfer-encoding");
    headers.insert("set-cookie", "sid=cookie-secret-77c1d2; Path=/".parse().unwrap());
    (status, headers, answer.text().await.unwrap().replace("{token}", token)).into_response()
}
