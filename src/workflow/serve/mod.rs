//! Saved reports as a read-only web site.

mod bundles;
mod site;

use std::{io, sync::Arc};

use axum::{
    Router,
    extract::{Request, State},
    http::{Method, StatusCode, header, uri::Authority},
    response::{Html, IntoResponse, Response},
};
use site::Served;
pub(crate) use site::Site;

use crate::render::html;

pub(crate) async fn serve(site: Site, listener: tokio::net::TcpListener) -> io::Result<()> {
    axum::serve(listener, Router::new().fallback(answer).with_state(Arc::new(site))).await
}

async fn answer(State(site): State<Arc<Site>>, request: Request) -> Response {
    let response = if !names_loopback(&request) {
        (StatusCode::FORBIDDEN, "Use the address that mcpvouch printed.\n").into_response()
    } else if ![Method::GET, Method::HEAD].contains(request.method()) {
        (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")]).into_response()
    } else {
        let path = percent_encoding::percent_decode_str(request.uri().path());
        let path = path.decode_utf8_lossy().into_owned();
        let page = tokio::task::spawn_blocking(move || site.get(&path)).await;
        match page.unwrap_or_else(|error| Err(error.into())) {
            Ok(Some(Served::Page(page))) => Html(page).into_response(),
            Ok(Some(Served::Json(file))) => {
                ([(header::CONTENT_TYPE, "application/json")], file).into_response()
            }
            Ok(None) => (StatusCode::NOT_FOUND, "There is no report here.\n").into_response(),
            Err(error) => {
                (StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}\n")).into_response()
            }
        }
    };
    // The policy is also a header, because a folder's `index.html` may not be ours.
    let policy = format!("{}; frame-ancestors 'none'", html::content_policy());
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy.as_str()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (headers, response).into_response()
}

/// Stops DNS rebinding: a site that points its own name at 127.0.0.1 still sends that name. The
/// port may differ, as it does through a tunnel.
fn names_loopback(request: &Request) -> bool {
    let host = request.headers().get(header::HOST);
    let host = host.and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let names = ["127.0.0.1", "localhost", "[::1]"];
    host.is_some_and(|host| names.iter().any(|name| host.host().eq_ignore_ascii_case(name)))
}
