use futures_util::future::join_all;
use mcpvouch::client::{Client, Connections, Error, Server};
use serde_json::json;

use crate::test_server::{TestServer, closed_port, tool};

async fn connect(server: &TestServer) -> Client {
    Client::connect(Server::stdio(server.command())).await.unwrap()
}

#[tokio::test]
async fn pages_are_followed_and_calls_overlap() {
    let server = TestServer::stdio(
        json!({"tools": (["a", "b", "c"].map(tool)), "pageSize": 1, "behaviour": {"a": {"hang": true}}}),
    );
    let client = connect(&server).await;
    assert_eq!(
        (client.protocol_version().as_str(), client.catalog().await.unwrap().tools().len()),
        ("2026-07-28", 3)
    );
    let results = tokio::select! {
        biased;
        stuck = client.call_tool("a", json!({})) => panic!("{stuck:?}"),
        results = join_all((0..20).map(|n| client.call_tool("b", json!({"n": n})))) => results,
    };
    for (n, result) in results.into_iter().enumerate() {
        assert_eq!(result.unwrap()["content"][0]["text"], json!({"n": n}).to_string());
    }
    client.close().await;
}

#[tokio::test]
async fn named_connections_refuse_an_ambiguous_bare_name() {
    let (one, two) = (
        TestServer::stdio(json!({"tools": [tool("same")]})),
        TestServer::stdio(json!({"tools": (["same", "own"].map(tool))})),
    );
    let mut servers = Connections::default();
    servers.insert("one", connect(&one).await).unwrap();
    servers.insert("two", connect(&two).await).unwrap();
    assert_eq!(servers.tool_names().await.unwrap(), ["one:same", "two:same", "two:own"]);
    let refusal = servers.call_tool("same", json!({})).await.unwrap_err();
    assert!(refusal.to_string().contains("one:same, two:same"), "{refusal}");
    servers.call_tool("one:same", json!({})).await.unwrap();
    servers.call_tool("own", json!({})).await.unwrap();
    assert_eq!(
        [one.calls("same").len(), two.calls("same").len(), two.calls("own").len()],
        [1, 0, 1]
    );
    servers.close().await;
}

#[tokio::test]
async fn an_unreachable_server_names_its_layer() {
    let server = Server::http(&format!("http://127.0.0.1:{}/", closed_port())).unwrap();
    assert!(
        matches!(Client::connect(server).await, Err(Error::Unreachable(blocked)) if blocked.layer == mcpvouch::model::Layer::Tcp)
    );
}

#[tokio::test]
async fn a_retry_carries_no_state_that_the_server_did_not_give() {
    let again = json!({"resultType": "input_required", "inputRequests": {}});
    let server = TestServer::stdio(
        json!({"tools": [tool("a")], "behaviour": {"a": {"times": 1, "result": again}}}),
    );
    let client = connect(&server).await;
    client.call_tool("a", json!({})).await.unwrap();
    let requests = server.requests();
    let calls: Vec<_> =
        requests.iter().filter(|sent| sent["body"]["method"] == "tools/call").collect();
    assert_eq!(calls.len(), 2);
    assert!(calls[1]["body"]["params"].get("requestState").is_none());
    client.close().await;
}
