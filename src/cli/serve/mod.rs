mod site;

use std::{net::Ipv4Addr, path::PathBuf, sync::Arc};

use anyhow::Context;
use axum::{
    Router,
    extract::{Request, State},
    http::{Method, StatusCode, header, uri::Authority},
    response::{Html, IntoResponse, Response},
};
use site::Site;

use super::{Answer, block_on, console};
use crate::render::html;

/// Show a saved report, or a folder of them, in a browser: read-only, and on loopback only
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch serve report.json --open
  mcpvouch serve reports/ --port 8080")]
pub(super) struct Args {
    /// A JSON report, a folder of them, or the state folder of `fleet`
    path: PathBuf,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    /// Open it in the default browser
    #[arg(long)]
    open: bool,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let site = Arc::new(Site::open(args.path)?);
    block_on(async {
        let port = args.port.unwrap_or(0);
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .with_context(|| format!("cannot listen on port {port}; choose another, or none"))?;
        let url = format!("http://{}/", listener.local_addr()?);
        console::print(format!("{url}\n"))?;
        tracing::info!("Serving until Ctrl-C.");
        if args.open
            && let Err(error) = open::that_detached(&url)
        {
            tracing::warn!("cannot open a browser ({error}); open the address yourself");
        }
        tokio::select! {
            served = axum::serve(listener, Router::new().fallback(answer).with_state(site)) => served?,
            interrupted = tokio::signal::ctrl_c() => interrupted?,
        }
        Ok(Answer::Yes)
    })
}

async fn answer(State(site): State<Arc<Site>>, request: Request) -> Response {
    let response = if !names_loopback(&request) {
        (StatusCode::FORBIDDEN, "Use the address that mcpvouch printed.\n").into_response()
    } else if ![Method::GET, Method::HEAD].contains(request.method()) {
        (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")]).into_response()
    } else {
        let path = percent_encoding::percent_decode_str(request.uri().path());
        let path = path.decode_utf8_lossy().into_owned();
        let page = tokio::task::spawn_blocking(move || site.page(&path)).await;
        match page.unwrap_or_else(|error| Err(error.into())) {
            Ok(Some(page)) => Html(page).into_response(),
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

/// A site that points its own name at 127.0.0.1 still sends that name. The port is free to differ,
/// as it does through a tunnel.
fn names_loopback(request: &Request) -> bool {
    let host = request.headers().get(header::HOST);
    let host = host.and_then(|host| Authority::try_from(host.as_bytes()).ok());
    host.is_some_and(|host| {
        ["127.0.0.1", "localhost", "[::1]"]
            .iter()
            .any(|name| host.host().eq_ignore_ascii_case(name))
    })
}
