//! Event streams as awkward as real servers make them.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
};

use axum::{
    body::Body,
    http::{HeaderMap, Method, StatusCode},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use mcpvouch::client::{Client, Server};
use serde_json::{Value, json};

/// One byte a chunk, so that every character and line end is split. It then ends, or stays open.
fn events(text: String, stays_open: bool) -> Response {
    let bytes = stream::iter(text.into_bytes()).map(|byte| Ok::<_, Infallible>(vec![byte]));
    let rest = stream::pending().take(usize::from(stays_open));
    ([("content-type", "Text/Event-Stream; charset=utf-8")], Body::from_stream(bytes.chain(rest)))
        .into_response()
}

fn awkward(id: &Value, result: Value) -> Response {
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/message"});
    events(
        format!(
            "id: 0\r\ndata:\r\n\r\n: hello\r\n\r\ndata: {notification}\r\n\r\nevent: message\r\ndata: {{\"jsonrpc\": \"2.0\", \"id\": {id},\r\ndata: \"result\": {result}}}\r\n\r\n"
        ),
        true,
    )
}

async fn connect(router: axum::Router) -> Client {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    Client::connect(Server::http(&url).unwrap()).await.unwrap()
}

#[tokio::test]
async fn an_awkward_stream_and_a_resumed_one_both_give_their_response() {
    let pending_call = Arc::new(Mutex::new(Value::Null));
    let serve = move |method: Method, headers: HeaderMap, body: String| async move {
        let request: Value = serde_json::from_str(&body).unwrap_or_default();
        match request["method"].as_str() {
            Some("initialize") => awkward(
                &request["id"],
                json!({"protocolVersion": "2025-11-25", "capabilities": {}}),
            ),
            Some("notifications/initialized") => axum::Json(Value::Null).into_response(),
            Some("tools/list") => {
                awkward(&request["id"], json!({"tools": [{"name": "日本\u{2028}語"}]}))
            }
            Some("tools/call") => {
                *pending_call.lock().unwrap() = request["id"].clone();
                events("id: 41\nretry: 1\ndata:\n\n".to_owned(), false)
            }
            None if method == Method::GET && headers["last-event-id"] == "41" => {
                awkward(&pending_call.lock().unwrap(), json!({"content": []}))
            }
            _ => StatusCode::BAD_REQUEST.into_response(),
        }
    };
    let client = connect(axum::Router::new().fallback(serve)).await;
    assert_eq!(client.catalog().await.unwrap().tools().next().unwrap().name(), "日本\u{2028}語");
    assert_eq!(client.call_tool("any", json!({})).await.unwrap(), json!({"content": []}));
}

#[tokio::test]
async fn the_answer_to_initialize_is_resumed_in_its_session() {
    const SESSION: &str = "session-4f1c9b2e";
    let serve = |method: Method, headers: HeaderMap, body: String| async move {
        let request: Value = serde_json::from_str(&body).unwrap_or_default();
        let is_in_session = headers.get("mcp-session-id").is_some_and(|id| id == SESSION);
        match request["method"].as_str() {
            Some("initialize") => {
                let mut response = events("id: 1\nretry: 1\ndata:\n\n".to_owned(), false);
                response.headers_mut().insert("mcp-session-id", SESSION.parse().unwrap());
                response
            }
            None if method == Method::GET && is_in_session => {
                awkward(&json!(1), json!({"protocolVersion": "2025-11-25", "capabilities": {}}))
            }
            Some("notifications/initialized") => StatusCode::ACCEPTED.into_response(),
            _ => StatusCode::BAD_REQUEST.into_response(),
        }
    };
    let client = connect(axum::Router::new().fallback(serve)).await;
    assert_eq!(client.protocol_version(), "2025-11-25");
}

#[tokio::test]
async fn a_stream_is_polled_past_a_rate_limit_and_initialize_may_be_answered_in_a_batch() {
    let polls = Arc::new(Mutex::new(0));
    let serve = move |method: Method, body: String| async move {
        let request: Value = serde_json::from_str(&body).unwrap_or_default();
        let not_yet = || events("id: 1\nretry: 0\ndata:\n\n".to_owned(), false);
        let result = json!({"protocolVersion": "2025-03-26", "capabilities": {}});
        let batch = json!([{"jsonrpc": "2.0", "id": 1, "result": result}]);
        let mut polls = polls.lock().unwrap();
        *polls += usize::from(method == Method::GET);
        match (request["method"].as_str(), *polls) {
            (Some("initialize"), _) | (None, 1 | 3) => not_yet(),
            (None, 2) => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]).into_response(),
            (None, _) => events(format!("data: {batch}\n\n"), false),
            (Some("notifications/initialized"), _) => StatusCode::ACCEPTED.into_response(),
            _ => StatusCode::BAD_REQUEST.into_response(),
        }
    };
    let client = connect(axum::Router::new().fallback(serve)).await;
    assert_eq!(client.protocol_version(), "2025-03-26");
}

#[tokio::test]
async fn a_batch_in_an_event_is_read_in_the_revision_that_has_batches() {
    for (revision, is_read) in [("2025-03-26", true), ("2025-06-18", false)] {
        let serve = move |body: String| async move {
            let request: Value = serde_json::from_str(&body).unwrap_or_default();
            match request["method"].as_str() {
                Some("initialize") => awkward(
                    &request["id"],
                    json!({"protocolVersion": revision, "capabilities": {}}),
                ),
                Some("notifications/initialized") => StatusCode::ACCEPTED.into_response(),
                Some("tools/list") => {
                    let batch =
                        json!([{"jsonrpc": "2.0", "id": request["id"], "result": {"tools": []}}]);
                    events(format!("data: {batch}\n\n"), false)
                }
                _ => StatusCode::BAD_REQUEST.into_response(),
            }
        };
        let client = connect(axum::Router::new().fallback(serve)).await;
        assert_eq!(client.catalog().await.is_ok(), is_read, "{revision}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_batch_on_stdout_is_read_in_the_revision_that_has_batches() {
    let script = r#"while read -r line; do case $line in
        *server/discover*) echo '{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"No"}}';;
        *'"initialize"'*) echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-03-26","capabilities":{}}}';;
        *tools/list*) echo '[{"jsonrpc":"2.0","method":"notifications/message"},{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"a"}]}}]';;
    esac; done"#;
    let client = Client::connect(Server::stdio(["sh", "-c", script])).await.unwrap();
    assert_eq!(client.catalog().await.unwrap().tools().len(), 1);
    client.close().await;
}

/// A handshake-era server with sessions, whose other answers `rest` gives.
fn opening(rest: impl Fn(&Value) -> Response + Clone + Send + Sync + 'static) -> axum::Router {
    axum::Router::new().fallback(move |body: String| async move {
        let request: Value = serde_json::from_str(&body).unwrap_or_default();
        let answer =
            |result| axum::Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
        match request["method"].as_str() {
            Some("server/discover") => StatusCode::BAD_REQUEST.into_response(),
            Some("initialize") => {
                let session = [("mcp-session-id", format!("session-{}", fastrand::u64(..)))];
                (session, answer(json!({"protocolVersion": "2025-11-25"}))).into_response()
            }
            Some("notifications/initialized") => StatusCode::ACCEPTED.into_response(),
            Some("tools/list") => answer(json!({"tools": [{"name": "pay"}]})).into_response(),
            _ => rest(&request),
        }
    })
}

#[tokio::test]
async fn a_stream_whose_polls_are_all_refused_is_lost_and_not_timed_out() {
    let client = connect(opening(|request| match request["method"].as_str() {
        Some("tools/call") => events("id: 1\nretry: 0\ndata:\n\n".to_owned(), false),
        _ => (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "0")]).into_response(),
    }))
    .await;
    let error = client.call_tool("pay", json!({})).await.unwrap_err().to_string();
    assert!(error.contains("ended with no response"), "{error}");
}

#[tokio::test]
async fn a_changing_call_that_may_have_run_is_not_sent_again_in_a_new_session() {
    let calls = Arc::new(Mutex::new(0));
    let counted = Arc::clone(&calls);
    let client = connect(opening(move |request| {
        *counted.lock().unwrap() += usize::from(request["method"] == "tools/call");
        let gone = json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32001}});
        (StatusCode::NOT_FOUND, axum::Json(gone)).into_response()
    }))
    .await;
    assert!(client.call_tool("pay", json!({})).await.is_err());
    assert_eq!(*calls.lock().unwrap(), 1);
}
